"""The devices that train, and a copy of the model that is quick on them."""

import os
import sys
from functools import cache
from typing import Any

import keras
import tensorflow as tf
from numpy._core._multiarray_umath import __cpu_features__ as cpu_features

from minekeras.console import muted_stderr
from minekeras.networks import replicas


def _gpu() -> dict[str, Any] | None:
    with muted_stderr():
        gpus = tf.config.list_physical_devices("GPU")
        return dict(tf.config.experimental.get_device_details(gpus[0])) if gpus else None


def device_name() -> str:
    """The device that TensorFlow will use."""
    gpu = _gpu()
    return f"CPU ({os.cpu_count()} threads)" if gpu is None else f"GPU ({gpu.get('device_name', 'unnamed')})"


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
    onednn = os.environ.get("TF_ENABLE_ONEDNN_OPTS", "1" if os.name == "posix" else "0") != "0"
    return "mixed_bfloat16" if onednn and cpu_features.get("AVX512BF16") else "float32"


class _FusedBatchNorm(keras.layers.BatchNormalization):
    """Batch normalisation in one kernel. Keras's is a dozen passes over the data, a quarter of a CPU's step.

    Replicas that hold parts of one batch use the statistics of the whole.
    """

    def _whole_moments(self, inputs: tf.Tensor) -> list[tf.Tensor]:
        """Mean, variance and count, in one exchange. It is in float64, as the variance is a difference."""
        mean, variance = (tf.cast(each, tf.float64) for each in tf.nn.moments(inputs, self._reduction_axes))
        own = tf.cast(tf.size(inputs, tf.int64) // mean.shape[0], tf.float64)
        sums = replicas.whole(own * tf.stack([mean, variance + mean**2, tf.ones_like(mean)]))
        mean, square = sums[0] / sums[2], sums[1] / sums[2]
        return [tf.cast(each, tf.float32) for each in (mean, tf.maximum(square - mean**2, 0), sums[2])]

    def _moments(self, inputs: tf.Tensor, mask: tf.Tensor | None) -> Any:
        return self._whole_moments(inputs)[:2] if replicas.held() else super()._moments(inputs, mask)

    def call(self, inputs: tf.Tensor, training: bool | None = None, mask: tf.Tensor | None = None) -> tf.Tensor:
        if not (training and self.trainable and self.scale and self.center and inputs.shape.rank == 4):
            return super().call(inputs, training=training, mask=mask)
        if replicas.held():
            mean, variance, count = self._whole_moments(tf.cast(inputs, tf.float32))
            scale = self.gamma * tf.math.rsqrt(variance + self.epsilon)
            outputs = tf.cast((tf.cast(inputs, tf.float32) - mean) * scale + self.beta, inputs.dtype)
            variance *= count / tf.maximum(count - 1, 1)  # As the kernel gives it.
        else:
            outputs, mean, variance = tf.compat.v1.nn.fused_batch_norm(
                inputs, self.gamma.value, self.beta.value, epsilon=self.epsilon
            )
        for average, value in ((self.moving_mean, mean), (self.moving_variance, variance)):
            average.assign(average * self.momentum + value * (1 - self.momentum))
        return outputs


class _WholeDropout(keras.layers.Dropout):
    """Replicas take their parts of one mask for the whole batch. Keras would give them all the same."""

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        if not (training and (part := replicas.held())):
            return super().call(inputs, training=training)
        ones = tf.ones(tf.concat([[part.size], tf.shape(inputs)[1:]], 0), inputs.dtype)
        return inputs * tf.ensure_shape(super().call(ones, training=True)[part.start : part.stop], inputs.shape)


class _WholeSpatialDropout(_WholeDropout, keras.layers.SpatialDropout2D):
    pass


_FOR_TRAINING = {
    keras.layers.BatchNormalization: _FusedBatchNorm,
    keras.layers.Dropout: _WholeDropout,
    keras.layers.SpatialDropout2D: _WholeSpatialDropout,
}


def training_copy(model: keras.Model, precision: str) -> keras.Model:
    """A copy with the same weights in the same order, for training. The model that is saved stays plain float32."""
    on_cpu = _gpu() is None

    def copy_layer(layer: keras.Operation) -> keras.Operation:
        config = layer.get_config()
        # A CPU has no quick 16-bit kernel for the gradients of depthwise convolutions.
        if isinstance(layer, keras.Layer) and not (on_cpu and isinstance(layer, keras.layers.DepthwiseConv2D)):
            config["dtype"] = precision
        return _FOR_TRAINING.get(type(layer), type(layer)).from_config(config)

    copy = keras.models.clone_model(model, clone_function=copy_layer, recursive=True)
    copy.set_weights(model.get_weights())
    return copy
