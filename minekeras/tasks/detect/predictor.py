"""From an image to its `Detections`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.contracts.images import Decoded, ImagePredictor, Outputs
from minekeras.imaging.scaling import halved, halvings, resize, working_size
from minekeras.io.images import as_rgb, read_halved, read_image
from minekeras.tasks.detect.result import Detections
from minekeras.tasks.detect.selection import select
from minekeras.tasks.detect.simulator import speckle_scene


def read_frame(path: Path, preprocessing: Mapping[str, Any], content: bytes | None = None) -> Decoded:
    """An image file, which is smaller than it was if the manifest has large frames halved."""
    if preprocessing.get("halve"):
        return Decoded(*read_halved(path, preprocessing["size"], content, preprocessing.get("bit_depth")))
    return Decoded(read_image(path, content, preprocessing.get("bit_depth")))


def prepared(frame: Decoded, preprocessing: Mapping[str, Any]) -> np.ndarray:
    """What the graph is given of a frame, in training too."""
    image, side = as_rgb(frame.pixels), preprocessing["size"]
    width, height = frame.size or image.shape[1::-1]
    if preprocessing.get("halve"):
        image = halved(image, halvings(image.shape[1], len(image), side))
    return resize(image, *working_size(width, height, side))


class DetectPredictor(ImagePredictor[Detections]):
    """Scales a frame to the working size, runs the network, and picks its boxes."""

    proposes_labels = True

    def read(self, path: Path, content: bytes | None = None) -> Decoded:
        return read_frame(path, self.preprocessing, content)

    def preprocess(self, image: np.ndarray) -> np.ndarray:
        return prepared(Decoded(image), self.preprocessing)

    def postprocess(self, outputs: Outputs, pixels: np.ndarray) -> Detections:
        return self._boxes(outputs, Decoded(pixels))

    def predict_decoded(self, frame: Decoded) -> Detections:
        result = self._boxes(outputs := self.forward(view := prepared(frame, self.preprocessing)), frame)
        return self.checked(result, view, outputs) if self.checks_trust else result

    def _boxes(self, outputs: Outputs, frame: Decoded) -> Detections:
        size = np.array(frame.size or frame.pixels.shape[1::-1])
        zooms = size / working_size(size[0], size[1], self.preprocessing["size"])
        return select(outputs["candidates"], self.classes, zooms, size, self.preprocessing["threshold"])

    def uncertainty(self, outputs: Outputs) -> float:
        scores = select(outputs["candidates"], self.classes, np.ones(2), np.full(2, np.inf), 0.1).scores
        return float(np.mean(np.minimum(scores, 1 - scores))) if len(scores) else 0.0

    def example(self) -> np.ndarray:
        return resize(speckle_scene(np.random.default_rng(0), 256)[0], *self.preprocessing["frame"])
