"""The device that trains, and a copy of the model that is quick on it."""

import os
from typing import Any

import keras
import tensorflow as tf
from numpy._core._multiarray_umath import __cpu_features__ as cpu_features

from minekeras.console import muted_stderr


def _gpu() -> dict[str, Any] | None:
    with muted_stderr():
        gpus = tf.config.list_physical_devices("GPU")
        return dict(tf.config.experimental.get_device_details(gpus[0])) if gpus else None


def device_name() -> str:
    """The device that TensorFlow will use."""
    gpu = _gpu()
    return f"CPU ({os.cpu_count()} threads)" if gpu is None else f"GPU ({gpu.get('device_name', 'unnamed')})"


def choose_precision(asked: str) -> str:
    """Resolve "auto" to 16 bits where the hardware computes them natively."""
    if asked != "auto":
        return asked
    if (gpu := _gpu()) is not None:
        generation = gpu.get("compute_capability", (0, 0))[0]
        return "mixed_bfloat16" if generation >= 8 else "mixed_float16" if generation == 7 else "float32"
    onednn = os.environ.get("TF_ENABLE_ONEDNN_OPTS", "1" if os.name == "posix" else "0") != "0"
    return "mixed_bfloat16" if onednn and cpu_features.get("AVX512BF16") else "float32"


class _FusedBatchNorm(keras.layers.BatchNormalization):
    """Batch normalisation in one kernel. Keras's is a dozen passes over the data, a quarter of a CPU's step."""

    def call(self, inputs: tf.Tensor, training: bool | None = None, mask: tf.Tensor | None = None) -> tf.Tensor:
        if not (training and self.trainable and self.scale and self.center and inputs.shape.rank == 4):
            return super().call(inputs, training=training, mask=mask)
        outputs, mean, variance = tf.compat.v1.nn.fused_batch_norm(
            inputs, self.gamma.value, self.beta.value, epsilon=self.epsilon
        )
        for average, value in ((self.moving_mean, mean), (self.moving_variance, variance)):
            average.assign(average * self.momentum + value * (1 - self.momentum))
        return outputs


def training_copy(model: keras.Model, precision: str) -> keras.Model:
    """A copy with the same weights in the same order, for training. The model that is saved stays plain float32."""
    on_cpu = _gpu() is None

    def copy_layer(layer: keras.Operation) -> keras.Operation:
        config = layer.get_config()
        # A CPU has no quick 16-bit kernel for the gradients of depthwise convolutions.
        if isinstance(layer, keras.Layer) and not (on_cpu and isinstance(layer, keras.layers.DepthwiseConv2D)):
            config["dtype"] = precision
        kind = _FusedBatchNorm if type(layer) is keras.layers.BatchNormalization else type(layer)
        return kind.from_config(config)

    copy = keras.models.clone_model(model, clone_function=copy_layer, recursive=True)
    copy.set_weights(model.get_weights())
    return copy
