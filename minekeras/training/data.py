"""The samples of a run: checked, and split into those that train and those that validate."""

from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from minekeras.console import say
from minekeras.contracts.options import UNLABELLED
from minekeras.contracts.scanning import (
    findings,
    lacking_classes,
    scan,
    stated_validation,
    training_samples,
    training_splits,
)
from minekeras.contracts.spec import TaskSpec
from minekeras.contracts.task import Scorer, Task
from minekeras.contracts.unlabelled import Selection, select_unlabelled, stored_unlabelled
from minekeras.datasets.dataset import Dataset
from minekeras.datasets.sample import Sample
from minekeras.datasets.unlabelled import UnlabelledImage
from minekeras.errors import UserError
from minekeras.io.files import PathLike
from minekeras.reports.pages import plain
from minekeras.runs.manifest import Manifest

_PROBLEMS_SHOWN = 10


class TrainingData(NamedTuple):
    """What the trainer needs of a data set."""

    task: Task[Any]
    training: list[Sample]
    validation: list[Sample]
    scorer: Scorer[Any]
    unlabelled: list[UnlabelledImage]


def read_data(
    spec: TaskSpec,
    data: PathLike,
    manifest: Manifest,
    stored: str | None,
    quiet: bool = False,
    labelled_only: bool = False,
) -> TrainingData:
    """Check the data and split it anew, or as the manifest has it. Then `stored` is the message for a lost sample."""
    runtime = spec.task()
    dataset = scan(runtime, data, manifest.settings.options, training_splits, manifest if stored else None)
    if not quiet:
        _announce(findings(runtime, dataset))
    split = partial(_stored_split, lack=stored) if stored else _prepare
    training, validation = split(runtime, dataset, manifest)
    options, unlabelled = manifest.settings.options, Selection()
    if stored:
        unlabelled = stored_unlabelled(dataset, manifest.unlabelled)
    elif UNLABELLED in spec.train_options and options.get(UNLABELLED.name, True) and not labelled_only:
        unlabelled = select_unlabelled(runtime, dataset, options, training, validation)
        manifest.unlabelled = {image.name: image.digest for image in unlabelled.used}
    if not quiet:
        for warning in lacking_classes(runtime, dataset, training, validation):
            say(f"warning: {warning}")
        say(f"{len(training)} samples train and {len(validation)} validate")
        _announce_unlabelled(unlabelled)
    return TrainingData(runtime, training, validation, runtime.validator(dataset, manifest), unlabelled.used)


def _announce_unlabelled(found: Selection) -> None:
    for problem in found.problems[:_PROBLEMS_SHOWN]:
        say(f"warning: {problem}")
    if found:
        causes = ", ".join(f"{count} {cause}" for cause, count in found.left_out.items())
        say(f"{len(found.used)} unlabelled images are used" + (f"; left out: {causes}" if causes else ""))


def _announce(found: dict[str, Any]) -> None:
    """Say in short what `check` would."""
    for name, split in found["splits"].items():
        say(f"{name}: {plain(split)}")
    for problem in found["problems"][:_PROBLEMS_SHOWN]:
        say(f"warning: {problem}")
    if (more := len(found["problems"]) - _PROBLEMS_SHOWN) > 0:
        say(f"warning: {more} more problems; `minekeras check` lists them all")
    if copies := found["near_copies"]:
        say(
            f"warning: {len(copies)} validation samples nearly copy training samples, such as {' and '.join(copies[0])}"
        )


def _prepare(task: Task[Any], dataset: Dataset[Any], manifest: Manifest) -> tuple[list[Sample], list[Sample]]:
    """Split the data, and fill in what the manifest records of it."""
    training = training_samples(dataset)
    manifest.inherited = sorted({*manifest.inherited, *dataset.sources})
    validation = stated_validation(dataset)
    if not validation:
        training, validation = task.hold_out(training, set(manifest.inherited), manifest.settings)
    training = [*training, *(sample for sample in validation if sample.digest in dataset.sources)]
    if not (validation := [sample for sample in validation if sample.digest not in dataset.sources]):
        cause = "no label has been corrected" if dataset.uncorrected else "the extra data was made from every sample"
        raise UserError(f"{dataset.root}: {cause}, so none can validate. Add a val/")
    manifest.classes, manifest.labels = dataset.classes, dataset.labels
    manifest.preprocessing = task.plan(training, dataset, manifest.model, manifest.settings) | dataset.preprocessing
    training += dataset.extra
    parts = {"train": training, "val": validation}
    manifest.split = {part: {sample.name: sample.digest for sample in samples} for part, samples in parts.items()}
    return training, validation


def _stored_split(
    task: Task[Any], dataset: Dataset[Any], manifest: Manifest, lack: str
) -> tuple[list[Sample], list[Sample]]:
    """The samples that the run began with, even if the data set has since been moved or added to."""
    wanted = {part: list(manifest.split[part].items()) for part in ("train", "val")}
    hashes = {digest for keys in wanted.values() for _, digest in keys}
    known = [sample for sample in chain(*dataset.splits.values(), dataset.extra) if sample.digest in hashes]
    found = {(sample.name, sample.digest): sample for sample in known}
    if hashes == {digest for _, digest in found} and not found.keys() >= {*wanted["train"], *wanted["val"]}:
        parts = task.hold_out(known, set(manifest.inherited), manifest.settings)  # Some were cut in two.
        found |= {(sample.name, sample.digest): sample for part in parts for sample in part}
    for name, _ in (key for keys in wanted.values() for key in keys if key not in found):
        raise UserError(f"{dataset.root}: {lack.format(name)}")
    return [found[key] for key in wanted["train"]], [found[key] for key in wanted["val"]]
