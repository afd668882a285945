"""The writers of the SavedModel, ONNX and TFLite formats."""

import io
import tempfile
import warnings
from collections.abc import Iterable
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import onnx
import tensorflow as tf
from tensorflow.lite.python.schema_py_generated import BuiltinOperator
from tensorflow.lite.tools.flatbuffer_utils import convert_object_to_bytearray, read_model_from_bytearray

from minekeras.console import muted_stderr
from minekeras.deploy.exports import encoded
from minekeras.deploy.exports.graphs import frozen, named, tensor_signatures, write_saved_model
from minekeras.deploy.exports.job import Job
from minekeras.deploy.exports.quantise import Feeds
from minekeras.deploy.signatures import ENCODED, IMAGE_BYTES, WITH_NOVELTY
from minekeras.inference.device import runner
from minekeras.io.images import encode_image
from minekeras.runs.manifest import NOVELTY
from minekeras.training.graph import rename_outputs

# What TFLite may compute in 8 bits. Other arithmetic works out gains and positions, whose range calibration may not
# have seen, and an 8-bit division fails if its divisor rounds to zero.
_LAYERS = {"CONV_2D", "DEPTHWISE_CONV_2D", "MAX_POOL_2D", "TRANSPOSE_CONV"}
_JOINS = {"ADD", "CONCATENATION", "PAD", "RELU", "RESHAPE", "RESIZE_BILINEAR", "STRIDED_SLICE", "TRANSPOSE"}


def write_savedmodel(job: Job) -> None:
    """A numbered SavedModel for TensorFlow Serving. The signature for encoded images is checked here."""
    folder, manifest, predictor = job.folder.version(job.export.version), job.source.manifest, job.source
    signatures = tensor_signatures(frozen(job.model, job.export.inputs), job.export.outputs)
    if predictor.takes != "image":
        write_saved_model(signatures, folder)
        return
    of_files = {runner.SIGNATURE: ENCODED, runner.NOVELTY_SIGNATURE: WITH_NOVELTY[ENCODED]}
    more = {of_files[name]: encoded.encoded_signature(forward, manifest) for name, forward in signatures.items()}
    write_saved_model(signatures | more, folder)
    files = tf.constant([encode_image(job.sample[0][0].astype(np.uint8), ".png")])
    saved, images = runner.load_saved_model(folder), encoded.preparation(manifest)(files)
    for name in signatures:  # The tensor signatures are compared with the Keras model later.
        found, expected = saved.signatures[of_files[name]](**{IMAGE_BYTES: files}), saved.signatures[name](images)
        sides = ([side[tensor].numpy() for tensor in expected] for side in (found, expected))
        job.require(runner.difference(*sides), "the signature for encoded images")


def write_onnx(job: Job) -> None:
    """The run's ONNX graph."""
    graph = onnx.load_from_string(job.source.run.onnx.read_bytes())
    onnx.save(rename_outputs(graph, list(job.export.outputs)), job.folder.onnx)


def _of_novelty(content: bytes) -> list[str]:
    """The tensors of the layers that work out `novelty`. Its small differences need more than 8 bits."""
    names = (tensor.name.decode() for tensor in read_model_from_bytearray(content).subgraphs[0].tensors)
    return [name for name in names if NOVELTY in name]


def _in_order(content: bytes, tensors: Iterable[str]) -> bytes:
    """With its outputs in this order, for clients that take them by index. The converter's is arbitrary."""
    model = read_model_from_bytearray(content)
    indices = {output.name.decode(): output.tensorIndex for output in model.signatureDefs[0].outputs}
    model.subgraphs[0].outputs = [indices[name] for name in tensors]
    return bytes(convert_object_to_bytearray(model))


def write_tflite(job: Job, feeds: Feeds = (), bold: bool = True) -> None:
    """A TFLite file of fixed shapes and built-in operators.

    With `feeds`, its convolutions are quantised to their ranges, and if `bold` also what joins the convolutions.
    """
    with (
        tempfile.TemporaryDirectory() as folder,
        muted_stderr(),
        redirect_stdout(io.StringIO()),
        warnings.catch_warnings(),
    ):
        forward = named(frozen(job.model, job.export.fixed_inputs), job.export.outputs)
        write_saved_model({runner.SIGNATURE: forward}, Path(folder))
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        exact = converter.convert()
        if not feeds:
            job.folder.tflite.write_bytes(_in_order(exact, job.export.outputs))
            return
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: (dict(zip(job.export.fixed_inputs, x, strict=True)) for x in feeds)
        others = set(filter(str.isupper, vars(BuiltinOperator))) - (_LAYERS | _JOINS if bold else _LAYERS)
        options = tf.lite.experimental.QuantizationDebugOptions(
            denylisted_ops=sorted(others), denylisted_nodes=_of_novelty(exact)
        )
        warnings.simplefilter("ignore")  # The converter warns of its own use of an old interpreter.
        selective = tf.lite.experimental.QuantizationDebugger(
            converter=converter, debug_dataset=converter.representative_dataset, debug_options=options
        )
        job.folder.tflite.write_bytes(_in_order(selective.get_nondebug_quantized_model(), job.export.outputs))
