"""Self-attention over a feature map."""

from collections.abc import Callable
from typing import Any

import keras
from keras import KerasTensor, layers, ops

from minekeras.networks.layers import Shape, serializable

Wrap = Callable[[keras.Layer], keras.Layer]


@serializable
class AttentionMap(keras.layers.Layer):
    """Takes the maps `[f, g, h]`, and gives each pixel the mean of h under softmax(f . g) over all pixels."""

    def call(self, inputs: list[KerasTensor]) -> KerasTensor:
        f, g, h = (ops.reshape(x, (-1, x.shape[1] * x.shape[2], x.shape[3])) for x in inputs)
        beta = ops.softmax(ops.matmul(g, ops.transpose(f, (0, 2, 1))))
        return ops.reshape(ops.matmul(beta, h), (-1, *inputs[2].shape[1:]))


@serializable
class AddScaled(keras.layers.Layer):
    """Takes `[x, o]` and gives x + gamma o, with a learned gamma that starts at 0."""

    def build(self, shapes: list[Shape]) -> None:
        self.gamma = self.add_weight((), "zeros", name="gamma")

    def call(self, inputs: list[KerasTensor]) -> Any:
        return inputs[0] + self.gamma * inputs[1]


def self_attention(x: KerasTensor, name: str, wrap: Wrap = lambda layer: layer) -> KerasTensor:
    """Section 3.4 of the improved DCGAN's paper, with SAGAN's widths: an eighth for f and g, a half for h."""

    def project(x: KerasTensor, width: int, part: str) -> KerasTensor:
        return wrap(layers.Conv2D(max(1, width), 1, use_bias=False, name=f"{name}_{part}"))(x)

    width = x.shape[-1]
    maps = [project(x, width // share, part) for part, share in (("f", 8), ("g", 8), ("h", 2))]
    return AddScaled(name=name)([x, project(AttentionMap(name=f"{name}_map")(maps), width, "out")])
