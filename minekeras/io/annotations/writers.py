"""Writing a model's shapes as LabelMe, COCO or YOLO labels, each image's marked as model-labelled.

The images are in `images/`, and each annotation's `image` is its path there.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import cv2
import numpy as np

from minekeras.io.annotations.marks import mark_of
from minekeras.io.annotations.shapes import Annotation, Shape
from minekeras.io.classes import write_classes
from minekeras.io.writing import write_bytes, write_text


def _labelme_shape(shape: Shape) -> dict[str, Any]:
    facts = {"label": shape.label, "points": shape.points.tolist(), "shape_type": shape.kind}
    return facts | {"group_id": None, "description": "", "flags": {}}


def write_labelme(out: Path, annotations: Sequence[Annotation], classes: Sequence[str]) -> None:
    """A JSON file beside each image, where LabelMe and X-AnyLabeling look for it."""
    for each in annotations:
        assert each.size
        content = {
            "version": "5.0.0",
            "flags": {mark_of(each.shapes): True},
            "shapes": [_labelme_shape(shape) for shape in each.shapes],
            "imagePath": PurePosixPath(each.image).name,
            "imageData": None,
            "imageWidth": each.size[0],
            "imageHeight": each.size[1],
        }
        write_bytes((out / "images" / each.image).with_suffix(".json"), json.dumps(content).encode())
    write_classes(out, classes)


def write_coco(out: Path, annotations: Sequence[Annotation], classes: Sequence[str]) -> None:
    """One `annotations.json`."""
    images, objects = list[dict[str, Any]](), list[dict[str, Any]]()
    for number, each in enumerate(annotations, 1):
        assert each.size
        size = dict(zip(("width", "height"), each.size, strict=True))
        images.append({"id": number, "file_name": each.image, **size, "flags": {mark_of(each.shapes): True}})
        for shape in each.shapes:
            left, top, right, bottom = map(float, shape.bounds())
            drawn, box = len(shape.points), [left, top, right - left, bottom - top]
            objects.append(
                {
                    "id": len(objects) + 1,
                    "image_id": number,
                    "category_id": classes.index(str(shape.label)) + 1,
                    "bbox": box,
                    "area": cv2.contourArea(shape.points.astype(np.float32)) if drawn else box[2] * box[3],
                    "segmentation": [shape.points.ravel().tolist()] if drawn else [],
                    "iscrowd": 0,
                }
            )
    categories = [{"id": number, "name": name} for number, name in enumerate(classes, 1)]
    content = {"info": {"description": "model-labelled"}, "images": images, "annotations": objects}
    write_text(out / "annotations.json", json.dumps(content | {"categories": categories}))


def write_yolo(out: Path, annotations: Sequence[Annotation], classes: Sequence[str]) -> None:
    """A text file for each image in `labels/`. It has no room for a flag, so those are in `data.yaml`."""
    import yaml

    marks = []
    for each in annotations:
        assert each.size
        numbered, lines = [replace(shape, label=classes.index(str(shape.label))) for shape in each.shapes], []
        for shape in numbered:
            corners = np.reshape(shape.bounds(), (2, 2))
            points = shape.points if len(shape.points) else np.array([corners.mean(axis=0), corners[1] - corners[0]])
            lines.append(f"{shape.label} {' '.join(f'{x:.6f}' for x in (points / each.size).ravel())}\n")
        write_bytes((out / "labels" / each.image).with_suffix(".txt"), "".join(lines).encode())
        marks += [mark_of(each.shapes), mark_of(numbered)]  # Some tasks' readers name the classes, and others do not.
    settings = {"train": "images", "val": "images", "names": list(classes), "flags": dict.fromkeys(marks, True)}
    write_text(out / "data.yaml", yaml.safe_dump(settings, allow_unicode=True, sort_keys=False))


WRITERS = {"labelme": write_labelme, "coco": write_coco, "yolo": write_yolo}
