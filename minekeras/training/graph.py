"""A Keras model as a callable graph, and as an ONNX file that gives the same numbers."""

import logging
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from minekeras.inference.engine import OnnxNetwork
from minekeras.io.files import atomic
from minekeras.networks.calls import call_model
from minekeras.tasks.base import Network

OPSET = 13
TOLERANCE = 1e-3


def _signature(model: keras.Model) -> list[tf.TensorSpec]:
    return [tf.TensorSpec(tensor.shape, tf.float32, tensor.name) for tensor in model.inputs]


def _traced(model: keras.Model) -> Callable[..., list[tf.Tensor]]:
    def forward(*inputs: tf.Tensor) -> list[tf.Tensor]:
        return call_model(model, inputs)

    return tf.function(forward, input_signature=_signature(model), autograph=False)


def keras_network(model: keras.Model) -> Network:
    """The model in inference mode, from arrays to arrays. It follows later changes of the weights."""
    forward = _traced(model)
    return lambda *inputs: [output.numpy() for output in forward(*inputs)]


def export_onnx(model: keras.Model, path: Path, probe: list[np.ndarray]) -> None:
    """Write the model as ONNX, but only if the file then gives the model's outputs for the inputs `probe`."""
    import tf2onnx

    logging.getLogger("tf2onnx").setLevel(logging.ERROR)
    forward = _traced(model)
    graph, _ = tf2onnx.convert.from_function(forward, _signature(model), opset=OPSET)
    with atomic(path) as scratch:
        scratch.write_bytes(graph.SerializeToString())
        for expected, found in zip(forward(*probe), OnnxNetwork(scratch, gpu=False)(*probe), strict=True):
            # A quantile, since rounding may flip a few near-ties in a layer that picks a maximum's position.
            error = np.quantile(np.abs(found - expected), 0.9) / (np.abs(expected).max() + 1e-6)
            if not error <= TOLERANCE:
                raise RuntimeError(f"the ONNX export of {model.name} differs from the Keras model by {error:.2g}")
