"""Calling a model the same way, however many inputs and outputs it has."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf


def call_model(model: keras.Model, inputs: Sequence[Any], training: bool = False) -> list[Any]:
    """The model's outputs as a list, for its inputs as a list."""
    packed = keras.tree.pack_sequence_as(model.input, [keras.ops.convert_to_tensor(batch) for batch in inputs])
    return list(keras.tree.flatten(model(packed, training=training)))


def signature(model: keras.Model) -> list[tf.TensorSpec]:
    """The model's inputs."""
    return [tf.TensorSpec(tensor.shape, tf.float32, tensor.name) for tensor in model.inputs]


def traced(model: keras.Model) -> Callable[..., list[tf.Tensor]]:
    """The model in inference mode, as one graph for all sizes."""

    def forward(*inputs: tf.Tensor) -> list[tf.Tensor]:
        return call_model(model, inputs)

    return tf.function(forward, input_signature=signature(model), autograph=False)


def keras_network(model: keras.Model) -> Callable[..., list[np.ndarray]]:
    """The model in inference mode, from arrays to arrays. It follows later changes of the weights."""
    forward = traced(model)
    return lambda *inputs: [output.numpy() for output in forward(*inputs)]
