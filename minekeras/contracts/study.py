"""How a task describes its paper's experiments, and what `reproduce` lends them to run on."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.contracts.predictor import Predictor
from minekeras.datasets.dataset import Dataset
from minekeras.runs.manifest import Manifest

Scores = Mapping[str, float | None]


@dataclass(frozen=True)
class Row:
    """One line of a table, for one seed. Its first score is the one that is plotted."""

    name: str
    scores: Scores
    paper: Scores = field(default_factory=dict)  # What the paper reports, in the same units.
    sweep: str = ""  # What is varied, if the row is a point on a curve.
    level: float | None = None


class Trial(ABC):
    """A trained model, with the samples that it is scored on."""

    manifest: Manifest

    @property
    @abstractmethod
    def model(self) -> Any:
        """The Keras model."""

    @property
    @abstractmethod
    def dataset(self) -> Dataset[Any]:
        """The one split that is scored, without what the model was trained on."""

    @property
    def samples(self) -> list[Any]:
        """The samples of `dataset`."""
        return next(iter(self.dataset.splits.values()))

    @property
    @abstractmethod
    def scores(self) -> dict[str, Any]:
        """The scores on the samples as they are, with `parameters` and the `ms` that a prediction takes."""

    @abstractmethod
    def predictor(self, **options: Any) -> Predictor[Any]:
        """The model between its preprocessing and post-processing, with these options of `predict`."""

    @abstractmethod
    def score(self, source: Callable[[Any], Any] | None = None, scorer: Any = None, **options: Any) -> dict[str, Any]:
        """The scores with each sample's input made by `source`, by another scorer, or with options of `predict`."""

    def row(self, name: str, columns: Iterable[str], paper: Iterable[float | None] = (), **place: Any) -> Row:
        """A row of these `scores`. The paper's figures are for the first columns, in order."""
        scores = {column: self.scores.get(column) for column in columns}
        return Row(name, scores, dict(zip(scores, paper, strict=False)), **place)


class Runner(ABC):
    """One experiment's data, scale and seed. Whatever has been done before under the same name is reused."""

    data: Path
    seed: int
    scale: Scale
    options: Mapping[str, Any]  # The user's, of `Paper.options`.

    @abstractmethod
    def train(self, name: str, task: str | None = None, data: Path | None = None, **options: Any) -> Trial:
        """Train with the scale's options and these. Other `data` is only trained on; scores are on the runner's."""

    @abstractmethod
    def folder(self, name: str, fill: Callable[[Path], object]) -> Path:
        """A folder that `fill` has written whole."""

    @abstractmethod
    def note(self, text: str) -> None:
        """Say something under the table."""

    @abstractmethod
    def show(self, image: np.ndarray, caption: str) -> None:
        """Put an RGB picture under the table."""


@dataclass(frozen=True)
class Scale:
    """How large a task's experiments are."""

    counts: tuple[int, int]  # Simulated samples for training and for testing.
    train: dict[str, dict[str, Any]]  # By task, the arguments of `train` that all rows share.
    simulate: dict[str, Any] = field(default_factory=dict)
    own: dict[str, Any] = field(default_factory=dict)  # For the experiments themselves to read.


@dataclass(frozen=True)
class Experiment:
    """One table or figure. `name` is its number in the paper, or "fig" and that of the figure."""

    name: str
    title: str
    run: Callable[[Runner], Iterable[Row]]
    by_name: bool = False  # It is ours and not the paper's, so it runs only when `--table` names it.


@dataclass(frozen=True)
class Study:
    """A task's experiments, and their size at each `--scale`."""

    scales: dict[str, Scale]
    experiments: tuple[Experiment, ...]
