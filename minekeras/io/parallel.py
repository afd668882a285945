"""Work on files in threads; decoders, OpenCV and ONNX Runtime all release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from minekeras.errors import UserError

T = TypeVar("T")
R = TypeVar("R")
WORKERS = min(4, os.cpu_count() or 1)


def attempt_each(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R | UserError]:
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
