"""What the shared parts ask of a task's runtime half. It is NumPy and OpenCV, never TensorFlow."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.errors import UserError
from minekeras.io.files import files_under
from minekeras.runs.manifest import Manifest, Settings
from minekeras.tasks import splits
from minekeras.tasks.sample import Sample
from minekeras.tasks.spec import TaskSpec

RESULTS = "results.jsonl"

Network = Callable[..., list[np.ndarray]]
"""A graph from input batches to output batches: ONNX Runtime in use, Keras while training validates."""

Choice = Callable[[Collection[str]], Collection[str]]
"""Picks the splits to read from those that are present."""

Shape = Sequence[int | None]


def is_shaped(shape: Shape, rank: int, *channels: int) -> bool:
    """Whether a tensor has this rank, and one of these sizes on its last axis."""
    return len(shape) == rank and shape[-1] in (None, *channels)


@dataclass
class Dataset[S: Sample]:
    """What a scan found. A data set that is not divided has the one split "all"."""

    root: Path
    layout: str
    classes: list[str]
    splits: dict[str, list[S]]
    problems: list[str]  # Each names a file and what is wrong; such files are left out.
    labels: dict[str, Any] = field(default_factory=dict)  # How the labels were read; kept in the manifest.
    extra: list[S] = field(default_factory=list)  # Made-up samples: they train, and never validate.
    sources: set[str] = field(default_factory=set)  # Hashes of the samples that those were made from.


class Pipeline(ABC):
    """A network between its preprocessing and its post-processing. Methods may be called from several threads."""

    @abstractmethod
    def predict(self, source: Any) -> Any:
        """The result for one input: a path or arrays."""

    @abstractmethod
    def write(self, source: Path, out: Path, stem: str) -> Iterable[dict[str, Any]]:
        """Predict one input, save its files under `out` with the name `stem`, and give its result rows."""

    @abstractmethod
    def example(self) -> Any:
        """A typical input, for timing."""

    @abstractmethod
    def feed(self, source: Any) -> list[np.ndarray]:
        """The network's input batches for `source`."""

    def create(self, out: Path) -> Iterable[dict[str, Any]]:
        """What `predict` does when it has no input: save new files under `out`, and give their result rows."""
        raise UserError("name at least one input to predict")

    def stream(self, **options: Any) -> Any:
        """An object that takes an endless input in chunks."""
        raise UserError("this model has no stream; call predict on each input")


class Scorer[S: Sample](ABC):
    """Compares results with labels."""

    @abstractmethod
    def tally(self, sample: S, result: Any) -> Any:
        """The little that must be kept of one sample's result in order to score it."""

    @abstractmethod
    def summarise(self, tallies: Sequence[Any]) -> dict[str, Any]:
        """The scores of these samples together."""

    def unit(self, sample: S) -> str:
        """Samples of one unit are not independent, so the bootstrap draws them together."""
        return sample.name

    @abstractmethod
    def stored_results(self, folder: Path) -> Callable[[S], Any]:
        """Looks up each sample's result in a folder written by `predict` or by another tool."""

    @abstractmethod
    def picture(self, sample: S, result: Any) -> tuple[np.ndarray, str]:
        """An RGB picture that sets the result beside the truth, and its legend."""


class Task[S: Sample](ABC):
    """A task's runtime half."""

    suffixes: Collection[str]  # Of the files that `predict` takes from a folder. Empty if it takes no input.

    def __init__(self, spec: TaskSpec) -> None:
        self.spec = spec

    @abstractmethod
    def scan(
        self, root: Path, choose: Choice, options: Mapping[str, Any], manifest: Manifest | None = None
    ) -> Dataset[S]:
        """Read the splits that `choose` picks from those present, and no others.

        With a manifest, labels are read as that model's classes.
        """

    @abstractmethod
    def describe(self, samples: Sequence[S], dataset: Dataset[S]) -> dict[str, Any]:
        """What `check` says of one split, besides its count."""

    def hold_out(self, samples: Sequence[S], seen: Collection[str], settings: Settings) -> tuple[list[S], list[S]]:
        """Divide samples into training and validation, avoiding for validation those whose hashes are in `seen`.

        A sample that must be cut in two gives parts with new names and its own hash.
        """
        return splits.hold_out(samples, seen)

    @abstractmethod
    def plan(self, samples: Sequence[S], dataset: Dataset[S], model: str, settings: Settings) -> dict[str, Any]:
        """Choose the preprocessing for these training samples, or refuse them if nothing can be learned."""

    def fits(self, manifest: Manifest, inputs: Sequence[Shape], outputs: Sequence[Shape]) -> bool:
        """Whether a graph of these shapes can be the manifest's model. Files get swapped, and classes edited."""
        return True

    def require_fit(self, manifest: Manifest, inputs: Iterable[Shape], outputs: Iterable[Shape], place: Path) -> None:
        """Refuse the model at `place` unless it `fits`."""
        if not self.fits(manifest, [*inputs], [*outputs]):
            raise UserError(f"{place}: the model is not the one that its manifest describes. Do they belong together?")

    @abstractmethod
    def pipeline(self, manifest: Manifest, network: Network, options: Mapping[str, Any]) -> Pipeline:
        """Wrap a network in the preprocessing that the manifest records."""

    @abstractmethod
    def scorer(self, dataset: Dataset[S], options: Mapping[str, Any], manifest: Manifest | None) -> Scorer[S]:
        """The scorer for this data set, and for this model if there is one."""

    def validator(self, dataset: Dataset[S], manifest: Manifest) -> Scorer[S]:
        """The scorer that training calls, again and again. It must be quick, and download nothing."""
        return self.scorer(dataset, {}, manifest)

    @abstractmethod
    def source(self, sample: S) -> Any:
        """What to hand to `Pipeline.predict` for this sample."""

    @abstractmethod
    def simulate(self, out: Path, count: int, seed: int, **options: Any) -> None:
        """Write a labelled synthetic data set."""

    def inspect(self, path: Path, options: Mapping[str, Any]) -> dict[str, Any] | None:
        """What `check` says if `path` is a single input and not a data set."""
        return None

    def inputs(self, folder: Path, manifest: Manifest) -> list[Path]:
        """The things to predict in a folder."""
        return files_under(folder, self.suffixes)
