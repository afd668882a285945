"""The usual engine: ONNX Runtime, with its telemetry off."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

from minekeras.errors import NO_MEMORY, out_of_memory
from minekeras.io.files import reading
from minekeras.runs.graph import Engine, tensor_names

onnxruntime.disable_telemetry_events()

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
# TensorRT is left out: it takes minutes to build an engine for each input size.
_GPUS = (_CUDA, "MIGraphXExecutionProvider", "DmlExecutionProvider")


def _shape(tensor: onnxruntime.NodeArg) -> list[int | None]:
    return [size if isinstance(size, int) else None for size in tensor.shape]


@contextmanager
def memory_errors() -> Iterator[None]:
    """Turn a library's own error for a lack of memory into Python's."""
    try:
        yield
    except Exception as error:
        if out_of_memory(error):
            raise MemoryError(NO_MEMORY) from None
        raise


@cache
def _preload_cuda() -> None:
    """Load the CUDA and cuDNN that pip installed, which are not on the library path."""
    with redirect_stdout(sys.stderr):  # It prints what it cannot find, and standard output is for results.
        onnxruntime.preload_dlls()


def _usual_threads() -> int:
    """0 has ONNX Runtime choose, but it counts all cores even if the process is kept to some."""
    allowed = os.process_cpu_count() or 1
    return allowed if allowed < (os.cpu_count() or 1) else 0


class OnnxNetwork(Engine):
    """An ONNX file, on a GPU if a provider is installed."""

    def __init__(self, path: Path, gpu: bool = True, threads: int = 0, edit: Callable[[bytes], bytes] = bytes) -> None:
        self._path, self._threads, self._edit, options = path, threads, edit, onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or _usual_threads()
        options.log_severity_level = 4
        # Workers that go on spinning after a run would take the cores from decoding and post-processing.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        installed = onnxruntime.get_available_providers()
        providers = [name for name in _GPUS if gpu and name in installed]
        if _CUDA in providers:
            _preload_cuda()
        with reading(path, "an ONNX model"):
            self._session = onnxruntime.InferenceSession(edit(path.read_bytes()), options, [*providers, _CPU])
        self.inputs = {tensor.name: _shape(tensor) for tensor in self._session.get_inputs()}
        outputs = self._session.get_outputs()
        self.outputs = dict(zip(tensor_names(each.name for each in outputs), map(_shape, outputs), strict=True))
        self.device = self._session.get_providers()[0].removesuffix("ExecutionProvider")

    def for_callers(self, count: int) -> Engine:
        spare = max(1, (os.process_cpu_count() or 1) - count)  # The callers' own threads compute too.
        return OnnxNetwork(self._path, gpu=False, threads=spare, edit=self._edit) if self.device == "CPU" else self

    def edited(self, edit: Callable[[bytes], bytes]) -> Engine:
        return OnnxNetwork(self._path, self.device != "CPU", self._threads, edit)

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        with memory_errors():
            outputs: list[np.ndarray] = self._session.run(None, dict(zip(self.inputs, inputs, strict=True)))
        return outputs
