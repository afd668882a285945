"""YOLO's and Darknet's text files, one for each image, and the settings that go with them."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.errors import UserError
from minekeras.io.annotations.shapes import Annotation, Shape, as_points, number
from minekeras.io.classes import class_name
from minekeras.io.files import reading
from minekeras.io.text import read_text


def _is_pose(numbers: list[float]) -> bool:
    """Whether a box is followed by keypoints, each an x, a y and a visibility of 0, 1 or 2."""
    if len(numbers) < 7 or len(numbers) % 3 != 1 or not set(numbers[6::3]) <= {0, 1, 2}:
        return False
    if len(numbers) % 2 or 2 in numbers[6::3]:
        return True
    # A polygon along the image's edges has zeros and ones too. A keypoint is in its box, or is all zeros.
    keypoints = np.reshape(numbers[4:], (-1, 3))
    inside = (np.abs(keypoints[:, :2] - numbers[:2]) <= np.divide(numbers[2:4], 2)).all(axis=1)
    return min(numbers[2:4]) > 0 and bool(np.where(keypoints[:, 2], inside, ~keypoints.any(axis=1)).all())


def _shape(line: str, pose: bool) -> Shape:
    words = re.split(r"[\s;]+", line.strip(" \t;,"))
    name, *rest = (word.strip(',"') for word in (words if len(words) >= 5 else words[0].split(",")))
    numbers = [number(word) for word in rest]
    label = int(index[1]) if (index := re.fullmatch(r"([0-9]+)([.,]0*(e\+00)?)?", name)) else name
    if len(numbers) in (4, 5) or (pose and len(numbers) > 5) or _is_pose(numbers):  # A fifth is a confidence.
        x, y, width, height = numbers[:4]
        return Shape(label, "box", box=(x - width / 2, y - height / 2, x + width / 2, y + height / 2))
    if len(numbers) < 6 or len(numbers) % 2:
        raise ValueError("a line is a class and then x, y, width and height, or a polygon's points")
    return Shape(label, "polygon", as_points(numbers))


def read_yolo(path: Path, pose: bool = False) -> Annotation:
    """A line for each object: its class, then a box or a polygon. With `pose`, keypoints follow each box."""
    annotation = Annotation(path, "yolo", relative=True)
    for place, line in enumerate(read_text(path).splitlines(), 1):
        if line.strip(" \t;,") and not line.lstrip().startswith("#"):
            annotation.add(f"line {place}", _shape, line, pose)
    return annotation


def read_settings(path: Path) -> dict[str, Any]:
    """A `data.yaml`, or Darknet's `obj.data`. All values stay text, so that a class may be called "no" or "01"."""
    import yaml

    text = read_text(path)
    if path.suffix.lower() == ".data":
        pairs = (line.partition("=") for line in text.splitlines())
        return {key.strip().casefold(): value.strip() for key, equals, value in pairs if equals}
    with reading(path, "YAML"):
        # Windows paths in double quotes are no valid YAML, and are meant as they are typed.
        text = re.sub(r'"[A-Za-z]:\\[^"\n]*"', lambda quoted: re.sub(r"\\+", "/", quoted[0]), text)
        return {key.casefold(): value for key, value in (yaml.load(text, yaml.BaseLoader) or {}).items()}


def read_names(path: Path) -> dict[int, str]:
    """The classes of a `data.yaml`, by their numbers."""
    names = read_settings(path).get("names", [])
    if isinstance(names, str):
        raise UserError(f"{path}: its names must be a list, such as [coal, gangue]")
    with reading(path, "a list of names"):
        pairs = sorted((int(k), v) for k, v in names.items()) if isinstance(names, dict) else enumerate(names)
        return {index: class_name(name.strip()) or str(index) for index, name in pairs}
