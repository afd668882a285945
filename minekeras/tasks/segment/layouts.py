"""Which image and label files belong to a split of segmentation data."""

import re
from collections import defaultdict
from pathlib import Path

from minekeras.datasets.layouts import Part, find_parts, listed_keys
from minekeras.io.files import by_key
from minekeras.io.images import IMAGE_SUFFIXES

_LABEL_FOLDERS = ("masks", "SegmentationClassPNG", "SegmentationClass", "ann_dir", "annotations", "labels", "mask")
_MASK_ENDING = re.compile(r"([_-](mask|label|gt|seg)|\.(jpe?g|png|bmp|tiff?))$")


def mask_parts(root: Path) -> tuple[str, dict[str, Part]]:
    """The layout's name, and its splits."""
    return find_parts(root, _LABEL_FOLDERS, "Segmentation")


def files_of(part: Part) -> tuple[dict[str, list[Path]], dict[str, list[Path]]]:
    """The image files and the label files, each by key. Without a folder of labels, LabelMe files may lie anywhere."""
    images = by_key(part.images, IMAGE_SUFFIXES)
    found = by_key(part.labels, {*IMAGE_SUFFIXES, ".json"}) if part.labels else {}
    found = found or by_key(part.images, {".json"}) or by_key(part.root, {".json"})
    labels: dict[str, list[Path]] = defaultdict(list)
    for key, paths in found.items():
        labels[key if key in images else _MASK_ENDING.sub("", key)] += paths
    if part.listing is None:
        return images, labels
    keys = listed_keys(part.listing)
    return {key: images.get(key, []) for key in keys}, {key: labels[key] for key in keys if key in labels}
