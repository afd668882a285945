"""What every reader of labels gives."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from minekeras.errors import UserError
from minekeras.io.files import reading

# A "box" only bounds its object, where a "rectangle" was drawn as its outline. An "unknown" shape is of no use but
# to say roughly where an object was left unlabelled.
Kind = Literal["box", "rectangle", "polygon", "circle", "bitmap", "line", "point", "unknown"]
Corners = tuple[float, float, float, float]
Size = tuple[int, int]

UNLABELLED = "so its object is unlabelled"
FARTHEST = 1e6
_FEWEST_POINTS = {"rectangle": 2, "polygon": 3, "circle": 2, "line": 2, "point": 1}


@dataclass(frozen=True, eq=False)
class Shape:
    """One labelled object. (0, 0) is the outer corner of the first pixel."""

    label: str | int  # A name, or an index into the list of classes.
    kind: Kind
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))  # A circle has its centre and a rim point.
    starts: tuple[int, ...] = ()  # Where in `points` each further piece of a polygon starts.
    box: Corners | None = None  # Left, top, right and bottom, if the file states them.
    bitmap: Callable[[], np.ndarray] | None = None  # Decodes the pixels from its box's corner, or of the whole image.
    crowd: bool = False  # COCO's mark for a heap that was not labelled piece by piece.
    difficult: bool = False  # Pascal VOC's mark for an object that need not be found.
    flags: Mapping[str, Any] = field(default_factory=dict)
    where: str = ""  # The file, and the place in it.

    def pixels(self) -> np.ndarray:
        """A bitmap's booleans."""
        assert self.bitmap
        with reading(Path(self.where), "a mask"):
            return self.bitmap()

    def bounds(self) -> Corners:
        """The box around it."""
        if self.box:
            return self.box
        points = self.points
        if self.kind == "circle":
            points = points[0] + np.outer((-1, 1), [math.dist(*points[:2])] * 2)
        elif self.bitmap and not len(points):
            pixels = self.pixels()
            xs, ys = (np.flatnonzero(pixels.any(axis=axis)) for axis in (0, 1))
            return (xs[0], ys[0], xs[-1] + 1, ys[-1] + 1) if len(xs) else (0, 0, 0, 0)
        (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
        return left, top, right, bottom

    def scaled(self, width: int, height: int) -> Shape:
        """The shape in pixels, if it was in shares of an image of this size."""
        box = self.box and (self.box[0] * width, self.box[1] * height, self.box[2] * width, self.box[3] * height)
        return replace(self, points=self.points * (width, height), box=box)


@dataclass
class Annotation:
    """What a file says of one image."""

    path: Path
    format: str
    size: Size | None = None  # Width and height of the image that was labelled.
    image: str = ""  # The image's path as the file states it, perhaps on another computer.
    image_data: bytes | None = None  # The image file itself, if it is inside.
    subset: str = ""  # The split that the file puts the image in.
    flags: Mapping[str, Any] = field(default_factory=dict)  # What else it says of the image, such as who labelled it.
    relative: bool = False  # Whether coordinates are shares of the image's width and height.
    shapes: list[Shape] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # One for each shape that cannot be used.

    def add(self, place: str, parse: Callable[..., Shape], *item: Any) -> None:
        """Add the shape that `parse` makes of `item`, or else a fault."""
        where = f"{self.path}: {place}"
        try:
            with reading(Path(where), "a shape"):
                shape = parse(*item)
                if shape.label == "":
                    raise ValueError("it has no label")
                if not (np.abs(np.append(shape.points, shape.box or ())) < FARTHEST).all():
                    raise ValueError("a number is not finite, or far too large")
                if len(shape.points) < _FEWEST_POINTS.get(shape.kind, 0):
                    raise ValueError(f"it has too few points for a {shape.kind}")
        except UserError as error:
            self.faults.append(f"{error}, {UNLABELLED}")
            return
        if shape.kind == "unknown":
            self.faults.append(f"{where}: {shape.label} is of an unknown type of shape, {UNLABELLED}")
        self.shapes.append(replace(shape, where=where))

    def on(self, size: Size) -> Annotation:
        """The same in the pixels of an image of this size, without the copy of the image."""
        if self.size not in (None, size):
            raise UserError(
                f"{self.path}: was drawn on an image of size {self.size}, but {self.image or 'it'} is {size}"
            )
        shapes = [shape.scaled(*size) for shape in self.shapes] if self.relative else self.shapes
        return replace(self, size=size, relative=False, shapes=shapes, image_data=None)


@dataclass
class Project:
    """A file that labels many images."""

    annotations: list[Annotation]
    classes: list[str] = field(default_factory=list)  # That it lists, in order.
    faults: list[str] = field(default_factory=list)  # That belong to no image.
    rest: Annotation | None = None  # What holds for an image that it does not name, as in a video's empty frames.


def number(text: object) -> float:
    """A number, perhaps with a decimal comma."""
    return float(str(text).replace(",", "."))


def size_of(width: object, height: object) -> Size | None:
    """A stated size. Tools write 0 or nothing if they do not know it."""
    size = round(number(width or 0)), round(number(height or 0))
    return size if all(size) else None


def as_points(values: Any) -> np.ndarray:
    """Pairs, or x and y in turn, as an (n, 2) array."""
    return np.array(values, float).reshape(-1, 2)


def flags_of(item: Any) -> dict[str, Any]:
    """The `flags` of a JSON object."""
    return dict(flags) if isinstance(item, dict) and isinstance(flags := item.get("flags"), dict) else {}


def turned(points: np.ndarray, degrees: float, pivot: Any) -> np.ndarray:
    """Points turned clockwise, as seen in the image."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return (points - pivot) @ [[cos, sin], [-sin, cos]] + pivot if degrees else points


def rectangle(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    """The four corners."""
    return as_points([left, top, right, top, right, bottom, left, bottom])


def ellipse(x: float, y: float, across: float, down: float, degrees: float = 0) -> np.ndarray:
    """A polygon that follows an ellipse with this centre and these radii."""
    angles = np.radians(np.arange(0, 360, 2))
    return turned(np.c_[x + across * np.cos(angles), y + down * np.sin(angles)], degrees, (x, y))


def from_runs(runs: Any, rows: int, columns: int) -> np.ndarray:
    """The booleans of which `runs` counts the false and the true ones in turn, row by row."""
    if sum(runs) != rows * columns:
        raise ValueError("its runs do not add up to its size")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(rows, columns)
