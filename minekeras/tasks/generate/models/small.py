"""`lite`: a generator that sees little at once, so that every crop of a few images teaches it something."""

import keras
from keras import KerasTensor, layers

from minekeras.networks.blocks import conv_block, doubled, enlarge
from minekeras.networks.layers import ChannelSlice, CropLike, PadToMultiple, PixelShuffle, PixelUnshuffle, serializable
from minekeras.tasks.generate.conditions import PLACE, STYLE_NOISE, TONE
from minekeras.tasks.generate.models.published import with_layout

WIDTH = 24


@serializable
class Tone(keras.layers.Layer):
    """Takes `[x, style]`, and gives standard scores the style's mean colour and spread, in float32."""

    def call(self, inputs: list[KerasTensor]) -> KerasTensor:
        x, style = (keras.ops.cast(each, "float32") for each in inputs)
        style = keras.ops.reshape(style, (-1, 1, 1, style.shape[-1]))
        return x * style[..., TONE - 1 : TONE] + style[..., : TONE - 1]


def _inputs(classes: int) -> tuple[KerasTensor, KerasTensor]:
    layout = keras.Input((None, None, classes + PLACE), name="layout")
    return layout, keras.Input((TONE + classes + STYLE_NOISE,), name="style")


def _embedded(style: KerasTensor, width: int) -> KerasTensor:
    """A style, or the start of one, as a 1x1 map."""
    others = style.shape[-1] - TONE
    scale, offset = [1 / 64] * (TONE - 1) + [1 / 16] + [1.0] * others, [-2.0] * (TONE - 1) + [-1.5] + [0.0] * others
    x = layers.Rescaling(scale, offset, name="style_scale")(layers.Reshape((1, 1, -1), name="style_map")(style))
    return layers.Conv2D(width, 1, activation="relu", name="head_style")(x)


def lite(classes: int = 2, width: int = WIDTH, grey: bool = False) -> keras.Model:
    """From a map of white noise, a layout of the same size and a style to an image of that size.

    Noise and layout enter at each stride from 16 down. It paints standard scores, so that it need not learn exposure.
    """
    noise, (layout, style) = keras.Input((None, None, 1), name="noise"), _inputs(classes)
    padded, plan = PadToMultiple(16, name="pad_noise")(noise), PadToMultiple(16, name="pad_layout")(layout)
    plan, shared = layers.AveragePooling2D(4, name="plan")(plan), _embedded(style, 2 * width)
    grains, colours = PixelUnshuffle(4, name="grains")(padded), 1 if grey else 3

    def stage(x: KerasTensor | None, stride: int, filters: int) -> KerasTensor:
        name, factor = f"stride{stride}", stride // 4
        fresh = layers.Rescaling(factor, name=f"{name}_unit")(layers.AveragePooling2D(factor, name=name)(grains))
        x = fresh if x is None else layers.Concatenate(name=f"{name}_join")([doubled(x, name), fresh])
        x = conv_block(with_layout(x, [plan], factor, name), filters, relu=False, name=f"head_{name}")
        x = layers.Add(name=f"{name}_styled")([x, layers.Conv2D(filters, 1, name=f"{name}_style")(shared)])
        return conv_block(layers.ReLU(name=f"{name}_relu")(x), filters, name=f"{name}_mix")

    def paint(x: KerasTensor, filters: int, name: str) -> KerasTensor:
        small = keras.initializers.VarianceScaling(0.1)
        return layers.Conv2D(filters, 3, padding="same", kernel_initializer=small, name=name)(x)

    coarse = stage(stage(None, 16, 4 * width), 8, 3 * width)
    x = PixelShuffle(2, name="stride2_up")(conv_block(stage(coarse, 4, 2 * width), 4 * width, 1, name="stride2_widen"))
    x = layers.Concatenate(name="stride2_join")([x, PixelUnshuffle(2, name="fine_grains")(padded)])
    detail = PixelShuffle(2, name="detail_up")(paint(conv_block(x, width, name="stride2"), 4 * colours, "detail"))
    x = layers.Add(name="scores")([detail, enlarge(paint(coarse, colours, "shading"), 8, "shading_up")])
    return keras.Model([noise, layout, style], Tone(name="image")([CropLike(name="crop")([x, noise]), style]))


def patch_critic(classes: int = 2, width: int = WIDTH) -> keras.Model:
    """From standard scores, a layout and a style to maps of scores at strides 4, 8 and 16, and then their features."""
    image, (layout, style) = keras.Input((None, None, 3), name="image"), _inputs(classes)
    shared = _embedded(ChannelSlice(0, TONE + classes)(style), 2 * width)

    def down(x: KerasTensor, filters: int, size: int) -> KerasTensor:
        return layers.Conv2D(filters, size, 2, "same", kernel_initializer="he_normal")(x)

    x, scores, features = layers.LeakyReLU(0.2)(down(image, 4 * width // 3, 4)), [], []
    for stride, filters in ((4, 2 * width), (8, 8 * width // 3), (16, 4 * width)):
        x = down(with_layout(x, [layout], stride // 2, f"stride{stride}"), filters, 4)
        x = layers.LeakyReLU(0.2)(layers.Add()([x, layers.Conv2D(filters, 1)(shared)]))
        features.append(x)
        scores.append(layers.Conv2D(1, 1)(layers.LeakyReLU(0.2)(layers.Conv2D(filters, 1)(x))))
    return keras.Model([image, layout, style], [*scores, *features], name="critic")
