"""What `segment` returns for one image."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from minekeras.contracts.result import ImageResult, Pictures, Row
from minekeras.imaging.overlays import Legend
from minekeras.tasks.segment.drawing import INTERFACE, mask_legend, overlay

_MOST_KEYS = 12  # With more classes, a legend names only those in the picture.


@dataclass(frozen=True, eq=False)
class Segmentation(ImageResult):
    """A mask, and what follows from it."""

    mask: np.ndarray  # (H, W) uint8 indices into `classes`, at the input's size.
    classes: list[str]
    fractions: dict[str, float] | None  # Each class's share of the pixels.
    interface: list[np.ndarray]  # Polylines of (x, y), longest first.
    interface_classes: tuple[str, str]

    @property
    def legend(self) -> Legend:
        keys = mask_legend(self.classes)
        if len(keys) > _MOST_KEYS and (shares := self.fractions):
            keys = tuple(key for key in keys if shares[key.name])
        return (*keys, INTERFACE)

    def answer(self) -> Row:
        lines = [line.astype(float).round(2).tolist() for line in self.interface]
        return {"fractions": self.fractions, "interface": lines, "interface_classes": self.interface_classes}

    def _blanks(self) -> dict[str, Any]:
        return {"fractions": None, "interface": []}

    def products(self) -> Pictures:
        return {"mask": self.mask}

    def _overlay(self, image: np.ndarray) -> np.ndarray:
        return overlay(image, self.mask, self.classes, self.interface)
