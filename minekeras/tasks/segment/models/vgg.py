"""The paper's full-scale U-Net, and the two baselines that share its VGG-16 encoder.

Sections, equations and tables are those of "Downhole Coal-Rock Recognition Based on Joint Migration and Enhanced
Multidimensional Full-Scale Visual Features".
"""

from collections.abc import Callable

import keras
from keras import KerasTensor, layers

from minekeras.networks.blocks import add_shortcut, conv_block, conv_stack, enlarge, squeeze_excite
from minekeras.networks.layers import ANY_IMAGE, ChannelSlice, MaxUnpool, Shape
from minekeras.tasks.segment.models.frame import segmenter

Block = Callable[[KerasTensor, str], KerasTensor]  # From a feature map and a name to a map of the same size.


def _stages(width: int) -> list[list[int]]:
    """The widths of VGG-16's convolutions, stage by stage."""
    return [[width] * 2, [2 * width] * 2, [4 * width] * 3, [8 * width] * 3, [8 * width] * 3]


def res2_block(x: KerasTensor, name: str, scales: int = 4) -> KerasTensor:
    """A residual block whose channel groups pass through 0, 1, 2 and 3 convolutions (section 2.6, Eq. 2)."""
    part = max(1, x.shape[-1] // scales)
    mixed = conv_block(x, part * scales, 1, name=f"{name}_in")
    groups = [ChannelSlice(i * part, (i + 1) * part, name=f"{name}_split{i + 1}")(mixed) for i in range(scales)]
    for i in range(1, scales):
        summed = groups[i] if i == 1 else layers.Add(name=f"{name}_carry{i + 1}")([groups[i], groups[i - 1]])
        groups[i] = conv_block(summed, part, name=f"{name}_scale{i + 1}")
    joined = layers.Concatenate(name=f"{name}_join")(groups)
    return add_shortcut(x, conv_block(joined, x.shape[-1], 1, relu=False, name=f"{name}_out"), name)


def dilated_residual_attention(x: KerasTensor, name: str) -> KerasTensor:
    """Channel attention X (1 + S) on a 1x1 and two dilated 3x3 branches, added to `x` (section 2.7, Eq. 3 to 5)."""
    terms = [x]
    for size, dilation in ((1, 1), (3, 2), (3, 4)):
        branch = conv_block(x, x.shape[-1], size, dilation=dilation, name=f"{name}_rate{dilation}")
        terms += [branch, squeeze_excite(branch, f"{name}_rate{dilation}_se")]
    return layers.Add(name=f"{name}_add")(terms)


def at_level(maps: list[KerasTensor], source: int, level: int, width: int, size: int, name: str) -> KerasTensor:
    """Bring the map of one level to the resolution of another, as `width` channels."""
    x, label = maps[source], f"{name}_from{source + 1}"
    if source < level:
        x = layers.MaxPool2D(2 ** (level - source), name=f"{label}_pool")(x)
    x = conv_block(x, width, size, name=label)
    return enlarge(x, 2 ** (source - level), f"{label}_up") if source > level else x


def fullscale_unet(
    classes: int = 2,
    input_shape: Shape = ANY_IMAGE,
    width: int = 64,
    res2: bool | Block = True,
    attention: bool | Block = True,
    full_scale: bool = True,
    name: str = "fullscale_unet",
) -> keras.Model:
    """The paper's segmentation module. The three switches give the five rows of its Table 4.

    `res2` and `attention` also take a block of your own, in the place of the paper's.
    """
    stage_end = res2 if callable(res2) else res2_block
    deepest = attention if callable(attention) else dilated_residual_attention

    def body(x: KerasTensor) -> KerasTensor:
        *stages, middle = _stages(width)
        maps = []
        for level, widths in enumerate(stages, 1):
            x = conv_stack(x, widths, f"encoder{level}")
            maps.append(stage_end(x, f"encoder{level}_res2") if res2 else x)
            x = layers.MaxPool2D(name=f"encoder{level}_pool")(maps[-1])
        maps.append(deepest(x, "attention") if attention else conv_stack(x, middle, "middle"))
        for level in reversed(range(len(stages))):  # Each decoded map takes its encoder map's place.
            label = f"decoder{level + 1}"
            joined = [maps[level], enlarge(maps[level + 1], 2, f"{label}_up")]
            far = [other for other in range(len(maps)) if full_scale and other - level not in (0, 1)]  # Section 2.5.
            joined += [at_level(maps, other, level, width // 4, 1, label) for other in far]
            maps[level] = conv_stack(layers.Concatenate(name=f"{label}_join")(joined), stages[level][:2], label)
        return maps[0]

    return segmenter(body, classes, input_shape, name, multiple=16)


def unet(classes: int = 2, input_shape: Shape = ANY_IMAGE, width: int = 64) -> keras.Model:
    """U-Net on a VGG-16 encoder with bilinear upsampling: the first row of Table 4."""
    return fullscale_unet(classes, input_shape, width, res2=False, attention=False, full_scale=False, name="unet")


def segnet(classes: int = 2, input_shape: Shape = ANY_IMAGE, width: int = 64) -> keras.Model:
    """SegNet: VGG-16 and its mirror image, which unpools to where the encoder found each maximum."""

    def body(x: KerasTensor) -> KerasTensor:
        stages, maps = _stages(width), []
        for level, widths in enumerate(stages, 1):
            maps.append(conv_stack(x, widths, f"encoder{level}"))
            x = layers.MaxPool2D(name=f"encoder{level}_pool")(maps[-1])
        for level in reversed(range(len(stages))):
            x = MaxUnpool(name=f"decoder{level + 1}_unpool")([x, maps[level]])
            x = conv_stack(x, stages[level][1:] + (stages[level - 1][:1] if level else []), f"decoder{level + 1}")
        return x

    return segmenter(body, classes, input_shape, "segnet", multiple=32)
