"""The part of an export that needs TensorFlow: write it in a scratch folder, reload it, and compare it."""

import shutil
from dataclasses import replace
from typing import Any

import numpy as np

from minekeras.contracts.predictor import Predictor
from minekeras.deploy.exports import formats
from minekeras.deploy.exports.int8 import Trial, quantise
from minekeras.deploy.exports.job import Feed, Job
from minekeras.deploy.jetson.bundle import write_bundle
from minekeras.errors import UserError
from minekeras.imaging.scaling import resize
from minekeras.inference.exported import open_network
from minekeras.runs.folder import RunFolder
from minekeras.runs.manifest import FIXED_FORMATS, Export
from minekeras.training.frozen import model_to_export

MAX_FIXED_VALUES = 75_000_000  # An image of 25 megapixels.
_WRITERS = {
    "savedmodel": formats.write_savedmodel,
    "onnx": formats.write_onnx,
    "tflite": formats.write_tflite,
    "jetson": write_bundle,
}


def _example(source: Predictor[Any], size: tuple[int, int] | None = None) -> Feed:
    """The network's input for one simulated sample: of `size`, if that is given and it is an image."""
    example = source.example()
    example = resize(example, *size) if size and source.takes == "image" else example
    return [batch[:1] for batch in source.feed(example)]


def make(
    source: Predictor[Any],
    folder: RunFolder,
    export: Export,
    frame: tuple[int, int] | None,
    data: str | None,
    keep: bool,
) -> tuple[Export, float]:
    """Write all but the manifest. Returns what the manifest is to say, and the difference from the Keras model."""
    trial = None if data is None else Trial(source, data)
    sample = trial.typical() if trial and not frame else _example(source, frame)
    if export.format in FIXED_FORMATS:
        if sample[0].size > MAX_FIXED_VALUES:
            raise UserError(f"a fixed input of {sample[0].shape} is over the limit of 25 megapixels. Lower --frame")
        tensors = zip([*export.inputs, *export.outputs], [*sample, *source.network(*sample)], strict=True)
        export = replace(export, fixed={name: list(tensor.shape) for name, tensor in tensors})
        if any(None in shape[1:] for shape in export.inputs.values()):
            shutil.copyfile(source.run.onnx, folder.any_size)
        if trial:
            trial.keep_to(sample)
    job = Job(source, model_to_export(source), folder, export, sample)
    _WRITERS[export.format](job)

    network = open_network(folder, export, quiet=True)
    pair = [np.concatenate([batch, batch[:, ::-1]]) for batch in _example(source, (157, 101))]
    for feed in (sample, pair):
        job.compare(network, feed, f"the {export.format} export")
    return replace(export, int8=dict(quantise(job, trial, keep))) if trial else export, job.worst
