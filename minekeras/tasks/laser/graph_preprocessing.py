"""The preprocessing in TensorFlow, for the SavedModel's signature for encoded images."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from minekeras.networks.pixels import at_working_size, clahe


def _in_order(a: tf.Tensor, b: tf.Tensor, c: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    low, high = tf.minimum(a, b), tf.maximum(a, b)
    return tf.minimum(low, c), tf.maximum(low, tf.minimum(high, c)), tf.maximum(high, c)


def _median(image: tf.Tensor) -> tf.Tensor:
    """Of each 3x3 window: the middle of its columns' highest low, middle middle and lowest high."""
    x = tf.pad(image, [[1, 1], [1, 1], [0, 0]], "SYMMETRIC")
    lows, middles, highs = (_in_order(y[:, :-2], y[:, 1:-1], y[:, 2:]) for y in _in_order(x[:-2], x[1:-1], x[2:]))
    return _in_order(lows[2], middles[1], highs[0])[1]


def prepare(image: tf.Tensor, preprocessing: Mapping[str, Any]) -> tf.Tensor:
    """`predictor.prepared`."""
    if preprocessing["red"]:
        red = image[..., :1]
        image = clahe(_median(tf.where((red > tf.reduce_max(image[..., 1:], -1, True)) | (red == 255), image, 0)))
    return at_working_size(image, preprocessing)
