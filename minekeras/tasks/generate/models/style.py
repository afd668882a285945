"""StyleGAN2 ("Analyzing and Improving the Image Quality of StyleGAN").

It is set up as "Training Generative Adversarial Networks with Limited Data" does for small images: a mapping network of
two layers, and neither style mixing nor path-length regularisation.
"""

import math
from typing import Any

import keras
from keras import KerasTensor, layers, ops

from minekeras.networks.blocks import enlarge
from minekeras.networks.layers import ChannelSlice, Shape, serializable
from minekeras.tasks.generate.conditions import LATENT, noise_count
from minekeras.tasks.generate.models.attention import AddScaled
from minekeras.tasks.generate.models.published import WIDTH, as_image, layout_input, resolutions, with_layout

MAPPING_PACE = 0.01


@serializable
class EqualisedConv(keras.layers.Layer):
    """A convolution whose weights are kept at unit variance and scaled as they are used, so that all learn alike.

    Called on `[x, style]`, it scales each input channel by the style and, if asked to `demodulate`, each output
    channel back to unit variance (Eq. 1 to 3).
    """

    def __init__(
        self, width: int, size: int = 1, pace: float = 1, bias: float = 0, demodulate: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.width, self.size, self.pace, self.first_bias, self.demodulate = width, size, pace, bias, demodulate

    def build(self, shape: Any) -> None:
        channels = (shape[0] if isinstance(shape[0], list | tuple) else shape)[-1]
        normal = keras.initializers.RandomNormal(stddev=1 / self.pace)
        self.kernel = self.add_weight((self.size, self.size, channels, self.width), normal, name="kernel")
        self.bias = self.add_weight((self.width,), keras.initializers.Constant(self.first_bias), name="bias")
        self.gain = self.pace / math.sqrt(self.size**2 * channels)

    def call(self, inputs: Any) -> KerasTensor:
        kernel, (x, style) = self.kernel * self.gain, inputs if isinstance(inputs, list) else (inputs, None)
        x = ops.conv(x if style is None else x * style, kernel, padding="same")
        if self.demodulate:
            x *= ops.rsqrt(ops.conv(ops.square(style), ops.sum(ops.square(kernel), (0, 1), keepdims=True)) + 1e-8)
        return x + self.bias * self.pace

    def get_config(self) -> dict[str, Any]:
        own = {"width": self.width, "size": self.size, "pace": self.pace, "bias": self.first_bias}
        return {**super().get_config(), **own, "demodulate": self.demodulate}


@serializable
class LearnedStart(keras.layers.Layer):
    """The same learned 4x4 map for each sample of its (N, 1, 1, C) input."""

    def build(self, shape: Shape) -> None:
        self.start = self.add_weight((1, 4, 4, shape[-1]), keras.initializers.RandomNormal(stddev=1), name="start")

    def call(self, x: KerasTensor) -> KerasTensor:
        return self.start + 0 * x


@serializable
class WithBatchSpread(keras.layers.Layer):
    """Adds a channel with the batch's mean standard deviation, by which a critic sees that samples are too alike."""

    def call(self, x: KerasTensor) -> KerasTensor:
        spread = ops.mean(ops.sqrt(ops.var(x, axis=0) + 1e-4))
        return ops.concatenate([x, spread + 0 * x[..., :1]], axis=-1)


def _activated(x: KerasTensor) -> KerasTensor:
    return layers.LeakyReLU(0.2)(x) * math.sqrt(2)


def _width(width: int, size: int, side: int) -> int:
    return width * min(8, size // side)


def stylegan2(classes: int = 0, size: int = 512, width: int = WIDTH, grey: bool = False) -> keras.Model:
    """The generator, which sums an image from each resolution. Its noise is the latent, and then each layer's grain."""
    noise, layout = keras.Input((noise_count(size),), name="noise"), layout_input(classes, size)
    values, used = layers.Reshape((1, 1, noise_count(size)), name="values")(noise), LATENT
    style = layers.UnitNormalization(name="latent_norm")(ChannelSlice(0, LATENT, name="latent")(values)) * LATENT**0.5
    for number in (1, 2):
        style = _activated(EqualisedConv(8 * width, pace=MAPPING_PACE, name=f"mapping{number}")(style))

    def modulated(x: KerasTensor, channels: int, kernel: int, name: str) -> KerasTensor:
        scales = EqualisedConv(x.shape[-1], bias=1, name=f"{name}_style")(style)
        return EqualisedConv(channels, kernel, demodulate=kernel > 1, name=name)([x, scales])

    x, image = LearnedStart(name="start")(style), None
    for side in resolutions(size, dense=False):
        x = with_layout(x if side == 4 else enlarge(x, 2, f"up{side}"), layout, size // side, f"block{side}")
        for name in (f"block{side}_{number}" for number in ((2,) if side == 4 else (1, 2))):
            grain = layers.Reshape((side, side, 1))(ChannelSlice(used, used := used + side**2)(values))
            x = _activated(AddScaled(name=f"{name}_grain")([modulated(x, _width(width, size, side), 3, name), grain]))
        colour = modulated(x, 1 if grey else 3, 1, f"colour{side}")
        image = colour if image is None else colour + enlarge(image, 2, f"colour{side}_up")
    return keras.Model([noise, *layout] if layout else noise, as_image(image, grey), name="stylegan2")


def style_critic(classes: int = 0, size: int = 512, width: int = WIDTH) -> keras.Model:
    """The residual critic."""
    image, layout = keras.Input((size, size, 3), name="image"), layout_input(classes, size)
    x = _activated(EqualisedConv(width, name="colour")(with_layout(image, layout, 1, "colour")))
    for side in resolutions(size, dense=False)[-2::-1]:
        after = _width(width, size, side)
        branch = layers.AveragePooling2D(2)(_activated(EqualisedConv(x.shape[-1], 3, name=f"down{side}_1")(x)))
        shortcut = EqualisedConv(after, name=f"down{side}_shortcut")(layers.AveragePooling2D(2)(x))
        x = (_activated(EqualisedConv(after, 3, name=f"down{side}_2")(branch)) + shortcut) * math.sqrt(0.5)
    x = _activated(EqualisedConv(x.shape[-1], 3, name="last")(WithBatchSpread(name="spread")(x)))
    x = _activated(EqualisedConv(x.shape[-1], name="dense")(layers.Reshape((1, 1, 16 * x.shape[-1]))(x)))
    score = layers.Flatten()(EqualisedConv(1, name="score")(x))
    return keras.Model([image, *layout] if layout else image, score, name="critic")
