"""Random training crops. Geometry and light change; the labels stay right."""

import cv2
import numpy as np

from minekeras.imaging.noise import add_gaussian, add_impulses
from minekeras.scores.overlap import histogram
from minekeras.tasks.segment.masks import IGNORE

ZOOM, ROTATION_DEGREES, GAIN, GAMMA = 1.5, 25, 1.3, 1.4
AIMED_SHARE = 0.6  # Of crops, centred near a class other than the commonest.
_ANCHORS = 256


def anchors(mask: np.ndarray) -> np.ndarray:
    """Points (x, y) to aim crops at: equally many in each class but the mask's commonest."""
    counts = histogram(mask)[:IGNORE]
    counts[counts.argmax()] = 0
    spots = [np.flatnonzero(mask == index) for index in np.flatnonzero(counts)]
    flat = np.array([each[np.linspace(0, len(each) - 1, _ANCHORS).astype(int)] for each in spots], np.int32).ravel()
    return np.stack([flat % mask.shape[1], flat // mask.shape[1]], axis=1)


def random_crop(
    image: np.ndarray, mask: np.ndarray, aims: np.ndarray, side: int, stride: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A zoomed, turned and perhaps mirrored square of the image, and its labels at the centre of each stride cell."""
    size = np.array(mask.shape[::-1])
    zoom = ZOOM ** rng.uniform(-1, 1)
    reach = np.minimum(side / zoom, size) / 2
    if len(aims) and rng.random() < AIMED_SHARE:
        centre = aims[rng.integers(len(aims))] + rng.uniform(-0.6, 0.6, 2) * reach
    else:
        centre = rng.random(2) * size
    centre = np.clip(centre, reach, size - reach) + rng.uniform(-1, 0, 2)
    angle = np.radians(rng.uniform(-ROTATION_DEGREES, ROTATION_DEGREES))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * (rng.choice((-1, 1)), 1) / zoom

    def sample(source: np.ndarray, step: int, interpolation: int) -> np.ndarray:
        count = side // step
        matrix = np.column_stack([turn * step, centre - turn.sum(axis=1) * step * (count - 1) / 2])
        flags = interpolation | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(source, matrix, (count, count), flags=flags, borderMode=cv2.BORDER_REFLECT)

    return sample(image, 1, cv2.INTER_LINEAR), sample(mask, stride, cv2.INTER_NEAREST)


def relight(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Change exposure, contrast and white balance a little."""
    gains = GAIN ** rng.uniform(-1, 1) * rng.uniform(0.97, 1.03, 3)
    curve = (np.arange(256)[:, None, None] / 255) ** (GAMMA ** rng.uniform(-1, 1)) * 255 * gains
    return cv2.LUT(image, np.clip(curve + 0.5, 0, 255).astype(np.uint8))


def add_noise(image: np.ndarray, rng: np.random.Generator, level: float) -> np.ndarray:
    """Gaussian noise whose standard deviation is `level` of white, and impulses in that share of the values."""
    return add_impulses(add_gaussian(image, level, rng), level, rng, whole=False)


def refocus(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Soften or sharpen half of the images, as another lens or camera would."""
    amount = rng.uniform(-0.7, 0.7) * (rng.random() < 0.5)
    return cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (5, 5), 0), -amount, 0) if amount else image
