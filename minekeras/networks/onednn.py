"""A way round the one case in which oneDNN's kernels are slow.

For a batch of one, TensorFlow hands oneDNN its weights in a layout for which only AVX-512 has a quick convolution.
Other CPUs fall back on a reference kernel, a hundred times slower. There, a single sample is run as a pair.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import tensorflow as tf
from numpy._core._multiarray_umath import __cpu_features__ as cpu_features
from tensorflow.python.util._pywrap_util_port import IsMklEnabled


def is_on() -> bool:
    """Whether TensorFlow uses oneDNN in this process."""
    return bool(IsMklEnabled())


@cache
def singles_are_slow() -> bool:
    """Whether convolutions on a batch of one take the reference kernel."""
    lacking = cpu_features.get("AVX2") and not cpu_features.get("AVX512_SKX")
    return bool(is_on() and lacking and not tf.config.list_physical_devices("GPU"))


def paired(batch: Any) -> Any:
    """A structure of tensors, with its sample twice if singles are slow and it has only one. Means stay the same."""
    first = tf.nest.flatten(batch)[0]
    if not singles_are_slow() or first.shape[0] not in (None, 1):
        return batch
    more = first.shape[0] or tf.cast(tf.shape(first)[0] == 1, tf.int32)
    return tf.nest.map_structure(lambda tensor: tf.concat([tensor, tensor[:more]], 0), batch)


def in_pairs(forward: Callable[..., list[Any]]) -> Callable[..., list[Any]]:
    """`forward`, which takes batches of any size and gives a list of them, kept off the reference kernel."""

    def run(*inputs: Any) -> list[Any]:
        if (pair := paired(inputs)) is inputs:
            return forward(*inputs)
        return [output[:1] for output in forward(*pair)]

    return run
