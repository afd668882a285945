"""What `texture` returns for one image."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from minekeras.contracts.result import UNKNOWN, ImageResult, Pictures, Row
from minekeras.imaging.overlays import Legend, canvas
from minekeras.imaging.tags import tag
from minekeras.io.class_colours import class_colours
from minekeras.tasks.segment.drawing import mask_legend, overlay
from minekeras.tasks.segment.predictor import class_shares


@dataclass(frozen=True, eq=False)
class Texture(ImageResult):
    """An image's class."""

    label: str
    probabilities: dict[str, float]
    mask: np.ndarray | None = None  # With `map`: (H, W) uint8 indices, in the order of `probabilities`.

    @property
    def overlaid(self) -> bool:
        return self.mask is not None

    @property
    def legend(self) -> Legend:
        return () if self.mask is None else mask_legend(list(self.probabilities))  # A label is spelled out.

    def answer(self) -> Row:
        row: Row = {"label": self.label, "probabilities": self.probabilities}
        if self.mask is not None:
            row["fractions"] = class_shares(self.mask, list(self.probabilities)) if self.trusted else None
        return row

    def _blanks(self) -> dict[str, Any]:
        return {"label": UNKNOWN, "probabilities": dict.fromkeys(self.probabilities, 1 / len(self.probabilities))}

    def products(self) -> Pictures:
        return {} if self.mask is None else {"mask": self.mask}

    def _overlay(self, image: np.ndarray) -> np.ndarray:
        classes = list(self.probabilities)
        if self.mask is not None:
            return overlay(image, self.mask, classes)
        colour = class_colours(classes)[classes.index(self.label)]
        return tag(canvas(image), f"{self.label} {self.probabilities[self.label]:.2f}", (0, 0), colour)
