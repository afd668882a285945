"""Writing simulated frames as a data set."""

import json
from pathlib import Path

import cv2
import numpy as np

from minekeras.datasets.scenery import simulations
from minekeras.errors import UserError
from minekeras.io.classes import write_classes
from minekeras.io.files import files_under
from minekeras.io.images import IMAGE_SUFFIXES, read_image, write_image
from minekeras.io.writing import write_bytes, write_text
from minekeras.tasks.laser.result import CLASSES
from minekeras.tasks.laser.simulator import WIDTH, laser_frame
from minekeras.tasks.laser.varied.frame import varied_frame


def _any_jpeg(image: np.ndarray, rng: np.random.Generator) -> bytes:
    """As a camera saves a frame, or with nearly all its detail and colour, as a larger one has when scaled down."""
    if rng.random() < 0.4:
        quality, colour = rng.integers(55, 96), cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420
    else:
        quality, colour = rng.integers(92, 100), cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444
    flags = [cv2.IMWRITE_JPEG_QUALITY, int(quality), cv2.IMWRITE_JPEG_SAMPLING_FACTOR, colour]
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), flags)[1].tobytes()


def write_dataset(
    out: Path, count: int, seed: int, size: int = WIDTH, backgrounds: str | None = None, kind: str = "roadway"
) -> None:
    """Write `images/`, `masks/`, `lines/` and `classes.txt`."""
    photographs = files_under(Path(backgrounds), IMAGE_SUFFIXES) if backgrounds else []
    if backgrounds and not photographs:
        raise UserError(f"{backgrounds}: is not a folder that holds images")
    for name, rng in simulations(count, seed):
        photograph = read_image(photographs[rng.integers(len(photographs))]) if photographs else None
        if kind == "varied":
            frame = varied_frame(rng, size, photograph)
            write_bytes(out / "images" / f"{name}.jpg", _any_jpeg(frame.image, rng))
        else:
            frame = laser_frame(rng, size, photograph)
            write_image(out / "images" / f"{name}.jpg", frame.image, quality=int(rng.integers(75, 99)))
        write_image(out / "masks" / f"{name}.png", frame.mask)
        (out / "lines").mkdir(exist_ok=True)
        write_text(out / "lines" / f"{name}.json", json.dumps({"lines": [line.row() for line in frame.lines]}) + "\n")
    write_classes(out, CLASSES)
