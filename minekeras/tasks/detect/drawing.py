"""Pictures of boxes."""

from typing import TYPE_CHECKING

import cv2
import numpy as np

from minekeras.imaging.overlays import canvas
from minekeras.imaging.tags import tag
from minekeras.io.class_colours import class_colours

if TYPE_CHECKING:
    from minekeras.tasks.detect.result import Detections


def draw_boxes(image: np.ndarray, found: Detections, scores: bool = True) -> np.ndarray:
    """A copy of the image with named boxes on it, at an overlay's size."""
    picture, colours = canvas(image), class_colours(found.classes)
    zoom = max(picture.shape[:2]) / (found.side or max(image.shape[:2]))
    for index in reversed(range(len(found))):
        left, top, right, bottom = np.round(found.xyxy[index] * zoom).astype(int).tolist()
        colour, name = colours[found.indices[index]], found.classes[found.indices[index]]
        cv2.rectangle(picture, (left, top), (right - 1, bottom - 1), colour, 2)
        tag(picture, f"{name} {found.scores[index]:.2f}" if scores else name, (left, top), colour)
    return picture
