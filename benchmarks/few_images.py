"""A small training set cut from a large one, for the experiments on generated data."""

import shutil
from pathlib import Path

import numpy as np

import minekeras
from minekeras.tasks import task_spec
from minekeras.tasks.data import scan

TRAINING, VALIDATION = 102, 51


def few_images(source: Path | None, out: Path, seed: int) -> Path:
    """Fill `out` with train/ and val/ drawn from a YOLO data set's train/, and its whole test/; or simulate them."""
    if out.exists():
        return out
    if source is None:
        for number, (split, count) in enumerate({"train": TRAINING, "val": VALIDATION, "test": 240}.items()):
            minekeras.simulate("detect", out / split, count, 10 * seed + number, side=128)
        return out
    samples = scan(task_spec("detect").task(), source, {}, lambda _: ["train"]).splits["train"]
    rng = np.random.default_rng(seed)
    for number, stretch in enumerate(np.array_split(np.arange(len(samples)), TRAINING)):  # Files are sorted by class.
        first, *others = rng.choice(stretch, 1 + number % 2, replace=False)
        for split, index in [("train", first), *(("val", other) for other in others)]:
            for kind, path in (("images", samples[index].image), ("labels", samples[index].labels.path)):
                (out / split / kind).mkdir(parents=True, exist_ok=True)
                shutil.copy(path, out / split / kind)
    shutil.copytree(source / "test", out / "test")
    for folder in (out, out / "train"):
        shutil.copy(source / "classes.txt", folder)
    return out
