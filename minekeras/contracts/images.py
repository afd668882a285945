"""The predictor of the tasks that take one image."""

from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from minekeras.contracts.predictor import PictureSink, Predictor
from minekeras.contracts.result import Extent, ImageResult, Row
from minekeras.errors import UserError
from minekeras.imaging.tiles import run_tiled
from minekeras.io.files import PathLike
from minekeras.io.images import as_rgb, read_pixels, to_image, to_pixels

Outputs = list[np.ndarray]  # The network's, for one image: without their batch axis.


class ImagePredictor[R: ImageResult](Predictor[R]):
    """Takes a path or a `uint8` array of any size: grey, RGB or RGBA."""

    takes = "image"

    @abstractmethod
    def preprocess(self, image: np.ndarray) -> np.ndarray:
        """The RGB `uint8` image that the network is given for an RGB frame."""

    @abstractmethod
    def postprocess(self, outputs: Outputs, pixels: np.ndarray) -> R:
        """The network's answer for the frame `pixels`, which may be grey or have alpha."""

    def forward(self, prepared: np.ndarray) -> Outputs:
        """Run the network. Where the manifest names a tile, a larger image gives only the first output."""
        if tile := self.preprocessing.get("tile"):
            return [run_tiled(self.network, prepared, tile)]
        return [output[0] for output in self.network(prepared[None].astype(np.float32))]

    def feed(self, source: PathLike | np.ndarray) -> list[np.ndarray]:
        tile = self.preprocessing.get("tile")
        return [self.preprocess(to_image(source))[None, :tile, :tile].astype(np.float32)]

    def predict(self, source: PathLike | np.ndarray) -> R:
        pixels = to_pixels(source)
        return self.postprocess(self.forward(self.preprocess(as_rgb(pixels))), pixels)

    def predict_file(
        self, path: Path, sink: PictureSink, extent: Extent = "saved", content: bytes | None = None
    ) -> Iterator[Row]:
        """The row for a file, or for the `content` that stands in for its bytes."""
        pixels = read_pixels(path, content)
        try:
            result = self.predict(pixels)
            return self.deliver(result, as_rgb(pixels) if extent in ("saved", "all") else None, sink, extent)
        except UserError as error:
            raise type(error)(f"{path}: {error}") from None
