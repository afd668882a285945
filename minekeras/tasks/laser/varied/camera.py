"""From linear light to a camera's levels."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from minekeras.datasets.scenery import log_uniform

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def displayed(light: np.ndarray) -> np.ndarray:
    """Levels from 0 to 1, by a gamma of 2."""
    return np.asarray(np.sqrt(np.clip(light, 0, 1)))


@dataclass(frozen=True)
class Sensor:
    """A colour camera, or a grey one."""

    grey: np.ndarray | None  # The weights of red, green and blue.
    noise: float  # Its deviation at mid-grey, as a share of white.
    zoom: float  # The frame's width, as a multiple of the size at which beams are looked for.

    @classmethod
    def random(cls, rng: np.random.Generator, colour: np.ndarray, zoom: float) -> Self:
        """A quarter are grey: they weigh colours as the eye does, or favour the laser's `colour`."""
        own = np.maximum(colour, 0) + log_uniform(rng, 0.03, 2)
        grey = _LUMA if rng.random() < 0.5 else (own / own.sum()).astype(np.float32)
        return cls(grey if rng.random() < 0.27 else None, log_uniform(rng, 0.002, 0.03) * zoom**0.5, zoom)

    @property
    def faintest(self) -> float:
        """The least contrast at which a thin line shows."""
        return max(4 / 255, 0.9 * self.noise / self.zoom)

    def contrast(self, change: np.ndarray) -> np.ndarray:
        """How much brighter (n, 3) changes of levels make the picture."""
        return np.asarray(change.max(axis=1) if self.grey is None else change @ self.grey)

    def photograph(self, light: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """An RGB `uint8` frame, perhaps soft or sharpened, with noise that may be fine or blotchy."""
        image = displayed(light)
        if self.grey is not None:
            image = cv2.transform(image, self.grey[None])
        if rng.random() < 0.5:
            amount, soft = rng.uniform(-0.9, 0.7), cv2.GaussianBlur(image, (0, 0), rng.uniform(0.6, 1.2))
            image = cv2.addWeighted(image, 1 + amount, soft, -amount, 0)
        coarseness = rng.choice((1, 1, 1.5, 2.2))
        shape = (round(image.shape[0] / coarseness), round(image.shape[1] / coarseness), *image.shape[2:])
        noise: np.ndarray = rng.standard_normal(shape, np.float32) * np.float32(self.noise / coarseness)
        if self.grey is None:  # Cameras smooth the noise of colour more than that of brightness.
            noise = cv2.transform(noise, np.eye(3) * (own := rng.uniform(0.2, 1)) + (1 - own) / 3**0.5)
        image += cv2.resize(noise, image.shape[1::-1]) * (0.6 + 0.8 * image)
        black = rng.choice((0, rng.uniform(0, 0.08)))
        levels = cv2.convertScaleAbs(np.maximum(image, 0), alpha=255 * (1 - black), beta=255 * black)
        return levels if levels.ndim == 3 else cv2.merge([levels] * 3)
