"""The engines that run each format of export."""

import sys
import threading
from pathlib import Path

import numpy as np

from minekeras.console import muted_stderr, say
from minekeras.errors import UserError
from minekeras.inference.device import runner
from minekeras.inference.engine import Engine, OnnxNetwork
from minekeras.inference.pipe import PipedNetwork
from minekeras.io.files import reading
from minekeras.io.parallel import WORKERS
from minekeras.runs.folder import RunFolder
from minekeras.runs.manifest import Export


class SavedModelNetwork(Engine):
    """A SavedModel on TensorFlow."""

    def __init__(self, path: Path, export: Export) -> None:
        try:
            import minekeras.networks  # noqa: F401  (imports TensorFlow quietly)
        except ModuleNotFoundError:
            raise UserError(f"{path}: a SavedModel needs TensorFlow. Without it, use an ONNX export") from None
        self.inputs, self.outputs = export.inputs, export.outputs
        with reading(path, "a SavedModel"), muted_stderr():
            self._model = runner.SavedModel(path, list(self.inputs), list(self.outputs))
        self.device = f"{self._model.device} (TensorFlow)"

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        return self._model(*inputs)


class LiteNetwork(Engine):
    """A TFLite file on LiteRT, which runs one call at a time."""

    device = "CPU (LiteRT)"

    def __init__(self, path: Path, export: Export) -> None:
        try:
            from ai_edge_litert.interpreter import Interpreter
        except ModuleNotFoundError:
            raise UserError(f"{path}: a TFLite export needs `pip install ai-edge-litert`") from None
        self.inputs, self.outputs, self._lock = export.inputs, export.outputs, threading.Lock()
        with reading(path, "a TFLite model"):
            self._run = Interpreter(model_content=path.read_bytes(), num_threads=WORKERS).get_signature_runner()

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        with self._lock:
            found = self._run(**dict(zip(self.inputs, inputs, strict=True)))
        return [found[name] for name in self.outputs]


class BundleNetwork(Engine):
    """A Jetson bundle. Its fixed network takes one sample at a time; other sizes go to a flexible copy on this side.

    Stretching or tiling them to fit would change the results, since the networks judge whole frames.
    """

    def __init__(self, run: RunFolder, export: Export, python: str | None, engine: str | None) -> None:
        self._run, self._lock = run, threading.Lock()
        self._shapes = [tuple(export.fixed[name][1:]) for name in export.inputs]
        self._flexible: Engine | None = None
        piped = python or engine
        self._fixed = PipedNetwork(run.path, python or sys.executable, engine) if piped else OnnxNetwork(run.onnx)
        self.device, self.inputs, self.outputs = self._fixed.device, export.inputs, export.outputs
        if not piped and any((run.path / runner.FILES[name]).exists() for name in ("tensorrt", "tf-trt")):
            say(f"note: {run.path} has been built for TensorRT, which is used only with --python /usr/bin/python3")

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        if [batch.shape[1:] for batch in inputs] != self._shapes:
            return self._any_size(inputs[0].shape[1:])(*inputs)
        each = [self._fixed(*(batch[i : i + 1] for batch in inputs)) for i in range(len(inputs[0]))]
        return each[0] if len(each) == 1 else [np.concatenate(parts) for parts in zip(*each, strict=True)]

    def _any_size(self, shape: tuple[int, ...]) -> Engine:
        with self._lock:
            if self._flexible is None:
                self._flexible = OnnxNetwork(self._run.any_size)
                say(
                    f"warning: {self._run.path} is fixed at {self._shapes[0]}. Other shapes, such as {shape}, run on "
                    f"ONNX Runtime ({self._flexible.device}). Export with --frame set to your camera's size"
                )
            return self._flexible


def open_network(run: RunFolder, export: Export | None, python: str | None = None, engine: str | None = None) -> Engine:
    """The network of a run or of an export."""
    if export and export.format == "jetson":
        return BundleNetwork(run, export, python, engine)
    if python or engine:
        raise UserError(f"{run.path}: --python and --engine are for a bundle made by `export --format jetson`")
    if export is None:
        return OnnxNetwork(run.require(run.onnx))
    if export.format == "savedmodel":
        return SavedModelNetwork(run.version(export.version), export)
    return LiteNetwork(run.tflite, export) if export.format == "tflite" else OnnxNetwork(run.onnx)
