"""`lite`: the default enhancer, designed for decibels per millisecond on a CPU."""

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from minekeras.networks.blocks import conv_block
from minekeras.networks.layers import (
    ANY_IMAGE,
    BinAverage,
    CropLike,
    PadToMultiple,
    PixelShuffle,
    PixelUnshuffle,
    ResizeLike,
    Shape,
    serializable,
)
from minekeras.tasks.enhance.views import THUMBNAIL

CELL = 4  # The detail network works on cells of this many pixels a side.


def _for_each_pixel(maps: KerasTensor, channels: int) -> KerasTensor:
    """Repeat a cell's value, or its three, for all its pixels. A product is quicker than tiling a short last axis."""
    repeat = np.tile(np.eye(maps.shape[-1], dtype="float32"), channels // maps.shape[-1])
    return ops.matmul(maps, ops.cast(repeat, maps.dtype))


def tone_curve(x: KerasTensor, maps: KerasTensor) -> KerasTensor:
    """Brighten levels from 0 to 255 by scaling their odds, so that white stays white and nothing is clipped.

    With o = g x / (256 - x), the result has the odds o (1 + c o). `maps` holds log g for each colour, and then the
    root of the contrast c. `x` holds one pixel, or a cell of them, at each place of the maps.
    """
    gain = _for_each_pixel(ops.exp(ops.clip(maps[..., :3], -2, 6)), x.shape[-1])
    contrast = _for_each_pixel(ops.square(maps[..., 3:]), x.shape[-1])
    odds = gain * (x / (256 - x))
    return 256 * ops.softsign(odds * (1 + contrast * odds))


@serializable
class ToneCurve(keras.layers.Layer):
    """`tone_curve` of `[x, maps]`."""

    def call(self, inputs: list[KerasTensor]) -> KerasTensor:
        return tone_curve(*inputs)

    def compute_output_shape(self, shapes: list[Shape]) -> Shape:
        return shapes[0]


@serializable
class Retouch(keras.layers.Layer):
    """`[toned, correction, maps]` to toned + (1 - 1 / g) correction: what was not brightened is not touched."""

    def call(self, inputs: list[KerasTensor], training: bool = False) -> KerasTensor:
        toned, correction, maps = inputs
        strength = _for_each_pixel(128 * (1 - ops.exp(-ops.relu(maps[..., 1:2]))), toned.shape[-1])
        result = toned + correction * strength
        return result if training else ops.clip(result, 0, 255)

    def compute_output_shape(self, shapes: list[Shape]) -> Shape:
        return shapes[0]


def _log_level(thumbnail: KerasTensor) -> KerasTensor:
    """The logarithm of the gain that would bring a frame's mean to mid-grey."""
    return ops.log(115 / (ops.mean(thumbnail, axis=(1, 2, 3), keepdims=True) + 0.5))


@serializable
class RelativeLevels(keras.layers.Layer):
    """A thumbnail's logarithm with its exposure taken out, and the exposure as a fourth channel."""

    def call(self, thumbnail: KerasTensor) -> KerasTensor:
        level = _log_level(thumbnail)
        relative = ops.log(thumbnail * ops.exp(level) / 115 + 0.1)
        return ops.concatenate([relative, relative[..., :1] * 0 + level - 1.5], axis=-1)


@serializable
class ToneMaps(keras.layers.Layer):
    """`[thumbnail, learned, need]` to the maps of `tone_curve`. Where `need` is low, they change nothing.

    The gain starts from plain automatic exposure. `learned` adds to it, sets the contrast, and in its last channel
    says how far the gain follows the thumbnail's own levels, which lets it drop sharply at the edge of a lamp.
    """

    def call(self, inputs: list[KerasTensor]) -> KerasTensor:
        thumbnail, learned, need = inputs
        level = _log_level(thumbnail)
        relative = ops.log(thumbnail[..., 1:2] * ops.exp(level) / 115 + 0.5)
        gain = level + learned[..., :3] + learned[..., 4:] * relative
        return ops.relu(1.1 * ops.sigmoid(need + 2) - 0.1) * ops.concatenate([gain, learned[..., 3:4] + 0.5], axis=-1)

    def compute_output_shape(self, shapes: list[Shape]) -> Shape:
        return (*shapes[0][:3], 4)


def _linear(x: KerasTensor, width: int, name: str, size: int = 1, start: str = "glorot_uniform") -> KerasTensor:
    return layers.Conv2D(width, size, padding="same", kernel_initializer=start, name=name)(x)


def _doubled(x: KerasTensor, width: int, name: str) -> KerasTensor:
    return PixelShuffle(2, name=f"{name}_up")(_linear(x, 4 * width, name))


def _tone_network(width: int) -> keras.Model:
    """From a thumbnail to the maps of `tone_curve` at its size, and a summary of the frame."""
    thumbnail = keras.Input((THUMBNAIL, THUMBNAIL, 3))
    x, skips = RelativeLevels(name="relative")(thumbnail), []
    for level, channels in enumerate((width // 2, width, 2 * width, 3 * width)):
        x = conv_block(x, channels, stride=2, name=f"down{level}")
        skips.append(x)
    summary = layers.GlobalAveragePooling2D(keepdims=True, name="summary")(conv_block(x, 4 * width, name="describe"))
    x = conv_block(layers.Add(name="told")([x, _linear(summary, x.shape[-1], "tell")]), 2 * width, 1, name="context")
    for level in (2, 1, 0):
        joined = layers.Add(name=f"join{level}")([skips[level], _doubled(x, skips[level].shape[-1], f"lift{level}")])
        x = conv_block(joined, joined.shape[-1], 1 if level == 2 else 3, name=f"up{level}")
    local = PixelShuffle(2, name="local_up")(_linear(x, 20, "local", start="zeros"))
    learned = layers.Add(name="learned")([local, _linear(summary, 5, "global", start="zeros")])
    maps = ToneMaps(name="maps")([thumbnail, learned, _linear(summary, 1, "need", start="zeros")])
    return keras.Model(thumbnail, [maps, summary], name="tone")


def _detail_network(width: int, shape: Shape, summary_shape: Shape) -> keras.Model:
    """From a padded image, the maps at its cells and the summary to the enhanced image."""
    image, summary = keras.Input(shape), keras.Input(summary_shape)
    cells = PixelUnshuffle(CELL, name="cells")(image)
    maps = keras.Input((*cells.shape[1:3], 4))
    toned = ToneCurve(name="toned")([cells, maps])
    scaled = layers.Rescaling(1 / 64, -1.8, name="scale")(toned)
    fine = conv_block(scaled, width, relu=False, name="fine")
    coarse = conv_block(fine, 2 * width, 2, stride=2, name="coarse1")
    coarse = layers.Add(name="told")([coarse, _linear(summary, 2 * width, "tell", start="zeros")])
    coarse = conv_block(conv_block(coarse, 2 * width, name="coarse2"), 2 * width, name="coarse3")
    x = layers.LeakyReLU(0.2, name="mixed")(layers.Add(name="join")([fine, _doubled(coarse, width, "lift")]))
    # The direct path lets the noise of every pixel be subtracted; the other has too few channels to carry it.
    paths = [
        _linear(y, cells.shape[-1], name, size, "zeros") for y, name, size in ((scaled, "direct", 1), (x, "deep", 3))
    ]
    result = Retouch(name="retouched")([toned, layers.Add(name="correction")(paths), maps])
    return keras.Model([image, maps, summary], PixelShuffle(CELL, name="pixels")(result), name="detail")


def lite(input_shape: Shape = ANY_IMAGE, width: int = 32) -> keras.Model:
    """A tone network sets a smooth field of curves from a thumbnail; a small network on 4x4 cells then denoises.

    The thumbnail averages the noise away, so exposure is steady from frame to frame and the same at any size.
    """
    image = keras.Input(input_shape, name="image")
    maps, summary = _tone_network(width)(BinAverage(THUMBNAIL, name="thumbnail")(image))
    padded = PadToMultiple(2 * CELL, name="pad")(image)
    maps = ResizeLike(CELL, name="cell_maps")([maps, padded])
    result = _detail_network(width, padded.shape[1:], summary.shape[1:])([padded, maps, summary])
    return keras.Model(image, CropLike(name="enhanced")([result, image]), name="lite")
