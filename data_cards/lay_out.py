"""Lay out a public data set as it is in our benchmarks, from a clone of its source.

Usage: python data_cards/lay_out.py NAME CLONE OUT

The set's card names the repository to clone. The clone is only read, and nothing is downloaded.
"""

import argparse
import csv
import shutil
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from minekeras import UserError
from minekeras.io.images import read_image, write_image
from minekeras.io.writing import check_output

Files = Iterator[tuple[str, Path | np.ndarray | str]]
"""Each file of a set: its path in OUT, and a file to copy, pixels or text."""

COAL_SPLITS = {"train": "training", "test": "validation"}
NEU_CLASSES = ("crazing", "inclusion", "patches", "pitted_surface", "rolled-in_scale", "scratches")
BOREAL_GROUNDS = ("ASPHALT", "FLOORING", "ICE", "SANDY_LOAM", "SNOW")
BOREAL_LEFT_OUT = {("FLOORING", "04"), ("FLOORING", "06"), ("ICE", "01")}
PATCH = 48
# By cut, the percentage of it after which the source's operators heard chatter. The numbered cuts had none.
SAW_ONSETS = {"A": 45, "B": 9.5, "C": 24, "D": 22, "E": 31, "F": 39, "G": 30, "H": 38, "I": 31}
SAW_SENSORS = {"drive": ("IMotor", "Kafa_Act_Trq"), "vibration": tuple(f"{axis}_Accelerometer" for axis in "XYZ")}


def found(folder: Path, pattern: str) -> list[Path]:
    """The files that match, in alphabetical order. There must be some."""
    if not (paths := sorted(folder.glob(pattern))):
        raise UserError(f"{folder}: has no {pattern}. Is this the clone that the card names, at its commit?")
    return paths


def coal_gangue(clone: Path) -> Files:
    """The source's `validation` becomes `test`."""
    yield "classes.txt", "background\ncoal\ngangue\n"
    for split, theirs in COAL_SPLITS.items():
        for kind, pattern in (("images", f"images/{theirs}/*.jpg"), ("masks", f"annotations/{theirs}/*.png")):
            yield from ((f"{split}/{kind}/{path.name}", path) for path in found(clone / "dataset/CoalGangue", pattern))


def coal_patches(clone: Path) -> Files:
    """A seeded draw of the squares of a grid that lie wholly in one class."""
    root, rng = clone / "dataset/CoalGangue", np.random.default_rng(0)
    for split, step, most in (("train", 48, 6), ("test", 24, 12)):
        for path in found(root, f"images/{COAL_SPLITS[split]}/*.jpg"):
            grey = read_image(path)[..., 0]
            mask = read_image(root / "annotations" / COAL_SPLITS[split] / f"{path.stem}.png")
            grid = list(product(*(range(0, side - PATCH + 1, step) for side in grey.shape)))
            for channel, label in enumerate(("coal", "gangue")):
                inside = [(y, x) for y, x in grid if (mask[y : y + PATCH, x : x + PATCH, channel] == 128).all()]
                for y, x in (inside[index] for index in rng.permutation(len(inside))[:most]):
                    yield f"{split}/{label}/{path.stem}_{y}_{x}.png", grey[y : y + PATCH, x : x + PATCH]


def cracks(clone: Path) -> Files:
    """Region 2 of each MATLAB file is the crack."""
    for path in found(clone, "groundTruth/*.mat"):
        if path.stem != "042":  # Its mask is that of 065.
            split = "train" if int(path.stem) % 4 else "test"
            regions = loadmat(path)["groundTruth"]["Segmentation"][0, 0]
            yield f"{split}/images/{path.stem}.jpg", clone / "image" / f"{path.stem}.jpg"
            yield f"{split}/masks/{path.stem}.png", (regions == 2).astype(np.uint8) * 255


def lol(clone: Path) -> Files:
    """The source's own layout."""
    root = clone / "dataset"
    yield from ((path.relative_to(root).as_posix(), path) for path in found(root, "*/*/*.png"))


