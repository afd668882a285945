"""Time `segment` beside the yardstick, `fullscale-unet` and `import tensorflow`, all in one run.

Usage: python benchmarks/segment_speed.py PEERS COAL_GANGUE [RUN...]
"""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from processes import measure
from yardstick import yardstick_ms

import minekeras
from minekeras.io.images import read_image, resize
from minekeras.workflows.benchmark import timings


def median_ms(model: str | Path, image: np.ndarray) -> float:
    """Of `predict` on an array, with everything included."""
    return float(np.median(timings(partial(minekeras.load(model).predict, image))))


def main(peers: Path, data: Path, runs: list[str], scratch: Path) -> None:
    """Print one line for each measurement."""
    photos = sorted((data / "test/images").iterdir())
    image = read_image(photos[0])
    command = [sys.executable, "-m", "minekeras"]
    # The weights do not matter for timing, so the paper's model gets the shortest possible training.
    faces = minekeras.simulate("segment", scratch / "faces", count=2)
    paper = ["--model", "fullscale-unet", "--minutes", "0.001", "--batch-size", "1", "--size", "640"]
    measure([*command, "train", "segment", faces, "--out", scratch / "paper", *paper])

    yardstick, slow = yardstick_ms(peers), median_ms(scratch / "paper", image)
    print(f"yardstick {yardstick:.1f} ms; fullscale-unet {slow:.0f} ms")
    for model in ("segment", *runs):
        for size in ((852, 480), (320, 240), (1920, 1080), (4000, 3000)):
            ms = median_ms(model, resize(image, *size))
            print(f"{model} {size}: {ms:.1f} ms, {ms / yardstick:.2f} yardsticks, {slow / ms:.0f}x fullscale-unet")

    tensorflow = min(measure([sys.executable, "-c", "import tensorflow"])[0] for _ in range(3))
    seconds, memory = min(
        measure([*command, "predict", "segment", photos[0], "--out", scratch / f"{i}"]) for i in range(3)
    )
    print(f"one file, whole process: {seconds:.2f} s, {seconds / tensorflow:.2f} of import tensorflow, {memory:.0f} MB")
    (scratch / "many").mkdir()
    for index in range(500):
        shutil.copyfile(photos[index % len(photos)], scratch / "many" / f"{index}.jpg")
    seconds, memory = measure([*command, "predict", "segment", scratch / "many", "--out", scratch / "out"])
    print(f"500 files, whole process: {seconds * 2:.1f} ms a file, {memory:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:], Path(folder))
