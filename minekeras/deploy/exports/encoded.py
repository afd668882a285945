"""The SavedModel's signature for encoded images: `io.images.read_image` and the task's resizing, in TensorFlow."""

from importlib import import_module

import tensorflow as tf

from minekeras.deploy.exports.graphs import Function
from minekeras.deploy.signatures import IMAGE_BYTES
from minekeras.io.depth import MOST_CLIPPED, USUAL_DEPTHS
from minekeras.runs.manifest import Manifest
from minekeras.tasks import TASKS

_ORIENTATION = 0x0112
_HEADER = 2**17  # EXIF is looked for in this many bytes. A JPEG's is at its start, and has at most 64 KB.


def _orientation(head: tf.Tensor) -> tf.Tensor:
    """The EXIF orientation, from 1 to 8, in the first bytes of a JPEG or PNG file. It is 1 if there is none."""

    def after(marker: bytes) -> tf.Tensor:
        found = [head[i : _HEADER - len(marker) + i] == byte for i, byte in enumerate(marker)]
        return tf.cast(
            tf.reduce_min(tf.where(tf.reduce_all(found, 0), tf.range(len(marker), _HEADER), _HEADER)), "int64"
        )

    start = tf.where(head[0] == 0xFF, after(b"Exif\0\0"), after(b"eXIf"))

    def number(offset: tf.Tensor, size: int) -> tf.Tensor:
        places = start + tf.cast(offset, tf.int64)[..., None] + tf.range(size, dtype=tf.int64)
        digits = tf.gather(head, tf.minimum(places, _HEADER))  # The last is always zero.
        weights = tf.constant([256**power for power in range(size)], tf.int64)
        return tf.reduce_sum(digits * tf.where(head[start] == ord("I"), weights, weights[::-1]), -1)

    table = number(4, 4)
    entries = table + 2 + 12 * tf.range(number(table, 2))
    values = tf.boolean_mask(number(entries + 8, 2), number(entries, 2) == _ORIENTATION)
    value = tf.concat([values, [1]], 0)[0]
    return tf.where((value >= 1) & (value <= 8), value, 1)


def decode(content: tf.Tensor, bit_depth: int | None = None) -> tf.Tensor:
    """The bytes of a JPEG, PNG, BMP or WebP file as an upright (H, W, 3) float32 image."""
    head = tf.io.decode_raw(tf.strings.substr(content, 0, _HEADER), tf.uint8, fixed_length=_HEADER + 1)
    head = tf.cast(head, tf.int64)

    def deep() -> tf.Tensor:
        pixels = tf.cast(tf.io.decode_png(content, 3, tf.uint16), tf.float32)
        least, most = (2.0**depth - 1 for depth in ((bit_depth, bit_depth) if bit_depth else USUAL_DEPTHS))
        white = tf.where(tf.reduce_max(pixels) > least, most, least)
        clipped = tf.reduce_mean(tf.cast(pixels > white, tf.float32))
        with tf.control_dependencies([tf.Assert(clipped <= MOST_CLIPPED, [f"the image is not {bit_depth}-bit"])]):
            return tf.minimum(tf.round(pixels * 255 / white), 255)

    def jpeg() -> tf.Tensor:
        return tf.cast(tf.io.decode_jpeg(content, 3, dct_method="INTEGER_ACCURATE"), tf.float32)

    def other() -> tf.Tensor:
        return tf.cast(tf.io.decode_image(content, 3, expand_animations=False), tf.float32)

    deep_png = (head[0] == 0x89) & (head[24] == 16)
    image = tf.ensure_shape(tf.case([(deep_png, deep), (head[0] == 0xFF, jpeg)], other), [None, None, 3])
    turn = _orientation(head) - 1
    image = tf.cond(turn >= 4, lambda: tf.transpose(image, [1, 0, 2]), lambda: image)
    return tf.reverse(image, tf.where([turn % 4 >= 2, (turn % 4 == 1) | (turn % 4 == 2)])[:, 0])


def preparation(manifest: Manifest) -> Function:
    """From a batch of files' bytes, whose images must come to one size, to the network's input."""
    module = import_module(f"{TASKS[manifest.task].rpartition('.')[0]}.graph_preprocessing")
    bit_depth = manifest.preprocessing.get("bit_depth")

    def prepare(contents: tf.Tensor) -> tf.Tensor:
        image = tf.TensorSpec([None, None, 3], tf.float32)
        return tf.map_fn(
            lambda x: module.prepare(decode(x, bit_depth), manifest.preprocessing), contents, fn_output_signature=image
        )

    return _of_bytes(prepare)


def encoded_signature(forward: Function, manifest: Manifest) -> Function:
    """The network `forward` behind `preparation`."""
    prepare = preparation(manifest)
    return _of_bytes(lambda contents: forward(prepare(contents)))


def _of_bytes(function: Function) -> Function:
    traced: Function = tf.function(
        function, input_signature=[tf.TensorSpec([None], tf.string, IMAGE_BYTES)], autograph=False
    )
    return traced
