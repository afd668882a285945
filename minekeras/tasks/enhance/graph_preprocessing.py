"""The preprocessing in TensorFlow, for the SavedModel's signature for encoded images."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from minekeras.networks.pixels import clahe


def prepare(image: tf.Tensor, preprocessing: Mapping[str, Any]) -> tf.Tensor:
    """`predictor.prepared`."""
    return clahe(image) if preprocessing["clahe"] else image
