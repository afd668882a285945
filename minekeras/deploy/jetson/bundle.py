"""Writing the bundle."""

import shutil
from pathlib import Path

import numpy as np
import onnx

from minekeras.deploy.exports.graphs import frozen, specs, tensor_signatures, write_saved_model
from minekeras.deploy.exports.job import Job
from minekeras.deploy.jetson.operators import faults
from minekeras.errors import UserError
from minekeras.inference.device import runner
from minekeras.io.writing import write_text
from minekeras.training.graph import answers, to_onnx

_IR_VERSION = 7  # That of opset 13. Older runtimes refuse a file that claims a later one.
_BUILD = f"""#!/bin/sh
# Builds the TensorRT engine on the device, in FP16 unless given --fp32, and then checks and times it.
set -e
cd "$(dirname "$0")"
if [ "$1" = --fp32 ]; then precision=; else precision=--fp16; fi
"${{TRTEXEC:-/usr/src/tensorrt/bin/trtexec}}" --onnx=model.onnx --saveEngine=model.partial --workspace=256 $precision
mv model.partial {runner.FILES["tensorrt"]}
"${{PYTHON:-/usr/bin/python3}}" runner.py --engine tensorrt
"""
_README = """A minekeras model for a Jetson Nano with JetPack 4.6. No Jetson has run a bundle like this yet.

Copy this folder to the device, and there build one of the two. Each ends by checking the numbers and timing the model.

    sh build_engine.sh          TensorRT, from model.onnx with trtexec
    python3 convert_tftrt.py    TF-TRT, from saved_model/ with NVIDIA's TensorFlow 2.7

Both compute in FP16. If the check fails, run them again with --fp32. `python3 runner.py` repeats the check.

Then, with minekeras installed in Python 3.14:

    minekeras predict THIS_FOLDER INPUT --out results --python /usr/bin/python3

manifest.json has the classes, the preprocessing, and under "export" the tensors' names and fixed shapes.
If the graph gives `novelty`, do not act on an answer whose novelty is over the manifest's trust.novelty.threshold.

In a program of your own, set OPENBLAS_CORETYPE=ARMV8 before importing NumPy, which otherwise stops on a Nano with
"Illegal instruction". These scripts set it themselves.
"""


def write_bundle(job: Job) -> None:
    """Both graphs, the scripts and the sample. The SavedModel is checked here."""
    folder, export = job.folder.path, job.export
    forward = frozen(job.model, export.fixed_inputs)
    graph = to_onnx(forward, specs(export.fixed_inputs), list(export.outputs))
    graph.ir_version = _IR_VERSION
    if found := faults(graph):
        raise UserError(f"{job.source.run.path}: nothing was exported, as in TensorRT 8.2 {'; '.join(found[:3])}")
    onnx.save(graph, job.folder.onnx)

    saved = folder / runner.FILES["tensorflow"]
    write_saved_model(tensor_signatures(forward, export.outputs), saved)
    job.compare(runner.SavedModel(saved, list(export.inputs), list(export.outputs)), job.sample, "the SavedModel")

    tensors = dict(zip(export.inputs, job.sample, strict=True))
    for attempt, outputs in zip(range(runner.STORED_ATTEMPTS), answers(job.reference, job.sample), strict=False):
        names = (f"{name}.{attempt}" if attempt else name for name in export.outputs)
        tensors |= zip(names, outputs, strict=True)
    np.savez_compressed(folder / runner.SAMPLE, allow_pickle=False, **tensors)
    for script in (Path(runner.__file__), Path(__file__).with_name("convert_tftrt.py")):
        shutil.copyfile(script, folder / script.name)
    write_text(folder / "build_engine.sh", _BUILD)
    write_text(folder / "README.txt", _README)
