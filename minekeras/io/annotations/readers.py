"""Which reader a label file goes to."""

from pathlib import Path

from minekeras.io.annotations.coco import parse_coco
from minekeras.io.annotations.cvat import parse_cvat
from minekeras.io.annotations.label_studio import image_of, parse_label_studio
from minekeras.io.annotations.labelme import read_labelme
from minekeras.io.annotations.shapes import Annotation, Project
from minekeras.io.annotations.voc import read_voc
from minekeras.io.annotations.yolo import read_yolo
from minekeras.io.files import reading
from minekeras.io.text import read_json, read_xml

SUFFIXES = (".txt", ".xml", ".json")  # Of files that label one image.
PROJECT_SUFFIXES = (".json", ".xml")


def read_annotation(path: Path, pose: bool = False) -> Annotation:
    """A file that labels one image. `pose` says that YOLO's lines hold keypoints."""
    suffix = path.suffix.lower()
    return read_yolo(path, pose) if suffix == ".txt" else read_voc(path) if suffix == ".xml" else read_labelme(path)


def read_project(path: Path) -> Project | None:
    """A file that labels many images. None if it is JSON or XML of another kind."""
    if path.suffix.lower() == ".xml":
        with reading(path, "CVAT XML"):
            return parse_cvat(path, root) if (root := read_xml(path)).tag == "annotations" else None
    content = read_json(path)
    if isinstance(content, dict) and content.keys() >= {"images", "categories"}:
        with reading(path, "COCO JSON"):
            return parse_coco(path, content)
    tasks = [content] if isinstance(content, dict) and content.keys() >= {"data", "annotations"} else content
    if isinstance(tasks, list) and any(image_of(task) and task.keys() & {"id", "data"} for task in tasks):
        with reading(path, "Label Studio JSON"):
            return parse_label_studio(path, tasks)
    return None
