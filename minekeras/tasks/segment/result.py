"""What `segment` returns for one image."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from minekeras.contracts.result import ImageResult, Pictures, Row
from minekeras.tasks.segment.drawing import overlay


@dataclass(frozen=True, eq=False)
class Segmentation(ImageResult):
    """A mask, and what follows from it."""

    mask: np.ndarray  # (H, W) uint8 indices into `classes`, at the input's size.
    classes: list[str]
    fractions: dict[str, float] | None  # Each class's share of the pixels.
    interface: list[np.ndarray]  # Polylines of (x, y), longest first.
    interface_classes: tuple[str, str]

    def answer(self) -> Row:
        lines = [line.astype(float).round(2).tolist() for line in self.interface]
        return {"fractions": self.fractions, "interface": lines, "interface_classes": self.interface_classes}

    def _blanks(self) -> dict[str, Any]:
        return {"fractions": None, "interface": []}

    def products(self) -> Pictures:
        return {"mask": self.mask}

    def _overlay(self, image: np.ndarray) -> np.ndarray:
        return overlay(image, self.mask, self.classes, self.interface)
