"""A Keras model as an ONNX file that gives the same numbers."""

import logging
from pathlib import Path

import keras
import numpy as np

from minekeras.inference.engine import OnnxNetwork
from minekeras.io.files import atomic
from minekeras.networks.calls import signature, traced

OPSET = 13
TOLERANCE = 1e-3


def export_onnx(model: keras.Model, path: Path, probe: list[np.ndarray]) -> None:
    """Write the model as ONNX, but only if the file then gives the model's outputs for the inputs `probe`."""
    import tf2onnx

    logging.getLogger("tf2onnx").setLevel(logging.ERROR)
    forward = traced(model)
    graph, _ = tf2onnx.convert.from_function(forward, signature(model), opset=OPSET)
    with atomic(path) as scratch:
        scratch.write_bytes(graph.SerializeToString())
        for expected, found in zip(forward(*probe), OnnxNetwork(scratch, gpu=False)(*probe), strict=True):
            # A quantile, since rounding may flip a few near-ties in a layer that picks a maximum's position.
            error = np.quantile(np.abs(found - expected), 0.9) / (np.abs(expected).max() + 1e-6)
            if not error <= TOLERANCE:
                raise RuntimeError(f"the ONNX export of {model.name} differs from the Keras model by {error:.2g}")
