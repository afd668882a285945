"""What `enhance` returns for one frame."""

from dataclasses import dataclass

import numpy as np

from minekeras.contracts.result import Extent, ImageResult, Pictures, Row
from minekeras.imaging.overlays import fitted


@dataclass(frozen=True, eq=False)
class Enhancement(ImageResult):
    """An enhanced frame."""

    image: np.ndarray  # (H, W, 3) RGB uint8, at the input's size. A grey input gives equal channels.
    alpha: np.ndarray | None = None  # The input's, if it had one.

    @property
    def overlaid(self) -> bool:
        return False

    def answer(self) -> Row:
        return {}

    def products(self) -> Pictures:
        shown = self.draw(self.image)  # It is a picture for people too, so an untrusted one is marked.
        return {"image": shown if self.alpha is None else np.dstack([shown, self.alpha])}

    def pictures(self, source: np.ndarray, extent: Extent = "saved") -> Pictures:
        return super().pictures(source, extent) | ({"before": fitted(source)} if extent == "all" else {})

    def _overlay(self, image: np.ndarray) -> np.ndarray:
        return self.image
