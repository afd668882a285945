"""Train a starter, and put it into the package.

Usage: TF_ENABLE_ONEDNN_OPTS=1 python benchmarks/train_starters.py TASK DATA LOL SCRATCH [trust]

DATA holds `coal-gangue`. LOL holds all 485 training pairs, in `train/low` and `train/normal`. With `trust`,
the weights stay as they are, and only the trust check is fitted again.
"""

import shutil
import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np
from laser_screen import beamless, examples, fit_screen, simulated

import minekeras
from minekeras.contracts.scanning import scan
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


def segment(data: Path, lol: Path, out: Path) -> None:
    """The training photographs. `texture` cuts its patches from them by their masks."""
    for name in ("images", "masks"):
        copy(data.glob(f"coal-gangue/train/{name}/*"), out / "train" / name)
    copy([data / "coal-gangue/classes.txt"], out)


def enhance(data: Path, lol: Path, out: Path) -> None:
    """All of LOL trains, with well-lit coal and simulated faces to darken. Other darkened coal validates."""
    for name in ("low", "normal"):
        copy(lol.glob(f"train/{name}/*.png"), out / "train" / name)
    copy(photographs(data)[::4], out / "train/well-lit")
    for index in range(30):
        face = mining_face(np.random.default_rng([7, index]), floodlit=True)[0]
        write_image(out / f"train/well-lit/simulated_{index}.png", face)
    copy(photographs(data)[2::8], out / "val")


def laser(data: Path, lol: Path, out: Path, frames: int = 2400) -> None:
    """Simulated frames at the working size, mostly varied ones. Beside them is a set of red beams to start from."""
    backgrounds = out.parent / "backgrounds"
    copy(lol.glob("train/normal/*.png"), backgrounds / "lol")
    copy(photographs(data)[::4], backgrounds / "coal")
    kinds: dict[str, dict[str, Any]] = {
        "varied": {"kind": "varied", "backgrounds": backgrounds},
        "drawn": {},
        "photos": {"backgrounds": backgrounds},
    }
    for folder, shares, first_seed in ((out, (0.84, 0.08, 0.08), 0), (out.parent / "red", (0, 0.25, 0.75), 10)):
        for (split, count, seed), (number, kind) in product((("train", frames, 0), ("val", 60, 5)), enumerate(kinds)):
            if size := int(count * shares[number]):
                made = minekeras.simulate(
                    "laser", out.parent / kind, size, first_seed + seed + number, force=True, size=608, **kinds[kind]
                )
                for name in ("images", "masks", "lines"):
                    (folder / split / name).mkdir(parents=True, exist_ok=True)
                    (made / name).rename(folder / split / name / kind)


def train(task: str, data: Path, scratch: Path) -> None:
    """Train a starter anew."""
    options: dict[str, Any] = {"texture": {"minutes": 2}}.get(task, {})
    if task == "enhance":
        first = minekeras.train(task, data, scratch / "first", minutes=15)
        options = {"init": first, "minutes": 5, "learning_rate": 8e-4}
    if task == "laser":
        first = minekeras.train(task, scratch / "red", scratch / "first", minutes=12)
        options = {"init": first, "steps": 3000, "crop": 192, "batch_size": 12}
    run = RunFolder(minekeras.train(task, data, scratch / "run", **options).path)
    copy([run.keras, run.onnx], STARTERS / task)
    manifest = Manifest.read(run.manifest)
    manifest.settings = replace(manifest.settings, init=None)  # A scratch folder means nothing to a user.
    if task == "laser":
        frames = chain(simulated(data / "train"), beamless(sorted(scratch.glob("backgrounds/*/*"))))
        manifest.preprocessing["screen"] = fit_screen(examples(run.path, frames))
    manifest.write(RunFolder(STARTERS / task).manifest)


def refit_trust(task: str, data: Path) -> None:
    """Fit a starter's trust check to the samples that it was trained on, and write its graph again."""
    from minekeras.networks.calls import KerasNetwork
    from minekeras.training.graph import publish
    from minekeras.training.models import load_model
    from minekeras.training.trust import fit_trust

    run, starter = RunFolder(STARTERS / task), minekeras.load(task, trust_check=False)
    manifest, model = starter.manifest, load_model(run)
    dataset = scan(starter.task, data, {}, manifest=manifest)
    samples = [sample for split in dataset.splits.values() for sample in split]
    parts = ([each for each in samples if each.name in manifest.split[part]] for part in ("train", "val"))
    training = starter.task.spec.training_of(manifest.model)
    calibration = training.calibration(model, starter.with_network(KerasNetwork(model)), *parts)
    manifest.trust = fit_trust(calibration, starter.task.validator(dataset, manifest))
    if "novelty" in manifest.trust:
        publish(model, run, manifest, starter.feed(starter.example()))
    manifest.files = run.hashes()
    manifest.write(run.manifest)


if __name__ == "__main__":
    task, (data, lol, scratch), only_trust = sys.argv[1], map(Path, sys.argv[2:5]), sys.argv[5:] == ["trust"]
    frames = partial(laser, frames=400) if only_trust else laser  # Calibration reads no more.
    {"segment": segment, "enhance": enhance, "laser": frames, "texture": segment}[task](data, lol, scratch / "data")
    refit_trust(task, scratch / "data") if only_trust else train(task, scratch / "data", scratch)
