"""Two enhancers that take an image apart into reflectance and illumination, and mend each.

Sections and tables are those of "Downhole Coal-Rock Recognition Based on Joint Migration and Enhanced
Multidimensional Full-Scale Visual Features".
"""

from collections.abc import Callable

import keras
from keras import KerasTensor, layers, ops

from minekeras.networks.attention import AddPosition, PixelAttention, transformer_block
from minekeras.networks.blocks import conv_stack, double_conv, enlarge, pooled_context, u_shape
from minekeras.networks.layers import (
    ANY_IMAGE,
    ChannelSlice,
    CropLike,
    PadToMultiple,
    PixelShuffle,
    PixelUnshuffle,
    Shape,
)

Body = Callable[[KerasTensor], KerasTensor]
DILATIONS = ((1, 1, 1), (2, 1, 1), (2, 3, 1), (2, 3, 4))  # Receptive fields of 7, 9, 13 and 19.


def _conv(x: KerasTensor, width: int, name: str, size: int = 3, **options: object) -> KerasTensor:
    """Without normalisation, which would take away the very brightness that is wanted."""
    options = {"activation": "relu", "kernel_initializer": "he_normal", **options}
    return layers.Conv2D(width, size, padding="same", name=name, **options)(x)


def _levels(x: KerasTensor, channels: int, size: int = 3) -> KerasTensor:
    return _conv(x, channels, "levels", size, activation="sigmoid", kernel_initializer="glorot_uniform")


def _part(name: str, shape: Shape, body: Body) -> keras.Model:
    """A part that sees both reflectance and illumination."""
    inputs = [keras.Input((*shape[:2], channels)) for channels in (3, 1)]
    return keras.Model(inputs, body(layers.Concatenate(name="both")(inputs)), name=name)


def _retinex(name: str, input_shape: Shape, decompose: Body, denoise: Body | None, brighten: Body) -> keras.Model:
    """S = R L (Eq. 1), from a reflectance and an illumination that have been mended."""
    image = keras.Input(input_shape, name="image")
    x = PadToMultiple(16, name="pad")(layers.Rescaling(1 / 255, name="normalise")(image))
    shape = x.shape[1:]
    inner = keras.Input(shape)
    both = decompose(layers.Concatenate(name="with_peak")([inner, ops.max(inner, axis=-1, keepdims=True)]))
    parts = [ChannelSlice(0, 3, name="reflectance")(both), ChannelSlice(3, 4, name="illumination")(both)]
    parts = keras.Model(inner, parts, name="decomposition")(x)
    mended = [
        _part("denoiser", shape, denoise)(parts) if denoise else parts[0],
        _part("brightener", shape, brighten)(parts),
    ]
    result = CropLike(name="crop")([layers.Multiply(name="product")(mended), image])
    return keras.Model(image, layers.Rescaling(255, name="enhanced")(result), name=name)


def retinex_maps(model: keras.Model) -> keras.Model:
    """A Retinex model's reflectance and illumination, and the two after mending: from 0 to 1, at the padded size."""
    parts = model.get_layer("decomposition")(model.get_layer("pad").output)
    return keras.Model(model.input, [*parts, *model.get_layer("product").input])


def _transformer(x: KerasTensor, blocks: int) -> KerasTensor:
    x = AddPosition(name="position")(x)
    for block in range(1, blocks + 1):
        x = transformer_block(x, PixelAttention(8, name=f"transformer{block}_attention"), f"transformer{block}")
    return layers.LayerNormalization(epsilon=1e-5, name="transformer_norm")(x)


