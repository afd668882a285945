"""A data set of simulated mining faces and their masks."""

from pathlib import Path

from minekeras.datasets.scenery import FACE_CLASSES, mining_face, simulations
from minekeras.io.classes import write_classes
from minekeras.io.images import write_image


def write_dataset(out: Path, count: int, seed: int) -> None:
    """Write `images/`, `masks/` and `classes.txt`."""
    for name, rng in simulations(count, seed):
        image, mask = mining_face(rng)
        write_image(out / "images" / f"{name}.jpg", image)
        write_image(out / "masks" / f"{name}.png", mask)
    write_classes(out, FACE_CLASSES)
