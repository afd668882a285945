"""The images in `unlabelled/`, and which of them a model may learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from minekeras.concurrency.parallel import survey
from minekeras.datasets.layouts import IMAGE_FOLDERS, UNLABELLED, data_root
from minekeras.datasets.sample import Sample
from minekeras.datasets.splits import image_signature, near_copies, scene_of, split_folders
from minekeras.imaging.scaling import resize
from minekeras.io.depth import scaled
from minekeras.io.files import child, digest, files_under, key_of
from minekeras.io.images import IMAGE_SUFFIXES, read_image

MOST = 600  # Of more files, this many are read, evenly spread.
MOST_LABELLED = 100  # That they are compared with.
ROOM, LEAST_REACH = 1.5, 0.2
_SIDE, _CELLS = 192, 6


@dataclass(frozen=True)
class UnlabelledImage(Sample):
    """An image file without labels."""

    image: Path
    look: np.ndarray = field(compare=False, repr=False)


def unlabelled_files(root: Path) -> dict[str, Path]:
    """The images in `unlabelled/` of a data set, of its `train/`, or of their `images/`, by name."""
    tops = [inner := data_root(root), *filter(None, [split_folders(inner).get("train")])]
    places = [*tops, *filter(None, (child(top, *IMAGE_FOLDERS) for top in tops))]
    folders = filter(None, (child(place, name) for place in places for name in UNLABELLED))
    paths = (path for folder in folders for path in files_under(folder, IMAGE_SUFFIXES))
    return {path.relative_to(root).as_posix(): path for path in paths}


def look_of(image: np.ndarray) -> np.ndarray:
    """For each cell of a grid: brightness, two tints, and the strength of fine, middle and coarse detail.

    Brightness and detail are logarithms, and detail is relative to brightness, so a change of light moves it little.
    """

    def cells(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA).reshape(_CELLS**2, -1)

    small = resize(image, _SIDE, _SIDE).astype(np.float32)
    red, green, blue = np.log(cells(small) + 8).T
    grey, columns = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), [green / 2, 4 * (red - green), 4 * (blue - green)]
    for _ in range(3):
        columns.append(np.log(cells(np.abs(grey - cv2.blur(grey, (3, 3))))[:, 0] / np.exp(green) + 0.01) / 2)
        grey = cv2.pyrDown(grey)
    return np.stack(columns, axis=1)


def _distances(look: np.ndarray, others: np.ndarray) -> np.ndarray:
    """To each other look: how far a cell is from the most alike in the other image, on average, taken both ways."""
    squares = (look**2).sum(1) + (others**2).sum(2, keepdims=True) - 2 * others @ look.T
    apart = np.sqrt(np.maximum(squares, 0))
    return np.asarray((apart.min(axis=1).mean(axis=1) + apart.min(axis=2).mean(axis=1)) / 2)


def alike(images: Sequence[UnlabelledImage], labelled: np.ndarray) -> list[UnlabelledImage]:
    """Those that are about as near to one of the `labelled` looks as these are to each other."""
    nearest = [np.sort(_distances(look, labelled))[:2][-1] for look in labelled]
    reach = max(LEAST_REACH, ROOM * float(np.median(nearest)))
    return [image for image in images if _distances(image.look, labelled).min() <= reach]


def read_unlabelled(files: dict[str, Path], bit_depth: int | None, problems: list[str]) -> list[UnlabelledImage]:
    """The files that can be read, without copies."""

    def read(name: str) -> UnlabelledImage:
        path = scaled(files[name], bit_depth) if bit_depth else files[name]
        pixels, steps = read_image(path), name.split("/")
        within = steps[next(n for n, step in enumerate(steps) if step.casefold() in UNLABELLED) + 1 :]
        scene = scene_of(key_of(Path(*within)))
        return UnlabelledImage(name, digest(path), scene, image_signature(pixels), path, look_of(pixels))

    return list({image.digest: image for image in survey(read, files, problems)}.values())


def apart_from(
    images: Sequence[UnlabelledImage], held_out: Sequence[Sample], training: Sequence[Sample]
) -> list[UnlabelledImage]:
    """Without near-copies of the `held_out` samples, and without the scenes that only those show."""
    scenes = {sample.scene for sample in held_out} - {sample.scene for sample in training} - {""}
    copies = {index for index, _ in near_copies(images, held_out)}
    return [image for index, image in enumerate(images) if index not in copies and image.scene not in scenes]