def neu_det(clone: Path) -> Files:
    """The source's own layout, with the names of the classes."""
    root = clone / "data/NEU-DET"
    yield "classes.txt", "".join(f"{name}\n" for name in NEU_CLASSES)
    for pattern in ("*/images/*.jpg", "*/labels/*.txt"):
        yield from ((path.relative_to(root).as_posix(), path) for path in found(root, pattern))


def borealtc(clone: Path) -> Files:
    """Every fourth run of a ground is test, from its second on."""
    for ground in BOREAL_GROUNDS:
        folder = clone / "data/borealtc" / ground
        numbers = (path.stem.removeprefix("pro_") for path in found(folder, "pro_*.csv"))
        for place, number in enumerate(each for each in numbers if (ground, each) not in BOREAL_LEFT_OUT):
            run = f"{'test' if place % 4 == 1 else 'train'}/{ground.lower()}/run{number}"
            yield f"{run}/imu.csv", folder / f"imu_{number}.csv"
            yield f"{run}/drive.csv", folder / f"pro_{number}.csv"


def saw_chatter(clone: Path) -> Files:
    """The steady part of each cut, in spans. Every third cut is test, from the second on."""
    paths = found(clone, "*/02_Processed_Data/02_Necessary_Columns/nec_cols_*.csv")
    for place, path in enumerate(sorted(paths, key=lambda path: path.stem.removeprefix("nec_cols_").zfill(2))):
        cut, rows = path.stem.removeprefix("nec_cols_"), list(csv.DictReader(path.read_text().splitlines()))
        run = f"{'test' if place % 3 == 1 else 'train'}/cut{cut}"
        times = [round((int(row["RawTime"]) - int(rows[0]["RawTime"])) / 1e9, 3) for row in rows]
        for sensor, columns in SAW_SENSORS.items():
            values = (",".join(row[name].replace(",", ".") for name in columns) for row in rows)  # Cut D has commas.
            lines = (f"{time},{line}" for time, line in zip(times, values, strict=True))
            yield f"{run}/{sensor}.csv", "\n".join([",".join(["time", *columns]), *lines, ""])
        onset = round(times[-1] * SAW_ONSETS.get(cut, 100) / 100, 3)
        chatter = f"{onset},{times[-1]},chatter\n" if cut in SAW_ONSETS else ""
        yield f"{run}/labels.csv", f"start,end,label\n0,{onset},stable\n{chatter}"


def outex_tc10(clone: Path) -> Files:
    """The suite's lists, as class folders."""
    root = found(clone, "*/*/Outex-TC-00010")[0]
    classes, *splits = (
        [line.split() for line in (root / "000" / f"{name}.txt").read_text().splitlines()[1:] if line.strip()]
        for name in ("classes", "train", "test")
    )
    names = {number: name for name, number, _ in classes}
    for split, rows in zip(("train", "test"), splits, strict=True):
        yield from ((f"{split}/{names[number]}/{file}", root / "images" / file) for file, number in rows)


SETS = {
    each.__name__.replace("_", "-"): each
    for each in (coal_gangue, coal_patches, cracks, lol, neu_det, borealtc, saw_chatter, outex_tc10)
}


def lay_out(name: str, clone: Path, out: Path, force: bool = False) -> int:
    """Write the set into a new folder, and return how many files it has."""
    check_output(out, force, [clone])
    files = dict(SETS[name](clone))
    for missing in (each for each in files.values() if isinstance(each, Path) and not each.is_file()):
        raise UserError(f"{missing}: no such file")
    for relative, content in files.items():
        path = out / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            shutil.copyfile(content, path)
        elif isinstance(content, str):
            path.write_bytes(content.encode())
        else:
            write_image(path, content)
    return len(files)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("name", choices=SETS)
    parser.add_argument("clone", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--force", action="store_true", help="write into a folder that is not empty")
    try:
        print(lay_out(**vars(parser.parse_args())), "files written")
    except (UserError, OSError) as error:
        parser.exit(2, f"{error}\n")
