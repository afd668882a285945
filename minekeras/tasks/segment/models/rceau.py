"""RCEAU-Net. Sections and tables are those of its paper; `docs/papers/laser-rceau-net.md` has the title."""

import math
from typing import Any

import keras
from keras import KerasTensor, layers, ops

from minekeras.networks.blocks import conv_block, double_conv, normalised, u_shape
from minekeras.networks.layers import ANY_IMAGE, Shape, serializable
from minekeras.tasks.segment.models.frame import segmenter
from minekeras.tasks.segment.models.vgg import Block


def preactivated_residual(x: KerasTensor, width: int, name: str) -> KerasTensor:
    """Twice normalisation, ReLU and a 3x3 convolution, plus a 1x1 shortcut (section 3.2.1)."""
    # The image itself is not rectified: that would erase its darker half.
    y = x if x.shape[-1] == 3 else normalised(x, f"{name}_1")
    y = layers.Conv2D(width, 3, padding="same", use_bias=False, name=f"{name}_1_conv")(y)
    y = layers.Conv2D(width, 3, padding="same", name=f"{name}_2_conv")(normalised(y, f"{name}_2"))
    return layers.Add(name=f"{name}_add")([y, layers.Conv2D(width, 1, name=f"{name}_shortcut")(x)])


def cascade_multi_scale(x: KerasTensor, name: str) -> KerasTensor:
    """Widen a skip connection's context with 5x5, 3x3 and 1x1 convolutions (section 3.2.2)."""
    found = [conv_block(x, x.shape[-1], 5, name=f"{name}_5")]
    for size in (3, 1):
        summed = layers.Add(name=f"{name}_{size}_input")([x, found[-1]])
        found.append(conv_block(summed, x.shape[-1], size, name=f"{name}_{size}"))
    return layers.Add(name=f"{name}_add")(found)


@serializable
class EfficientMultiScaleAttention(keras.layers.Layer):
    """EMA (section 3.2.3). Each of `groups` channel groups is weighed, pixel by pixel, by two branches.

    One gates the group by its row and column means and normalises it; the other is a 3x3 convolution. The softmax of
    each branch's channel means then mixes the other's channels into one map. The groups share their weights.
    """

    def __init__(self, groups: int = 8, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.groups = groups

    def build(self, shape: Shape) -> None:
        width = (shape[-1] or 0) // self.groups
        self.point = self.add_weight((1, 1, width, width), "glorot_uniform", name="point")
        self.local = self.add_weight((3, 3, width, width), "glorot_uniform", name="local")
        self.point_bias, self.local_bias, self.beta = (
            self.add_weight((width,), "zeros", name=name) for name in ("point_bias", "local_bias", "beta")
        )
        self.gamma = self.add_weight((width,), "ones", name="gamma")

    def call(self, x: KerasTensor) -> KerasTensor:
        _, height, width, channels = ops.shape(x)
        each = channels // self.groups
        x = ops.transpose(ops.reshape(x, (-1, height * width, self.groups, each)), (0, 2, 1, 3))
        x = ops.reshape(x, (-1, height, width, each))

        def mean(values: KerasTensor, *axes: int) -> KerasTensor:
            return ops.mean(values, axis=axes or (1, 2), keepdims=True)

        rows, columns = (ops.sigmoid(ops.conv(mean(x, axis), self.point) + self.point_bias) for axis in (2, 1))
        gated = x * rows * columns
        centred = gated - mean(gated)
        first = centred * (ops.rsqrt(mean(centred * centred) + 1e-5) * self.gamma) + self.beta
        second = ops.conv(x, self.local, padding="same") + self.local_bias
        crossed = ops.softmax(mean(first)) * second + ops.softmax(mean(second)) * first
        x = x * ops.sigmoid(ops.sum(crossed, axis=-1, keepdims=True))
        x = ops.transpose(ops.reshape(x, (-1, self.groups, height * width, each)), (0, 2, 1, 3))
        return ops.reshape(x, (-1, height, width, channels))

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "groups": self.groups}


def rceau_net(
    classes: int = 2,
    input_shape: Shape = ANY_IMAGE,
    width: int = 64,
    residual: bool = True,
    ema: bool | Block = True,
    cmsc: bool | Block = True,
) -> keras.Model:
    """The paper's network. With the loss, the three switches give the six rows of its Table 1.

    `ema` and `cmsc` also take a block of your own, in the place of the paper's.
    """
    block = preactivated_residual if residual else double_conv

    def encoder(x: KerasTensor, channels: int, name: str) -> KerasTensor:
        x, groups = block(x, channels, name), math.gcd(channels, 8, max(1, channels // 4))
        if callable(ema):
            return ema(x, f"{name}_ema")
        return EfficientMultiScaleAttention(groups, name=f"{name}_ema")(x) if ema else x

    def bridge(skip: KerasTensor, _: KerasTensor, name: str) -> KerasTensor:
        return (cmsc if callable(cmsc) else cascade_multi_scale)(skip, name) if cmsc else skip

    def body(x: KerasTensor) -> KerasTensor:
        widths = [width * 2**level for level in range(4)]
        x = u_shape(x, widths, block, lambda x: block(x, 16 * width, "middle"), encoder=encoder, bridge=bridge)
        return normalised(x, "last") if residual else x

    return segmenter(body, classes, input_shape, "rceau_net", multiple=16)
