"""The devices that train, and a copy of the model that is quick on them."""

import os
import sys
from functools import cache
from typing import Any

import keras
import tensorflow as tf
from numpy._core._multiarray_umath import __cpu_features__ as cpu_features

from minekeras.console import muted_stderr
from minekeras.networks import onednn
from minekeras.networks.training_layers import for_training


def _gpu() -> dict[str, Any] | None:
    with muted_stderr():
        gpus = tf.config.list_physical_devices("GPU")
        return dict(tf.config.experimental.get_device_details(gpus[0])) if gpus else None


def device_name() -> str:
    """The device that TensorFlow will use."""
    gpu = _gpu()
    return f"CPU ({os.process_cpu_count()} threads)" if gpu is None else f"GPU ({gpu.get('device_name', 'unnamed')})"


def local_strategy(most: int) -> tf.distribute.Strategy:
    """Training on up to `most` of this computer's GPUs, or of its CPUs if TensorFlow has been given several."""
    with muted_stderr():
        devices = (tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU"))[:most]
    return _mirrored(tuple(device.name for device in devices)) if len(devices) > 1 else tf.distribute.get_strategy()


@cache
def _mirrored(devices: tuple[str, ...]) -> tf.distribute.Strategy:
    """One for a process, since a second would use the keys of the first one's exchanges again."""
    # TensorFlow's default, NCCL, exists only on Linux.
    exchange = None if sys.platform == "linux" else tf.distribute.ReductionToOneDevice()
    return tf.distribute.MirroredStrategy(list(devices), exchange)


def choose_precision(asked: str) -> str:
    """Resolve "auto" to 16 bits where the hardware computes them natively."""
    if asked != "auto":
        return asked
    if (gpu := _gpu()) is not None:
        generation = gpu.get("compute_capability", (0, 0))[0]
        return "mixed_bfloat16" if generation >= 8 else "mixed_float16" if generation == 7 else "float32"
    return "mixed_bfloat16" if onednn.is_on() and cpu_features.get("AVX512BF16") else "float32"


def training_copy(model: keras.Model, precision: str) -> keras.Model:
    """A copy with the same weights in the same order, for training. The model that is saved stays plain float32."""
    on_cpu = _gpu() is None

    def changes(layer: keras.Operation) -> dict[str, Any]:
        # A CPU has no quick 16-bit kernel for the gradients of depthwise convolutions.
        exempt = on_cpu and isinstance(layer, keras.layers.DepthwiseConv2D)
        return {"dtype": precision} if isinstance(layer, keras.Layer) and not exempt else {}

    return for_training(model, changes)
