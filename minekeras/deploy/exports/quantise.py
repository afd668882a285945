"""An ONNX graph in 8 bits, arranged for ONNX Runtime's integer convolutions."""

import logging
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

Feeds = Sequence[Sequence[np.ndarray]]
# These stay in 8 bits if all that they are given is, which saves converting between convolutions.
_FOLLOWERS = frozenset({"Add", "Concat", "MaxPool", "Relu", "Reshape", "Resize", "Slice", "Transpose"})
_LANES = 4  # The quick kernel takes channels in fours.


class _Reader(CalibrationDataReader):
    def __init__(self, names: list[str], feeds: Feeds) -> None:
        self._feeds = (dict(zip(names, feed, strict=True)) for feed in feeds)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def _folded(content: bytes, scratch: Path) -> onnx.ModelProto:
    """With normalisation folded into the convolutions. The second pass sees what the first rid of transposes."""
    for _ in range(2):
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(scratch)
        onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        content = scratch.read_bytes()
    model = onnx.load_from_string(content)
    for index, node in enumerate(model.graph.node):
        node.name = f"{node.op_type}_{index}"
    return model


def _convolutions(graph: onnx.GraphProto) -> dict[str, onnx.TensorProto]:
    """Each convolution's kernel, by the node's name."""
    stored = {tensor.name: tensor for tensor in graph.initializer}
    return {
        node.name: stored[node.input[1]] for node in graph.node if node.op_type == "Conv" and node.input[1] in stored
    }


def _past_convolutions(steps: Iterable[tuple[onnx.NodeProto, Sequence[str], Sequence[str]]]) -> set[str]:
    """The nodes that values reach from a convolution, going through each node from one side to the other."""
    nodes, tensors = set[str](), set[str]()
    for node, near, far in (step for step in steps if step[0].op_type != "Shape"):
        if not tensors.isdisjoint(near):
            nodes.add(node.name)
        if node.name in nodes or node.op_type == "Conv":
            tensors.update(far)
    return nodes


def _inner(graph: onnx.GraphProto) -> set[str]:
    """The nodes that have a convolution both before and after them."""
    after = _past_convolutions((node, node.input, node.output) for node in graph.node)
    return after & _past_convolutions((node, node.output, node.input) for node in reversed(graph.node))


def _with_followers(graph: onnx.GraphProto, convolutions: Iterable[str], allowed: set[str]) -> list[str]:
    chosen, tensors = set(convolutions), set[str]()
    for node in graph.node:
        data = node.input if node.op_type in ("Add", "Concat") else node.input[:1]
        if node.name in chosen or (node.op_type in _FOLLOWERS and node.name in allowed and tensors >= set(data)):
            chosen.add(node.name)
            tensors |= set(node.output)
    return sorted(chosen)


def _fill_lanes(graph: onnx.GraphProto, kernels: dict[str, onnx.TensorProto]) -> None:
    """Give convolutions of an image's few channels more, of zeros. A product does that quicker than padding."""
    for index, node in reversed(list(enumerate(graph.node))):
        grouped = any(each.name == "group" and each.i > 1 for each in node.attribute)
        if node.name not in kernels or grouped or len(shape := kernels[node.name].dims) != 4 or shape[1] >= _LANES:
            continue
        widen, name = np.eye(shape[1], _LANES, dtype=np.float32), f"{node.name}_lanes"
        kernel = np.einsum("oihw,ij->ojhw", numpy_helper.to_array(kernels[node.name]), widen)
        graph.initializer.extend(numpy_helper.from_array(*pair) for pair in ((widen, f"{name}0"), (kernel, f"{name}1")))
        steps = [
            helper.make_node("Transpose", node.input[:1], [f"{name}2"], f"{name}2", perm=[0, 2, 3, 1]),
            helper.make_node("MatMul", [f"{name}2", f"{name}0"], [f"{name}3"], f"{name}3"),
            helper.make_node("Transpose", [f"{name}3"], [name], name, perm=[0, 3, 1, 2]),
        ]
        node.input[:2] = [name, f"{name}1"]
        for step in reversed(steps):
            graph.node.insert(index, step)
    used = {name for node in graph.node for name in node.input}
    for tensor in [tensor for tensor in graph.initializer if tensor.name not in used]:
        graph.initializer.remove(tensor)


@contextmanager
def _without_advice() -> Iterator[None]:
    """The quantiser advises, on the root logger, the folding that has been done here."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(before)


def quantise_onnx(content: bytes, feeds: Feeds, ends: bool) -> bytes | None:
    """Quantise the convolutions, if there are any, to the ranges in `feeds`; the first and last only with `ends`."""
    with tempfile.TemporaryDirectory() as folder, _without_advice():
        ready, done = Path(folder, "ready.onnx"), Path(folder, "done.onnx")
        model = _folded(content, ready)
        graph = model.graph
        allowed = {node.name for node in graph.node} if ends else _inner(graph)
        if not (kernels := {name: kernel for name, kernel in _convolutions(graph).items() if name in allowed}):
            return None
        nodes = _with_followers(graph, kernels, allowed)
        _fill_lanes(graph, kernels)
        onnx.save(model, ready)
        quantize_static(
            ready,
            done,
            _Reader([tensor.name for tensor in graph.input], feeds),
            op_types_to_quantize=["Conv", *_FOLLOWERS],
            nodes_to_quantize=nodes,
            per_channel=True,
            reduce_range=True,  # With full weights, sums overflow on x86 processors that lack VNNI.
            activation_type=QuantType.QUInt8,
        )
        return done.read_bytes()
