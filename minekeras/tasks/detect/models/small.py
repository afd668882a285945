"""`lite`: the default detector, designed for accuracy per millisecond on a CPU."""

import keras
from keras import KerasTensor, layers

from minekeras.networks.blocks import conv_block, residual_block
from minekeras.networks.layers import ANY_IMAGE, Shape
from minekeras.tasks.detect.models.decode import detector, doubled


def _merge(coarse: KerasTensor, skip: KerasTensor, name: str) -> KerasTensor:
    width = skip.shape[-1]
    coarse = doubled(conv_block(coarse, width, 1, name=f"{name}_narrow"), name)
    return conv_block(layers.Add(name=f"{name}_add")([coarse, skip]), width, name=name)


def lite(classes: int = 2, input_shape: Shape = ANY_IMAGE, width: int = 16) -> keras.Model:
    """A small residual network of plain convolutions with a top-down pyramid.

    Each cell predicts one box, without anchors. Most weights sit at strides 16 and 32, where they cost least.
    """

    def body(x: KerasTensor) -> list[KerasTensor]:
        x = conv_block(conv_block(x, width, stride=2, name="stem1"), 2 * width, stride=2, name="stem2")
        fine = residual_block(conv_block(x, 3 * width, stride=2, name="stem3"), 3 * width, "fine")
        middle = residual_block(conv_block(fine, 6 * width, stride=2, name="middle_down"), 6 * width, "middle")
        coarse = conv_block(middle, 8 * width, stride=2, name="coarse_down")
        coarse = residual_block(residual_block(coarse, 8 * width, "coarse1"), 8 * width, "coarse2")
        middle = _merge(coarse, middle, "pyramid16")
        return [_merge(middle, fine, "pyramid8"), middle, coarse]

    return detector(body, [-4.6] * classes, input_shape, "lite")
