"""What the tasks' `twin.py` share. Each has a `prepare(image, preprocessing)`: its pipeline's feed, in TensorFlow."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from minekeras.networks.pixels import resize, sides
from minekeras.tasks.frames import STRIDE


def at_working_size(image: tf.Tensor, preprocessing: Mapping[str, Any]) -> tf.Tensor:
    """The image at `frames.working_size`."""
    scale = preprocessing["size"] / tf.reduce_max(sides(image))
    rounded = tf.maximum(tf.round(sides(image) * scale / STRIDE), 1) * STRIDE
    return resize(image, tf.where(scale == 1, sides(image), rounded))
