"""`lite`: the default segmenter, designed for accuracy per millisecond on a CPU."""

import keras
from keras import KerasTensor, layers

from minekeras.errors import UserError
from minekeras.networks.blocks import conv_block, depthwise_block, merge_levels, residual_block
from minekeras.networks.layers import ANY_IMAGE, Shape
from minekeras.networks.pretrained import hub_weights, load_conv_block
from minekeras.tasks.segment.models.frame import segmenter

WIDTH = 32
_IMAGENET = "timm/mobilenetv4_conv_small.e2400_r224_in1k"


def _inverted_stage(x: KerasTensor, width: int) -> KerasTensor:
    """MobileNetV4-Conv-Small's stage at stride 16: six universal inverted bottlenecks."""
    for number, (before, within, expanded) in enumerate([(5, 5, 6), *[(0, 3, 6)] * 4, (3, 0, 12)]):
        name = f"inverted{number}"
        y = depthwise_block(x, before, relu=False, name=f"{name}_dw_start") if before else x
        y = conv_block(y, expanded * width, 1, name=f"{name}_pw_exp")
        y = depthwise_block(y, within, stride=1 if number else 2, name=f"{name}_dw_mid") if within else y
        y = conv_block(y, 3 * width, 1, relu=False, name=f"{name}_pw_proj")
        x = layers.Add(name=f"{name}_add")([x, y]) if number else y
    return x


def lite(
    classes: int = 2, input_shape: Shape = ANY_IMAGE, width: int = WIDTH, encoder: str = "plain", shuffle: int = 2
) -> keras.Model:
    """A small encoder and decoder of plain convolutions, which a CPU trains twice as fast as separable ones.

    It drops to stride 4 at once and never computes above it; each pixel there predicts `shuffle` x `shuffle` logits,
    which keeps thin structures. The first five convolutions are those of MobileNetV4-Conv-Small, so its weights fit;
    with `encoder="mobilenet"`, so is the stage after them.
    """

    def body(x: KerasTensor) -> KerasTensor:
        x = conv_block(x, width, stride=2, name="stem1")
        fine = conv_block(conv_block(x, width, stride=2, name="stem2"), width, 1, name="stem3")
        middle = conv_block(conv_block(fine, 3 * width, stride=2, name="stem4"), 2 * width, 1, name="stem5")
        if encoder == "mobilenet":
            coarse = _inverted_stage(middle, width)
        else:
            coarse = residual_block(residual_block(middle, 3 * width, "coarse1", stride=2), 3 * width, "coarse2")
        x = residual_block(residual_block(coarse, 4 * width, "context1", stride=2), 4 * width, "context2")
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
    for layer in (
        layer for layer in model.layers if layer.name.startswith("inverted") and layer.name.endswith("_conv")
    ):
        block = layer.name.removesuffix("_conv")
        module = "blocks.2." + block.removeprefix("inverted").replace("_", ".", 1)
        load_conv_block(model, block, weights, f"{module}.conv", f"{module}.bn")
