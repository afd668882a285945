"""Scanning an enhancement data set: pairs of dark and well-lit images, or well-lit images alone."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from minekeras.concurrency.parallel import survey
from minekeras.datasets.dataset import Choice, Dataset
from minekeras.datasets.sample import Sample
from minekeras.datasets.splits import image_signature, scene_of, split_folders
from minekeras.errors import UserError
from minekeras.io.files import by_key, child, digest, only
from minekeras.io.images import IMAGE_SUFFIXES, read_image, survey_image
from minekeras.scores.fidelity import WINDOW
from minekeras.tasks.enhance.degrade import Lighting
from minekeras.tasks.enhance.predictor import MAX_PIXELS

_REFERENCES = ("normal", "high")
_DARK = 30  # An image with a lower mean level is not well lit.


@dataclass(frozen=True)
class Pair(Sample):
    """A well-lit image, and a dark one of the same view. Where none was taken, one is simulated."""

    key: str
    low: Path | None
    normal: Path
    size: tuple[int, int]
    levels: tuple[float | None, float]  # The mean of each image.

    def at_depth(self, bit_depth: int) -> Self:
        pair = super().at_depth(bit_depth)
        low_level = float(read_image(pair.low).mean()) if pair.low else None
        return replace(pair, levels=(low_level, float(read_image(pair.normal).mean())))

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        """The dark image and its reference. A simulated pair is the same every time."""
        normal = read_image(self.normal)
        if self.low:
            return read_image(self.low), normal
        rng = np.random.default_rng(int(self.digest, 16))
        lighting = Lighting.random(rng)
        return lighting.darken(normal, rng), lighting.with_lamps(normal)


def _read(root: Path, key: str, lows: list[Path] | None, normals: list[Path]) -> Pair:
    low, normal = only(lows) if lows else None, only(normals)
    reference, peak = survey_image(normal)
    height, width = reference.shape[:2]
    if min(height, width) < WINDOW:
        raise UserError(f"{normal}: is {width}x{height}, too small to score. The least is {WINDOW}x{WINDOW}")
    if width * height > MAX_PIXELS:
        raise UserError(f"{normal}: is {width}x{height}, over the limit of {MAX_PIXELS // 10**6} megapixels")
    level, low_level = float(reference.mean()), None
    if low:
        dark, dark_peak = survey_image(low)
        peak = peak if dark_peak is None else max(dark_peak, peak or 0)
        if dark.shape != reference.shape:
            raise UserError(f"{low}: is {dark.shape[1]}x{dark.shape[0]}, but its reference is {width}x{height}")
        low_level = float(dark.mean())
    elif level < _DARK:
        raise UserError(f"{normal}: has a mean level of {level:.0f}, too dark to learn good lighting from")
    # The signature is the reference's, so that all exposures of a view stay on one side of a split.
    name, scene, signature = (
        (low or normal).relative_to(root).as_posix(),
        scene_of(key),
        image_signature(reference),
    )
    size, levels = (width, height), (low_level, level)
    return Pair(name, digest(low or normal), scene, signature, key, low, normal, size, levels, peak=peak)


def _partner_key(key: str) -> str:
    """LOL-v2 calls the two images of a pair `low00001` and `normal00001`."""
    folder, slash, name = key.rpartition("/")
    return folder + slash + next((name.replace(word, "", 1) for word in ("low", *_REFERENCES) if word in name), name)


def _scan_part(root: Path, folder: Path, problems: list[str]) -> list[Pair]:
    low, normal = child(folder, "low"), child(folder, *_REFERENCES)
    unpaired: Path | None
    if low is None:
        unpaired, jobs = normal or child(folder, "images") or folder, []
    elif normal is None:
        raise UserError(f"{folder}: has low/ but no normal/ or high/. Dark images alone cannot be learned from")
    else:
        lows, normals = by_key(low, IMAGE_SUFFIXES), by_key(normal, IMAGE_SUFFIXES)
        renamed = {_partner_key(key): key for key in normals if key not in lows}
        partners = {key: key if key in normals else renamed.get(_partner_key(key)) for key in lows}
        problems += [f"{lows[key][0]}: has no partner in {normal.name}/" for key in lows if not partners[key]]
        taken = set(partners.values())
        problems += [f"{normals[key][0]}: has no partner in {low.name}/" for key in normals if key not in taken]
        jobs = [(key, lows[key], normals[partner]) for key, partner in partners.items() if partner]
        unpaired = child(folder, "well-lit", "well_lit")
    alone = [(key, None, paths) for key, paths in by_key(unpaired, IMAGE_SUFFIXES).items()] if unpaired else []
    return survey(lambda job: _read(root, *job), [*jobs, *alone], problems)


def scan(root: Path, choose: Choice) -> Dataset[Pair]:
    """Read the chosen splits."""
    lol = {split: found for split, name in (("train", "our485"), ("test", "eval15")) if (found := child(root, name))}
    folders = split_folders(root) or lol or {"all": root}
    problems: list[str] = []
    splits = {split: _scan_part(root, folders[split], problems) for split in choose(folders)}
    paired = any(pair.low for pairs in splits.values() for pair in pairs)
    stated = {split: f"{folder.name}/" for split, folder in folders.items() if folder != root}
    return Dataset(root, "pairs" if paired else "well-lit images", [], splits, problems, splits_from=stated)
