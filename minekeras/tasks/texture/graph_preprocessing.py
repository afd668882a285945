"""The preprocessing in TensorFlow, for the SavedModel's signature for encoded images."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from minekeras.networks.pixels import mirrored, resize, shrink


def prepare(image: tf.Tensor, preprocessing: Mapping[str, Any]) -> tf.Tensor:
    """`predictor.prepared`."""
    if preprocessing["fixed"]:
        return resize(image, preprocessing["frame"][::-1])
    image = shrink(image, preprocessing["size"])
    return mirrored(image, tf.maximum(tf.shape(image)[:2], preprocessing["least"]), repeat_edge=True)
