"""From a video's frames as they are stored to the picture that a player shows."""

from collections.abc import Sequence

import cv2
import numpy as np

MOST_STRETCH = 4  # A pixel's stated shape is a mistake if it is wider or taller than this.


def deinterlaced(pixels: np.ndarray) -> np.ndarray:
    """Hold each row of the second field between the rows above and below it. Combs go, and still detail stays."""
    pixels = pixels.copy()
    second = pixels[1::2]
    above, below = pixels[0::2][: len(second)], np.concatenate([pixels[2::2], pixels[-2:-1]])[: len(second)]
    np.clip(second, np.minimum(above, below), np.maximum(above, below), out=second)
    return pixels


def stretch_of(aspect: float) -> float:
    """How much wider than tall a pixel is shown, by a file's sample aspect ratio, which is 0 if unknown."""
    return aspect if 1 / MOST_STRETCH <= aspect <= MOST_STRETCH else 1


def squared(pixels: np.ndarray, stretch: float, axis: int = 1) -> np.ndarray:
    """The picture in square pixels: longer by `stretch` along the axis that was stored as its width."""
    size = list(pixels.shape[:2])
    size[axis] = max(1, round(size[axis] * stretch))
    if size == list(pixels.shape[:2]):
        return pixels
    return cv2.resize(pixels, size[::-1], interpolation=cv2.INTER_LINEAR if stretch > 1 else cv2.INTER_AREA)


def oriented(pixels: np.ndarray, matrix: Sequence[float]) -> np.ndarray:
    """Turn and mirror a picture by (a, b, c, d) of a display matrix, which takes (x, y) to (ax + cy, bx + dy)."""
    a, b, c, d = matrix
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return np.ascontiguousarray(pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1])
