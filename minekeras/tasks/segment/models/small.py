"""`lite`: the default segmenter, designed for accuracy per millisecond on a CPU."""

from typing import NamedTuple

import keras
from keras import KerasTensor, layers

from minekeras.errors import UserError
from minekeras.networks.blocks import conv_block, depthwise_block, merge_levels, residual_block
from minekeras.networks.layers import ANY_IMAGE, Shape
from minekeras.networks.pretrained import hub_weights, load_conv_block
from minekeras.tasks.segment.models.frame import segmenter

WIDTH = 32
_IMAGENET = "timm/mobilenetv4_conv_small.e2400_r224_in1k"


class _Stage(NamedTuple):
    module: str  # In timm.
    width: int  # As a multiple of the model's width, like each block's expansion.
    blocks: list[tuple[int, int, int]]  # The depthwise kernels before and within the expansion, and its width.


_STAGES = {
    "inverted": _Stage("blocks.2", 3, [(5, 5, 6), *[(0, 3, 6)] * 4, (3, 0, 12)]),
    "deep": _Stage("blocks.3", 4, [(3, 3, 18), (5, 5, 16), (0, 5, 16), (0, 5, 12), (0, 3, 16), (0, 3, 16)]),
}


def _inverted_stage(x: KerasTensor, stage: str, width: int) -> KerasTensor:
    """One of MobileNetV4-Conv-Small's stages of universal inverted bottlenecks. It halves the resolution."""
    for number, (before, within, expanded) in enumerate(_STAGES[stage].blocks):
        name = f"{stage}{number}"
        y = depthwise_block(x, before, relu=False, name=f"{name}_dw_start") if before else x
        y = conv_block(y, expanded * width, 1, name=f"{name}_pw_exp")
        y = depthwise_block(y, within, stride=1 if number else 2, name=f"{name}_dw_mid") if within else y
        y = conv_block(y, _STAGES[stage].width * width, 1, relu=False, name=f"{name}_pw_proj")
        x = layers.Add(name=f"{name}_add")([x, y]) if number else y
    return x


def _residual_stage(x: KerasTensor, stage: str, width: int) -> KerasTensor:
    return residual_block(residual_block(x, width, f"{stage}1", stride=2), width, f"{stage}2")


def lite(
    classes: int = 2, input_shape: Shape = ANY_IMAGE, width: int = WIDTH, encoder: str = "plain", shuffle: int = 2
) -> keras.Model:
    """A small encoder, and a decoder of plain convolutions.

    It drops to stride 4 at once and never computes above it; each pixel there predicts `shuffle` x `shuffle` logits,
    which keeps thin structures. The first five convolutions are those of MobileNetV4-Conv-Small, so its weights fit;
    with `encoder="mobilenet"` so is the stage after them, and with "mobilenet-full" the whole encoder.
    """

    def body(x: KerasTensor) -> KerasTensor:
        x = conv_block(x, width, stride=2, name="stem1")
        fine = conv_block(conv_block(x, width, stride=2, name="stem2"), width, 1, name="stem3")
        middle = conv_block(conv_block(fine, 3 * width, stride=2, name="stem4"), 2 * width, 1, name="stem5")
        plain, full = encoder == "plain", encoder == "mobilenet-full"
        coarse = _residual_stage(middle, "coarse", 3 * width) if plain else _inverted_stage(middle, "inverted", width)
        x = _inverted_stage(coarse, "deep", width) if full else _residual_stage(coarse, "context", 4 * width)
        x = merge_levels(x, coarse, 2 * width, "decoder16")
        x = merge_levels(x, middle, 3 * width // 2, "decoder8")
        return merge_levels(x, fine, width, "decoder4")

    return segmenter(body, classes, input_shape, "lite", multiple=32, stride=4, shuffle=shuffle)


def load_imagenet(model: keras.Model) -> None:
    """Give the MobileNetV4 layers of `lite` timm's ImageNet weights, downloading them on first use."""
    if model.get_layer("stem1_conv").filters != WIDTH:
        raise UserError(f"--init imagenet needs the default --width of {WIDTH}")
    weights = hub_weights(_IMAGENET, "leave out --init")
    load_conv_block(model, "stem1", weights, "conv_stem", "bn1")
    for number, block in enumerate(("0.0", "0.1", "1.0", "1.1"), 2):
        load_conv_block(model, f"stem{number}", weights, f"blocks.{block}.conv", f"blocks.{block}.bn1")
    for block in (layer.name.removesuffix("_conv") for layer in model.layers if layer.name.endswith("_conv")):
        for name, stage in _STAGES.items():
            if block.startswith(name):
                module = f"{stage.module}." + block.removeprefix(name).replace("_", ".", 1)
                load_conv_block(model, block, weights, f"{module}.conv", f"{module}.bn")
