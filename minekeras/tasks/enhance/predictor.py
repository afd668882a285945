"""From an image to an `Enhancement`."""

from typing import Any

import cv2
import numpy as np

from minekeras.contracts.images import ImagePredictor, Outputs
from minekeras.errors import UserError
from minekeras.imaging.contrast import clahe
from minekeras.imaging.scaling import resize
from minekeras.io.images import as_rgb, is_grey
from minekeras.tasks.enhance.result import Enhancement
from minekeras.tasks.enhance.simulator import dark_face

MAX_PIXELS = 50_000_000


def prepared(image: np.ndarray, preprocessing: dict[str, Any]) -> np.ndarray:
    """What the graph is given of an RGB image."""
    return clahe(image) if preprocessing["clahe"] else image


class EnhancePredictor(ImagePredictor[Enhancement]):
    """Runs the network at the frame's own size."""

    def preprocess(self, image: np.ndarray) -> np.ndarray:
        if image.size > 3 * MAX_PIXELS:
            raise UserError(f"the frame is over the limit of {MAX_PIXELS // 10**6} megapixels for enhancement")
        return prepared(image, self.preprocessing)

    def postprocess(self, outputs: Outputs, pixels: np.ndarray) -> Enhancement:
        result = cv2.convertScaleAbs(outputs[0]).reshape(*pixels.shape[:2], 3)  # The graph gives nothing below zero.
        if is_grey(as_rgb(pixels)):
            result = as_rgb(cv2.cvtColor(result, cv2.COLOR_RGB2GRAY))
        return Enhancement(result, pixels[..., 3] if pixels.shape[2:] == (4,) else None)

    def example(self) -> np.ndarray:
        return resize(dark_face(np.random.default_rng(0))[0], *self.preprocessing["frame"])
