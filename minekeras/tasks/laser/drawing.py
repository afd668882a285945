"""Pictures of lines."""

from collections.abc import Sequence

import cv2
import numpy as np

from minekeras.geometry.lines import Line
from minekeras.imaging.scaling import shrink
from minekeras.imaging.tags import put_text

_SIDE, _GREEN = 1280, (60, 255, 60)


def draw_lines(image: np.ndarray, lines: Sequence[Line]) -> np.ndarray:
    """A copy of the frame, at most 1280 pixels a side, with the lines numbered in green."""
    picture = shrink(image, _SIDE).copy()
    zoom = picture.shape[1] / image.shape[1]
    for number, line in enumerate(lines, 1):
        sixteenths = np.round(((line.ends + 0.5) * zoom - 0.5) * 16).astype(np.int32)
        cv2.polylines(picture, [sixteenths], False, _GREEN, 1, cv2.LINE_AA, shift=4)
        x, y = (line.point * zoom + 14 * line.normal).astype(int).tolist()
        put_text(picture, str(number), (x - 6, y + 6), _GREEN, 18)
    return picture
