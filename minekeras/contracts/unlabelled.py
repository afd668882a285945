"""Choosing the unlabelled images that a run learns from."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from minekeras.contracts.task import Task
from minekeras.datasets import unlabelled
from minekeras.datasets.dataset import Dataset
from minekeras.datasets.sample import Sample, evenly
from minekeras.datasets.unlabelled import UnlabelledImage
from minekeras.errors import UserError
from minekeras.io.images import to_image


@dataclass
class Selection:
    """The images that are used, and how many were left out for each cause."""

    used: list[UnlabelledImage] = field(default_factory=list)
    left_out: dict[str, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.used or self.left_out)


def _test_samples(task: Task[Any], dataset: Dataset[Any], options: Mapping[str, Any]) -> list[Sample]:
    """They are read only to keep their copies out. A fault in them must not stop training."""
    if "test" not in dataset.splits:
        with suppress(UserError):
            return task.scan(dataset.root, lambda present: {"test"} & {*present}, options).splits.get("test", [])
    return dataset.splits.get("test", [])


def select_unlabelled(
    task: Task[Any],
    dataset: Dataset[Any],
    options: Mapping[str, Any],
    training: Sequence[Sample],
    validation: Sequence[Sample],
) -> Selection:
    """The data set's unlabelled images that are like those that train, and give away none that validate or test."""
    if not (files := unlabelled.unlabelled_files(dataset.root)):
        return Selection()
    found, count = Selection(), len(files)

    def kept[T](cause: str, rest: list[T]) -> list[T]:
        nonlocal count
        found.left_out |= {cause: count - len(rest)} if len(rest) < count else {}
        count = len(rest)
        return rest

    names = kept(f"beyond {unlabelled.MOST}", evenly(list(files), unlabelled.MOST))
    images = unlabelled.read_unlabelled({name: files[name] for name in names}, dataset.bit_depth, found.problems)
    labelled = {sample.digest for sample in training}
    images = kept("unreadable or repeated", [image for image in images if image.digest not in labelled])
    held_out = [*validation, *_test_samples(task, dataset, options)]
    images = kept("too near a validation or test image", unlabelled.apart_from(images, held_out, training))
    looks = [unlabelled.look_of(to_image(task.source(each))) for each in evenly(training, unlabelled.MOST_LABELLED)]
    found.used = kept("unlike the labelled images", unlabelled.alike(images, np.array(looks)))
    return found


def stored_unlabelled(dataset: Dataset[Any], stored: Mapping[str, str]) -> Selection:
    """Those that a run began with. It goes on without any that have since been changed or taken away to label."""
    found, files = Selection(), unlabelled.unlabelled_files(dataset.root) if stored else {}
    present = {name: files[name] for name in stored if name in files}
    images = unlabelled.read_unlabelled(present, dataset.bit_depth, found.problems)
    found.used = [image for image in images if image.digest == stored[image.name]]
    found.left_out = {"changed or gone": gone} if (gone := len(stored) - len(found.used)) else {}
    return found
