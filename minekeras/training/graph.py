"""A Keras model as an ONNX file that gives the same numbers."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnx
import tensorflow as tf

from minekeras.inference.device.runner import nudged, parity
from minekeras.inference.engine import OnnxNetwork
from minekeras.io.writing import atomic
from minekeras.networks.calls import signature, traced, unhindered
from minekeras.runs.folder import RunFolder
from minekeras.runs.graph import name_outputs, tensor_names
from minekeras.runs.manifest import Manifest
from minekeras.tasks import task_spec
from minekeras.trust.graph import with_novelty
from minekeras.trust.pooling import with_global_pooling

OPSET = 13
TOLERANCE, ATTEMPTS = 1e-3, 8


def rename_outputs(graph: onnx.ModelProto, tensors: Sequence[str]) -> onnx.ModelProto:
    """Give an ONNX graph's outputs these names, in order."""
    names = dict(zip((tensor.name for tensor in graph.graph.output), tensors, strict=True))
    for tensor in (*graph.graph.output, *graph.graph.value_info):
        tensor.name = names.get(tensor.name, tensor.name)
    for side in (side for node in graph.graph.node for side in (node.input, node.output)):
        side[:] = [names.get(name, name) for name in side]
    return graph


@contextmanager
def _optimising_in_place() -> Iterator[None]:
    """Or tf2onnx copies the graph and its weights before each optimiser's pass. It has no argument for this."""
    name = "TF2ONNX_CATCH_ERRORS"
    ours = name not in os.environ
    os.environ.setdefault(name, "FALSE")
    try:
        yield
    finally:
        if ours:
            os.environ.pop(name, None)


def to_onnx(forward: Callable[..., Any], inputs: Sequence[tf.TensorSpec], outputs: Sequence[str]) -> onnx.ModelProto:
    """A `tf.function` that gives a list, as ONNX. It must be checked, as a graph comes even if an operator failed."""
    import tf2onnx

    logging.getLogger("tf2onnx").setLevel(logging.ERROR)
    convert = partial(tf2onnx.convert.from_function, forward, inputs, opset=OPSET)
    try:
        with _optimising_in_place():
            graph = convert()[0]
    except Exception:  # With its copies, tf2onnx leaves out an optimiser that fails. Any other error comes again.
        graph = convert()[0]
    return rename_outputs(graph, outputs)


def answers(reference: Callable[..., list[Any]], feed: Sequence[np.ndarray]) -> Iterator[list[np.ndarray]]:
    """What `reference` gives in each attempt of `parity`, computed only when asked for."""
    return ([np.asarray(each) for each in reference(*nudged(feed, attempt))] for attempt in range(ATTEMPTS))


def export_onnx(model: keras.Model, path: Path, probe: list[np.ndarray]) -> None:
    """Write the model as ONNX, but only if the file then gives the model's outputs for the inputs `probe`."""
    forward = traced(model)
    with atomic(path) as scratch:
        graph = to_onnx(forward, signature(model), tensor_names(model.output_names))
        scratch.write_bytes(with_global_pooling(graph).SerializeToString())
        error = parity(OnnxNetwork(scratch, gpu=False), probe, answers(unhindered(model, forward), probe), TOLERANCE)
        if error > TOLERANCE:
            raise RuntimeError(f"the ONNX export of {model.name} differs from the Keras model by {error:.2g}")


def publish(model: keras.Model, run: RunFolder, manifest: Manifest, probe: list[np.ndarray] | None) -> None:
    """Write `model.onnx` for the model that has just been saved, and tie both files to the manifest, in memory.

    The graph also gives `novelty`, if the manifest has its statistics. Without a `probe`, the run is left no graph.
    """
    whole = with_novelty(model, manifest.trust)
    if probe is None:
        run.onnx.unlink(missing_ok=True)
    else:
        export_onnx(whole, run.onnx, probe)
    manifest.outputs = name_outputs(task_spec(manifest.task).task().outputs, tensor_names(whole.output_names))
    manifest.files = run.hashes()
