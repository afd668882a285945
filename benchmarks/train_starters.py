"""Train a starter, and put it into the package.

Usage: python benchmarks/train_starters.py TASK DATA LOL SCRATCH

DATA holds `coal-gangue`. LOL holds all 485 training pairs, in `train/low` and `train/normal`.
"""

import shutil
import sys
from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import minekeras
from minekeras.datasets.scenery import mining_face
from minekeras.io.files import natural_key
from minekeras.io.images import write_image
from minekeras.runs.folder import STARTERS, RunFolder
from minekeras.runs.manifest import Manifest


def copy(files: Iterable[Path], folder: Path) -> None:
    """Copy files into a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in files:
        shutil.copyfile(path, folder / path.name)


def photographs(data: Path) -> list[Path]:
    """The training photographs of coal and gangue."""
    return sorted(data.glob("coal-gangue/train/images/*"), key=natural_key)


def segment(data: Path, lol: Path, out: Path) -> dict[str, Any]:
    """The training photographs, with default options."""
    for name in ("images", "masks"):
        copy(data.glob(f"coal-gangue/train/{name}/*"), out / "train" / name)
    copy([data / "coal-gangue/classes.txt"], out)
    return {}


def enhance(data: Path, lol: Path, out: Path) -> dict[str, Any]:
    """All of LOL trains, with well-lit coal and simulated faces to darken. Other darkened coal validates."""
    for name in ("low", "normal"):
        copy(lol.glob(f"train/{name}/*.png"), out / "train" / name)
    copy(photographs(data)[::4], out / "train/well-lit")
    for index in range(30):
        face = mining_face(np.random.default_rng([7, index]), floodlit=True)[0]
        write_image(out / f"train/well-lit/simulated_{index}.png", face)
    copy(photographs(data)[2::8], out / "val")
    first = minekeras.train("enhance", out, out.parent / "first", minutes=15)
    return {"init": first, "minutes": 5, "learning_rate": 8e-4}


def laser(data: Path, lol: Path, out: Path) -> dict[str, Any]:
    """Simulated frames at the working size: a quarter in the drawn roadway, the rest over photographs."""
    backgrounds = out.parent / "backgrounds"
    copy(lol.glob("train/normal/*.png"), backgrounds / "lol")
    copy(photographs(data)[::2], backgrounds / "coal")
    for split, count, seed in (("train", 2600, 0), ("val", 120, 2)):
        minekeras.simulate("laser", out / "drawn", count // 4, seed, force=True, size=608)
        minekeras.simulate(
            "laser", out / "photos", count * 3 // 4, seed + 1, force=True, size=608, backgrounds=backgrounds
        )
        for kind, name in product(("drawn", "photos"), ("images", "masks", "lines")):
            (out / split / name).mkdir(parents=True, exist_ok=True)
            (out / kind / name).rename(out / split / name / kind)
    return {"minutes": 12}


def texture(data: Path, lol: Path, out: Path) -> dict[str, Any]:
    """Colour patches, cut from the photographs by their masks."""
    segment(data, lol, out)
    return {"minutes": 2}


if __name__ == "__main__":
    task, (data, lol, scratch) = sys.argv[1], map(Path, sys.argv[2:])
    options = {"segment": segment, "enhance": enhance, "laser": laser, "texture": texture}[task](
        data, lol, scratch / "data"
    )
    run = RunFolder(minekeras.train(task, scratch / "data", scratch / "run", **options).path)
    copy([run.keras, run.onnx], STARTERS / task)
    manifest = Manifest.read(run.manifest)
    manifest.settings = replace(manifest.settings, init=None)  # A scratch folder means nothing to a user.
    manifest.write(RunFolder(STARTERS / task).manifest)
