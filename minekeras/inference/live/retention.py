"""The bound on what endless inputs leave on disk."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_PARTS, _LARGEST_PART = 8, 256 * 10**6
_BLOCK = 4096  # What even a tiny file takes.


class Retention:
    """Finished files of this command. The oldest are deleted to keep all, and those still `growing`, within `room`."""

    def __init__(self, room: float, growing: int = 1, spared: Callable[[Path], bool] = lambda _: False) -> None:
        self.part = min(room / _PARTS / max(1, growing), _LARGEST_PART)  # The size at which a file should be finished.
        self._free, self._lock = room - self.part * growing, threading.Lock()
        self._files: deque[tuple[str, int, int]] = deque()
        self._spared = spared  # Whether the user has taken a file over without changing it.

    def add(self, path: Path) -> None:
        """Take over a file that will not grow any more. If the user moves or changes it, it is theirs."""
        with self._lock:
            with suppress(FileNotFoundError):
                facts = path.stat()
                self._files.append((str(path), facts.st_size, facts.st_mtime_ns))
                self._free -= facts.st_size + _BLOCK
            while self._free < 0 and len(self._files) > 1:
                oldest, size, time = self._files.popleft()
                self._free += size + _BLOCK
                with suppress(FileNotFoundError, PermissionError):  # Windows cannot delete what a player has open.
                    facts = Path(oldest).stat()
                    if (facts.st_size, facts.st_mtime_ns) == (size, time) and not self._spared(Path(oldest)):
                        Path(oldest).unlink()
