"""Label Studio's JSON and JSON-MIN exports. Coordinates are in percent of the image's sides."""

import re
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import numpy as np

from minekeras.io.annotations.shapes import (
    Annotation,
    Project,
    Shape,
    Size,
    as_points,
    ellipse,
    number,
    rectangle,
    size_of,
    turned,
)
from minekeras.io.classes import class_name
from minekeras.io.images import IMAGE_SUFFIXES, check_pixels


def _brush(packed: bytes, width: int, height: int) -> np.ndarray:
    """A brush stroke is an RGBA image in a stream of bits: a header, then blocks of one repeated or several values."""
    check_pixels(width, height, "a mask")
    bits, cursor = f"{int.from_bytes(packed):0{8 * len(packed)}b}", 0

    def take(count: int) -> int:
        nonlocal cursor
        cursor += count
        return int(bits[cursor - count : cursor], 2)

    if (total := take(32)) != 4 * width * height:
        raise ValueError("it is not of its image's size")
    depth, length_bits = take(5) + 1, [take(4) + 1 for _ in range(4)]
    values = bytearray()
    while len(values) < total:
        repeated, length = take(1), take(length_bits[take(2)]) + 1
        values += bytes([take(depth)]) * length if repeated else bytes(take(depth) for _ in range(length))
    alpha = np.frombuffer(values, np.uint8)[3:total:4].reshape(height, width)
    return alpha > alpha.max() // 2  # Its edges are smoothed.


def _shape(region: dict[str, Any], size: Size) -> Shape:
    names = next((value for key, value in region.items() if key.endswith("labels") and value), [""])
    drawn, scale = partial(Shape, class_name(names[0])), np.divide(size, 100)
    if "rle" in region:
        return drawn("bitmap", bitmap=partial(_brush, bytes(region["rle"]), *size))
    if "points" in region:
        return drawn("polygon", as_points(region["points"]) * scale)
    if "x" not in region:
        return drawn("unknown")
    place, degrees = as_points([region["x"], region["y"]])[0] * scale, number(region.get("rotation") or 0)
    if "radiusX" in region:
        radii = as_points([region["radiusX"], region["radiusY"]])[0] * scale
        return drawn("polygon", ellipse(*[*place, *radii, degrees]))
    if "height" not in region:
        return drawn("point", as_points(place))
    far = place + as_points([region["width"], region["height"]])[0] * scale
    return drawn("polygon", turned(rectangle(*place, *far), degrees, place))


def image_of(task: Any) -> str | None:
    """The path in a task's address of its image, such as `/data/upload/1/a.jpg` or `/data/local-files/?d=a.jpg`."""
    data = task.get("data", task) if isinstance(task, dict) else None
    texts = {key: value for key, value in data.items() if isinstance(value, str)} if isinstance(data, dict) else {}
    paths = {key: unquote(re.sub(r"^.*\?d=", "", text).partition("?")[0]) for key, text in texts.items()}
    images = (path for path in paths.values() if PurePosixPath(path).suffix.lower() in IMAGE_SUFFIXES)
    return next(images, paths.get("image"))


def _regions(task: dict[str, Any]) -> list[dict[str, Any]] | None:
    """Those of the annotation that is marked as ground truth, or else of the last. None if nobody labelled the task."""
    if "data" not in task:
        found = [each for value in task.values() if isinstance(value, list) for each in value if isinstance(each, dict)]
        return found if found or task.get("annotation_id") else None
    done = [each for each in task.get("annotations") or task.get("completions") or [] if not each.get("was_cancelled")]
    if not done:
        return None
    regions: dict[object, dict[str, Any]] = {}  # A shape and its label may be two results with one id.
    for place, result in enumerate(max(reversed(done), key=lambda each: bool(each.get("ground_truth")))["result"]):
        regions.setdefault(result.get("id", place), {}).update(result | (result.get("value") or {}))
    return list(regions.values())


def parse_label_studio(path: Path, tasks: list[Any]) -> Project:
    """A choice that is made for a whole image becomes one of its flags."""
    project = Project([])
    for task in tasks:
        if not (image := image_of(task)) or (regions := _regions(task)) is None:
            continue
        choices = {choice: True for region in regions for choice in region.get("choices") or ()}
        annotation = Annotation(path, "label-studio", image=image, flags=choices)
        for place, region in enumerate(regions, 1):
            if size := size_of(region.get("original_width"), region.get("original_height")):
                annotation.size = size
                annotation.add(f"{PurePosixPath(image).name}: region {place}", _shape, region, size)
            elif region.keys() & {"x", "points", "rle"}:
                annotation.faults.append(f"{path}: {image}: region {place} has no original_width and original_height")
        project.annotations.append(annotation)
    return project
