"""Pictures of boxes."""

from typing import TYPE_CHECKING

import cv2
import numpy as np

from minekeras.imaging.palette import class_colours
from minekeras.imaging.scaling import resize
from minekeras.imaging.tags import tag

if TYPE_CHECKING:
    from minekeras.tasks.detect.result import Detections

_SIDES = (384, 1280)
_ONE_STEP = 0.4  # Down to this zoom, a picture looks as good without averaging first, at half the cost.


def draw_boxes(image: np.ndarray, found: Detections, scores: bool = True) -> np.ndarray:
    """A copy of the image with named boxes on it, scaled so that its longer side is from 384 to 1280 pixels."""
    zoom = float(np.clip(max(image.shape[:2]), *_SIDES)) / max(image.shape[:2])
    size = [max(1, round(side * zoom)) for side in image.shape[1::-1]]
    picture = cv2.resize(image, size) if zoom > _ONE_STEP else resize(image, *size)
    colours = class_colours(len(found.classes))
    for index in reversed(range(len(found))):
        left, top, right, bottom = np.round(found.xyxy[index] * zoom).astype(int).tolist()
        colour, name = colours[found.indices[index]], found.classes[found.indices[index]]
        cv2.rectangle(picture, (left, top), (right - 1, bottom - 1), colour.tolist(), 2)
        tag(picture, f"{name} {found.scores[index]:.2f}" if scores else name, (left, top), colour)
    return picture
