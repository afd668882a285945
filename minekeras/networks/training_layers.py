"""Stand-ins for parts of Keras in training: quicker, and the same on any number of replicas. None is ever saved."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from minekeras.errors import UserError
from minekeras.networks import replicas
from minekeras.networks.foreign import foreign_classes, is_foreign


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


_FOR_TRAINING: dict[type, Any] = {
    keras.layers.BatchNormalization: _FusedBatchNorm,
    keras.layers.Dropout: _WholeDropout,
    keras.layers.SpatialDropout2D: _WholeSpatialDropout,
}


def _rebuilt(layer: keras.Layer) -> keras.Layer:
    try:
        return type(layer).from_config(layer.get_config())
    except (TypeError, ValueError, NotImplementedError) as error:
        raise UserError(f"{layer.name}: to train on several devices, it needs `get_config` and **kwargs") from error


def for_training(
    model: keras.Model, changes: Callable[[keras.Operation], dict[str, Any]] = lambda _: {}
) -> keras.Model:
    """A copy with the stand-ins, and the same weights in the same order. `changes` are to each layer's config."""

    def copy_layer(layer: keras.Operation) -> keras.Operation:
        if is_foreign(layer):  # It may not be written for 16 bits, or for copying. Only replicas need a copy.
            return _rebuilt(layer) if tf.distribute.has_strategy() and getattr(layer, "weights", ()) else layer
        return _FOR_TRAINING.get(type(layer), type(layer)).from_config(layer.get_config() | changes(layer))

    with keras.saving.custom_object_scope(foreign_classes(model)):
        copy = keras.models.clone_model(keras.Model(model.input, model.output), None, copy_layer, recursive=True)
    copy.set_weights(model.get_weights())
    return copy
