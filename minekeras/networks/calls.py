"""Calling a model the same way, however many inputs and outputs it has."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from minekeras.networks.onednn import in_pairs
from minekeras.runs.graph import Engine, tensor_names


def call_model(model: keras.Model, inputs: Sequence[Any], training: bool = False) -> list[Any]:
    """The model's outputs as a list, for its inputs as a list."""

    def forward(*tensors: Any) -> list[Any]:
        return list(keras.tree.flatten(model(keras.tree.pack_sequence_as(model.input, tensors), training=training)))

    return (unhindered(model, forward) if tf.executing_eagerly() else forward)(
        *map(keras.ops.convert_to_tensor, inputs)
    )


def unhindered(model: keras.Model, forward: Callable[..., list[Any]]) -> Callable[..., list[Any]]:
    """A function that runs the model, made quick on a single image too."""
    return in_pairs(forward) if model.inputs[0].shape[0] is None else forward


def first_output(
    model: keras.Model, inputs: Sequence[keras.KerasTensor], taken: Collection[str] = ("image", "head")
) -> keras.KerasTensor:
    """Use a model's layers in another. If one has a name that is `taken` there, the model becomes a single layer."""
    if any(layer.name in taken for layer in model.layers if not isinstance(layer, keras.layers.InputLayer)):
        nested = keras.Model(model.input, model.output, name="network")
        return keras.tree.flatten(nested(keras.tree.pack_sequence_as(model.input, inputs)))[0]
    return keras.tree.flatten(model._run_through_graph(inputs, operation_fn=lambda layer: layer))[0]


def signature(model: keras.Model) -> list[tf.TensorSpec]:
    """The model's inputs."""
    return [tf.TensorSpec(tensor.shape, tf.float32, tensor.name) for tensor in model.inputs]


def traced(model: keras.Model) -> Callable[..., list[tf.Tensor]]:
    """The model in inference mode, as one graph for all sizes."""

    def forward(*inputs: tf.Tensor) -> list[tf.Tensor]:
        return call_model(model, inputs)

    return tf.function(forward, input_signature=signature(model), autograph=False)


class KerasNetwork(Engine):
    """A Keras model in inference mode, from arrays to arrays. It follows later changes of the weights."""

    device = "TensorFlow"

    def __init__(self, model: keras.Model) -> None:
        self._forward = unhindered(model, traced(model))
        self.inputs = {tensor.name: list(tensor.shape) for tensor in model.inputs}
        self.outputs = dict(zip(tensor_names(model.output_names), (list(x.shape) for x in model.outputs), strict=True))

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        return [output.numpy() for output in self._forward(*inputs)]
