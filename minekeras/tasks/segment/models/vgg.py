"""The paper's full-scale U-Net, and the two baselines that share its VGG-16 encoder.

Sections, equations and tables are those of "Downhole Coal-Rock Recognition Based on Joint Migration and Enhanced
Multidimensional Full-Scale Visual Features".
"""

import keras
from keras import KerasTensor, layers

from minekeras.networks.blocks import add_shortcut, conv_block, conv_stack, squeeze_excite
from minekeras.networks.layers import ChannelSlice, MaxUnpool, Shape
from minekeras.networks.segmenter import ANY_IMAGE, segmenter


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


def _enlarge(x: KerasTensor, factor: int, name: str) -> KerasTensor:
    return layers.UpSampling2D(factor, interpolation="bilinear", name=name)(x)


def _far_scales(maps: list[KerasTensor], level: int, width: int, name: str) -> list[KerasTensor]:
    """Bring to `level` every scale that U-Net does not join there, each as `width` channels (section 2.5)."""
    found = []
    for other, x in enumerate(maps):
        label = f"{name}_from{other + 1}"
        if other < level:
            found.append(
                conv_block(layers.MaxPool2D(2 ** (level - other), name=f"{label}_pool")(x), width, 1, name=label)
            )
        elif other > level + 1:
            found.append(_enlarge(conv_block(x, width, 1, name=label), 2 ** (other - level), f"{label}_up"))
    return found


def fullscale_unet(
    classes: int = 2,
    input_shape: Shape = ANY_IMAGE,
    width: int = 64,
    res2: bool = True,
    attention: bool = True,
    full_scale: bool = True,
    name: str = "fullscale_unet",
) -> keras.Model:
    """The paper's segmentation module. The three switches give the five rows of its Table 4."""

    def body(x: KerasTensor) -> KerasTensor:
        *stages, middle = _stages(width)
        maps = []
        for level, widths in enumerate(stages, 1):
            x = conv_stack(x, widths, f"encoder{level}")
            maps.append(res2_block(x, f"encoder{level}_res2") if res2 else x)
            x = layers.MaxPool2D(name=f"encoder{level}_pool")(maps[-1])
        maps.append(dilated_residual_attention(x, "attention") if attention else conv_stack(x, middle, "middle"))
        for level in reversed(range(len(stages))):  # Each decoded map takes its encoder map's place.
            label = f"decoder{level + 1}"
            joined = [maps[level], _enlarge(maps[level + 1], 2, f"{label}_up")]
            joined += _far_scales(maps, level, width // 4, label) if full_scale else []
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
