"""Drawing a scene's surfaces with smooth edges."""

import cv2
import numpy as np

from minekeras.datasets.scenery import log_uniform

_BITS = 4  # Of a coordinate's fraction.


def paint(rng: np.random.Generator, vivid: float = 0.25) -> np.ndarray:
    """A surface's colour, in levels: a dull one, or with the chance `vivid` a strong one of any hue, most often red."""
    if rng.random() >= vivid:
        return log_uniform(rng, 25, 250) * np.exp(rng.normal(0, 0.05, 3) + rng.normal(0.04, 0.1) * np.array([1, 0, -1]))
    colour = np.array([1, *rng.uniform(0.1, 0.5) * rng.uniform(0.8, 1.2, 2)])
    colour[1] = rng.uniform(0.3, 1) if rng.random() < 0.25 else colour[1]
    return rng.uniform(110, 255) * (colour if rng.random() < 0.4 else rng.permutation(colour))


class Canvas:
    """An RGB `uint8` picture. Places and widths are shares of its width."""

    def __init__(self, image: np.ndarray) -> None:
        self.image, self.unit = image, image.shape[1]
        self.extent = np.array([1, image.shape[0] / self.unit])

    def _fixed(self, points: np.ndarray) -> np.ndarray:
        return np.round(np.clip(points, -3, 4) * (self.unit << _BITS)).astype(np.int32)

    def fill(self, corners: np.ndarray, colour: np.ndarray) -> None:
        """A convex polygon."""
        cv2.fillConvexPoly(self.image, self._fixed(corners), colour.tolist(), cv2.LINE_AA, _BITS)

    def stroke(self, points: np.ndarray, colour: np.ndarray, width: float) -> None:
        """A line through points."""
        thickness = max(1, round(width * self.unit))
        cv2.polylines(self.image, [self._fixed(points)], False, colour.tolist(), thickness, cv2.LINE_AA, _BITS)

    def dot(self, centre: np.ndarray, colour: np.ndarray, radius: float) -> None:
        """A disc."""
        *place, size = self._fixed(np.r_[centre, radius]).tolist()
        cv2.circle(self.image, place, size, colour.tolist(), -1, cv2.LINE_AA, _BITS)

    def write(self, text: str, place: np.ndarray, colour: np.ndarray, height: float) -> None:
        """Text, from its lower left corner."""
        origin, scale = (place * self.unit).astype(int).tolist(), height * self.unit / 22
        cv2.putText(
            self.image, text, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, colour.tolist(), 1 + int(scale), cv2.LINE_AA
        )
