"""`dinov2`: a pretrained vision transformer as a segmenter. It is accurate, and slow."""

import keras
from keras import KerasTensor, layers

from minekeras.networks.blocks import conv_block
from minekeras.networks.dinov2 import PATCH, WIDTH, standardised, vision_transformer
from minekeras.networks.layers import ANY_IMAGE, ResizeLike, Shape
from minekeras.tasks.segment.models.frame import segmenter


def dinov2(classes: int = 2, input_shape: Shape = ANY_IMAGE, width: int = WIDTH, depth: int = 9) -> keras.Model:
    """DINOv2-small's first `depth` blocks, of which three are read. Convolutions add what is finer than a patch."""

    def body(x: KerasTensor) -> KerasTensor:
        narrow = max(4, width // 16)
        fine = conv_block(conv_block(x, narrow, stride=2, name="detail1"), narrow, name="detail2")
        taps = tuple(sorted({depth * part // 3 - 1 for part in (1, 2, 3)} - {-1}))
        x = layers.Concatenate(name="decoder_join")([grid for grid, _ in vision_transformer(x, width, depth, taps)])
        x = conv_block(conv_block(x, 4 * narrow, 1, name="decoder_patches"), narrow, name="decoder_context")
        x = layers.Add(name="decoder_add")([ResizeLike(name="decoder_up")([x, fine]), fine])
        return conv_block(x, narrow, name="decoder_fine")

    return segmenter(body, classes, input_shape, "dinov2", multiple=PATCH, stride=2, shuffle=2, first=standardised)
