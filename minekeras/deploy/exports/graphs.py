"""A Keras model as a frozen graph, and that graph as a SavedModel or as ONNX."""

from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import keras
import onnx
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from minekeras.errors import UserError
from minekeras.io.writing import write_bytes
from minekeras.networks.calls import call_model
from minekeras.runs.graph import output_name
from minekeras.runs.manifest import Shapes

Function = Callable[..., Any]


def specs(inputs: Shapes) -> list[tf.TensorSpec]:
    """Float32 tensors of these names and shapes."""
    return [tf.TensorSpec(shape, tf.float32, name) for name, shape in inputs.items()]


def frozen(model: keras.Model, inputs: Shapes) -> Function:
    """The model for these shapes, from tensors to tensors by name, with its weights as constants.

    Keras 3's variables are read by operators that TensorFlow 2.7 lacks, and TensorFlow Serving may not find them.
    """
    traced = tf.function(lambda *tensors: call_model(model, tensors), autograph=False)
    constant = convert_variables_to_constants_v2(traced.get_concrete_function(*specs(inputs)))

    def forward(*tensors: tf.Tensor) -> dict[str, tf.Tensor]:
        return {output_name(index): each for index, each in enumerate(constant(*tensors))}

    function: Function = tf.function(forward, input_signature=specs(inputs), autograph=False)
    return function


def write_saved_model(signatures: Mapping[str, Function], folder: Path) -> None:
    """Save functions as a SavedModel's signatures. Python puts the files in place, as it can spell any path."""
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)  # SiLU's cannot be saved once frozen.
    with TemporaryDirectory(prefix="minekeras-") as scratch:
        try:
            tf.saved_model.save(tf.Module(), scratch, dict(signatures), options)
        except tf.errors.ResourceExhaustedError, tf.errors.OutOfRangeError:
            raise UserError(f"{Path(scratch).parent}: has no room for a temporary copy of the model") from None
        for entry in Path(scratch).rglob("*"):
            if entry.is_file():
                write_bytes(folder / entry.relative_to(scratch), entry.read_bytes())


def with_output_names(model: onnx.ModelProto) -> onnx.ModelProto:
    """Give an ONNX graph's outputs the names that they have in the other formats."""
    names = {tensor.name: output_name(index) for index, tensor in enumerate(model.graph.output)}
    for tensor in (*model.graph.output, *model.graph.value_info):
        tensor.name = names.get(tensor.name, tensor.name)
    for side in (side for node in model.graph.node for side in (node.input, node.output)):
        side[:] = [names.get(name, name) for name in side]
    return model
