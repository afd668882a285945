"""What the readers of videos and live inputs share."""

import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from minekeras.concurrency.stopping import Stop
from minekeras.inference.sinks import RowSink

POLL = 0.1  # Seconds for which a reader may wait before it looks whether it should stop.


@dataclass(frozen=True)
class Job:
    """One input's place to write, and the user's options."""

    output: RowSink
    stem: str  # Of its files.
    stop: Stop
    room: float = math.inf  # Bytes for its videos and pictures.
    frames: float = math.inf
    seconds: float = math.inf
    video: bool = True
    pictures: bool = False
    counts: Counter[str] = field(default_factory=Counter)

    def timer(self) -> Callable[[], bool]:
        """A function that tells whether a live input, begun now, should go on."""
        deadline = time.monotonic() + self.seconds
        return lambda: not self.stop.asked and time.monotonic() < deadline
