"""Reading a task's data set, and what is found in it."""

from collections.abc import Collection, Mapping
from itertools import combinations
from pathlib import Path
from typing import Any

from minekeras.contracts.task import Task
from minekeras.datasets.dataset import Choice, Dataset
from minekeras.datasets.sample import Sample
from minekeras.datasets.splits import near_copies
from minekeras.errors import UserError
from minekeras.io.files import PathLike
from minekeras.runs.manifest import Manifest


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
    if not any(dataset.splits.values()):
        cause = f" {len(dataset.problems)} left out; the first is {dataset.problems[0]}" if dataset.problems else ""
        raise UserError(f"{root}: no usable labelled samples for {task.spec.name}.{cause}")
    return dataset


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


def findings(task: Task[Any], dataset: Dataset[Any]) -> dict[str, Any]:
    """What `check` reports of a scanned data set."""
    copies = [
        [later[index].name, earlier[matches[0]].name]
        for earlier, later in combinations(dataset.splits.values(), 2)
        for index, matches in near_copies(later, earlier)
    ]
    return {
        "task": task.spec.name,
        "layout": dataset.layout,
        "classes": dataset.classes,
        "splits": {name: {"n": len(found), **task.describe(found, dataset)} for name, found in dataset.splits.items()},
        "problems": dataset.problems,
        "near_copies": copies,
    }
