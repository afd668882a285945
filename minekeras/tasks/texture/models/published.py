"""The models of "Coal rock image recognition method based on improved CLBP and receptive field theory"."""

from functools import partial
from typing import Any

import keras
from keras import KerasTensor, layers, ops

from minekeras.errors import UserError
from minekeras.networks.layers import ANY_IMAGE, Shape, serializable
from minekeras.tasks.texture.clbp import MAX_FULL_POINTS
from minekeras.tasks.texture.models.codes import ClbpHistogram, ClbpMaps, Luma


def clbp_net(
    classes: int = 2, input_shape: Shape = (200, 200, 3), width: int = 16, radius: float = 1, points: int = 8
) -> keras.Model:
    """The five code maps, through two receptive-field modules (Eq. 15 to 17), flattened into one dense layer."""
    image = keras.Input(input_shape, name="image")
    maps = ClbpMaps("improved-clbp", radius, points, name="codes")(Luma(name="grey")(image))
    x = layers.Rescaling(2, -1, name="centre")(maps)
    for module, convolutions in enumerate((2, 1), 1):
        for number in range(1, convolutions + 1):
            x = layers.Conv2D(width, 3, activation="tanh", name=f"module{module}_conv{number}")(x)
        x = layers.MaxPool2D(name=f"module{module}_pool")(x)
    return keras.Model(image, layers.Dense(classes, name="head")(layers.Flatten(name="flatten")(x)), name="clbp_net")


@serializable
class RbfKernel(keras.layers.Layer):
    """exp(-||(sqrt(x) - mean) scale - v||^2) for each of `vectors` stored vectors v."""

    def __init__(self, vectors: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vectors = vectors

    def build(self, shape: Shape) -> None:
        self.mean = self.add_weight(shape[1:], "zeros", trainable=False, name="mean")
        self.scale = self.add_weight(shape[1:], "ones", trainable=False, name="scale")
        self.centres = self.add_weight((shape[1], self.vectors), "zeros", trainable=False, name="centres")

    def call(self, x: KerasTensor) -> KerasTensor:
        x = (ops.sqrt(x) - self.mean) * self.scale
        lengths = ops.sum(x * x, axis=1, keepdims=True) + ops.sum(ops.square(self.centres), axis=0)
        return ops.exp(2 * ops.matmul(x, self.centres) - lengths)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "vectors": self.vectors}


def svm(
    kind: str,
    classes: int = 2,
    input_shape: Shape = ANY_IMAGE,
    vectors: int = 1000,
    radius: float = 1,
    points: int = 8,
    full: bool = False,
) -> keras.Model:
    """An SVM's decision function on the histogram of this kind. The head holds the dual coefficients."""
    if full and points > MAX_FULL_POINTS:
        raise UserError(f"--full takes at most {MAX_FULL_POINTS} --points, as each one doubles the histograms")
    image = keras.Input(input_shape, name="image")
    shares = ClbpHistogram(kind, radius, points, full=full, name="codes")(Luma(name="grey")(image))
    logits = layers.Dense(classes, name="head")(RbfKernel(vectors, name="kernel")(shares))
    return keras.Model(image, logits, name=f"{kind.replace('-', '_')}_svm")


lbp_svm, clbp_svm, improved_clbp_svm = partial(svm, "lbp"), partial(svm, "clbp"), partial(svm, "improved-clbp")
