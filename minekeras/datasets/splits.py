"""Finding a data set's splits, and making a validation split that leaks nothing."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from minekeras.datasets.sample import Sample
from minekeras.errors import UserError
from minekeras.imaging.scaling import resize
from minekeras.io.files import child

SPLIT_NAMES = {"train": ("train", "training"), "val": ("val", "valid", "validation"), "test": ("test", "testing")}
VALIDATION_SHARE = 0.15
MAX_VALIDATION = 300
NEAR_COPY = 0.95
STRETCHES = 8
_FRAME = re.compile(r"(.+_\d{2,}h\d\dm)\d\ds\d{3}[^/]*")


def split_named(word: str) -> str | None:
    """The split of which `word` is a usual spelling."""
    return next((split for split, names in SPLIT_NAMES.items() if word.casefold() in names), None)


def scene_of(key: str) -> str:
    """An image's folder; and of a frame named `SOURCE_01h02m03s480`, also its source and minute."""
    return frame[1] if (frame := _FRAME.fullmatch(key)) else key.rpartition("/")[0]


def split_folders(root: Path) -> dict[str, Path]:
    """The `train/`, `val/` and `test/` folders of `root` that exist, under any usual spelling."""
    found = {split: child(root, *names) for split, names in SPLIT_NAMES.items()}
    return {split: folder for split, folder in found.items() if folder and folder.is_dir()}


def image_signature(image: np.ndarray) -> np.ndarray:
    """A unit vector of an image's coarse detail. Brightness, size and compression barely change it."""
    grey = cv2.cvtColor(resize(image, 96, 96), cv2.COLOR_RGB2GRAY).astype(np.float32)
    small = cv2.resize(grey, (24, 24), interpolation=cv2.INTER_AREA)
    # Lighting and backdrop are shared by unrelated photographs, so the smooth part goes and strong edges are tamed.
    detail = (small - cv2.GaussianBlur(small, (0, 0), 1)).ravel()
    detail = np.sign(detail) * np.sqrt(np.abs(detail))
    return (detail / (np.linalg.norm(detail) + 1e-6)).astype(np.float16)


def near_copies(first: Sequence[Sample], second: Sequence[Sample]) -> Iterator[tuple[int, np.ndarray]]:
    """For each sample of `first` that has copies or near-copies in `second`: its index, and theirs."""
    same: dict[str, list[int]] = defaultdict(list)
    for index, sample in enumerate(second):
        same[sample.digest].append(index)
    signatures = np.array([sample.signature for sample in second if sample.signature is not None], np.float32)
    for start in range(0, len(first), 256):
        block = first[start : start + 256]
        alike = np.zeros((len(block), len(second)), bool)
        if len(signatures):
            alike = np.array([sample.signature for sample in block], np.float32) @ signatures.T >= NEAR_COPY
        for offset, (sample, row) in enumerate(zip(block, alike, strict=True)):
            row[same.get(sample.digest, [])] = True
            if row.any():
                yield start + offset, np.flatnonzero(row)


def groups(samples: Sequence[Sample], scenes: bool) -> list[list[int]]:
    """Indices of samples joined by being near-copies or, with `scenes`, of one scene."""
    group = np.arange(len(samples))
    if scenes:
        firsts: dict[str, int] = {}
        group = np.array([firsts.setdefault(s.scene, i) if s.scene else i for i, s in enumerate(samples)])
    for _, copies in near_copies(samples, samples):
        if len(joined := np.unique(group[copies])) > 1:
            group[np.isin(group, joined)] = joined[0]
    members = defaultdict(list)
    for index, label in enumerate(group):
        members[label].append(index)
    return list(members.values())


def unseen(found: list[list[int]], samples: Sequence[Sample], seen: Collection[str]) -> list[list[int]]:
    """The groups without a sample whose hash is in `seen`, or all of them if there is no such group."""
    return [group for group in found if all(samples[index].digest not in seen for index in group)] or found


def stretches(found: list[list[int]], wanted: float, runs: int = STRETCHES) -> Iterator[tuple[list[int], float]]:
    """Each group with a quota. Taking those whose quota is not yet met gives about `wanted` samples.

    They then lie in evenly spaced runs of neighbouring groups: neighbours often show one object.
    """
    for number, run in enumerate(np.array_split(np.arange(len(found)), runs) if found else [], 1):
        yield from ((found[index], wanted * number / runs) for index in run[::-1])


def divided[S: Sample](samples: Sequence[S], chosen: set[int]) -> tuple[list[S], list[S]]:
    """The samples that train, and those at the `chosen` indices, which validate."""
    return [s for i, s in enumerate(samples) if i not in chosen], [samples[i] for i in sorted(chosen)]


def hold_out[S: Sample](samples: Sequence[S], seen: Collection[str] = ()) -> tuple[list[S], list[S]]:
    """Divide samples into training and validation, the same way for every seed.

    Scenes and near-copies stay whole. Samples whose hashes are in `seen` (by the model that training starts from)
    stay out of validation, unless there are no others.
    """
    wanted = min(MAX_VALIDATION, max(1, round(len(samples) * VALIDATION_SHARE)))
    for scenes in (True, False):
        small = unseen([group for group in groups(samples, scenes) if len(group) <= len(samples) / 2], samples, seen)
        chosen: set[int] = set()
        for group, quota in stretches(small, wanted, min(STRETCHES, wanted, len(small))):
            if len(chosen) < quota:
                chosen.update(group)
        if 0 < len(chosen) < len(samples):
            break
    else:  # One unbroken sequence of near-copies, as from a fixed camera: its end is the least like the rest.
        last = {sample.digest for sample in samples[-wanted:]}
        chosen = {i for i, sample in enumerate(samples) if sample.digest in last}
        if len(chosen) == len(samples):
            raise UserError("training needs at least two different samples, so that one can validate")
    return divided(samples, chosen)
