"""`dinov2`: the large, slow and accurate texture classifier."""

import keras
from keras import layers

from minekeras.networks.dinov2 import WIDTH, standardised, vision_transformer
from minekeras.networks.layers import ANY_IMAGE, Shape
from minekeras.tasks.texture.models.codes import Luma

TAPS = (5, 8, 11)  # The blocks whose patch tokens are averaged.
FEATURES = "features"  # The layer that the head reads.


def dinov2(classes: int = 2, input_shape: Shape = ANY_IMAGE, width: int = WIDTH, grey: bool = False) -> keras.Model:
    """A linear head on DINOv2-small's class token and its mean patch tokens at three depths.

    The earlier blocks keep the grain that the last has abstracted from. A `grey` model ignores colour.
    """
    image = keras.Input(input_shape, name="image")
    x = layers.Concatenate(name="grey_rgb")([Luma(name="grey")(image)] * 3) if grey else image
    patches, tokens = zip(*vision_transformer(standardised()(x), width, taps=TAPS), strict=True)
    mean = layers.GlobalAveragePooling2D(name="mean")(layers.Concatenate(name="patches")(list(patches)))
    logits = layers.Dense(classes, name="head")(layers.Concatenate(name=FEATURES)([tokens[-1], mean]))
    return keras.Model(image, logits, name="dinov2")