def _denoiser(x: KerasTensor, width: int, kind: str) -> KerasTensor:
    """Section 2.3: a U-Net whose middle, at a sixteenth of the size, is a Transformer with each pixel as a token."""
    if kind == "transformer":  # A Vision Transformer on 16x16 patches, with no convolution.
        tokens = _transformer(layers.Dense(8 * width, name="embed")(PixelUnshuffle(16, name="patches")(x)), 5)
        return PixelShuffle(16, name="pixels")(layers.Dense(3 * 16**2, activation="sigmoid", name="levels")(tokens))

    def middle(x: KerasTensor) -> KerasTensor:
        return _transformer(x, 2) if kind == "nr-transformer" else conv_stack(x, [8 * width] * 3, "middle")

    return _levels(u_shape(x, [width, 2 * width, 4 * width, 8 * width], double_conv, middle), 3)


def hybrid_dilated(x: KerasTensor, width: int, name: str) -> KerasTensor:
    """Four branches of three 3x3 convolutions with mixed dilations, fused by a convolution (section 2.4)."""
    branches = []
    for number, rates in enumerate(DILATIONS, 1):
        y = x
        for step, rate in enumerate(rates, 1):
            y = _conv(y, width, f"{name}_branch{number}_{step}", dilation_rate=rate)
        branches.append(y)
    return _conv(layers.Concatenate(name=f"{name}_join")(branches), x.shape[-1], f"{name}_fuse", 1)


def _brightener(x: KerasTensor, width: int, kind: str) -> KerasTensor:
    x = _conv(_conv(x, width, "in1"), width, "in2")
    if kind == "multi-scale":
        x = hybrid_dilated(x, max(1, 2 * width // 3), "multi_scale")
    elif kind == "pyramid":
        pyramid = [pooled_context(x, bins, 3 * width // 4, f"pyramid{bins}") for bins in (1, 2, 3, 6)]
        x = _conv(layers.Concatenate(name="pyramid_join")([x, *pyramid]), width, "pyramid_fuse")
    return _levels(_conv(x, width, "out"), 1)


def retinex_transformer(
    input_shape: Shape = ANY_IMAGE, width: int = 64, brightness: str = "multi-scale", denoiser: str = "nr-transformer"
) -> keras.Model:
    """The paper's enhancement module. The two switches give the six rows of its Table 3."""

    def decompose(x: KerasTensor) -> KerasTensor:
        def middle(x: KerasTensor) -> KerasTensor:
            return _conv(_conv(x, 2 * width, "middle1"), 2 * width, "middle2")

        return _levels(u_shape(x, [width // 2, width], _conv, middle), 4)

    model = _retinex(
        "retinex_transformer",
        input_shape,
        decompose,
        lambda x: _denoiser(x, width, denoiser),
        lambda x: _brightener(x, width, brightness),
    )
    # The illumination starts flat. Under Eq. 7 a random one has a gradient that drowns the reconstruction's.
    head = model.get_layer("decomposition").get_layer("levels").kernel
    head.assign(head * ops.convert_to_tensor([1.0, 1.0, 1.0, 0.0]))
    return model


def retinexnet(input_shape: Shape = ANY_IMAGE, width: int = 64) -> keras.Model:
    """Decom-Net and Enhance-Net of "Deep Retinex Decomposition for Low-Light Enhancement", without its BM3D step."""

    def decompose(x: KerasTensor) -> KerasTensor:
        x = _conv(x, width, "features", 9, activation=None)
        for number in range(1, 6):
            x = _conv(x, width, f"conv{number}")
        return _levels(x, 4)

    def brighten(x: KerasTensor) -> KerasTensor:
        skips = [_conv(x, width, "features", activation=None)]
        for level in range(1, 4):
            skips.append(_conv(skips[-1], width, f"down{level}", strides=2))
        x, scales = skips.pop(), []
        for level in (2, 1, 0):
            x = layers.Add(name=f"join{level}")(
                [_conv(enlarge(x, 2, f"up{level}"), width, f"conv{level}"), skips.pop()]
            )
            scales.append(enlarge(x, 2**level, f"scale{level}") if level else x)
        return _levels(_conv(layers.Concatenate(name="scales")(scales), width, "fuse", 1, activation=None), 1)

    return _retinex("retinexnet", input_shape, decompose, None, brighten)
