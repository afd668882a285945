"""What the shared parts ask of a task's runtime half. It is NumPy and OpenCV, never TensorFlow."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.contracts.predictor import Predictor
from minekeras.contracts.spec import TaskSpec
from minekeras.datasets import splits
from minekeras.datasets.dataset import Choice, Dataset
from minekeras.datasets.sample import Sample
from minekeras.errors import UserError
from minekeras.io.images import IMAGE_SUFFIXES
from minekeras.runs.fields import checked, require
from minekeras.runs.graph import Pattern, Shape, matches, output_name, spelled
from minekeras.runs.manifest import Manifest, Settings

IMAGE: Pattern = ("batch", "height", "width", 3)


class Scorer[S: Sample](ABC):
    """Compares results with labels."""

    @abstractmethod
    def tally(self, sample: S, result: Any) -> Any:
        """The little that must be kept of one sample's result in order to score it."""

    @abstractmethod
    def summarise(self, tallies: Sequence[Any]) -> dict[str, Any]:
        """The scores of these samples together."""

    def trusted_part(self, sample: S, result: Any, tally: Any) -> tuple[Any | None, int, int]:
        """The tally of what is trusted in `result` (None if nothing is), how many answers that is, and of how many.

        `tally` is that of the network's whole answer.
        """
        return (tally, 1, 1) if result.trusted else (None, 0, 1)

    def baseline(self, samples: Sequence[S], tallies: Sequence[Any]) -> list[Any] | None:
        """The tallies of an answer that needs no model, to judge a model's `tallies` of these samples by."""
        return None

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
    predictor: type[Predictor[Any]]
    outputs: tuple[str, ...] = ("logits",)  # Names for the model's outputs, in order. Only the first must be there.
    preprocessing_type: Any = dict[str, Any]  # Of these fields of the manifest: a TypedDict or a dataclass.
    labels_type: Any = dict[str, Any]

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

    def check_manifest(self, manifest: Manifest) -> None:
        """Refuse what this task cannot work with, by a `FieldError`. A task adds what its types cannot say."""
        checked(manifest.preprocessing, self.preprocessing_type, "preprocessing")
        checked(manifest.labels, self.labels_type, "labels")
        for option in (*self.spec.data_options, *self.spec.train_options):
            if option.name in manifest.settings.options:
                kind = list[str] if option.kind is list else option.kind
                checked(manifest.settings.options[option.name], kind, f"settings.options.{option.name}")
        for index, name in enumerate(self.outputs):
            tensor = manifest.outputs.get(name)
            require(tensor in (None, output_name(index)), f"outputs.{name}", f"must be {output_name(index)}")

    @abstractmethod
    def signature(self, manifest: Manifest) -> tuple[list[Pattern], Pattern]:
        """The shapes of the inputs and of the first output that the manifest's graph must have."""

    def require_fit(self, manifest: Manifest, inputs: Iterable[Shape], outputs: Iterable[Shape], name: object) -> None:
        """Refuse a graph of other shapes. Users bring models of their own, swap files, and edit classes."""
        (takes, gives), inputs, (output, *_) = self.signature(manifest), list(inputs), outputs
        if not (len(inputs) == len(takes) and all(map(matches, [*inputs, output], [*takes, gives], strict=True))):
            fault = "the model is not the one that its manifest describes" if isinstance(name, Path) else "does not fit"
            raise UserError(
                f"{name}: {fault}. "
                f"A {self.spec.name} model must take {spelled(*takes)} and give {spelled(gives)}, but this one takes "
                f"{spelled(*inputs)} and gives {spelled(output)}"
            )

    @abstractmethod
    def scorer(self, dataset: Dataset[S], options: Mapping[str, Any], manifest: Manifest | None) -> Scorer[S]:
        """The scorer for this data set, and for this model if there is one."""

    def validator(self, dataset: Dataset[S], manifest: Manifest) -> Scorer[S]:
        """The scorer that training calls, again and again. It must be quick, and download nothing."""
        return self.scorer(dataset, {}, manifest)

    @abstractmethod
    def source(self, sample: S) -> Any:
        """What to hand to `Predictor.predict` for this sample."""

    @abstractmethod
    def simulate(self, out: Path, count: int, seed: int, **options: Any) -> None:
        """Write a labelled synthetic data set."""

    def reads(self, path: Path) -> bool:
        """Whether a file in a data set is of a kind that this task reads."""
        return path.suffix.lower() in (self.suffixes or IMAGE_SUFFIXES)

    def inspect(self, path: Path, options: Mapping[str, Any]) -> dict[str, Any] | None:
        """What `check` says if `path` is a single input and not a data set."""
        return None
