#!/usr/bin/env python3
"""Runs a Jetson bundle's network on tensors. It needs Python 3.6, NumPy and one engine, and nothing of minekeras.

`python3 runner.py` checks the numbers against the stored sample and times the network. With `--pipe` it answers
`minekeras predict` on standard input and output: a message is a line of JSON and then its tensors, as raw float32.
"""

import argparse
import ctypes
import json
import os
import platform
import re
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import IO, Any, Dict, Iterable, Iterator, List, Optional, Sequence, Tuple

# Unless it is told, the Nano's NumPy takes its processor for another, and dies of an illegal instruction.
if __name__ in ("__main__", "runner") and platform.machine() == "aarch64":
    os.environ.setdefault("OPENBLAS_CORETYPE", "ARMV8")

import numpy as np

MANIFEST, SAMPLE = "manifest.json", "sample.npz"
# What each engine reads. By default the first that is there is used.
FILES = {"tensorrt": "model.engine", "tf-trt": "tftrt", "tensorflow": "saved_model", "onnxruntime": "model.onnx"}
TOLERANCE = {"tensorrt": 2e-2, "tf-trt": 2e-2, "tensorflow": 1e-3, "onnxruntime": 1e-3}
SIGNATURE, NOVELTY_SIGNATURE = "serving_default", "serving_novelty"
STORED_ATTEMPTS = 4  # See `parity`.
Tensors = List[np.ndarray]


def _errors(found: Sequence[np.ndarray], expected: Sequence[np.ndarray]) -> Tensors:
    """Each value's error, as a share of its output's largest. Infinite for a wrong shape or a NaN.

    A large output is judged channel by channel, as pixels may stand beside logits.
    """
    if [each.shape for each in found] != [each.shape for each in expected]:
        return [np.full((1, 1), np.inf) for _ in expected]
    errors = []
    for index, wanted in enumerate(expected):
        columns = wanted.shape[-1] if wanted.size >= 64 * wanted.shape[-1] else 1
        error, sizes = (np.abs(each).reshape(-1, columns) for each in (found[index] - wanted, wanted))
        error = error / (sizes.max(axis=0) + sizes.max() / 100 + 1e-6)
        errors.append(np.where(np.isfinite(error), error, np.inf))
    return errors


def _worst(errors: Tensors) -> float:
    return max(float(each.max()) for each in errors)


def difference(found: Sequence[np.ndarray], expected: Sequence[np.ndarray]) -> float:
    """The worst value's error, as a share of the largest value in its output or channel."""
    return _worst(_errors(found, expected))


def nudged(tensors: Sequence[np.ndarray], attempt: int) -> Tensors:
    """The inputs with each value moved by up to 0.1%, alike on every machine. Attempt 0 moves nothing."""
    rng, reach = np.random.RandomState(attempt), 1e-3 if attempt else 0
    return [(each * rng.uniform(1 - reach, 1 + reach, each.shape)).astype(np.float32) for each in tensors]


def parity(network: Any, tensors: Sequence[np.ndarray], answers: Iterable[Tensors], limit: float) -> float:
    """The `difference` of a network from the right `answers` to the `nudged` inputs, one for each attempt.

    Rounding can tip a tie, as where SegNet picks a maximum's position, and so move a few values far. Ties fall
    elsewhere in each attempt, while a fault stays. So a value over `limit` is excused if it is right in a later one,
    for at most a tenth of a channel. A bundle of format 1 stores one attempt, and can be held only to that tenth.
    """
    errors: Tensors = []
    for attempt, expected in enumerate(answers):
        found = _errors(network(*nudged(tensors, attempt)), expected)
        if not attempt:
            if _worst(found) == np.inf:
                return np.inf
            most = max(float(np.percentile(each, 90, axis=0).max()) for each in found)
        errors = [np.minimum(each, found[index]) for index, each in enumerate(errors)] or found
        worst = max(most, _worst(errors))
        if worst <= limit or most > limit:
            return worst
    return worst if attempt else most


def send(pipe: IO[bytes], tensors: Sequence[np.ndarray] = (), **facts: Any) -> None:
    """Write one message."""
    pipe.write(json.dumps(dict(facts, shapes=[each.shape for each in tensors])).encode() + b"\n")
    for each in tensors:
        pipe.write(np.ascontiguousarray(each, "<f4").data)
    pipe.flush()


