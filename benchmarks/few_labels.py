"""What unlabelled frames and a teacher add to a few labelled ones.

    python benchmarks/few_labels.py DATA OUT --labelled 10 --ways alone unlabelled teacher --minutes 10

DATA has train/ and test/, each with images/ and masks/. Each draw keeps the masks of some of train/, and the other
images become unlabelled. `--others` adds folders of other scenes to those. Prints each run's test mIoU, and the means.
"""

import argparse
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import minekeras
from minekeras.io.files import children, files_under
from minekeras.io.images import IMAGE_SUFFIXES

WAYS: dict[str, dict[str, Any]] = {
    "alone": {"unlabelled": False},
    "unlabelled": {"unlabelled": True},
    "teacher": {"teacher": "dinov2"},
    "teacher-alone": {"teacher": "dinov2", "unlabelled": False},
}


def draw(data: Path, out: Path, labelled: int, seed: int, others: Sequence[Path] = ()) -> Path:
    """Write a data set in which only `labelled` random images of train/ have masks."""
    images = children(data / "train" / "images")
    masks = {path.stem: path for path in children(data / "train" / "masks")}
    chosen = np.random.default_rng(seed).permutation(len(images))[:labelled]
    for folder in ("train/images", "train/masks", "unlabelled"):
        (out / folder).mkdir(parents=True)
    for index, image in enumerate(images):
        shutil.copyfile(image, out / ("train/images" if index in chosen else "unlabelled") / image.name)
        if index in chosen:
            shutil.copyfile(masks[image.stem], out / "train/masks" / masks[image.stem].name)
    for number, path in enumerate(path for folder in others for path in files_under(folder, IMAGE_SUFFIXES)[:100]):
        shutil.copyfile(path, out / "unlabelled" / f"other{number}{path.suffix}")
    shutil.copytree(data / "test", out / "test")
    for path in data.glob("classes.txt"):
        shutil.copyfile(path, out / path.name)
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--labelled", type=int, default=10)
    parser.add_argument("--draws", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    parser.add_argument("--others", type=Path, nargs="+", default=[])
    parser.add_argument("--minutes", type=float)
    parser.add_argument("--steps", type=int)
    given = parser.parse_args()
    scores: dict[str, list[float]] = {way: [] for way in given.ways}
    for seed in given.draws:
        data = draw(given.data, given.out / f"data-{seed}", given.labelled, seed, given.others)
        for way, found in scores.items():
            options = WAYS[way] | {"seed": seed, "minutes": given.minutes, "steps": given.steps}
            run = minekeras.train("segment", data, given.out / f"{way}-{seed}", **options)
            found.append(minekeras.evaluate(run, data)["miou"])
            print(f"draw {seed}, {way}: {found[-1]:.3f}", flush=True)
    for way, found in scores.items():
        print(f"mean, {way}: {np.mean(found):.3f}")


if __name__ == "__main__":
    main()
