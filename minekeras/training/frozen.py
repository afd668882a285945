"""A user's own model as a frozen TensorFlow graph, so that its run exports where their layers' code is absent."""

from typing import Any

import keras
import tensorflow as tf
from tensorflow.python.framework import op_def_registry
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from minekeras.contracts.predictor import Predictor
from minekeras.errors import UserError
from minekeras.io.files import reading
from minekeras.io.writing import write_bytes
from minekeras.networks.calls import call_model
from minekeras.runs.folder import RunFolder
from minekeras.runs.manifest import Manifest
from minekeras.training.models import NeedsUsersCode, load_model
from minekeras.trust.graph import with_novelty

_HARMLESS = ("Assert", "If", "While", "StatefulPartitionedCall")  # Their bodies are checked too.


def write_frozen(model: keras.Model, run: RunFolder, manifest: Manifest) -> None:
    """Write the graph that `model.onnx` has, with its weights as constants."""
    whole = with_novelty(model, manifest.trust)
    inputs = [tf.TensorSpec(tensor.shape, tf.float32, f"input_{n}") for n, tensor in enumerate(model.inputs)]
    traced = tf.function(lambda *x: call_model(whole, x), autograph=False).get_concrete_function(*inputs)
    graph = convert_variables_to_constants_v2(traced, lower_control_flow=False).graph.as_graph_def()
    write_bytes(run.frozen, graph.SerializeToString())


class _Frozen(keras.Layer):
    def __init__(self, graph: Any, shapes: list[list[int | None]]) -> None:
        super().__init__()
        self.graph, self.shapes = graph, shapes

    def call(self, inputs: list[tf.Tensor]) -> list[tf.Tensor]:
        outputs = [f"Identity_{n}:0" if n else "Identity:0" for n in range(len(self.shapes))]
        return list(tf.import_graph_def(self.graph, {f"input_{n}:0": x for n, x in enumerate(inputs)}, outputs))

    def compute_output_spec(self, inputs: list[keras.KerasTensor]) -> list[keras.KerasTensor]:
        return [keras.KerasTensor(shape) for shape in self.shapes]


def model_to_export(source: Predictor[Any]) -> keras.Model:
    """The run's Keras model with its `novelty`, or else its frozen graph, if that does nothing but compute."""
    try:
        return with_novelty(load_model(source.run), source.manifest.trust)
    except NeedsUsersCode:
        path = source.run.require(source.run.frozen)
    with reading(path, "a frozen graph"):
        graph = tf.compat.v1.GraphDef.FromString(path.read_bytes())
    for node in (*graph.node, *(node for function in graph.library.function for node in function.node_def)):
        if (
            node.op not in _HARMLESS
            and (found := op_def_registry.get(node.op))
            and (found.is_stateful or "PyFunc" in node.op)
        ):
            raise UserError(f"{path}: has the operator {node.op}, which does more than compute, so it is not run")
    inputs = [keras.Input(batch_shape=shape, name=name) for name, shape in source.network.inputs.items()]
    outputs = zip(source.network.outputs, _Frozen(graph, list(source.network.outputs.values()))(inputs), strict=True)
    return keras.Model(inputs, [keras.layers.Identity(name=name)(output) for name, output in outputs])