def receive(pipe: Any) -> Tuple[Dict[str, Any], Tensors]:
    """Read one message's facts and tensors, or raise `EOFError`."""
    line = pipe.readline(2**16)
    if not line.endswith(b"\n"):
        raise EOFError
    facts = json.loads(line.decode())
    tensors = [np.empty(shape, "<f4") for shape in facts["shapes"]]
    if any(pipe.readinto(each) != each.nbytes for each in tensors):
        raise EOFError
    return facts, tensors


def load_saved_model(path: Path) -> Any:
    """TensorFlow takes a path for a pattern, and cannot spell every name. From such a folder, a copy is loaded."""
    import tensorflow as tf

    if not re.search(r"[][*?]|[^ -~]", str(path)):
        return tf.saved_model.load(str(path))
    with tempfile.TemporaryDirectory() as folder:
        return tf.saved_model.load(shutil.copytree(str(path), str(Path(folder, "model"))))


def signature_of(outputs: Iterable[str]) -> str:
    """The signature of a SavedModel that gives all these tensors."""
    return NOVELTY_SIGNATURE if "novelty" in outputs else SIGNATURE


class SavedModel:
    """A SavedModel's tensor signature, with or without TF-TRT's operators in it."""

    def __init__(self, path: Path, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        import tensorflow as tf

        gpus = tf.config.list_physical_devices("GPU")
        self.device = "GPU" if gpus else "CPU"
        self.inputs, self.outputs, self.constant = inputs, outputs, tf.constant
        self.model = load_saved_model(path)
        self.function = self.model.signatures[signature_of(outputs)]

    def __call__(self, *tensors: np.ndarray) -> Tensors:
        found = self.function(**{name: self.constant(tensors[i]) for i, name in enumerate(self.inputs)})
        return [found[name].numpy() for name in self.outputs]


class Onnx:
    """An ONNX file on the device's own build of ONNX Runtime."""

    def __init__(self, path: Path, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        import onnxruntime

        installed = onnxruntime.get_available_providers()
        providers = [name for name in ("CUDAExecutionProvider", "CPUExecutionProvider") if name in installed]
        self.inputs, self.outputs = inputs, list(outputs)
        self.session = onnxruntime.InferenceSession(str(path), providers=providers)
        self.device = self.session.get_providers()[0].replace("ExecutionProvider", "")

    def __call__(self, *tensors: np.ndarray) -> Tensors:
        return list(self.session.run(self.outputs, {name: tensors[i] for i, name in enumerate(self.inputs)}))


class TensorRT:
    """An engine that `trtexec` built. CUDA is called directly, since JetPack does not bring PyCUDA."""

    device = "GPU"
    TO_DEVICE, TO_HOST = 1, 2

    def __init__(self, path: Path, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        import tensorrt

        self.cuda = ctypes.CDLL("libcudart.so")
        self.logger = tensorrt.Logger(tensorrt.Logger.WARNING)
        self.runtime = tensorrt.Runtime(self.logger)
        self.engine = self.runtime.deserialize_cuda_engine(path.read_bytes())
        if self.engine is None:
            raise RuntimeError(f"{path} was not built on this device with this TensorRT. Build it again")
        self.context = self.engine.create_execution_context()
        self.inputs = [self.engine.get_binding_index(name) for name in inputs]
        self.outputs = [self.engine.get_binding_index(name) for name in outputs]
        bindings = range(self.engine.num_bindings)
        if sorted(self.inputs + self.outputs) != list(bindings):
            raise RuntimeError(f"{path} was built from another model. Build it again")
        self.shapes = [tuple(self.engine.get_binding_shape(index)) for index in bindings]
        self.memory = [ctypes.c_void_p() for _ in bindings]
        for index, pointer in enumerate(self.memory):
            self._cuda("cudaMalloc", ctypes.byref(pointer), ctypes.c_size_t(4 * int(np.prod(self.shapes[index]))))

    def _cuda(self, name: str, *arguments: Any) -> None:
        status = getattr(self.cuda, name)(*arguments)
        if status:
            raise RuntimeError(f"{name} failed with CUDA error {status}")

    def __call__(self, *tensors: np.ndarray) -> Tensors:
        for i, index in enumerate(self.inputs):
            host = np.ascontiguousarray(tensors[i], np.float32)
            if host.shape != self.shapes[index]:
                raise ValueError(f"the engine takes {self.shapes[index]}, not {host.shape}")
            size = ctypes.c_size_t(host.nbytes)
            self._cuda("cudaMemcpy", self.memory[index], ctypes.c_void_p(host.ctypes.data), size, self.TO_DEVICE)
        if not self.context.execute_v2([pointer.value for pointer in self.memory]):
            raise RuntimeError("TensorRT could not run the engine")
        found = []
        for index in self.outputs:
            host = np.empty(self.shapes[index], np.float32)
            size = ctypes.c_size_t(host.nbytes)
            self._cuda("cudaMemcpy", ctypes.c_void_p(host.ctypes.data), self.memory[index], size, self.TO_HOST)
            found.append(host)
        return found


def stored_sample(bundle: Path) -> Tuple[Dict[str, np.ndarray], Dict[str, np.ndarray]]:
    """An input, and the Keras model's output for it: each by name, in the network's order."""
    export = json.loads((bundle / MANIFEST).read_text(encoding="utf-8"))["export"]
    with np.load(str(bundle / SAMPLE), allow_pickle=False) as sample:
        inputs, outputs = ({name: sample[name] for name in export[side]} for side in ("inputs", "outputs"))
    return inputs, outputs


def stored_answers(bundle: Path, outputs: Dict[str, np.ndarray]) -> Iterator[Tensors]:
    """The Keras model's `outputs` for the stored input, and then those for each later attempt of `parity`."""
    yield list(outputs.values())
    for attempt in range(1, STORED_ATTEMPTS):
        with np.load(str(bundle / SAMPLE), allow_pickle=False) as sample:
            answers = [sample[key] for key in (f"{name}.{attempt}" for name in outputs) if key in sample]
        if answers:
            yield answers


def share_memory() -> None:
    """Keep TensorFlow from reserving all of a Jetson's memory, which the CPU needs too. Call it before the import."""
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")


def start(bundle: Path, engine: Optional[str]) -> Tuple[Any, Dict[str, Any]]:
    """The network and what is known of it, but only if it gives the stored sample's numbers."""
    inputs, outputs = stored_sample(bundle)
    engine = engine or next((name for name, file in FILES.items() if (bundle / file).exists()), "tensorflow")
    path = bundle / FILES[engine]
    if not path.exists():
        raise RuntimeError(f"{path} is missing. The bundle's README.txt says how to build it")
    kind: Any = {"tensorrt": TensorRT, "onnxruntime": Onnx}.get(engine, SavedModel)
    network = kind(path, list(inputs), list(outputs))
    error = parity(network, list(inputs.values()), stored_answers(bundle, outputs), TOLERANCE[engine])
    if error > TOLERANCE[engine]:
        advice = " Build it again, if need be with --fp32" if engine in ("tensorrt", "tf-trt") else ""
        raise RuntimeError(
            f"{path} is off by {error:.2g} on the stored sample; the limit is {TOLERANCE[engine]}.{advice}"
        )
    return network, {"engine": engine, "device": network.device, "difference": error}


def check(bundle: Path, engine: Optional[str], runs: int) -> Dict[str, Any]:
    """Check the numbers, and time `runs` calls."""
    network, facts = start(bundle, engine)
    tensors, times = list(stored_sample(bundle)[0].values()), []
    for _ in range(max(1, runs)):
        began = time.perf_counter()
        network(*tensors)
        times.append(1000 * (time.perf_counter() - began))
    return dict(facts, median_ms=float(np.median(times)), p95_ms=float(np.percentile(times, 95)))


def answer(bundle: Path, engine: Optional[str]) -> None:
    """Say which engine is ready, and then answer each message until the input ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the host, which may still have a frame to finish.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What the libraries print must not get in among the tensors.
    try:
        network, facts = start(bundle, engine)
        send(replies, **facts)
        while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
            send(replies, network(*receive(sys.stdin.buffer)[1]))
    except Exception as error:  # Each engine has errors of its own.
        send(replies, error=str(error))


def main() -> None:
    """The command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", nargs="?", type=Path, default=Path(__file__).parent, help="default: this folder")
    parser.add_argument("--engine", choices=list(FILES), help="default: the first of these that has been built")
    parser.add_argument("--runs", type=int, default=50, help="how many calls to time")
    parser.add_argument("--pipe", action="store_true", help="answer minekeras on standard input and output")
    arguments = parser.parse_args()
    share_memory()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    if arguments.pipe:
        answer(arguments.bundle, arguments.engine)
        return
    try:
        print(json.dumps(check(arguments.bundle, arguments.engine, arguments.runs)))
    except Exception as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
