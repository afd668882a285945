"""COCO's JSON: boxes, polygons and run-length masks of many images."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.errors import UserError
from minekeras.io.annotations.shapes import (
    FARTHEST,
    Annotation,
    Project,
    Shape,
    as_points,
    flags_of,
    from_runs,
    number,
    size_of,
)
from minekeras.io.classes import class_name
from minekeras.io.images import check_pixels


def _bitmap(runs: dict[str, Any]) -> np.ndarray:
    height, width = map(int, runs["size"])
    check_pixels(width, height, "a mask")
    if not isinstance(runs["counts"], str):
        return from_runs(runs["counts"], width, height).T
    from pycocotools import mask

    packed: Any = {"size": [height, width], "counts": runs["counts"]}
    pixels = mask.decode(packed) > 0
    if pixels.sum() != mask.area(packed):
        raise ValueError("its runs do not add up to its size")
    return pixels


def _outlined(shape: Shape, outline: Any) -> Shape:
    """The shape with its `segmentation`. It stays a box if that is of no use."""
    if isinstance(outline, dict) and "counts" in outline:
        return replace(shape, kind="bitmap", bitmap=partial(_bitmap, outline))
    with suppress(ValueError, TypeError, LookupError):
        pieces = [as_points(piece) for piece in (outline if isinstance(outline[0], list) else [outline])]
        pieces = [piece for piece in pieces if len(piece) >= 3]
        if (np.abs(points := np.vstack(pieces)) < FARTHEST).all():
            return replace(shape, kind="polygon", points=points, starts=tuple(accumulate(map(len, pieces[:-1]))))
    return shape


def _shape(item: dict[str, Any], names: dict[str, str]) -> Shape:
    if str(item["category_id"]) not in names:
        raise ValueError(f"no category has the id {item['category_id']}")
    shape = Shape(names[str(item["category_id"])], "box", crowd=bool(int(item.get("iscrowd") or 0)))
    shape = _outlined(replace(shape, flags=flags_of(item)), item.get("segmentation"))
    if shape.kind != "box" and not any(item.get("bbox") or ()):
        return shape
    x, y, width, height = map(number, item["bbox"])
    return replace(shape, box=(x, y, x + width, y + height))


def parse_coco(path: Path, content: dict[str, Any]) -> Project:
    """An image's flags are the `flags` of `info`, and its own."""
    categories = sorted(content["categories"], key=lambda category: int(category["id"]))
    names = {str(each["id"]): class_name(each.get("name") or "") or str(each["id"]) for each in categories}
    by_id: dict[str, Annotation] = {}
    by_name: dict[str, Annotation] = {}  # Merged exports list an image once for each of its sources.
    for image in content["images"]:
        name, flags = str(image["file_name"]), flags_of(content.get("info")) | flags_of(image)
        size = size_of(image.get("width"), image.get("height"))
        annotation = by_name.setdefault(name, Annotation(path, "coco", size, name, flags=flags))
        if by_id.setdefault(str(image["id"]), annotation) is not annotation:
            raise UserError(f"{path}: gives {name} the id of another image, so it is unclear whose the labels are")
    project, used = Project(list(by_name.values())), set()
    for place, item in enumerate(content.get("annotations") or [], 1):
        if str(item.get("image_id")) in by_id:
            by_id[str(item["image_id"])].add(f"annotation {place}", _shape, item, names)
            used.add(str(item.get("category_id")))
        else:
            project.faults.append(f"{path}: annotation {place}: no image has the id {item.get('image_id')}")
    # Roboflow lists the project's name as a category of its own, above the real ones.
    above = {parent for each in categories if (parent := each.get("supercategory")) != each.get("name")}
    count = Counter(names.values())
    project.classes = [name for key, name in names.items() if key in used or name not in above or count[name] > 1]
    return project
