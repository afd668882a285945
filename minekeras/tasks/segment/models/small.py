"""`lite`: the default segmenter, designed for accuracy per millisecond on a CPU."""

import keras
from keras import KerasTensor, layers

from minekeras.errors import UserError
from minekeras.networks.blocks import conv_block, residual_block
from minekeras.networks.layers import PixelShuffle, Shape
from minekeras.networks.pretrained import load_conv_block, timm_weights
from minekeras.networks.segmenter import ANY_IMAGE, segmenter

WIDTH = 32
_IMAGENET = "timm/mobilenetv4_conv_small.e2400_r224_in1k"


def _merge(coarse: KerasTensor, skip: KerasTensor, width: int, name: str) -> KerasTensor:
    """Double the resolution of `coarse`, add `skip`, and mix."""
    coarse = conv_block(coarse, width, 1, name=f"{name}_narrow")
    coarse = PixelShuffle(2, name=f"{name}_up")(layers.Concatenate(name=f"{name}_repeat")([coarse] * 4))
    if skip.shape[-1] != width:
        skip = conv_block(skip, width, 1, name=f"{name}_skip")
    return conv_block(layers.Add(name=f"{name}_add")([coarse, skip]), width, name=name)


def lite(classes: int = 2, input_shape: Shape = ANY_IMAGE, width: int = WIDTH) -> keras.Model:
    """A small encoder and decoder of plain convolutions, which a CPU trains twice as fast as separable ones.

    It drops to stride 4 at once and never computes above it; each pixel there predicts 2x2 logits, which keeps
    thin structures. The first five convolutions are those of MobileNetV4-Conv-Small, so its weights fit.
    """

    def body(x: KerasTensor) -> KerasTensor:
        x = conv_block(x, width, stride=2, name="stem1")
        fine = conv_block(conv_block(x, width, stride=2, name="stem2"), width, 1, name="stem3")
        middle = conv_block(conv_block(fine, 3 * width, stride=2, name="stem4"), 2 * width, 1, name="stem5")
        coarse = residual_block(residual_block(middle, 3 * width, "coarse1", stride=2), 3 * width, "coarse2")
        x = residual_block(residual_block(coarse, 4 * width, "context1", stride=2), 4 * width, "context2")
        x = _merge(x, coarse, 2 * width, "decoder16")
        x = _merge(x, middle, 3 * width // 2, "decoder8")
        return _merge(x, fine, width, "decoder4")

    return segmenter(body, classes, input_shape, "lite", multiple=32, stride=4, shuffle=2)


def load_imagenet_stem(model: keras.Model) -> None:
    """Give `lite`'s first five convolutions timm's ImageNet weights, downloading them on first use."""
    if model.get_layer("stem1_conv").filters != WIDTH:
        raise UserError(f"--init imagenet needs the default --width of {WIDTH}")
    weights = timm_weights(_IMAGENET)
    load_conv_block(model, "stem1", weights, "conv_stem", "bn1")
    for number, block in enumerate(("0.0", "0.1", "1.0", "1.1"), 2):
        load_conv_block(model, f"stem{number}", weights, f"blocks.{block}.conv", f"blocks.{block}.bn1")
