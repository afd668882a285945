"""Pictures of lines."""

from collections.abc import Sequence

import cv2
import numpy as np

from minekeras.geometry.lines import Line
from minekeras.imaging.overlays import Key, canvas
from minekeras.imaging.palette import NAMED_COLOURS
from minekeras.imaging.tags import tag

CENTRE_LINE = Key("beam's centre line", NAMED_COLOURS["sky blue"], is_line=True)  # As the class "beam" in masks.


def draw_lines(image: np.ndarray, lines: Sequence[Line]) -> np.ndarray:
    """A copy of the frame, at an overlay's size, with the lines numbered."""
    picture = canvas(image)
    zoom = picture.shape[1] / image.shape[1]
    for number, line in enumerate(lines, 1):
        sixteenths = np.round(((line.ends + 0.5) * zoom - 0.5) * 16).astype(np.int32)
        cv2.polylines(picture, [sixteenths], False, CENTRE_LINE.colour, 2, cv2.LINE_AA, shift=4)
        x, y = (line.point * zoom + 20 * line.normal).astype(int).tolist()
        tag(picture, str(number), (x - 8, y - 10), CENTRE_LINE.colour)
    return picture
