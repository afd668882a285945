"""The training step of a classifier."""

from typing import Any

import keras
import tensorflow as tf

from minekeras.networks.layers import serializable
from minekeras.steps.step import TrainStep


@serializable
class SmoothedCrossEntropy(keras.losses.Loss):
    """Of class indices and logits, with `smoothing` of each label spread over all classes."""

    def __init__(self, smoothing: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.smoothing = smoothing

    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        classes = y_pred.shape[-1]
        truth = tf.one_hot(tf.cast(y_true, tf.int32), classes) * (1 - self.smoothing) + self.smoothing / classes
        return tf.nn.softmax_cross_entropy_with_logits(truth, y_pred)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "smoothing": self.smoothing}


class ClassifierStep(TrainStep):
    """Cross-entropy of logits. With augmentation, the labels are smoothed."""

    def default_loss(self) -> keras.Loss:
        return SmoothedCrossEntropy(0.05 if self.options.get("augment", True) else 0)

    def default_metrics(self) -> list[Any]:
        return [keras.metrics.SparseCategoricalAccuracy("accuracy")]
