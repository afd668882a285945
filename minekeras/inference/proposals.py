"""`predict --labels`: a data set of the inputs, with the network's answers as labels to correct."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.geometry.outlines import regions
from minekeras.inference.sinks import Prediction, Sink
from minekeras.io.annotations.shapes import Annotation, Shape, as_points, rectangle
from minekeras.io.annotations.writers import WRITERS
from minekeras.io.classes import is_background
from minekeras.io.images import encode_image, read_image, upright_size
from minekeras.io.writing import write_bytes

_OPENED = (".jpg", ".jpeg", ".png", ".bmp")  # By every labelling tool.


def _layered(mask: np.ndarray, classes: Sequence[str]) -> list[Shape]:
    """For LabelMe, whose later shapes cover earlier ones. The first class is the ground, and is drawn only in holes."""
    found, (height, width) = [], mask.shape
    for index in np.unique(mask).tolist():
        for region in regions(mask == index, along_edges=False):
            enclosed = (region.outline > 0).all() and (region.outline < (width - 1, height - 1)).all()
            if index or enclosed:
                found.append(
                    (region.area, Shape(classes[index] if index else "_background_", "polygon", region.outline))
                )
    return [shape for _, shape in sorted(found, key=lambda pair: -pair[0])]


def _separate(mask: np.ndarray, classes: Sequence[str]) -> list[Shape]:
    """For COCO and YOLO. A first class that is no background fills the frame, so that no gap is left between shapes."""
    ground = [] if is_background(classes[0]) else [Shape(classes[0], "polygon", rectangle(0, 0, *mask.shape[::-1]))]
    return ground + [
        Shape(classes[index], "polygon", region.joined())
        for index in np.unique(mask[mask > 0]).tolist()
        for region in regions(mask == index, along_edges=True)
    ]


def _box(found: dict[str, Any], drawn: bool) -> Shape:
    left, top, right, bottom = map(round, found["xyxy"])
    corners = left, top, max(right, left + 1), max(bottom, top + 1)
    return (
        Shape(found["label"], "rectangle", as_points(corners)) if drawn else Shape(found["label"], "box", box=corners)
    )


class Proposals(Sink):
    """Copies each image and writes its labels, trusted or not. It takes the pictures, so that no mask file is saved."""

    def __init__(self, folder: Path, format: str, classes: Sequence[str]) -> None:
        self._folder, self._format, self._classes = folder, format, classes
        self._annotations: list[Annotation] = []

    def prepare(self, prediction: Prediction) -> None:
        assert prediction.source and isinstance(prediction.source.place, Path)
        path = prediction.source.place
        (row,), mask, labelme = prediction.rows, prediction.pictures.get("mask"), self._format == "labelme"
        if (suffix := path.suffix.lower()) in _OPENED:
            content, size = path.read_bytes(), upright_size(path) if mask is None else (mask.shape[1], len(mask))
        else:
            suffix, image = ".png", read_image(path)
            content, size = encode_image(image, suffix), (image.shape[1], len(image))
        write_bytes(self._folder / "images" / (name := prediction.source.stem + suffix), content)
        if mask is None:
            shapes = [_box(found, labelme) for found in (row.get("guess") or row)["boxes"]]
        else:
            shapes = (_layered if labelme else _separate)(mask, self._classes)
        prediction.prepared[self] = Annotation(path, self._format, size, name, shapes=shapes)
        prediction.rows, prediction.pictures = [{"image": f"images/{name}", **row}], {}

    def write(self, prediction: Prediction) -> None:
        if self in prediction.prepared:
            self._annotations.append(prediction.prepared[self])

    def close(self) -> None:
        if self._annotations:
            WRITERS[self._format](self._folder, self._annotations, self._classes)
