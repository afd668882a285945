"""Notes and progress bars. Both go to stderr, so that stdout holds only results."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tqdm import tqdm


def say(text: str) -> None:
    """Print a note without tearing a progress bar."""
    if bars := getattr(sys.modules.get("tqdm"), "tqdm", None):  # It is slow to import, and until then no bar exists.
        bars.write(text, file=sys.stderr)
    else:
        print(f"{text}\n", end="", file=sys.stderr)  # In one piece, as threads share it.


def bar(label: str, total: float, **options: Any) -> tqdm[Any]:
    """A progress bar with time left. It shows only for slow jobs, and seldom in a log file."""
    from tqdm import tqdm

    pause = 0.2 if sys.stderr.isatty() else 15
    return tqdm(desc=label, total=total, delay=max(pause, 1), mininterval=pause, maxinterval=pause, **options)


def counted[T](items: Iterable[T], label: str, total: int) -> Iterator[T]:
    """Yield `items` under a progress bar."""
    if total <= 1:
        yield from items
        return
    with bar(label, total, leave=False) as progress:
        for item in items:
            yield item
            progress.update()


@contextmanager
def muted_stderr() -> Iterator[None]:
    """Drop what native libraries write to stderr before any log level applies."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as sink:
            os.dup2(sink.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
