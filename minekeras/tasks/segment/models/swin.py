"""Swin-Unet: a U-shaped Transformer that attends within shifted windows."""

import math
from typing import Any

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from minekeras.networks.attention import attend, transformer_block
from minekeras.networks.layers import ANY_IMAGE, PixelShuffle, PixelUnshuffle, Shape, serializable
from minekeras.tasks.segment.models.frame import segmenter


def _rolled(x: KerasTensor, shift: int) -> KerasTensor:
    """Move the first `shift` rows and columns to the end; if it is negative, back."""
    x = ops.concatenate([x[:, shift:], x[:, :shift]], axis=1)
    return ops.concatenate([x[:, :, shift:], x[:, :, :shift]], axis=2)


@serializable
class WindowAttention(keras.layers.Layer):
    """Attention within `size` x `size` windows that start at `shift`, with a learned bias for each relative position.

    It takes (N, H, W, 3 C) queries, keys and values. H and W are multiples of `size`.
    """

    def __init__(self, heads: int, size: int, shift: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads, self.size, self.shift = heads, size, shift

    def build(self, shape: Shape) -> None:
        table = (self.heads, (2 * self.size - 1) ** 2)
        self.table = self.add_weight(table, keras.initializers.TruncatedNormal(stddev=0.02), name="table")

    def _windows(self, x: KerasTensor) -> KerasTensor:
        """(N, H, W, C) to (windows, size^2, C)."""
        _, _, width, channels = ops.shape(x)
        rows = ops.reshape(x, (-1, self.size, width // self.size, self.size * channels))
        return ops.reshape(ops.transpose(rows, (0, 2, 1, 3)), (-1, self.size**2, channels))

    def _bias(self, x: KerasTensor) -> KerasTensor:
        row, column = np.indices((self.size, self.size)).reshape(2, -1)
        place = row * (2 * self.size - 1) + column
        bias = ops.take(self.table, (place[:, None] - place + place[-1]).astype("int32"), axis=1)
        if not self.shift:
            return bias
        # Pixels that the shift wrapped around share windows with strangers, and must not attend to them.
        down, across = (ops.cast(ops.arange(n, dtype="int32") >= n - self.shift, x.dtype) for n in ops.shape(x)[1:3])
        region = self._windows(x[..., :1] * 0 + ops.reshape(2 * down, (-1, 1, 1)) + ops.reshape(across, (-1, 1)))
        return bias - 100 * ops.expand_dims(ops.abs(region - ops.transpose(region, (0, 2, 1))), 1)

    def call(self, x: KerasTensor) -> KerasTensor:
        _, height, width, channels = ops.shape(x)
        x = _rolled(x, self.shift) if self.shift else x
        mixed = attend(self._windows(x), self.heads, self._bias(x))
        rows = ops.reshape(mixed, (-1, width // self.size, self.size, self.size * channels // 3))
        x = ops.reshape(ops.transpose(rows, (0, 2, 1, 3)), (-1, height, width, channels // 3))
        return _rolled(x, -self.shift) if self.shift else x

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (*shape[:3], shape[3] and shape[3] // 3)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "heads": self.heads, "size": self.size, "shift": self.shift}


def _norm(x: KerasTensor, name: str) -> KerasTensor:
    return layers.LayerNormalization(epsilon=1e-5, name=f"{name}_norm")(x)


def _expand(x: KerasTensor, width: int, factor: int, name: str) -> KerasTensor:
    x = layers.Dense(width * factor**2, use_bias=False, name=name)(x)
    return _norm(PixelShuffle(factor, name=f"{name}_shuffle")(x), name)


def swin_unet(classes: int = 2, input_shape: Shape = ANY_IMAGE, width: int = 96, window_size: int = 7) -> keras.Model:
    """Swin-Unet in its tiny size: 4x4 patches, four levels, and a plain and a shifted block in each stage."""

    def stage(x: KerasTensor, name: str) -> KerasTensor:
        heads = math.gcd(x.shape[-1], max(1, x.shape[-1] // 32))
        for shift in (0, window_size // 2):
            attention = WindowAttention(heads, window_size, shift, name=f"{name}_shift{shift}_attention")
            x = transformer_block(x, attention, f"{name}_shift{shift}")
        return x

    def body(x: KerasTensor) -> KerasTensor:
        x, skips = _norm(layers.Conv2D(width, 4, 4, name="embed")(x), "embed"), []
        for level in (1, 2, 3):
            skips.append(stage(x, f"encoder{level}"))
            merged = _norm(PixelUnshuffle(2, name=f"merge{level}_cells")(skips[-1]), f"merge{level}")
            x = layers.Dense(width * 2**level, use_bias=False, name=f"merge{level}")(merged)
        x = _norm(stage(x, "middle"), "middle")
        for level in (3, 2, 1):
            x = _expand(x, x.shape[-1] // 2, 2, f"expand{level}")
            joined = layers.Concatenate(name=f"decoder{level}_join")([x, skips.pop()])
            x = stage(layers.Dense(x.shape[-1], name=f"decoder{level}_mix")(joined), f"decoder{level}")
        return _expand(_norm(x, "last"), width, 4, "expand0")

    return segmenter(body, classes, input_shape, "swin_unet", multiple=32 * window_size)
