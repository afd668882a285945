"""ONNX Runtime, with its telemetry off."""

import os
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, at import.

import numpy as np
import onnxruntime

from minekeras.io.files import reading

onnxruntime.disable_telemetry_events()

_CPU = "CPUExecutionProvider"
# TensorRT is left out: it takes minutes to build an engine for each input size.
_GPUS = ("CUDAExecutionProvider", "ROCMExecutionProvider", "DmlExecutionProvider")


class OnnxNetwork:
    """An ONNX file as a function from input batches to output batches, on a GPU if a provider is installed."""

    def __init__(self, path: Path, gpu: bool = True) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # Workers that go on spinning after a run would take the cores from decoding and post-processing.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        installed = onnxruntime.get_available_providers()
        providers = [name for name in _GPUS if gpu and name in installed]
        with reading(path, "an ONNX model"):
            self._session = onnxruntime.InferenceSession(path.read_bytes(), options, [*providers, _CPU])
        self._inputs = [tensor.name for tensor in self._session.get_inputs()]
        self.device: str = self._session.get_providers()[0].removesuffix("ExecutionProvider")

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        outputs: list[np.ndarray] = self._session.run(None, dict(zip(self._inputs, inputs, strict=True)))
        return outputs
