"""From an image to its `Detections`."""

import numpy as np

from minekeras.contracts.images import ImagePredictor, Outputs
from minekeras.imaging.scaling import at_working_size, resize, working_size
from minekeras.tasks.detect.result import Detections
from minekeras.tasks.detect.selection import select
from minekeras.tasks.detect.simulator import speckle_scene


class DetectPredictor(ImagePredictor[Detections]):
    """Scales a frame to the working size, runs the network, and picks its boxes."""

    proposes_labels = True

    def preprocess(self, image: np.ndarray) -> np.ndarray:
        return at_working_size(image, self.preprocessing["size"])

    def postprocess(self, outputs: Outputs, pixels: np.ndarray) -> Detections:
        size = np.array(pixels.shape[1::-1])
        zooms = size / working_size(size[0], size[1], self.preprocessing["size"])
        return select(outputs["candidates"], self.classes, zooms, size, self.preprocessing["threshold"])

    def uncertainty(self, outputs: Outputs) -> float:
        scores = select(outputs["candidates"], self.classes, np.ones(2), np.full(2, np.inf), 0.1).scores
        return float(np.mean(np.minimum(scores, 1 - scores))) if len(scores) else 0.0

    def example(self) -> np.ndarray:
        return resize(speckle_scene(np.random.default_rng(0), 256)[0], *self.preprocessing["frame"])
