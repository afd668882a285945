"""Training examples: a thumbnail of a whole view, to learn its exposure from, and a crop of it, for the detail."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from minekeras.imaging.scaling import resize
from minekeras.tasks.enhance.degrade import Box, Lighting

THUMBNAIL = 64
REAL_SHARE = 0.7  # Of the draws of a real pair; the others use its reference alone.
AIMED_SHARE = 0.5  # Of lamps, put inside the crop. By chance alone, a small one would hardly ever count.
DARKENED_SHARE = 0.6  # Of the draws of a well-lit image; the others must come back unchanged.


class View(NamedTuple):
    """One example. Images are float32 RGB in 0 to 255: a dark thumbnail has too few levels to be rounded."""

    low: np.ndarray
    low_thumbnail: np.ndarray
    wanted: np.ndarray
    wanted_thumbnail: np.ndarray
    box: np.ndarray  # Where the crop lies in the thumbnail, as a `Box`.


def _thumbnail(image: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(image.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)


def with_overviews(images: list[np.ndarray], crop: int) -> list[np.ndarray]:
    """The images, enlarged if a crop would not fit, and then a small version of each."""
    height, width = images[0].shape[:2]
    whole = [resize(image, max(width, crop), max(height, crop)) for image in images]
    return [*whole, *(_thumbnail(image, 2 * THUMBNAIL) for image in images)]


def _frame(size: np.ndarray, crop: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The corner and the extent, in pixels, of all of an image or a large part of it."""
    extent = np.maximum(size * (rng.uniform(0.55, 1, 2) if rng.random() < 0.5 else 1), crop).astype(int)
    return rng.integers(size - extent + 1), extent


def _lit(lighting: Lighting, crop: np.ndarray, thumbnail: np.ndarray, box: Box) -> tuple[np.ndarray, np.ndarray]:
    return lighting.with_lamps(crop, box), lighting.with_lamps(thumbnail)


def random_view(arrays: list[np.ndarray], crop: int, degrade: bool, rng: np.random.Generator) -> View:
    """A view of what `with_overviews` made of a reference, or of a reference and its dark partner."""
    images, overviews = arrays[: len(arrays) // 2], arrays[len(arrays) // 2 :]
    size = np.array(images[0].shape[1::-1])
    corner, extent = _frame(size, crop, rng)
    offset = rng.integers(extent - crop + 1)
    (x, y), scale = corner + offset, 2 * THUMBNAIL / size
    (left, top), (right, bottom) = (corner * scale).round().astype(int), ((corner + extent) * scale).round().astype(int)
    crops = [image[y : y + crop, x : x + crop] for image in images]
    thumbnails = [resize(overview[top:bottom, left:right], THUMBNAIL, THUMBNAIL) for overview in overviews]
    box: Box = (*(offset / extent), *((offset + crop) / extent))
    if rng.random() < 0.5:
        crops, thumbnails = ([cv2.flip(image, 1) for image in each] for each in (crops, thumbnails))
        box = (1 - box[2], box[1], 1 - box[0], box[3])

    lows, wanted, lighting = (crops[0], thumbnails[0]), (crops[0], thumbnails[0]), Lighting.random(rng)
    if rng.random() < AIMED_SHARE:
        x, y = rng.uniform(box[:2], box[2:]).tolist()
        lighting = replace(lighting, lamps=tuple(replace(lamp, x=x, y=y) for lamp in lighting.lamps))
    if len(images) > 1 and not degrade:
        lows = crops[1], thumbnails[1]
    elif len(images) > 1 and rng.random() < REAL_SHARE:
        gain = np.float32(1.4 ** rng.uniform(-1, 1))
        lows = _lit(lighting, np.minimum(crops[1] * gain, 255), np.minimum(thumbnails[1] * gain, 255), box)
        wanted = _lit(lighting, *wanted, box)
    elif rng.random() < DARKENED_SHARE:
        thumbnail = lighting.expected(cv2.convertScaleAbs(thumbnails[0]))
        grain = rng.standard_normal(thumbnail.shape, np.float32) * rng.uniform(0, 60) * lighting.read_noise
        lows, wanted = (
            (lighting.darken(crops[0], rng, box), np.clip(thumbnail + grain, 0, 255)),
            _lit(lighting, *wanted, box),
        )
    return View(*(np.asarray(each, np.float32) for each in (*lows, *wanted, box)))
