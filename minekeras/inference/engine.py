"""The usual engine: ONNX Runtime, with its telemetry off."""

import os
from pathlib import Path

import numpy as np
import onnxruntime

from minekeras.io.files import reading
from minekeras.runs.graph import Engine, output_name

onnxruntime.disable_telemetry_events()

_CPU = "CPUExecutionProvider"
# TensorRT is left out: it takes minutes to build an engine for each input size.
_GPUS = ("CUDAExecutionProvider", "ROCMExecutionProvider", "DmlExecutionProvider")


def _shape(tensor: onnxruntime.NodeArg) -> list[int | None]:
    return [size if isinstance(size, int) else None for size in tensor.shape]


class OnnxNetwork(Engine):
    """An ONNX file, on a GPU if a provider is installed."""

    def __init__(self, path: Path, gpu: bool = True, threads: int = 0) -> None:
        self._path, options = path, onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Workers that go on spinning after a run would take the cores from decoding and post-processing.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        installed = onnxruntime.get_available_providers()
        providers = [name for name in _GPUS if gpu and name in installed]
        with reading(path, "an ONNX model"):
            self._session = onnxruntime.InferenceSession(path.read_bytes(), options, [*providers, _CPU])
        self.inputs = {tensor.name: _shape(tensor) for tensor in self._session.get_inputs()}
        self.outputs = {output_name(i): _shape(tensor) for i, tensor in enumerate(self._session.get_outputs())}
        self.device = self._session.get_providers()[0].removesuffix("ExecutionProvider")

    def for_callers(self, count: int) -> Engine:
        spare = max(1, (os.process_cpu_count() or 1) - count)  # The callers' own threads compute too.
        return OnnxNetwork(self._path, gpu=False, threads=spare) if self.device == "CPU" else self

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        outputs: list[np.ndarray] = self._session.run(None, dict(zip(self.inputs, inputs, strict=True)))
        return outputs
