"""Automatic exposure, as a layer."""

import keras
from keras import KerasTensor, ops

from minekeras.networks.layers import serializable
from minekeras.tasks.segment.front import LEVEL, MAX_GAIN


@serializable
class Exposure(keras.layers.Layer):
    """Multiply each image, in 0 to 255, by `front.exposure_gain` of its mean. A well-lit one passes unchanged."""

    def call(self, x: KerasTensor) -> KerasTensor:
        level = ops.mean(x, axis=(1, 2, 3), keepdims=True)
        return ops.minimum(x * (LEVEL / ops.clip(level, LEVEL / MAX_GAIN, LEVEL)), 255.0)
