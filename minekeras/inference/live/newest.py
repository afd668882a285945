"""A camera or stream, read in a thread so that a slow model sees the newest frame and not an ever older one."""

import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from minekeras.console import say
from minekeras.errors import UserError
from minekeras.inference.live.backlog import Backlog
from minekeras.inference.live.options import utc_now
from minekeras.io.capture import Frame, Frames

_PAUSES = (0.5, 1, 2, 3)  # Seconds between attempts to reconnect; the last repeats.


class Newest:
    """Holds one frame. Frames are numbered and timed as they arrive, on through reconnections."""

    def __init__(self, first: Frames, reopen: Callable[[], Frames], opened: float) -> None:
        self._name, self._reopen = first.name, reopen
        self._waiting: tuple[Frame, str, float] | None = None
        self._change, self._closed = threading.Condition(), threading.Event()
        self._received, self._origin, self._failures = 0, 0.0, 0
        self.reconnects = 0
        self._thread = threading.Thread(target=self._run, args=(first, opened), daemon=True)
        self._thread.start()

    def _read(self, source: Frames, opened: float) -> None:
        backlog = Backlog(opened)
        with closing(source):
            for frame in source:
                if self._closed.is_set():
                    return
                if self._failures:
                    self._failures, self.reconnects = 0, self.reconnects + 1
                    say(f"{self._name}: reconnected")
                now = time.perf_counter()
                self._origin = self._origin if self._received else now
                due = backlog.due(frame.time, time.monotonic())
                with self._change:
                    self._waiting = replace(frame, number=self._received, time=now - self._origin), utc_now(), due
                    self._change.notify()
                self._received += 1
        raise UserError(f"{self._name}: has stopped sending")

    def _run(self, source: Frames | None, opened: float) -> None:
        while not self._closed.is_set():
            try:
                self._read(source or self._reopen(), opened)
            except UserError as error:
                if not (self._failures or self._closed.is_set()):
                    say(f"warning: {error}; reconnecting")
                self._closed.wait(_PAUSES[min(self._failures, len(_PAUSES) - 1)])
                self._failures += 1
            source, opened = None, time.monotonic()

    def take(self, timeout: float) -> tuple[Frame, str, float] | None:
        """The newest frame not yet taken, the time of day at which it came, and when it was due. Or None."""
        with self._change:
            self._change.wait_for(lambda: self._waiting, timeout)
            taken, self._waiting = self._waiting, None
        if not self._thread.is_alive():
            raise UserError(f"{self._name}: cannot be read any further")
        return taken

    def close(self) -> None:
        """Stop reading. A silent source is not waited for."""
        self._closed.set()
        self._thread.join(1)
