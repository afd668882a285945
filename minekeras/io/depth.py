"""The scale of 16-bit samples.

Cameras store 10, 12 or 14 bits in 16-bit files, which do not say so. One frame cannot tell either, since it may be
dark. So a bit depth is chosen once, for all the frames that belong together.
"""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from minekeras.console import say
from minekeras.errors import UserError

DEPTHS = (10, 12, 14, 16)  # That training chooses from, and stores.
USUAL_DEPTHS = (12, 16)  # For a model that has none stored. It sees few frames, and dark ones would pass for 10 or 14.
MOST_CLIPPED = 0.01  # With a larger share of its values above white, a frame is of another depth.


def fitting_depth(peak: int, depths: Sequence[int] = USUAL_DEPTHS) -> int:
    """The least of `depths` that holds the value `peak`."""
    return next(depth for depth in depths if peak < 2**depth)


def guessed_depth(peak: int, depths: Sequence[int]) -> int:
    """The `fitting_depth` of a whole set, which the user is told of."""
    depth = fitting_depth(peak, depths)
    say(f"note: the 16-bit frames reach {peak:,}, so all are read as {depth}-bit. --bit-depth sets another")
    return depth


def to_eight_bits(samples: np.ndarray, bit_depth: int, name: object) -> np.ndarray:
    """`uint16` samples of this depth as `uint8`."""
    white = 2**bit_depth - 1
    if (peak := int(samples.max())) > white and np.count_nonzero(samples > white) > MOST_CLIPPED * samples.size:
        raise UserError(
            f"{name}: has values up to {peak:,}, but is read as {bit_depth}-bit, where {white:,} is white. "
            "Give its camera's --bit-depth"
        )
    return cv2.convertScaleAbs(samples, alpha=255 / white).reshape(samples.shape)


class ScaledPath(Path):
    """The path of an image file, with the bit depth of its set. Every reader of images keeps to it."""

    bit_depth: int | None = None


def scaled(path: Path, bit_depth: int) -> Path:
    """The same file, to be read at this depth."""
    marked = ScaledPath(path)
    marked.bit_depth = bit_depth
    return marked
