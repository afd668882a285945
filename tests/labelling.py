"""Small data sets as labelling tools export them. Each image has coal at (8, 8) to (40, 32), a quarter of its area."""

import json
from itertools import groupby
from pathlib import PurePath

import numpy as np
from helpers import save

WIDTH, HEIGHT = 64, 48
CORNERS = np.array([[8, 8], [40, 8], [40, 32], [8, 32]])
MASK = np.zeros((HEIGHT, WIDTH), np.uint8)
MASK[8:32, 8:40] = 1
YOLO = "0 " + " ".join(map(str, (CORNERS / (WIDTH, HEIGHT)).ravel()))


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def photo(path):
    return save(path, np.random.default_rng(list(str(path).encode())).integers(256, size=MASK.shape, dtype=np.uint8))


def runs(mask):
    return [0] * int(mask.flat[0]) + [len(list(run)) for _, run in groupby(mask.ravel())]


def brush(mask):
    """Label Studio's bits: the count, the bits of a value and of four kinds of length, then a block for each run."""
    bits = f"{4 * mask.size:032b}{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}"
    for value, run in groupby(np.repeat(mask.ravel(), 4)):
        length, byte = len(list(run)), f"{255 * int(value):08b}"
        bits += f"000{length - 1:03b}{byte * length}" if length <= 4 else f"111{length - 1:016b}{byte}"
    return np.packbits(list(map(int, bits))).tolist()


def coco(names, categories=({"id": 1, "name": "coal"},), **fields):
    shape = {"category_id": 1, "bbox": [8, 8, 32, 24], "segmentation": [CORNERS.ravel().tolist()]} | fields
    return {
        "images": [{"id": i, "file_name": name, "width": WIDTH, "height": HEIGHT} for i, name in enumerate(names)],
        "annotations": [shape | {"image_id": i} for i in range(len(names))],
        "categories": list(categories),
    }


def cvat(subsets):
    shape = '<polygon label="coal" points="8,8;40,8;40,32;8,32" z_order="0"/>'
    images = (
        f'<image name="{name}" subset="{subset}" width="{WIDTH}" height="{HEIGHT}">{shape}</image>'
        for subset, names in subsets.items()
        for name in names
    )
    labels = "<labels><label><name>coal</name></label></labels>"
    return f"<annotations><meta><project>{labels}</project></meta>{''.join(images)}</annotations>"


def label_studio(names):
    value = {"points": (CORNERS * 100 / (WIDTH, HEIGHT)).tolist(), "polygonlabels": ["coal"]}
    result = [{"original_width": WIDTH, "original_height": HEIGHT, "value": value}]
    return [
        {
            "id": i,
            "data": {"image": f"/data/upload/3/0a1b2c3d-{PurePath(name).name}"},
            "annotations": [{"result": result}],
        }
        for i, name in enumerate(names)
    ]


def voc(*more):
    box = "<bndbox><xmin>8</xmin><ymin>8</ymin><xmax>40</xmax><ymax>32</ymax></bndbox>"
    outline = "".join(f"<x{i}>{x}</x{i}><y{i}>{y}</y{i}>" for i, (x, y) in enumerate(CORNERS, 1))
    return (
        f"<annotation><object><name>coal</name>{box}<polygon>{outline}</polygon></object>{''.join(more)}</annotation>"
    )
