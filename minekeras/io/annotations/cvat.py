"""CVAT's XML, for images and for video."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from minekeras.io.annotations.shapes import (
    Annotation,
    Kind,
    Project,
    Shape,
    as_points,
    ellipse,
    from_runs,
    number,
    rectangle,
    size_of,
    turned,
)
from minekeras.io.classes import class_name, distinct
from minekeras.io.images import check_pixels

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_KINDS: dict[str, Kind] = {"polygon": "polygon", "polyline": "line", "points": "point", "skeleton": "point"}


def _shape(item: Element, label: str) -> Shape:
    def numbers(*names: str) -> list[float]:
        return [number(item.attrib[name]) for name in names]

    drawn = partial(
        Shape, class_name(label), flags={each.get("name", ""): each.text for each in item.iter("attribute")}
    )
    degrees = number(item.get("rotation") or 0)
    if item.tag == "box":
        corners = rectangle(*numbers("xtl", "ytl", "xbr", "ybr"))
        return drawn("polygon", turned(corners, degrees, corners.mean(axis=0)))
    if item.tag == "ellipse":
        return drawn("polygon", ellipse(*[*numbers("cx", "cy", "rx", "ry"), degrees]))
    if item.tag == "mask":
        left, top, width, height = map(int, numbers("left", "top", "width", "height"))
        check_pixels(width, height, "a mask")
        bitmap = partial(from_runs, [int(run) for run in item.attrib["rle"].split(",")], height, width)
        return drawn("bitmap", as_points([left, top, left + width, top + height]), bitmap=bitmap)
    pairs = (pair for each in item.iter() for pair in each.get("points", "").split(";") if pair)
    return drawn(_KINDS.get(item.tag, "unknown"), as_points([pair.split(",") for pair in pairs]))


def parse_cvat(path: Path, root: Element) -> Project:
    """A tag on an image becomes one of its flags. A video's frames are the images `frame_000000` and so on."""
    labels = [each for each in root.iterfind("meta/*/labels/label") if each.find("parent") is None]
    listed = (each.findtext("name") for each in labels if each.findtext("type") not in ("tag", "skeleton", "points"))
    project = Project([], [class_name(name) for name in listed if name])
    subset = root.findtext("meta/task/subset") or root.findtext("meta/job/subset") or ""
    found: list[tuple[Annotation, Element, str]] = []
    for image in root.iterfind("image"):
        size, name = size_of(image.get("width"), image.get("height")), image.attrib["name"]
        tags = {each.get("label", ""): True for each in image.iterfind("tag")}
        project.annotations.append(Annotation(path, "cvat", size, name, None, image.get("subset", subset), tags))
        found += [(project.annotations[-1], item, item.get("label", "")) for item in image if item.tag != "tag"]
    frames: dict[tuple[str, str], Annotation] = {}
    size = size_of(*(root.findtext(f"meta//original_size/{side}") for side in ("width", "height")))
    for track in root.iterfind("track"):
        for item in (item for item in track if item.get("frame") and item.get("outside") != "1"):
            name, part = f"frame_{int(item.attrib['frame']):06}", track.get("subset", subset)
            frame = frames.setdefault((name, part), Annotation(path, "cvat", size, name, None, part))
            found.append((frame, item, track.get("label", "")))
    if frames:
        project.annotations += frames.values()
        project.rest = Annotation(path, "cvat", size)
    for annotation, item, label in sorted(found, key=lambda each: int(each[1].get("z_order") or 0)):
        annotation.add(f"{annotation.image}: <{item.tag}>", _shape, item, label)
    drawn = (shape for each in project.annotations for shape in each.shapes if shape.kind not in ("point", "unknown"))
    project.classes = distinct([*project.classes, *(str(shape.label) for shape in drawn)])
    return project
