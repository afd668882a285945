"""`lite`: the default texture classifier."""

import keras
from keras import KerasTensor, layers, ops

from minekeras.networks.blocks import conv_block, image_normalisation, normalised
from minekeras.networks.layers import ANY_IMAGE, Shape, serializable
from minekeras.tasks.texture.geometry import lite_stages
from minekeras.tasks.texture.models.codes import Luma


def _box_sums(x: KerasTensor) -> KerasTensor:
    """Over 3x3 pixels of (N, C, H, W). On so few channels, a convolution takes over twice as long."""
    x = ops.pad(x, ((0, 0), (0, 0), (1, 1), (1, 1)))
    x = x[:, :, :-2] + x[:, :, 1:-1] + x[:, :, 2:]
    return x[..., :-2] + x[..., 1:-1] + x[..., 2:]


@serializable
class Despeckle(layers.Layer):
    """Replaces each black or white value, from 0 to 255, by the mean of its neighbours that are neither.

    A value with no such neighbour stays, so a saturated area only loses its rim.
    """

    def call(self, x: KerasTensor) -> KerasTensor:
        x = ops.transpose(x, (0, 3, 1, 2))
        sound = ops.clip(126.0 - ops.abs(x - 127.5), 0.0, 1.0)  # The margin allows for 16-bit rounding.
        total, count = _box_sums(x * sound), _box_sums(sound)
        return ops.transpose(x + (1 - sound) * (total - count * x) / (count + 1e-3), (0, 2, 3, 1))

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape


def lite(
    classes: int = 2,
    input_shape: Shape = ANY_IMAGE,
    width: int = 32,
    patch: int = 200,
    grey: bool = False,
    despeckle: bool = False,
) -> keras.Model:
    """A bag of local features: each cell of a grid votes with logits, and the image's logits are their mean.

    Nothing is padded, so a cell votes the same in a patch as in the frame that it was cut from, and one pass over a
    frame serves every window in it. `patch` is the typical side of the images; a `grey` model ignores colour.
    `despeckle` first fills in impulse noise.
    """
    image = keras.Input(input_shape, name="image")
    x = Luma(name="grey")(image) if grey else image
    x = image_normalisation()(Despeckle(name="despeckle")(x) if despeckle else x)
    for number, stage in enumerate(lite_stages(patch), 1):
        x = layers.Conv2D(
            round(stage.width * width), stage.size, stage.stride, use_bias=False, name=f"stage{number}_conv"
        )(x)
        x = normalised(x, f"stage{number}")
    cells = layers.Conv2D(classes, 1, name="head")(conv_block(x, 4 * width, 1, name="mix"))
    return keras.Model(image, layers.GlobalAveragePooling2D(name="logits")(cells), name="lite")
