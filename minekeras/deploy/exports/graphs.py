"""A Keras model as a frozen graph, and that graph as a SavedModel or as ONNX."""

from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import keras
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from minekeras.errors import UserError
from minekeras.inference.device.runner import signature_of
from minekeras.io.writing import write_bytes
from minekeras.networks.calls import call_model
from minekeras.runs.graph import answer_tensors
from minekeras.runs.manifest import Shapes

Function = Callable[..., Any]


def specs(inputs: Shapes) -> list[tf.TensorSpec]:
    """Float32 tensors of these names and shapes."""
    return [tf.TensorSpec(shape, tf.float32, name) for name, shape in inputs.items()]


def frozen(model: keras.Model, inputs: Shapes) -> Function:
    """The model for these shapes, from tensors to a list of tensors, with its weights as constants.

    Keras 3's variables are read by operators that TensorFlow 2.7 lacks, and TensorFlow Serving may not find them.
    """
    traced = tf.function(lambda *tensors: call_model(model, tensors), autograph=False)
    constant = convert_variables_to_constants_v2(traced.get_concrete_function(*specs(inputs)))

    function: Function = tf.function(lambda *x: constant(*x), input_signature=specs(inputs), autograph=False)
    return function


def named(forward: Function, tensors: Iterable[str]) -> Function:
    """A `frozen` model that gives its first outputs by these names."""
    names = list(tensors)
    function: Function = tf.function(
        lambda *inputs: dict(zip(names, forward(*inputs), strict=False)),
        input_signature=forward.input_signature,  # type: ignore[attr-defined]
        autograph=False,
    )
    return function


def tensor_signatures(forward: Function, tensors: Collection[str]) -> dict[str, Function]:
    """The signatures of a `frozen` model: one for its own outputs and, if it has `novelty`, one for all."""
    return {signature_of(names): named(forward, names) for names in (answer_tensors(tensors), tensors)}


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
