"""What goes wrong with a camera's picture, simulated on RGB `uint8` images. Each fault has levels that grow."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from minekeras.datasets.scenery import smooth_noise
from minekeras.imaging.noise import add_gaussian, add_impulses


def add_dust(image: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """An uneven grey veil that takes the place of about `share` of the scene's light."""
    height, width = image.shape[:2]
    depth = np.exp(0.15 * smooth_noise(rng, (height, width), max(width / 2, 200), max(height / 2, 200), octaves=1))
    clear = cv2.merge([(1 - share) ** depth] * 3)
    return cv2.convertScaleAbs(image * clear + np.float32(rng.uniform(110, 200)) * (1 - clear))


def add_blur(image: np.ndarray, deviation: float, rng: np.random.Generator) -> np.ndarray:
    """A Gaussian blur of `deviation` pixels."""
    return cv2.GaussianBlur(image, (0, 0), deviation)


def add_grey_noise(image: np.ndarray, deviation: float, rng: np.random.Generator) -> np.ndarray:
    """White noise that is the same in each channel, as from a grey camera. A network may know only the other kind."""
    noise = rng.standard_normal(image.shape[:2], np.float32) * np.float32(255 * deviation)
    return np.asarray(cv2.add(image, cv2.merge([noise] * 3), dtype=cv2.CV_8U))


def darken(image: np.ndarray, gain: float, rng: np.random.Generator) -> np.ndarray:
    """The image in less light: with no noise, a sensor's noise, or impulses too."""
    dark, kind = cv2.convertScaleAbs(image, alpha=gain), rng.integers(3)
    dark = add_gaussian(dark, 0.025 * (1 - gain) * rng.uniform(0.2, 1.2), rng) if kind else dark
    return add_impulses(dark, 0.025 * (1 - gain) * rng.uniform(0.2, 1.2), rng) if kind == 2 else dark


def drift(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The image as on another day: a little change of exposure, contrast and white balance, and perhaps compressed."""
    gains = 1.25 ** rng.uniform(-1, 1) * rng.uniform(0.98, 1.02, 3) ** (rng.random() < 0.3)
    curve = (np.arange(256)[:, None, None] / 128) ** (1.15 ** rng.uniform(-1, 1)) * 128 * gains
    image = cv2.LUT(image, np.clip(curve + 0.5, 0, 255).astype(np.uint8))
    if rng.random() < 0.7:
        return image
    encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 95))])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))


class Fault(NamedTuple):
    """A way to spoil an image, and its levels from slight to heavy."""

    apply: Callable[[np.ndarray, float, np.random.Generator], np.ndarray]
    levels: tuple[float, ...]
    bearable: int  # Only so many of the levels can count as sound, however well a score holds.


_DEVIATIONS = (0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.25)
FAULTS = {
    "dust": Fault(add_dust, (0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8), 3),
    "blur": Fault(add_blur, (0.5, 0.7, 1, 1.5, 2, 3, 5), 3),
    "noise": Fault(add_gaussian, _DEVIATIONS, 5),
    "grey noise": Fault(add_grey_noise, _DEVIATIONS, 5),
    "dark": Fault(darken, (0.7, 0.5, 0.35, 0.25, 0.15, 0.1), 6),
}
