"""The engines that run each format of export."""

import sys
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from minekeras.concurrency.parallel import WORKERS
from minekeras.console import muted_stderr, say
from minekeras.errors import UserError
from minekeras.inference.device import runner
from minekeras.inference.engine import OnnxNetwork, memory_errors
from minekeras.io.files import reading
from minekeras.runs.fields import require
from minekeras.runs.folder import RunFolder
from minekeras.runs.graph import Engine
from minekeras.runs.manifest import Export, Shapes


def _require_described(found: object, described: object, field: str) -> None:
    require(found == described, field, f"in manifest.json does not describe this graph, which has {found}")


def _require_fixed(inputs: Shapes, outputs: Iterable[str], export: Export) -> None:
    _require_described(inputs, export.fixed_inputs, "export.fixed")
    _require_described(sorted(outputs), sorted(export.outputs), "export.outputs")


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
            function = self._model.function
            _require_described(sorted(function.structured_input_signature[1]), sorted(self.inputs), "export.inputs")
            _require_described(sorted(function.structured_outputs), sorted(self.outputs), "export.outputs")
        self.device = f"{self._model.device} (TensorFlow)"

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        with memory_errors():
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
        with reading(path, "a TFLite model"), muted_stderr():
            interpreter = Interpreter(model_content=path.read_bytes(), num_threads=WORKERS)
            interpreter.allocate_tensors()
            self._run = interpreter.get_signature_runner()
            inputs = {name: each["shape"].tolist() for name, each in self._run.get_input_details().items()}
            _require_fixed(inputs, self._run.get_output_details(), export)

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        with self._lock:
            found = self._run(**dict(zip(self.inputs, inputs, strict=True)))
        return [found[name] for name in self.outputs]


class FixedNetwork(Engine):
    """Gives a graph of fixed shapes one sample at a time, and hands other sizes to the flexible copy beside it.

    Stretching or tiling them to fit would change the results, since the networks judge whole frames.
    """

    def __init__(self, fixed: Engine, run: RunFolder, export: Export, quiet: bool) -> None:
        self._fixed, self._run, self._quiet, self._lock = fixed, run, quiet, threading.Lock()
        self._shapes = [tuple(shape[1:]) for shape in export.fixed_inputs.values()]
        self._flexible: Engine | None = None
        self.device, self.inputs, self.outputs = fixed.device, export.inputs, export.outputs

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        if [batch.shape[1:] for batch in inputs] != self._shapes:
            return self._any_size(inputs[0].shape[1:])(*inputs)
        each = [self._fixed(*(batch[i : i + 1] for batch in inputs)) for i in range(len(inputs[0]))]
        return each[0] if len(each) == 1 else [np.concatenate(parts) for parts in zip(*each, strict=True)]

    def edited(self, edit: Callable[[bytes], bytes]) -> Engine | None:
        return OnnxNetwork(self._run.any_size, edit=edit) if self._run.any_size.exists() else None

    def _any_size(self, shape: tuple[int, ...]) -> Engine:
        with self._lock:
            if self._flexible is None:
                if not self._run.any_size.exists():
                    raise UserError(f"{self._run.path}: takes only the shapes {self._shapes}")
                self._flexible = OnnxNetwork(self._run.any_size)
                if not self._quiet:
                    say(
                        f"warning: {self._run.path} is fixed at {self._shapes[0]}. Other shapes, such as {shape}, run "
                        f"on ONNX Runtime ({self._flexible.device}). Export with --frame set to your camera's size"
                    )
            return self._flexible


def _bundle(run: RunFolder, export: Export, python: str | None, engine: str | None) -> Engine:
    if python or engine:
        from minekeras.inference.pipe import PipedNetwork

        return PipedNetwork(run.path, python or sys.executable, engine)
    if any((run.path / runner.FILES[name]).exists() for name in ("tensorrt", "tf-trt")):
        say(f"note: {run.path} has been built for TensorRT, which is used only with --python /usr/bin/python3")
    network = OnnxNetwork(run.onnx)
    with reading(run.onnx, "the bundle's graph"):
        _require_fixed(network.inputs, network.outputs, export)
    return network


def open_network(
    run: RunFolder, export: Export | None, python: str | None = None, engine: str | None = None, quiet: bool = False
) -> Engine:
    """The network of a run or of an export."""
    if export and export.format == "jetson":
        return FixedNetwork(_bundle(run, export, python, engine), run, export, quiet)
    if python or engine:
        raise UserError(f"{run.path}: --python and --engine are for a bundle made by `export --format jetson`")
    if export is None:
        return OnnxNetwork(run.require(run.onnx))
    if export.format == "tflite":
        return FixedNetwork(LiteNetwork(run.tflite, export), run, export, quiet)
    return OnnxNetwork(run.onnx) if export.format == "onnx" else SavedModelNetwork(run.version(export.version), export)
