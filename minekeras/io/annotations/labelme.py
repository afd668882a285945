"""The JSON files of LabelMe, AnyLabeling and X-AnyLabeling: one for each image."""

import base64
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from minekeras.errors import UserError
from minekeras.io.annotations.shapes import Annotation, Kind, Shape, as_points, ellipse, flags_of, rectangle, size_of
from minekeras.io.classes import class_name
from minekeras.io.files import reading
from minekeras.io.images import open_image
from minekeras.io.text import read_json

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("polygon", "oriented_rectangle", "rotation", "quadrilateral", "ellipse"), "polygon"),
    **dict.fromkeys(("line", "linestrip"), "line"),
    **dict.fromkeys(("point", "points"), "point"),
    "rectangle": "rectangle",
    "circle": "circle",
    "mask": "bitmap",
}


def _bitmap(path: Path, content: bytes) -> np.ndarray:
    with open_image(path, content) as image:
        return np.asarray(image.convert("L")) > 0


def _inscribed(corners: np.ndarray) -> np.ndarray:
    """The ellipse within a box that may be turned."""
    return corners.mean(axis=0) + ellipse(0, 0, 0.5, 0.5) @ (corners[[1, 3]] - corners[0])


def _shape(path: Path, item: dict[str, Any]) -> Shape:
    label = class_name("" if item.get("label") is None else item["label"])
    name = str(item.get("shape_type") or "polygon").strip().casefold()
    kind, points = _KINDS.get(name, "unknown"), as_points([(x, y) for x, y in item.get("points") or []])
    if name == "ellipse" and len(points) in (2, 4):
        points = _inscribed(points if len(points) == 4 else rectangle(*points.ravel()))
    if kind == "bitmap" and len(points) < 2:
        raise ValueError("a mask needs the two corners of its box")
    bitmap = partial(_bitmap, path, base64.b64decode(item.get("mask") or "")) if kind == "bitmap" else None
    return Shape(label, kind, points, bitmap=bitmap, flags=flags_of(item))


def read_labelme(path: Path) -> Annotation:
    """Read a file, wherever it was saved."""
    content = read_json(path)
    if not isinstance(content, dict) or "shapes" not in content:
        raise UserError(f"{path}: not a LabelMe file, as it has no 'shapes'")
    with reading(path, "LabelMe JSON"):
        size = size_of(content.get("imageWidth"), content.get("imageHeight"))
        inside = base64.b64decode(content.get("imageData") or "") or None
        annotation = Annotation(path, "labelme", size, str(content.get("imagePath") or ""), inside)
        annotation.flags = flags_of(content)
        for place, item in enumerate(content["shapes"], 1):
            annotation.add(f"shape {place}", _shape, path, item)
    return annotation


def image_path(annotation: Annotation) -> Path:
    """Where a file says that its image is. Of an absolute path, which is the labeller's own, only the name is used."""
    stated = PureWindowsPath(annotation.image)
    return annotation.path.parent.joinpath(*([stated.name] if stated.anchor else stated.parts))
