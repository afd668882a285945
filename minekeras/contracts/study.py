"""How a task describes its paper's experiments, and what `reproduce` lends them to run on."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.contracts.claims import Claim, Measured, Row
from minekeras.contracts.predictor import Predictor
from minekeras.datasets.dataset import Dataset
from minekeras.runs.manifest import Manifest


class Trial(ABC):
    """A trained model, with the samples that it is scored on."""

    manifest: Manifest
    path: Path  # Its run folder.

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
    def validation(self) -> list[Any]:
        """The samples that picked its checkpoint. Any choice between models is made on these."""

    @property
    @abstractmethod
    def late_gain(self) -> float | None:
        """The share by which the last third of training improved the best validation score; None if unknown."""

    @property
    @abstractmethod
    def plain(self) -> Measured:
        """The scores on the samples as they are, with `parameters`, a prediction's `ms` and `epoch_seconds`."""

    @abstractmethod
    def predictor(self, **options: Any) -> Predictor[Any]:
        """The model between its preprocessing and post-processing, without a trust check."""

    @abstractmethod
    def stages(self) -> Iterator[float]:
        """For a run with `keep_checkpoints`: the epoch of each validation. Meanwhile `model` has that one's weights."""

    @abstractmethod
    def measure(self, source: Callable[[Any], Any] | None = None, scorer: Any = None, **options: Any) -> Measured:
        """The scores with each sample's input made by `source`, by another scorer, or with options of `predict`."""

    @abstractmethod
    def pooled[T](self, tallies: Iterable[T], summarise: Callable[[list[T]], dict[str, Any]]) -> Measured:
        """The scores from an experiment's own tallies, of which each of `samples` has one."""

    @abstractmethod
    def remembered[T](self, name: str, work: Callable[[], T]) -> T:
        """The plain data that `work` gives, kept with the run, so that other tables need not load the model."""

    def row(
        self,
        name: str,
        columns: Iterable[str],
        paper: Iterable[float | None] = (),
        measured: Measured | None = None,
        behind: Iterable[Trial] = (),
        **place: Any,
    ) -> Row:
        """A row of these scores, from `measured` or else from `plain`.

        The paper's figures are for the first columns, in order. `behind` are other models that the row rests on.
        """
        sources = {column: measured if measured and column in measured.scores else self.plain for column in columns}
        return Row(
            name,
            {column: source.scores.get(column) for column, source in sources.items()},
            dict(zip(sources, paper, strict=False)),
            draws={column: source.draws[column] for column, source in sources.items() if column in source.draws},
            units=max(source.units for source in sources.values()),
            late_gains=[trial.late_gain for trial in (self, *behind)],
            **place,
        )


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
    claims: tuple[Claim, ...] = ()
    by_name: bool = False  # It is ours and not the paper's, so it runs only when `--table` names it.


@dataclass(frozen=True)
class Study:
    """A task's experiments, and their size at each `--scale`."""

    scales: dict[str, Scale]
    experiments: tuple[Experiment, ...]
