"""From shapes to the pixels that they cover."""

import math

import numpy as np
from PIL import Image, ImageDraw

from minekeras.errors import UserError
from minekeras.io.annotations.shapes import Annotation, Shape, rectangle
from minekeras.io.classes import IGNORE_NAME

# LabelMe's own export draws lines and points this large.
LINE_WIDTH, POINT_RADIUS = 10, 5


def is_outline(shape: Shape, annotation: Annotation) -> bool:
    """Whether a shape says which pixels are its object's. Only LabelMe gives a point an area."""
    return shape.kind not in ("box", "unknown") and (shape.kind != "point" or annotation.format == "labelme")


def _fill(canvas: Image.Image, polygon: np.ndarray, value: int) -> None:
    """Paint the pixels whose centres are inside, as COCO does. A hole may be joined to the rim by a cut of no width."""
    from pycocotools import mask

    corner = np.clip(np.floor(polygon.min(axis=0)), 0, canvas.size).astype(int)
    width, height = (np.clip(np.ceil(polygon.max(axis=0)), 0, canvas.size).astype(int) - corner).tolist()
    if width and height:
        (runs,) = mask.frPyObjects([(polygon - corner).ravel().tolist()], height, width)
        canvas.paste(value, tuple(corner.tolist()), Image.fromarray(mask.decode(runs) > 0))


def _draw(canvas: Image.Image, shape: Shape, value: int, with_rim: bool) -> None:
    pen, points = ImageDraw.Draw(canvas), [(x, y) for x, y in shape.points.tolist()]
    if shape.kind == "bitmap":
        pixels = shape.pixels()
        if not points and pixels.shape[::-1] != canvas.size:
            raise UserError(f"{shape.where}: is a mask of size {pixels.shape[::-1]}, but its image is {canvas.size}")
        left, top = shape.points.min(axis=0) if points else (0, 0)
        canvas.paste(value, (int(left), int(top)), Image.fromarray(pixels))
    elif shape.kind == "line":
        pen.line(points, value, LINE_WIDTH)
    elif shape.kind == "circle":
        pen.circle(points[0], math.dist(points[0], points[1]), value)
    elif shape.kind == "point":
        for point in points:
            pen.circle(point, POINT_RADIUS, value)
    elif not with_rim:
        for piece in np.split(shape.points, shape.starts):
            _fill(canvas, piece, value)
    elif shape.kind == "rectangle":
        pen.rectangle(shape.bounds(), value)
    else:
        pen.polygon(points, value, value)


def paint(annotation: Annotation) -> tuple[np.ndarray, list[str]]:
    """Draw the shapes of an annotation that is `on` its image, in order. LabelMe's get their rims, as in its export.

    Returns indices into a list of labels whose first, "", is the rest. What is undrawn within the box of an object
    without an outline may be either, so it is `IGNORE_NAME`.
    """
    assert annotation.size
    drawn = [shape for shape in annotation.shapes if is_outline(shape, annotation)]
    labels = list(dict.fromkeys(["", IGNORE_NAME, *(str(shape.label) for shape in drawn)]))
    if len(labels) > 256:
        raise UserError(f"{annotation.path}: has more than the limit of 255 classes")
    canvas = Image.new("L", annotation.size)
    for shape in annotation.shapes:
        if shape.kind in ("box", "unknown") and (shape.box or len(shape.points)):
            _fill(canvas, rectangle(*shape.bounds()), 1)
    for shape in drawn:
        _draw(canvas, shape, labels.index(str(shape.label)), annotation.format == "labelme")
    return np.asarray(canvas), labels
