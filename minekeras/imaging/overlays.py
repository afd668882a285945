"""What all overlays share: their size, and their legend."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from minekeras.imaging.palette import WHITE, Colour
from minekeras.imaging.scaling import LARGE, halved, halvings
from minekeras.imaging.tags import put_text, text_width

SIDES = (384, LARGE)  # The least and the most for an overlay's longer side.
_GROUND, _LONGEST_NAME = (32, 32, 32), 24


class Key(NamedTuple):
    """One entry of a legend."""

    name: str
    colour: Colour
    is_line: bool = False


Legend = tuple[Key, ...]


def fitted(image: np.ndarray) -> np.ndarray:
    """The image at an overlay's size, which is the image itself if it has that size."""
    if (zoom := SIDES[0] / max(image.shape[:2])) > 1:
        return cv2.resize(image, [round(side * zoom) for side in image.shape[1::-1]])
    return halved(image, halvings(*image.shape[1::-1]))


def canvas(image: np.ndarray) -> np.ndarray:
    """A copy of the image at an overlay's size, to draw on."""
    return picture.copy() if (picture := fitted(image)) is image else picture


@lru_cache(maxsize=32)
def _drawn(legend: Legend, width: int, height: int) -> np.ndarray:
    """The legend of a picture of this size, in as many lines as fit into a quarter of its height."""
    size = max(12, max(width, height) // 50)
    pitch, gap = size * 3 // 2, size // 2
    lines = max(1, height // 4 // pitch)
    strip, x, line, right = np.full((lines * pitch, width, 3), _GROUND, np.uint8), gap, 0, 0
    for number, key in enumerate(legend):
        name = key.name if len(key.name) <= _LONGEST_NAME else f"{key.name[: _LONGEST_NAME - 3]}..."
        needed = size + 3 * gap + text_width(name, size)
        if x > gap and x + needed > width and line + 1 < lines:
            x, line = gap, line + 1
        top = line * pitch + size // 4
        if x > gap and line + 1 == lines and x + needed + 3 * size * (number + 1 < len(legend)) > width:
            put_text(strip, f"+{len(legend) - number}", (x, top + size * 7 // 8), WHITE, size)
            right = max(right, x + 3 * size)
            break
        inset = size * 2 // 5 if key.is_line else 0
        strip[top + inset : top + size - inset, x : x + size] = key.colour
        put_text(strip, name, (x + size + gap, top + size * 7 // 8), WHITE, size)
        x += needed
        right = max(right, x - gap)
    return strip[: min(height, (line + 1) * pitch), :right].copy()


def add_legend(picture: np.ndarray, legend: Legend) -> np.ndarray:
    """Paste the legend into the picture's bottom left corner. It is drawn once for all frames of a size."""
    if legend:
        strip = _drawn(legend, picture.shape[1], picture.shape[0])
        picture[-len(strip) :, : strip.shape[1]] = strip
    return picture
