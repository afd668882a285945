"""The data sets that the paper's experiments make from a real one."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from minekeras.contracts.scanning import training_samples
from minekeras.datasets.dataset import Dataset
from minekeras.errors import UserError
from minekeras.imaging.scaling import working_size
from minekeras.io.classes import write_classes
from minekeras.tasks.detect.augment import Scene, conventional, scaled_scene
from minekeras.tasks.detect.data import BoxedImage
from minekeras.tasks.detect.extra import write_sources
from minekeras.tasks.detect.writing import write_labels, write_sample


def write_conventional(
    out: Path, samples: Sequence[BoxedImage], classes: list[str], count: int, size: int, seed: int
) -> None:
    """The paper's data set A1: `count` images by its conventional augmentation, with a longer side of `size`."""

    def scene(index: int) -> Scene:
        return scaled_scene(samples[index], *working_size(*samples[index].size, size))

    write_classes(out, classes)
    write_sources(out, (sample.digest for sample in samples))
    rng = np.random.default_rng(seed)
    for number, index in enumerate(np.resize(rng.permutation(len(samples)), count)):
        first = scene(int(index))
        made = conventional(first, lambda: scene(int(rng.integers(len(samples)))), first[0].shape[1::-1], rng)
        write_sample(out, f"conventional_{number:05d}", *made)


def write_few(out: Path, dataset: Dataset[BoxedImage], count: int, seed: int) -> None:
    """`count` images to train and half as many to validate, drawn evenly, as the files may be sorted by class."""
    samples = training_samples(dataset)
    if len(samples) < 2 * count:
        raise UserError(f"{dataset.root}: has {len(samples)} training images, and this table needs {2 * count}")
    rng = np.random.default_rng(seed)
    for number, stretch in enumerate(np.array_split(np.arange(len(samples)), count)):
        first, *others = rng.choice(stretch, 1 + number % 2, replace=False)
        for split, index in [("train", first), *(("val", other) for other in others)]:
            sample, name = samples[index], f"{index:06d}"
            write_labels(out / split, name, sample.boxes, sample.size)
            (out / split / "images").mkdir(exist_ok=True)
            shutil.copyfile(sample.image, out / split / "images" / f"{name}{sample.image.suffix}")  # It keeps its hash.
    write_classes(out, dataset.classes)
