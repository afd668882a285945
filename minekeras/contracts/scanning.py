"""Reading a task's data set, and what is found in it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain, combinations
from pathlib import Path
from typing import Any

from minekeras.contracts.options import UNLABELLED
from minekeras.contracts.task import Task
from minekeras.contracts.unlabelled import select_unlabelled
from minekeras.datasets.dataset import Choice, Dataset
from minekeras.datasets.sample import Sample
from minekeras.datasets.splits import near_copies
from minekeras.errors import UserError
from minekeras.io.annotations.marks import is_uncorrected
from minekeras.io.depth import DEPTHS, USUAL_DEPTHS, guessed_depth
from minekeras.io.files import PathLike, passed_over
from minekeras.runs.manifest import Manifest, Settings

# Labels, lists, settings and notes, which are no samples.
_DESCRIBING = {".txt", ".json", ".jsonl", ".xml", ".csv", ".yaml", ".yml", ".names", ".data", ".labels", ".list"}
_DESCRIBING |= {".cfg", ".cache", ".md", ""}


def scan(
    task: Task[Any],
    data: PathLike,
    options: Mapping[str, Any],
    choose: Choice = list,
    manifest: Manifest | None = None,
) -> Dataset[Any]:
    """Read a data set, and refuse one that has nothing usable."""
    root = Path(data)
    if not root.exists():
        raise UserError(f"{root}: no such file or folder")
    if not root.is_dir():
        raise UserError(f"{root}: is a file; name the data set's folder")
    dataset = task.scan(root, choose, options, manifest)
    dataset.problems[:0] = passed_over(root, lambda path: path.suffix.lower() in _DESCRIBING or task.reads(path))
    _set_apart_uncorrected(dataset)
    if not any(dataset.splits.values()):
        cause = f" {len(dataset.problems)} left out; the first is {dataset.problems[0]}" if dataset.problems else ""
        raise UserError(f"{root}: no usable labelled samples for {task.spec.name}.{cause}")
    _choose_depth(dataset, options.get("bit_depth"), manifest)
    return dataset


def _set_apart_uncorrected(dataset: Dataset[Any]) -> None:
    """A model's own labels may train. They would only flatter a score, so they never validate or test."""
    for split, samples in dataset.splits.items():
        found = {each.name: each for each in samples if is_uncorrected(getattr(each, "annotation", None))}
        dataset.uncorrected += found
        if split in ("train", "all"):
            dataset.sources |= {sample.digest for sample in found.values()}
        elif found:
            samples[:] = [sample for sample in samples if sample.name not in found]
            dataset.problems += [
                f"{name}: is model-labelled and was never corrected, so it is left out" for name in found
            ]


def _choose_depth(dataset: Dataset[Any], given: int | None, manifest: Manifest | None) -> None:
    """Have all 16-bit images read at one depth: the given one, the model's, or one that holds the brightest."""
    parts, dataset.bit_depth = [*dataset.splits.values(), dataset.extra], given
    if peaks := [sample.peak for sample in chain(*parts) if sample.peak is not None]:
        stored = manifest.preprocessing.get("bit_depth") if manifest else None
        dataset.bit_depth = depth = given or stored or guessed_depth(max(peaks), USUAL_DEPTHS if manifest else DEPTHS)
        for samples in parts:
            samples[:] = [sample if sample.peak is None else sample.at_depth(depth) for sample in samples]


def training_splits(present: Collection[str]) -> list[str]:
    """The `Choice` of whatever learns from data: all but `test/`."""
    if not {"train", "all"} & set(present):
        raise UserError(f"the data has {' and '.join(f'{name}/' for name in present)} but no train/")
    return [name for name in present if name != "test"]


def training_samples[S: Sample](dataset: Dataset[S]) -> list[S]:
    """Those of `train/`, or of a data set that is not divided."""
    if not (samples := dataset.splits.get("train") or dataset.splits.get("all")):
        raise UserError(f"{dataset.root}: nothing in train/ is usable")
    return samples


def stated_validation[S: Sample](dataset: Dataset[S]) -> list[S]:
    """The samples of `val/` that can validate, as they do not also train. Without any, training sets some aside."""
    seen = {sample.digest for sample in training_samples(dataset)} | dataset.sources
    return [sample for sample in dataset.splits.get("val", []) if sample.digest not in seen]


def _classes_in(described: Mapping[str, Any], classes: Sequence[str]) -> set[str]:
    """The classes that a `Task.describe` gives any of: in a table by class, or as CLASS_share."""
    tables = [value for value in described.values() if isinstance(value, dict)]
    return {name for name in classes if described.get(f"{name}_share") or any(table.get(name) for table in tables)}


def lacking_classes[S: Sample](
    task: Task[S], dataset: Dataset[S], training: Sequence[S], validation: Sequence[S]
) -> list[str]:
    """A warning for each class that only one side of the split has."""
    learned, scored = (_classes_in(task.describe(part, dataset), dataset.classes) for part in (training, validation))
    stated = bool(stated_validation(dataset))
    where = "val/" if stated else "the part that training sets aside for validation"
    cure = "Add some to val/" if stated else "Add more of it, from other scenes, or give a val/ that has it"
    return [
        f"{where} lacks the class {name}, so no score shows whether it is learned. {cure}"
        if name in learned
        else f"only {where} has the class {name}, so it cannot be learned. Add more of it to the training data"
        for name in dataset.classes
        if name in learned ^ scored
    ]


def _likely_split[S: Sample](task: Task[S], dataset: Dataset[S], settings: Settings) -> tuple[list[S], list[S]]:
    """The samples that would train, and those that would validate."""
    training, validation = training_samples(dataset), stated_validation(dataset)
    if not validation and {sample.name for sample in training} <= set(dataset.uncorrected):
        raise UserError("no label has been corrected, so none can validate")
    return (training, validation) if validation else task.hold_out(training, dataset.sources, settings)


def check_report(task: Task[Any], dataset: Dataset[Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """What `check` says of a scanned data set."""
    settings = replace(task.spec.model("lite").settings, options=dict(options))
    report = findings(task, dataset)
    try:
        split = _likely_split(task, dataset, settings)
    except UserError as error:
        return report | {"warnings": [f"it cannot be trained on: {error}"]}
    if UNLABELLED in task.spec.train_options and (found := select_unlabelled(task, dataset, options, *split)):
        report["unlabelled"] = {"used": len(found.used), "left_out": found.left_out}
        report["problems"] = [*report["problems"], *found.problems]
    return report | {"warnings": lacking_classes(task, dataset, *split)}


def findings(task: Task[Any], dataset: Dataset[Any]) -> dict[str, Any]:
    """What a scanned data set holds, and what is wrong with its files."""
    copies = [
        [later[index].name, earlier[matches[0]].name]
        for earlier, later in combinations(dataset.splits.values(), 2)
        for index, matches in near_copies(later, earlier)
    ]
    return {
        "task": task.spec.name,
        "layout": dataset.layout,
        "classes": dataset.classes,
        **({"classes_from": dataset.classes_from} if dataset.classes_from else {}),
        **({"splits_from": dataset.splits_from} if dataset.splits_from else {}),
        **dataset.preprocessing,
        "splits": {name: {"n": len(found), **task.describe(found, dataset)} for name, found in dataset.splits.items()},
        **({"never_corrected": len(dataset.uncorrected)} if dataset.uncorrected else {}),
        "problems": dataset.problems,
        "near_copies": copies,
    }
