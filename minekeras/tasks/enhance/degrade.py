"""From a well-lit image to a frame as a mine's camera would take it: uneven light, dust haze and sensor noise."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from minekeras.datasets.scenery import log_uniform
from minekeras.imaging.noise import add_impulses

Box = tuple[float, float, float, float]
"""Left, top, right and bottom of a part of a frame, as shares of its width and height."""
WHOLE: Box = (0, 0, 1, 1)


def _places(image: np.ndarray, box: Box) -> tuple[np.ndarray, np.ndarray]:
    """Where the pixels' centres lie in the frame, as a row and a column that broadcast."""
    height, width = image.shape[:2]
    x = box[0] + (box[2] - box[0]) * (np.arange(width, dtype=np.float32) + 0.5) / width
    y = box[1] + (box[3] - box[1]) * (np.arange(height, dtype=np.float32) + 0.5) / height
    return x[None].astype(np.float32), y[:, None].astype(np.float32)


@dataclass(frozen=True)
class Spot:
    """An elliptic patch of light."""

    x: float
    y: float
    radius: float  # As a share of the frame's width.
    stretch: float
    hardness: float  # 1 is a Gaussian; more gives a flat top and an edge.
    peak: float

    @classmethod
    def random(cls, rng: np.random.Generator, radii: tuple[float, float], peak: float) -> Self:
        """A spot anywhere in the frame."""
        place = rng.uniform(0.05, 0.95), rng.uniform(0.05, 0.95)
        return cls(*place, log_uniform(rng, *radii), rng.uniform(1, 1.8), log_uniform(rng, 1, 4), peak)

    def at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Its strength at these places."""
        squared = ((x - self.x) / self.radius) ** 2 + ((y - self.y) / (self.radius * self.stretch)) ** 2
        strength: np.ndarray = self.peak * np.exp(-np.minimum(squared**self.hardness, 30))
        return strength


@dataclass(frozen=True)
class Lighting:
    """The conditions of one frame. Levels are shares of white, in the image's own encoding."""

    ambient: float
    cones: tuple[Spot, ...]  # Where lamps shine on the scene.
    lamps: tuple[Spot, ...]  # Lamps that are in view.
    haze: float  # The share of the light that dust scatters back.
    gamma: float
    tint: tuple[float, ...]
    read_noise: float
    shot_noise: float
    impulses: float

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        """From evenly dim to nearly black with bright cap lamps."""
        cones = rng.choice(3, p=(0.4, 0.4, 0.2))
        return cls(
            ambient=log_uniform(rng, 0.05, 0.35),
            cones=tuple(Spot.random(rng, (0.07, 0.45), rng.uniform(0.2, 1.1)) for _ in range(cones)),
            lamps=tuple(Spot.random(rng, (0.01, 0.09), rng.uniform(0.6, 1.1)) for _ in range(rng.random() < 0.35)),
            haze=rng.uniform(0, 0.3) * (rng.random() < 0.3),
            gamma=rng.uniform(0.9, 1.2),
            tint=tuple(rng.uniform(0.96, 1.04, 3).tolist()),
            read_noise=log_uniform(rng, 0.002, 0.04),
            shot_noise=log_uniform(rng, 0.005, 0.04),
            impulses=rng.uniform(0, 0.04) * (rng.random() < 0.3),
        )

    def _lamps(self, levels: np.ndarray, box: Box) -> np.ndarray:
        for lamp in self.lamps:
            levels = levels + (1 - levels) * np.minimum(lamp.at(*_places(levels, box)), 1)[..., None]
        return levels

    def with_lamps(self, image: np.ndarray, box: Box = WHOLE) -> np.ndarray:
        """An image in 0 to 255 with the lamps in view. Of a well-lit one, that is the perfect enhancement."""
        if not self.lamps:
            return image
        levels = self._lamps(image / np.float32(255), box)
        return _as_bytes(levels) if image.dtype == np.uint8 else levels * 255

    def _levels(self, image: np.ndarray, box: Box) -> np.ndarray:
        light = np.full(image.shape[:2], self.ambient, np.float32)
        for cone in self.cones:
            light += cone.at(*_places(image, box))
        curve = ((np.arange(256)[:, None, None] / 255) ** self.gamma * (1 - self.haze) + self.haze / 2) * self.tint
        return self._lamps(cv2.LUT(image, curve.astype(np.float32)) * cv2.merge([np.minimum(light, 1)] * 3), box)

    def darken(self, image: np.ndarray, rng: np.random.Generator, box: Box = WHOLE) -> np.ndarray:
        """An RGB `uint8` image, which shows `box` of the frame, under this lighting."""
        levels = self._levels(image, box)
        smeared = rng.random() < 0.6  # Demosaicing, compression and scaling make neighbours' noise alike.
        deviation = np.sqrt(self.read_noise**2 + self.shot_noise**2 * levels) * (1.3 if smeared else 1)
        noisy = _as_bytes(levels + rng.standard_normal(levels.shape, np.float32) * deviation)
        noisy = add_impulses(noisy, self.impulses, rng)
        if not smeared:
            return noisy
        return _as_bytes(levels + cv2.GaussianBlur(noisy / np.float32(255) - levels, (3, 3), rng.uniform(0.35, 0.6)))

    def expected(self, image: np.ndarray, box: Box = WHOLE) -> np.ndarray:
        """About the mean of many `darken`ed versions, in float32. Clipped noise and impulses lift the blacks."""
        levels = np.sqrt(np.minimum(self._levels(image, box), 1) ** 2 + (0.4 * self.read_noise) ** 2)
        return np.asarray(255 * (levels + self.impulses * (0.5 - levels)))


def _as_bytes(levels: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(np.maximum(levels, 0), alpha=255).reshape(levels.shape)
