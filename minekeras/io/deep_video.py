"""Video frames with 16-bit samples. FFmpeg would keep their high byte, which leaves a 12-bit camera's black."""

from collections.abc import Iterable

import av
import numpy as np

from minekeras.io.depth import USUAL_DEPTHS, fitting_depth, guessed_depth, to_eight_bits
from minekeras.io.images import as_rgb


def is_deep(layout: av.VideoFormat | None) -> bool:
    """Whether a pixel format leaves its scale open. One of 10, 12 or 14 bits, or with chroma, states it."""
    if layout is None or not (layout.is_rgb or len(layout.components) == 1):
        return False
    return layout.components[0].bits == 16 and "f16" not in layout.name


def _samples(frame: av.VideoFrame) -> np.ndarray:
    return frame.to_ndarray(format="rgb48le" if frame.format.is_rgb else "gray16le")


def video_depth(frames: Iterable[av.VideoFrame]) -> int:
    """The depth that holds the brightest of these frames. It takes no more of them than it needs."""
    peak = 0
    for frame in frames:
        if fitting_depth(peak := max(peak, int(_samples(frame).max()))) == USUAL_DEPTHS[-1]:
            break
    return guessed_depth(peak, USUAL_DEPTHS)


def deep_rgb(frame: av.VideoFrame, bit_depth: int, name: str) -> np.ndarray:
    """A deep frame as RGB `uint8`."""
    return as_rgb(to_eight_bits(_samples(frame), bit_depth, name))
