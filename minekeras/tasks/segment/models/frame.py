"""The frame that every segmentation network sits in."""

from collections.abc import Callable

import keras
from keras import KerasTensor, layers

from minekeras.networks.blocks import image_normalisation
from minekeras.networks.layers import CropLike, PadToMultiple, PixelShuffle, Shape


def segmenter(
    body: Callable[[KerasTensor], KerasTensor],
    classes: int,
    input_shape: Shape,
    name: str,
    *,
    multiple: int,
    stride: int = 1,
    shuffle: int = 1,
    first: Callable[[], keras.Layer] = image_normalisation,
) -> keras.Model:
    """A model from float32 RGB in 0 to 255, of any size, to logits of the same size.

    `body` gets the normalised image, padded to a multiple of `multiple`, and returns features at `stride`. From each
    feature pixel the head predicts `shuffle` x `shuffle` logits; bilinear scaling does the rest.
    """
    image = keras.Input(input_shape, name="image")
    x = body(PadToMultiple(multiple, name="pad")(first()(image)))
    x = layers.Conv2D(classes * shuffle**2, 1, name="head")(x)
    if shuffle > 1:
        x = PixelShuffle(shuffle, name="head_shuffle")(x)
    if stride > shuffle:
        x = layers.UpSampling2D(stride // shuffle, interpolation="bilinear", name="head_scale")(x)
    return keras.Model(image, CropLike(name="logits")([x, image]), name=name)
