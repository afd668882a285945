"""Pascal VOC's XML files: one for each image."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

from minekeras.errors import UserError
from minekeras.io.annotations.shapes import Annotation, Shape, as_points, number, rectangle, size_of, turned
from minekeras.io.classes import class_name
from minekeras.io.files import reading
from minekeras.io.text import read_xml

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element


def _shape(item: Element) -> Shape:
    """Roboflow adds a `polygon` to the box, and roLabelImg has a `robndbox` in its place."""
    name = class_name(item.findtext("name") or "")
    difficult = (item.findtext("difficult") or "").strip().casefold() in ("1", "true")
    values = [item.findtext(f"bndbox/{tag}") for tag in ("xmin", "xmax", "ymin", "ymax")]
    if not all(values) and item.find("robndbox") is not None:
        x, y, w, h, angle = (number(item.findtext(f"robndbox/{tag}")) for tag in ("cx", "cy", "w", "h", "angle"))
        corners = turned(rectangle(x - w / 2, y - h / 2, x + w / 2, y + h / 2), math.degrees(angle), (x, y))
        return Shape(name, "polygon", corners, difficult=difficult)
    if not all(values):
        raise ValueError("it needs a bndbox with xmin, ymin, xmax and ymax")
    (left, right), (top, bottom) = sorted(map(number, values[:2])), sorted(map(number, values[2:]))
    outline = [number(each.text) for each in item.iterfind("polygon/*") if each.tag[0] in "xy"]
    if len(outline) < 6 or len(outline) % 2:
        return Shape(name, "box", box=(left, top, right, bottom), difficult=difficult)
    return Shape(name, "polygon", as_points(outline), box=(left, top, right, bottom), difficult=difficult)


def read_voc(path: Path) -> Annotation:
    """Its corners are taken as pixel edges, which is how labelling tools write them."""
    root = read_xml(path)
    if root.tag != "annotation":
        raise UserError(f"{path}: not Pascal VOC XML, as its top element is not <annotation>")
    with reading(path, "Pascal VOC XML"):
        annotation = Annotation(path, "pascal-voc", size_of(root.findtext("size/width"), root.findtext("size/height")))
    for place, item in enumerate(root.findall("object"), 1):
        annotation.add(f"object {place}", _shape, item)
    return annotation
