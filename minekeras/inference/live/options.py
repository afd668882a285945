"""The options for videos and live input."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from minekeras.concurrency.stopping import Stop
from minekeras.contracts.options import Option

POLL = 0.1  # Seconds for which a reader may wait before it looks whether it should stop.

LIVE_OPTIONS = (
    Option("mqtt", str, "also publish each row to mqtt://[USER:PASSWORD@]HOST[:PORT][/TOPIC]"),
    Option("frames", int, "stop each video or camera after predicting this many frames", (1, 10**12)),
    Option("seconds", float, "stop each video or live input after this many seconds of it", (0.001, 10**9)),
    Option("video", bool, "write an annotated video (default on)"),
    Option("pictures", bool, "also save each frame's mask and pictures, as for an image file"),
    Option(
        "keep",
        float,
        "gigabytes of live output to keep (default: all rows, and 20 of video)",
        (0.0001, 10**6),
    ),
)


@dataclass(frozen=True)
class Reading:
    """When a reader ends, and what it does with frames."""

    stop: Stop
    frames: float = math.inf
    seconds: float = math.inf
    pictures: bool = False
    progress: bool = True  # Whether a file shows a bar.
    crop: Callable[[Any], Any] = lambda image: image  # The part of a frame that the model is given.

    def timer(self) -> Callable[[], bool]:
        """A function that tells whether a live input, begun now, should go on."""
        deadline = time.monotonic() + self.seconds
        return lambda: not self.stop.asked and time.monotonic() < deadline


def utc_now() -> str:
    """The wall clock, as a live row states it."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")
