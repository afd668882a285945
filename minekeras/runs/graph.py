"""A run's graph, whichever library computes it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from minekeras.runs.manifest import NOVELTY, Shapes

Shape = Sequence[int | None]
Pattern = Sequence[int | str | tuple[int, ...]]
"""A shape that is called for. Each axis is a size, a choice of sizes, or the name of a size that is free."""


def matches(shape: Shape, pattern: Pattern) -> bool:
    """Whether a tensor of this shape can be of the pattern."""
    return len(shape) == len(pattern) and all(
        size is None or isinstance(wanted, str) or size in np.atleast_1d(wanted)
        for size, wanted in zip(shape, pattern, strict=True)
    )


def spelled(*shapes: Shape | Pattern) -> str:
    """Shapes for a message, as in "(batch, height, width, 2 or 3)"."""

    def axis(size: object) -> str:
        return " or ".join(map(str, size)) if isinstance(size, tuple) else str(size)

    return ", ".join(f"({', '.join(map(axis, shape))})" for shape in shapes)


def output_name(index: int) -> str:
    """What the tensor of a model's own output is called in every export, and by the server."""
    return f"output_{index}"


def tensor_names(outputs: Iterable[str]) -> list[str]:
    """What the tensors are called, for outputs that Keras or a converter has named. Only `novelty` keeps its name."""
    return [NOVELTY if name == NOVELTY else output_name(index) for index, name in enumerate(outputs)]


def name_outputs(names: Sequence[str], tensors: Iterable[str]) -> dict[str, str]:
    """A manifest's `outputs` for a graph's `tensors`. One that the task has no name for keeps its tensor's."""
    known = {output_name(index): name for index, name in enumerate(names)}
    return {known.get(tensor, tensor): tensor for tensor in tensors}


def answer_tensors(tensors: Iterable[str]) -> list[str]:
    """The model's own outputs: all but `novelty`."""
    return [tensor for tensor in tensors if tensor != NOVELTY]


class Engine(ABC):
    """A graph as a function from float32 input batches to output batches. Threads may share it."""

    device: str
    inputs: Shapes
    outputs: Shapes

    @abstractmethod
    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]: ...

    def for_callers(self, count: int) -> Engine:
        """The same graph, set up for `count` threads that call it all the time."""
        return self

    def edited(self, edit: Callable[[bytes], bytes]) -> Engine | None:
        """The engine of what `edit` makes of this graph's ONNX file. None if it has no such file."""
        return None


class Wrapped(Engine):
    """An engine whose calls go through a function, which may record them or reword their errors."""

    def __init__(self, engine: Engine, call: Callable[..., list[np.ndarray]]) -> None:
        self.device, self.inputs, self.outputs, self._call = engine.device, engine.inputs, engine.outputs, call
        self._engine = engine

    def edited(self, edit: Callable[[bytes], bytes]) -> Engine | None:
        return self._engine.edited(edit)

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        return self._call(*inputs)
