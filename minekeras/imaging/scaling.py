"""Scaling images."""

from collections.abc import Sequence

import cv2
import numpy as np

STRIDE = 32
LARGE = 1600  # A frame with a longer side is halved before it is drawn on.


def typical_size(sizes: Sequence[tuple[int, int]]) -> list[int]:
    """The width and height of the image whose longer side is the median."""
    return list(sorted(sizes, key=max)[len(sizes) // 2])


def resize(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize without aliasing: halve by averaging while that fits, then interpolate bilinearly.

    OpenCV's area filter does the same job, but is many times slower at ratios other than two.
    """
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return image if image.shape[:2] == (height, width) else cv2.resize(image, (width, height))


def halvings(width: int, height: int, least: int = 0) -> int:
    """How often a frame is halved to be no longer than `LARGE`, so long as its longer side stays `least`."""
    count = 0
    while max(width, height) >> count > max(LARGE, 2 * least - 1):
        count += 1
    return count


def halved(image: np.ndarray, count: int) -> np.ndarray:
    """The means of 2x2 blocks, `count` times over. An odd last row or column is dropped, which is twice as quick."""
    for _ in range(count):
        height, width = (max(1, side // 2) for side in image.shape[:2])
        image = cv2.resize(image[: 2 * height, : 2 * width], (width, height))
    return image


def shrink(image: np.ndarray, long_side: int) -> np.ndarray:
    """The image with its longer side at most `long_side`."""
    height, width = image.shape[:2]
    scale = min(1.0, long_side / max(height, width))
    return resize(image, max(1, round(width * scale)), max(1, round(height * scale)))


def side_by_side(*panels: np.ndarray) -> np.ndarray:
    """RGB images of one shape, as one small picture."""
    first = shrink(panels[0], 640)
    return np.hstack([first, *(resize(panel, first.shape[1], first.shape[0]) for panel in panels[1:])])


def working_size(width: int, height: int, long_side: int) -> tuple[int, int]:
    """The size at which the network sees a frame.

    A frame that already has the long side is left alone. Any other is scaled to it, with both sides rounded to the
    networks' stride, so that no time goes on padding.
    """
    scale = long_side / max(width, height)
    if scale == 1:
        return width, height
    return max(1, round(width * scale / STRIDE)) * STRIDE, max(1, round(height * scale / STRIDE)) * STRIDE


def at_working_size(image: np.ndarray, long_side: int) -> np.ndarray:
    """The image, scaled to its `working_size`."""
    return resize(image, *working_size(image.shape[1], image.shape[0], long_side))
