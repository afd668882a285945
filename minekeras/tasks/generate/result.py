"""What `generate` returns for one number."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from minekeras.contracts.result import ImageResult, Pictures, Row
from minekeras.imaging.overlays import Legend
from minekeras.tasks.detect.drawing import draw_boxes
from minekeras.tasks.detect.result import as_detections


@dataclass(frozen=True, eq=False)
class Generated(ImageResult):
    """A made-up image, and the boxes that it was made to fit."""

    image: np.ndarray  # (H, W, 3) RGB uint8.
    boxes: np.ndarray  # (n, 5): left, top, right, bottom in pixels, and the class.
    classes: list[str]
    like: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = field(
        default=None, repr=False
    )  # Paints another layout.

    @property
    def overlaid(self) -> bool:
        return False

    @property
    def legend(self) -> Legend:
        return as_detections(self.boxes, self.classes).legend

    def answer(self) -> Row:
        return {"source": "generated", "boxes": as_detections(self.boxes, self.classes).boxes}

    def products(self) -> Pictures:
        return {"image": self.image}

    def _overlay(self, image: np.ndarray) -> np.ndarray:
        return draw_boxes(self.image, as_detections(self.boxes, self.classes), scores=False)
