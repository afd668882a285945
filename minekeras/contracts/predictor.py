"""The one way from an input to a result. Files, videos, the server and validation all take it."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from minekeras.contracts.listening import Listener
from minekeras.contracts.result import Extent, Pictures, Result, Row
from minekeras.datasets.sample import Sample
from minekeras.errors import UserError
from minekeras.io.files import files_under
from minekeras.runs.folder import RunFolder
from minekeras.runs.graph import Engine
from minekeras.runs.manifest import Manifest

if TYPE_CHECKING:
    from minekeras.contracts.task import Task

PictureSink = Callable[[Pictures], Mapping[str, str]]
"""Keeps the pictures of one result, and gives what its rows say of each: a path or a data URL."""


class Predictor[R: Result](ABC):
    """A network with its preprocessing, its post-processing and its trust check. Threads may share it."""

    takes: Literal["image", "recording"] | None = None  # None: it makes its results from whole numbers.
    proposes_labels = False  # Whether its masks or boxes can start a data set of its own task.
    run: RunFolder  # The folder that `minekeras.load` opened.

    def __init__(self, task: Task[Any], manifest: Manifest, network: Engine, options: Mapping[str, Any]) -> None:
        self.task, self.manifest, self.network, self.options = task, manifest, network, options
        self.classes = manifest.classes  # In the order of their indices.
        self.preprocessing = {**manifest.preprocessing, **options}
        self.checks_trust: bool = options.get("trust_check", True)

    @abstractmethod
    def predict(self, source: Any) -> R:
        """The result for one input: a path or arrays."""

    @abstractmethod
    def feed(self, source: Any) -> list[np.ndarray]:
        """The network's input batches for `source`."""

    @abstractmethod
    def example(self) -> Any:
        """A typical input, for timing."""

    def predict_sample(self, sample: Sample) -> R:
        """The result for one sample of a scanned data set."""
        return self.predict(self.task.source(sample))

    def predict_file(self, path: Path, sink: PictureSink, extent: Extent = "saved") -> Iterator[Row]:
        """The rows for a file. Its pictures go to `sink`."""
        return self.deliver(self.predict(path), path, sink, extent)

    @staticmethod
    def deliver(result: Result, source: Any, sink: PictureSink, extent: Extent) -> Iterator[Row]:
        """Hand a result's pictures to `sink`, and give its rows, which name them."""
        files = sink(result.pictures(source, extent))
        return ({**files, **row} for row in result.rows())

    def with_network(self, network: Engine) -> Self:
        """The same predictor on another engine."""
        other = copy.copy(self)
        other.network = network
        return other

    def inputs(self, folder: Path) -> list[Path]:
        """The things to predict in a folder."""
        return files_under(folder, self.task.suffixes)

    def create(self, out: Path) -> Iterable[Row]:
        """What `predict` does when it has no input: save new files under `out`, and give their rows."""
        raise UserError("name at least one input to predict")

    def stream(self, **options: Any) -> Any:
        """An object that takes an endless input in pieces."""
        raise UserError("this model has no stream; call predict on each input")

    def listener(self, name: str) -> Listener:
        """An object that takes live samples as text. Its messages call the input `name`."""
        raise UserError(f"{name}: a {self.manifest.task} model takes no live samples")
