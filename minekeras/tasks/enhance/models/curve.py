"""The simplest baseline: one curve for every pixel."""

import keras
from keras import KerasTensor, ops

from minekeras.networks.layers import ANY_IMAGE, Shape, serializable


@serializable
class Gamma(keras.layers.Layer):
    """255 (x / 255) ^ exponent. The exponent is learned, and starts at 1."""

    def build(self, shape: Shape) -> None:
        self.log_exponent = self.add_weight((), "zeros", name="log_exponent")

    def call(self, x: KerasTensor) -> KerasTensor:
        return 255 * ops.power(ops.maximum(x / 255, 1e-12), ops.exp(self.log_exponent))


def gamma(input_shape: Shape = ANY_IMAGE) -> keras.Model:
    """Gamma correction with a fitted exponent."""
    image = keras.Input(input_shape, name="image")
    return keras.Model(image, Gamma(name="enhanced")(image), name="gamma")
