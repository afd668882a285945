"""The predictor of the tasks that take one image."""

import os
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from minekeras.contracts.predictor import PictureSink, Predictor
from minekeras.contracts.result import Extent, ImageResult, Row
from minekeras.errors import UserError
from minekeras.imaging.tiles import run_tiled
from minekeras.io.files import PathLike
from minekeras.io.images import as_rgb, read_pixels
from minekeras.runs.manifest import NOVELTY
from minekeras.trust.fitness import is_plainly_lit_patch, likely_cause, measure, unfit

Outputs = dict[str, np.ndarray]  # The network's for one image, by name and without their batch axis.


class Decoded(NamedTuple):
    """A frame's pixels: grey, RGB or RGBA."""

    pixels: np.ndarray
    size: tuple[int, int] | None = None  # The frame's own width and height, if the pixels have been scaled.


class ImagePredictor[R: ImageResult](Predictor[R]):
    """Takes a path or a `uint8` array of any size: grey, RGB or RGBA."""

    takes = "image"
    any_scene = False  # Whether the job is the same in any scene, so that only the picture's fitness is checked.

    @abstractmethod
    def preprocess(self, image: np.ndarray) -> np.ndarray:
        """The RGB `uint8` image that the network is given for an RGB frame."""

    @abstractmethod
    def postprocess(self, outputs: Outputs, pixels: np.ndarray) -> R:
        """The network's answer for the frame `pixels`, which may be grey or have alpha."""

    def forward(self, prepared: np.ndarray) -> Outputs:
        """Run the network. Where the manifest names a tile, it gives only the first output."""
        if tile := self.preprocessing.get("tile"):
            return {self.task.outputs[0]: run_tiled(self.network, prepared, tile)}
        batches = self.network(prepared[None].astype(np.float32))
        return self.manifest.by_name(self.network.outputs, [batch[0] for batch in batches])

    def view(self, image: np.ndarray, prepared: np.ndarray) -> np.ndarray:
        """The picture whose fitness is judged: an RGB frame at the size that the network sees, but not filtered."""
        return prepared

    def novelty_limit(self, view: np.ndarray) -> float:
        """The highest novelty that is trusted."""
        return self.manifest.trust["novelty"]["threshold"]

    def doubt(self, view: np.ndarray, outputs: Outputs, result: R) -> str | None:
        """The reason not to trust the network's `result`, if there is one."""
        trust = self.manifest.trust
        novel = NOVELTY in outputs and not outputs[NOVELTY].item() <= self.novelty_limit(view)  # Or it is NaN.
        limits = trust.get("limits", {})
        if NOVELTY in outputs and not novel and is_plainly_lit_patch(view, limits):
            return None
        found = measure(view)
        return unfit(found, limits) or (likely_cause(found, trust.get("usual", {})) if novel else None)

    def uncertainty(self, outputs: Outputs) -> float:
        """How unsure the network is, from 0 to 1: by default the mean probability of all but the likeliest class."""
        if (logits := outputs.get("logits")) is None:
            return 0.0
        return float(np.mean(1 - 1 / np.exp(logits - logits.max(axis=-1, keepdims=True)).sum(axis=-1)))

    def feed(self, source: PathLike | np.ndarray) -> list[np.ndarray]:
        tile = self.preprocessing.get("tile")
        image = as_rgb(self.decoded(source).pixels)
        return [self.preprocess(image)[None, :tile, :tile].astype(np.float32)]

    def read(self, path: Path, content: bytes | None = None) -> Decoded:
        """A file's pixels, or those of the `content` that stands in for its bytes."""
        return Decoded(read_pixels(path, content, self.preprocessing.get("bit_depth")))

    def decoded(self, source: PathLike | np.ndarray) -> Decoded:
        """A path or an array, as `predict_decoded` takes it."""
        if isinstance(source, str | os.PathLike):
            return self.read(source if isinstance(source, Path) else Path(source))
        return Decoded(source)

    def checked(self, result: R, view: np.ndarray, outputs: Outputs) -> R:
        """The result, which is withheld if there is a `doubt`."""
        return result.withheld(reason) if (reason := self.doubt(view, outputs, result)) else result

    def predict_decoded(self, frame: Decoded) -> R:
        """The result for a frame. A task whose `read` scales frames overrides this too."""
        prepared = self.preprocess(image := as_rgb(frame.pixels))
        result = self.postprocess(outputs := self.forward(prepared), frame.pixels)
        return self.checked(result, self.view(image, prepared), outputs) if self.checks_trust else result

    def predict(self, source: PathLike | np.ndarray) -> R:
        return self.predict_decoded(self.decoded(source))

    def predict_file(
        self, path: Path, sink: PictureSink, extent: Extent = "saved", content: bytes | None = None
    ) -> Iterator[Row]:
        """The row for a file, or for the `content` that stands in for its bytes."""
        frame = self.read(path, content)
        try:
            result = self.predict_decoded(frame)
            return self.deliver(result, as_rgb(frame.pixels) if extent in ("saved", "all") else None, sink, extent)
        except UserError as error:
            raise type(error)(f"{path}: {error}") from None
