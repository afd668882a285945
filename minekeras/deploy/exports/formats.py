"""The writers of the SavedModel, ONNX and TFLite formats."""

import io
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

from minekeras.deploy.exports import encoded
from minekeras.deploy.exports.graphs import frozen, with_output_names, write_saved_model

# isort: split
import numpy as np
import onnx
import tensorflow as tf

from minekeras.console import muted_stderr
from minekeras.deploy.exports.job import Job
from minekeras.deploy.exports.quantise import Feeds
from minekeras.inference.device import runner
from minekeras.io.images import encode_image
from minekeras.tasks.frames import FramePipeline

# What a cautious TFLite export keeps in floating point: its tensors span too wide a range for 256 levels.
_ARITHMETIC = ["ADD", "BATCH_MATMUL", "DIV", "EXP", "FULLY_CONNECTED", "LOG", "LOGISTIC", "MEAN", "MUL", "SUB"]


def write_savedmodel(job: Job) -> None:
    """A numbered SavedModel for TensorFlow Serving. The signature for encoded images is checked here."""
    folder, manifest, pipeline = job.folder.version(job.export.version), job.source.manifest, job.source.pipeline
    forward = frozen(job.model, job.export.inputs)
    if not isinstance(pipeline, FramePipeline):
        write_saved_model({runner.SIGNATURE: forward}, folder)
        return
    write_saved_model(
        {runner.SIGNATURE: forward, encoded.SIGNATURE: encoded.encoded_signature(forward, manifest)}, folder
    )
    files = tf.constant([encode_image(job.sample[0][0].astype(np.uint8), ".png")])
    found = tf.saved_model.load(str(folder)).signatures[encoded.SIGNATURE](**{encoded.INPUT: files})
    feed = [encoded.preparation(manifest)(files).numpy()]
    job.compare([found[name].numpy() for name in job.export.outputs], feed, "the signature for encoded images")


def write_onnx(job: Job) -> None:
    """The run's ONNX graph."""
    onnx.save(with_output_names(onnx.load_from_string(job.source.run.onnx.read_bytes())), job.folder.onnx)


def write_tflite(job: Job, feeds: Feeds = (), everything: bool = True) -> None:
    """A TFLite file of fixed shapes and built-in operators. With `feeds`, it is quantised to their ranges."""
    with tempfile.TemporaryDirectory() as folder, muted_stderr(), redirect_stdout(io.StringIO()):
        write_saved_model({runner.SIGNATURE: frozen(job.model, job.fixed_inputs)}, Path(folder))
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        if feeds:
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
            converter.representative_dataset = lambda: (dict(zip(job.fixed_inputs, x, strict=True)) for x in feeds)
        if everything:
            content = converter.convert()
        else:
            content = tf.lite.experimental.QuantizationDebugger(
                converter=converter,
                debug_dataset=converter.representative_dataset,
                debug_options=tf.lite.experimental.QuantizationDebugOptions(denylisted_ops=_ARITHMETIC),
            ).get_nondebug_quantized_model()
    job.folder.tflite.write_bytes(content)
