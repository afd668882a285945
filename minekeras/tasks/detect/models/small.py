"""`lite`: the default detector, designed for accuracy per millisecond on a CPU."""

import keras
import numpy as np
from keras import KerasTensor, layers

from minekeras.networks.blocks import add_shortcut, conv_block, merge_levels, normalised, residual_block
from minekeras.networks.layers import ANY_IMAGE, Shape, serializable
from minekeras.tasks.detect.models.decode import detector


@serializable
class MostlyEdges(keras.constraints.Constraint):
    """Keeps three in four of a convolution's filters blind to brightness, by holding the sum of each at zero.

    The normalisation after them then scales faint texture up, which otherwise drowns in the changes of lighting.
    """

    def __call__(self, kernel: KerasTensor) -> KerasTensor:
        blind = (np.arange(kernel.shape[-1]) % 4 > 0).astype("float32")
        return kernel - blind * keras.ops.mean(kernel, axis=(0, 1, 2))


def _strips(x: KerasTensor, name: str) -> KerasTensor:
    """A residual block of a 1x7 and a 7x1 convolution. It sees the ends of long objects, at less cost than two 3x3."""
    y = normalised(layers.Conv2D(x.shape[-1], (1, 7), padding="same", use_bias=False, name=f"{name}_1")(x), f"{name}_1")
    # On AVX2, oneDNN is forty times slower at the gradient of a kernel that is taller than its unpadded input.
    y = layers.ZeroPadding2D((3, 0), name=f"{name}_pad")(y)
    y = layers.Conv2D(x.shape[-1], (7, 1), use_bias=False, name=f"{name}_2")(y)
    return add_shortcut(x, normalised(y, f"{name}_2", relu=False), name)


def lite(classes: int = 2, input_shape: Shape = ANY_IMAGE, width: int = 16) -> keras.Model:
    """A small residual network of plain convolutions with a top-down pyramid.

    Each cell predicts one box, without anchors. Most weights sit at strides 16 and 32, where they cost least.
    """

    def body(x: KerasTensor) -> list[KerasTensor]:
        x = layers.Conv2D(width, 3, 2, "same", use_bias=False, kernel_constraint=MostlyEdges(), name="stem1_conv")(x)
        x = conv_block(normalised(x, "stem1"), 2 * width, stride=2, name="stem2")
        fine = residual_block(conv_block(x, 3 * width, stride=2, name="stem3"), 3 * width, "fine")
        middle = residual_block(conv_block(fine, 6 * width, stride=2, name="middle_down"), 6 * width, "middle")
        coarse = conv_block(middle, 8 * width, stride=2, name="coarse_down")
        coarse = _strips(residual_block(coarse, 8 * width, "coarse"), "strips")
        middle = merge_levels(coarse, middle, 6 * width, "pyramid16")
        return [merge_levels(middle, fine, 3 * width, "pyramid8"), middle, coarse]

    return detector(body, [-4.6] * classes, input_shape, "lite")
