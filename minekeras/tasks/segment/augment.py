"""Random training crops. Geometry and light change; the labels stay right."""

from typing import NamedTuple, Self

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


class View(NamedTuple):
    """A zoomed, turned and perhaps mirrored square of a frame."""

    centre: np.ndarray
    turn: np.ndarray  # From steps in the square to steps in the frame.
    side: int

    @classmethod
    def random(cls, shape: tuple[int, ...], aims: np.ndarray, side: int, rng: np.random.Generator) -> Self:
        """Of a frame of this shape, and most often near one of the `aims`."""
        size = np.array(shape[1::-1])
        zoom = ZOOM ** rng.uniform(-1, 1)
        reach = np.minimum(side / zoom, size) / 2
        if len(aims) and rng.random() < AIMED_SHARE:
            centre = aims[rng.integers(len(aims))] + rng.uniform(-0.6, 0.6, 2) * reach
        else:
            centre = rng.random(2) * size
        centre = np.clip(centre, reach, size - reach) + rng.uniform(-1, 0, 2)
        angle = np.radians(rng.uniform(-ROTATION_DEGREES, ROTATION_DEGREES))
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        return cls(centre, turn * (rng.choice((-1, 1)), 1) / zoom, side)

    def matrix(self, step: int) -> np.ndarray:
        """The affine map from cells of `step` pixels to their centres in the frame."""
        offset = self.turn.sum(axis=1) * step * (self.side // step - 1) / 2
        return np.column_stack([self.turn * step, self.centre - offset])

    def sample(self, source: np.ndarray, step: int = 1, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
        """The frame, or a map of its size, at the centre of each cell."""
        size, flags = (self.side // step,) * 2, interpolation | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(source, self.matrix(step), size, flags=flags, borderMode=cv2.BORDER_REFLECT)


def random_crop(
    image: np.ndarray, mask: np.ndarray, aims: np.ndarray, side: int, stride: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A random `View` of the image, and its labels at the centre of each stride cell."""
    view = View.random(mask.shape, aims, side, rng)
    return view.sample(image), view.sample(mask, stride, cv2.INTER_NEAREST)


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


def recapture(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As another camera would store it: perhaps at a lower resolution, with sensor noise, or compressed."""
    if rng.random() < 0.2:
        size, scale = image.shape[1::-1], rng.uniform(0.5, 0.95)
        image = cv2.resize(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), size)
    if rng.random() < 0.12:  # A monochrome camera's noise is the same in all channels.
        noise = rng.standard_normal((*image.shape[:2], rng.choice((1, 3))), np.float32)
        image = cv2.convertScaleAbs(np.maximum(image + noise * np.float32(rng.uniform(2, 18)), 0))
    if rng.random() < 0.2:
        stored = cv2.imencode(".jpg", image[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 90))))[1]
        image = np.asarray(cv2.imdecode(stored, cv2.IMREAD_COLOR_RGB))
    return image
