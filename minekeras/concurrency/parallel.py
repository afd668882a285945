"""Work on files in threads; decoders, OpenCV and ONNX Runtime all release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from minekeras.console import counted
from minekeras.errors import UserError

WORKERS = min(4, os.process_cpu_count() or 1)


def attempt_each[T, R](work: Callable[[T], R], items: Iterable[T]) -> Iterator[R | UserError]:
    """Yield `work(item)` in order, or the `UserError` that it raised. Few results are held at once."""

    def attempt(item: T) -> R | UserError:
        try:
            return work(item)
        except UserError as error:
            return UserError(str(error))  # Without the traceback, whose frames hold decoded pixels.

    with ThreadPoolExecutor(WORKERS) as pool:
        pending: deque[Future[R | UserError]] = deque()
        for item in items:
            pending.append(pool.submit(attempt, item))
            if len(pending) > WORKERS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def survey[T, R](read: Callable[[T], R], items: Collection[T], problems: list[str]) -> list[R]:
    """`read(item)` for each item that can be read. What is wrong with the others is added to `problems`."""
    found = []
    for outcome in counted(attempt_each(read, items), "checking", len(items)):
        if isinstance(outcome, UserError):
            problems.append(str(outcome))
        else:
            found.append(outcome)
    return found
