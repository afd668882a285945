"""Time `enhance`, `laser` and `texture` beside their peers, all in one run.

Usage: python benchmarks/image_speed.py PEERS DATA
"""

import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from laser_lines import frame
from processes import measure
from skimage.feature import local_binary_pattern
from texture_noise import peer
from yardstick import yardstick_ms

import minekeras
from minekeras.io.images import read_image, resize, write_image
from minekeras.tasks.texture.clbp import improved_clbp
from minekeras.workflows.benchmark import timings

COMMAND = [sys.executable, "-m", "minekeras"]


def median_ms(work: Callable[..., object], *arguments: object) -> float:
    """The median time of one call."""
    return float(np.median(timings(partial(work, *arguments), 1.5)))


def untrained(task: str, model: str, data: Path, scratch: Path) -> Path:
    """The weights do not matter for timing, so this is the shortest possible training."""
    measure(
        [
            *COMMAND,
            "train",
            task,
            data,
            "--out",
            scratch / model,
            "--model",
            model,
            "--minutes",
            0.001,
            "--batch-size",
            2,
        ]
    )
    return scratch / model


def command_line(model: str | Path, image: np.ndarray, scratch: Path, count: int) -> None:
    """Print the time and memory of a whole process, for one file and for a folder."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    write_image(folder / "in/0.jpg", image, quality=92)
    for index in range(1, count):
        shutil.copyfile(folder / "in/0.jpg", folder / f"in/{index}.jpg")
    one, many = (
        measure([*COMMAND, "predict", model, folder / name, "--out", folder / f"out{len(name)}"])
        for name in ("in/0.jpg", "in")
    )
    print(f"  command, {image.shape[1::-1]}: one file {one[0]:.2f} s, {one[1]:.0f} MB;", end=" ")
    print(f"{count} files {1000 * many[0] / count:.1f} ms each, {many[1]:.0f} MB")


def sizes(task: str, image: np.ndarray, shapes: list[tuple[int, int]], yardstick: float) -> None:
    """Print the starter's time on arrays of these sizes."""
    model = minekeras.load(task)
    for shape in shapes:
        ms = median_ms(model.predict, resize(image, *shape))
        print(f"{task} {shape}: {ms:.1f} ms, {ms / yardstick:.2f} yardsticks")


def main(peers: Path, data: Path, scratch: Path) -> None:
    """Print one line for each measurement."""
    pairs, surfaces = (minekeras.simulate(task, scratch / task, count=6) for task in ("enhance", "texture"))
    retinex = untrained("enhance", "retinex-transformer", pairs, scratch)
    textures = {
        name: untrained("texture", name, surfaces, scratch) for name in ("lite", "clbp-net", "improved-clbp-svm")
    }
    yardstick, dark = (
        yardstick_ms(peers),
        read_image(min(data.glob("lol/train/low/*"))),
    )
    slow = median_ms(minekeras.load(retinex).predict, dark)
    print(f"yardstick {yardstick:.1f} ms; retinex-transformer (600, 400) {slow:.0f} ms")
    sizes("enhance", dark, [(160, 120), (600, 400), (1920, 1080), (4000, 3000)], yardstick)
    command_line("enhance", resize(dark, 1920, 1080), scratch, 30)

    beams, _, ends = frame(np.random.default_rng(2), read_image(min(data.glob("coal-gangue/train/images/*"))))
    print(f"laser: a frame with {len(ends)} beams")
    sizes("laser", beams, [(640, 534), (2456, 2048), (5472, 4563)], yardstick)
    command_line("laser", beams, scratch, 30)

    files = sorted(data.glob("neu-det/train/images/*"))[::4]
    images = [read_image(path) for path in files]
    label_of, grey = peer(images, [path.stem.rpartition("_")[0] for path in files]), images[0][..., 0].copy()
    for side in (48, 200, 1000):
        image = resize(images[0], side, side)
        slow = median_ms(label_of, image)
        times = {name: median_ms(minekeras.load(run).predict, image) for name, run in textures.items()}
        print(
            f"texture {side}: peer {slow:.2f} ms;",
            *(f"{name} {ms:.2f} ms, {slow / ms:.1f}x;" for name, ms in times.items()),
        )
    ours, theirs = median_ms(improved_clbp, grey), median_ms(local_binary_pattern, grey, 8, 1, "uniform")
    print(f"five maps {ours:.2f} ms; one scikit-image map {theirs:.2f} ms, {theirs / ours:.1f}x")
    print(f"map of (852, 480): {median_ms(minekeras.load('texture', map=True).predict, resize(dark, 852, 480)):.1f} ms")
    command_line(textures["lite"], images[0], scratch, 1000)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(folder))
