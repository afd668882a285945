"""The bound on what an endless input leaves on disk."""

from collections import deque
from contextlib import suppress
from pathlib import Path

_PARTS, _LARGEST_PART = 8, 256 * 10**6
_BLOCK = 4096  # What even a tiny file takes.


class Retention:
    """Finished files of this command. The oldest are deleted to keep all within `room` bytes."""

    def __init__(self, room: float) -> None:
        self.part = min(room / _PARTS, _LARGEST_PART)  # The size at which a growing file should be finished.
        self._free = room - self.part
        self._files: deque[tuple[str, int]] = deque()

    def add(self, path: Path) -> None:
        """Take over a file that will not grow any more."""
        with suppress(FileNotFoundError):  # The user may have moved it away.
            self._files.append((str(path), path.stat().st_size + _BLOCK))
            self._free -= self._files[-1][1]
        while self._free < 0 and len(self._files) > 1:
            oldest, size = self._files.popleft()
            self._free += size
            with suppress(FileNotFoundError, PermissionError):  # Windows cannot delete what a player has open.
                Path(oldest).unlink()
