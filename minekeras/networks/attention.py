"""Transformer blocks on feature maps, with each pixel as a token."""

from typing import Any

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from minekeras.networks.layers import Shape, serializable


def attend(tokens: KerasTensor, heads: int, bias: KerasTensor | None = None) -> KerasTensor:
    """softmax(Q K^T / sqrt(d) + bias) V in each head. `tokens` is (N, T, 3 C): queries, keys and values."""
    count, width = ops.shape(tokens)[1], tokens.shape[-1] // 3
    queries, keys, values = (
        ops.transpose(ops.reshape(part, (-1, count, heads, width // heads)), (0, 2, 1, 3))
        for part in ops.split(tokens, 3, axis=-1)
    )
    scores = ops.matmul(queries * (width // heads) ** -0.5, ops.transpose(keys, (0, 1, 3, 2)))
    mixed = ops.matmul(ops.softmax(scores if bias is None else scores + bias), values)
    return ops.reshape(ops.transpose(mixed, (0, 2, 1, 3)), (-1, count, width))


@serializable
class PixelAttention(keras.layers.Layer):
    """Multi-head attention among all pixels: (N, H, W, 3 C) queries, keys and values to (N, H, W, C)."""

    def __init__(self, heads: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads = heads

    def call(self, x: KerasTensor) -> KerasTensor:
        _, height, width, channels = ops.shape(x)
        mixed = attend(ops.reshape(x, (-1, height * width, channels)), self.heads)
        return ops.reshape(mixed, (-1, height, width, channels // 3))

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (*shape[:3], shape[3] and shape[3] // 3)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "heads": self.heads}


@serializable
class AddPosition(keras.layers.Layer):
    """Add sines and cosines of each pixel's row and column, a quarter of the channels each. It fits any size."""

    def call(self, x: KerasTensor) -> KerasTensor:
        _, height, width, channels = ops.shape(x)
        index = np.arange(channels)
        rates, phases = 1000.0 ** -(index // 4 * 4 / channels), index % 2 * np.pi / 2

        def waves(size: Any, which: int) -> KerasTensor:
            places = ops.expand_dims(ops.cast(ops.arange(size, dtype="int32"), "float32"), 1)
            angles = places * rates.astype("float32") + phases.astype("float32")
            return ops.cast(ops.sin(angles) * (index // 2 % 2 == which).astype("float32"), x.dtype)

        return x + ops.expand_dims(waves(height, 0), 1) + waves(width, 1)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape


@serializable
class Gelu(keras.layers.Layer):
    """GELU in its tanh form. The exact one does not export to ONNX."""

    def call(self, x: KerasTensor) -> KerasTensor:
        return ops.gelu(x, approximate=True)


def transformer_block(x: KerasTensor, attention: keras.Layer, name: str, expansion: int = 4) -> KerasTensor:
    """Attention and a two-layer perceptron, each after layer normalisation and with a shortcut."""
    width = x.shape[-1]
    y = layers.Dense(3 * width, name=f"{name}_qkv")(layers.LayerNormalization(epsilon=1e-5, name=f"{name}_norm1")(x))
    x = layers.Add(name=f"{name}_add1")([x, layers.Dense(width, name=f"{name}_project")(attention(y))])
    y = layers.LayerNormalization(epsilon=1e-5, name=f"{name}_norm2")(x)
    y = Gelu(name=f"{name}_gelu")(layers.Dense(expansion * width, name=f"{name}_expand")(y))
    return layers.Add(name=f"{name}_add2")([x, layers.Dense(width, name=f"{name}_reduce")(y)])
