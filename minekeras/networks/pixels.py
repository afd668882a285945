"""Twins of `imaging.scaling` and `imaging.contrast` in TensorFlow, for the SavedModel's signature for encoded images.

An image is (H, W, 3) float32 RGB, with whole numbers from 0 to 255.
A task's `graph_preprocessing.py` makes its `prepare` of these.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from minekeras.imaging.scaling import STRIDE

_TO_XYZ = np.array([[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]])
_TO_XYZ = (_TO_XYZ / _TO_XYZ.sum(axis=1, keepdims=True)).T.astype(np.float32)  # Relative to white.
_STEPS = 8 * 255  # Of linear light, in OpenCV's tables.
_TO_LAB = np.array([[0, 500, 0], [296, -500, 200], [0, 0, -200]], np.float32)
_LAB_OFFSET = np.array([-16 * 2.55, 128, 128], np.float32)


def sides(image: tf.Tensor) -> tf.Tensor:
    """Height and width, in the precision that Python computes sizes in."""
    return tf.cast(tf.shape(image)[:2], tf.float64)


def _levels(values: tf.Tensor) -> tf.Tensor:
    return tf.clip_by_value(tf.floor(values + 0.5), 0, 255)


def _bilinear(image: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """In OpenCV's fixed point, with weights of 11 bits. Texture codes turn on single levels, so rounding matters."""

    def terms(x: tf.Tensor, axis: int) -> list[tf.Tensor]:
        length = tf.shape(x)[axis]
        place = tf.cast((tf.cast(tf.range(size[axis]), tf.float64) + 0.5) * (length / size[axis]) - 0.5, tf.float32)
        first = tf.cast(tf.floor(place), tf.int32)
        weight = tf.cast(tf.round((place - tf.floor(place)) * 2048), tf.int32)
        return [
            tf.gather(x, tf.clip_by_value(index, 0, length - 1), axis=axis) * tf.reshape(share, [-1, 1, 1][: 3 - axis])
            for index, share in ((first, 2048 - weight), (first + 1, weight))
        ]

    above, below = terms(tf.add_n(terms(tf.cast(image, tf.int32), 1)) // 16, 0)
    return tf.cast((above // 2**16 + below // 2**16 + 2) // 4, tf.float32)


def resize(image: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """`scaling.resize`, to `size`: height and width."""
    size = tf.cast(size, tf.int32)
    (image,) = tf.while_loop(
        lambda x: tf.reduce_all(tf.shape(x)[:2] >= 2 * size),
        lambda x: [_bilinear(x, tf.shape(x)[:2] // 2)],
        [image],
        shape_invariants=[tf.TensorShape([None, None, 3])],
    )
    return _bilinear(image, size)


def shrink(image: tf.Tensor, long_side: int) -> tf.Tensor:
    """`scaling.shrink`."""
    scale = tf.minimum(long_side / tf.reduce_max(sides(image)), 1)
    return resize(image, tf.maximum(tf.round(sides(image) * scale), 1))


def mirrored(image: tf.Tensor, size: tf.Tensor, repeat_edge: bool) -> tf.Tensor:
    """The image, mirrored downwards and to the right as often as it takes to fill `size`."""
    for axis in (0, 1):
        length = tf.shape(image)[axis]
        period = 2 * length if repeat_edge else tf.maximum(2 * length - 2, 1)
        places = tf.range(size[axis]) % period
        image = tf.gather(image, tf.where(places < length, places, period - places - int(repeat_edge)), axis=axis)
    return image


def _equalised(plane: tf.Tensor, clip: float, tiles: int) -> tf.Tensor:
    """OpenCV's CLAHE of an (H, W) plane of integers."""
    size = tf.shape(plane)
    tile = size // tiles + tf.cast(tf.reduce_any(size % tiles > 0), tf.int32)
    area, level = tile[0] * tile[1], tf.range(256)
    owners = tf.range(tile[0] * tiles)[:, None] // tile[0] * tiles + tf.range(tile[1] * tiles) // tile[1]
    keys = tf.reshape(owners * 256 + mirrored(plane, tile * tiles, repeat_edge=False), [-1])
    counts = tf.reshape(tf.math.bincount(keys, minlength=tiles**2 * 256), [-1, 256])
    kept = tf.minimum(counts, tf.maximum(tf.cast(clip * tf.cast(area, tf.float32) / 256, tf.int32), 1))
    excess = tf.reduce_sum(counts - kept, axis=1, keepdims=True)
    step = 256 // tf.maximum(excess % 256, 1)
    kept += excess // 256 + tf.cast((level % step == 0) & (level // step < excess % 256), tf.int32)
    table = tf.reshape(tf.round(tf.cast(tf.cumsum(kept, axis=1) * 255 / area, tf.float32)), [-1])

    def neighbours(axis: int) -> list[tuple[tf.Tensor, tf.Tensor]]:
        """The tiles on both sides of each pixel, with their weights."""
        place = tf.cast(tf.range(size[axis]) / tile[axis], tf.float32) - 0.5
        first = tf.floor(place)
        pairs = ((first, 1 + first - place), (first + 1, place - first))
        return [(tf.clip_by_value(tf.cast(index, tf.int32), 0, tiles - 1), weight) for index, weight in pairs]

    return tf.add_n(
        [
            down[:, None] * across * tf.gather(table, (row[:, None] * tiles + column) * 256 + plane)
            for row, down in neighbours(0)
            for column, across in neighbours(1)
        ]
    )


def clahe(image: tf.Tensor, clip: float = 2.0, tiles: int = 8) -> tf.Tensor:
    """`contrast.clahe`. OpenCV's tables round differently, so a few levels may differ."""
    rgb = image / 255
    linear = tf.round(_STEPS * tf.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92))
    xyz = tf.floor(tf.tensordot(linear, np.round(_TO_XYZ * 4096) / 4096, 1) + 0.5) / _STEPS
    roots = tf.where(xyz > 0.008856, xyz ** (1 / 3), 7.787 * xyz + 16 / 116)
    lab = _levels(tf.tensordot(roots, _TO_LAB, 1) + _LAB_OFFSET)
    lightness = tf.round(_equalised(tf.cast(lab[..., 0], tf.int32), clip, tiles))
    roots = tf.tensordot(tf.concat([lightness[..., None], lab[..., 1:]], -1) - _LAB_OFFSET, np.linalg.inv(_TO_LAB), 1)
    xyz = tf.where(roots > 6 / 29, roots**3, (roots - 16 / 116) / 7.787)
    rgb = tf.clip_by_value(tf.tensordot(xyz, np.linalg.inv(_TO_XYZ), 1), 0, 1)
    return _levels(255 * tf.where(rgb > 0.0031308, 1.055 * rgb ** (1 / 2.4) - 0.055, 12.92 * rgb))


def at_working_size(image: tf.Tensor, preprocessing: Mapping[str, Any]) -> tf.Tensor:
    """The image at `scaling.working_size`."""
    scale = preprocessing["size"] / tf.reduce_max(sides(image))
    rounded = tf.maximum(tf.round(sides(image) * scale / STRIDE), 1) * STRIDE
    return resize(image, tf.where(scale == 1, sides(image), rounded))
