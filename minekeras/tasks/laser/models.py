"""The networks of `laser`: every segmenter, and a `lite` of its own."""

import keras

from minekeras.networks.layers import ANY_IMAGE, Shape
from minekeras.tasks.segment import models as segmenters
from minekeras.tasks.segment.models import attention_unet, deeplabv3plus, rceau_net, swin_unet, unet, unet3plus

__all__ = ["attention_unet", "deeplabv3plus", "lite", "rceau_net", "swin_unet", "unet", "unet3plus"]


def lite(classes: int = 2, input_shape: Shape = ANY_IMAGE, width: int = 16) -> keras.Model:
    """`segment`'s `lite` at half its width, with logits for every pixel and one more channel, for the beams' centres.

    That channel marks a band of fixed width. It is as easy to find for a hair-thin beam as for a wide one, and it
    keeps converging beams apart for longer than their masks do.
    """
    return segmenters.lite(classes + 1, input_shape, width, shuffle=4)
