"""Classical changes of brightness and contrast, on RGB `uint8` images."""

import cv2
import numpy as np


def gamma_correct(image: np.ndarray, exponent: float = 1 / 2.2) -> np.ndarray:
    """255 (x / 255) ^ exponent."""
    return cv2.LUT(image, np.round(255 * (np.arange(256) / 255) ** exponent).astype(np.uint8))


def clahe(image: np.ndarray, clip: float = 2.0, tiles: int = 8) -> np.ndarray:
    """Contrast-limited adaptive histogram equalisation of the lightness, in CIELAB, over `tiles` x `tiles` regions."""
    lightness, *colour = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2LAB))
    equalised = cv2.createCLAHE(clip, (tiles, tiles)).apply(lightness)
    return cv2.cvtColor(cv2.merge([equalised, *colour]), cv2.COLOR_LAB2RGB)
