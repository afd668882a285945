"""From an image to an `Enhancement`."""

import threading
from collections.abc import Iterator
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np

from minekeras.contracts.images import ImagePredictor, Outputs
from minekeras.contracts.predictor import PictureSink
from minekeras.contracts.result import Extent, Row
from minekeras.errors import UserError
from minekeras.imaging.contrast import clahe
from minekeras.imaging.scaling import resize
from minekeras.imaging.tiles import TILE, tiled_bands
from minekeras.io.images import as_rgb, count_pixels, is_grey
from minekeras.runs.graph import Engine
from minekeras.tasks.enhance.large import Halves
from minekeras.tasks.enhance.result import Enhancement
from minekeras.tasks.enhance.simulator import dark_face

MAX_PIXELS = 50_000_000
LARGE_PIXELS = 2_500_000  # A larger frame is run in pieces.
HUGE_PIXELS = 10_000_000  # Larger files take turns, or memory would grow with the number of workers.
_POINTWISE = ("gamma", "clahe")
_turn = threading.Lock()


def prepared(image: np.ndarray, preprocessing: dict[str, Any]) -> np.ndarray:
    """What the graph is given of an RGB image."""
    return clahe(image) if preprocessing["clahe"] else image


class EnhancePredictor(ImagePredictor[Enhancement]):
    """Runs the network at the frame's own size."""

    any_scene = True

    def preprocess(self, image: np.ndarray) -> np.ndarray:
        if image.size > 3 * MAX_PIXELS:
            raise UserError(f"the frame is over the limit of {MAX_PIXELS // 10**6} megapixels for enhancement")
        return prepared(image, self.preprocessing)

    def view(self, image: np.ndarray, prepared: np.ndarray) -> np.ndarray:
        return image

    @cached_property
    def _halves(self) -> Halves | None:
        return Halves.of(self.network) if self.manifest.model == "lite" else None

    def with_network(self, network: Engine) -> Self:
        other = super().with_network(network)
        vars(other).pop("_halves", None)
        return other

    def forward(self, prepared: np.ndarray) -> Outputs:
        """A large frame gives `uint8`, as its floats alone would take 12 bytes a pixel."""
        fixed = self.manifest.export.fixed.values() if self.manifest.export else ()
        if prepared.size > 3 * LARGE_PIXELS and [1, *prepared.shape] not in fixed:
            if tile := self.preprocessing.get("tile") or (self.manifest.model in _POINTWISE and TILE):
                return {"image": np.concatenate([*map(cv2.convertScaleAbs, tiled_bands(self.network, prepared, tile))])}
            if self._halves:
                return {"image": self._halves(prepared)}
        return super().forward(prepared)

    def postprocess(self, outputs: Outputs, pixels: np.ndarray) -> Enhancement:
        # The graph gives nothing below zero.
        result = cv2.convertScaleAbs(outputs["image"]).reshape(*pixels.shape[:2], 3)
        if is_grey(as_rgb(pixels)):
            result = as_rgb(cv2.cvtColor(result, cv2.COLOR_RGB2GRAY))
        return Enhancement(result, pixels[..., 3] if pixels.shape[2:] == (4,) else None)

    def predict_file(
        self, path: Path, sink: PictureSink, extent: Extent = "saved", content: bytes | None = None
    ) -> Iterator[Row]:
        with _turn if count_pixels(path, content) > HUGE_PIXELS else nullcontext():
            return super().predict_file(path, sink, extent, content)

    def example(self) -> np.ndarray:
        return resize(dark_face(np.random.default_rng(0))[0], *self.preprocessing["frame"])
