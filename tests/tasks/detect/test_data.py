import json
import shutil

import numpy as np
import pytest
from helpers import save, snapshot

import minekeras
from minekeras import UserError
from minekeras.contracts.scanning import scan
from minekeras.tasks import task_spec

NAMES = ["coal", "矸石"]
TRUTH = {"a": [(8, 4, 40, 20, 0), (48, 10, 72, 36, 1)], "b": [(0, 0, 16, 40, 1)], "empty": []}


def write_images(folder, seed=0):
    for number, name in enumerate(TRUTH):
        save(folder / f"{name}.png", np.random.default_rng([seed, number]).integers(256, size=(40, 80), dtype=np.uint8))


def put(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))


def yolo(folder, separator=" ", decimal="."):
    for name, boxes in TRUTH.items():
        shares = [(c, (x + r) / 160, (y + b) / 80, (r - x) / 80, (b - y) / 40) for x, y, r, b, c in boxes]
        if boxes:
            lines = (separator.join(str(value).replace(".", decimal) for value in row) for row in shares)
            put(folder / f"{name}.txt", "\r\n\r\n".join(lines))


def voc(folder, encoding="utf-8"):
    for name, boxes in TRUTH.items():
        objects = "".join(
            f"<object><name> {NAMES[c]}</name><bndbox><ymax>{b}</ymax><xmin>{x}.0</xmin><ymin>{y}</ymin>"
            f"<xmax>{r}</xmax></bndbox></object>"
            for x, y, r, b, c in boxes
        )
        head = f'<?xml version="1.0" encoding="{encoding}"?><annotation><size><width>80</width><height>40</height>'
        put(folder / f"{name}.xml", f"{head}</size>{objects}</annotation>", encoding)


def coco(path, prefix="", names=TRUTH):
    images = [{"id": 7 + i, "file_name": f"{prefix}{n}.png", "width": 80, "height": 40} for i, n in enumerate(names)]
    annotations = [
        {"image_id": 7 + i, "category_id": 10 * c + 3, "bbox": [x, y, r - x, b - y]}
        for i, name in enumerate(names)
        for x, y, r, b, c in TRUTH[name]
    ]
    categories = [{"id": 13, "name": NAMES[1]}, {"id": 3, "name": NAMES[0]}]
    put(path, json.dumps({"images": images, "annotations": annotations, "categories": categories}))


def labelme(folder):
    for name, boxes in TRUTH.items():
        shapes = [{"label": NAMES[c], "shape_type": "rectangle", "points": [[r, y], [x, b]]} for x, y, r, b, c in boxes]
        put(folder / f"{name}.json", json.dumps({"shapes": shapes, "imagePath": f"..\\x\\{name}.png"}))


def classes(folder):
    put(folder / "classes.txt", "\n".join(NAMES))


def read(root):
    return scan(task_spec("detect").task(), root, {})


def assert_truth(samples):
    assert {s.key: s.boxes.round(4).tolist() for s in samples} == {k: [*map(list, v)] for k, v in TRUTH.items()}


LAYOUTS = {
    "yolo": ("images", lambda root: (yolo(root / "labels"), classes(root))),
    "yolo as labelImg saves it": (".", lambda root: (yolo(root), classes(root))),
    "yolo with commas": ("Images", lambda root: (yolo(root / "Labels", ","), classes(root / "Labels"))),
    "yolo with decimal commas": ("images", lambda root: (yolo(root / "labels", ";", ","), classes(root))),
    "yolo with yaml": (
        "images",
        lambda root: (yolo(root / "labels", "\t"), put(root / "data.yaml", "names:\n  1: 矸石\n  0: coal")),
    ),
    "voc": ("JPEGImages", lambda root: voc(root / "Annotations")),
    "voc in gbk": (".", lambda root: voc(root, "gbk")),
    "coco": ("images", lambda root: coco(root / "annotations.json", "C:\\belt\\images\\")),
    "coco in a folder": ("images", lambda root: coco(root / "annotations/instances_default.json")),
    "coco beside images": (".", lambda root: coco(root / "_annotations.coco.json")),
    "labelme": (".", labelme),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_format_gives_the_same_boxes(layout, tmp_path):
    write_images(tmp_path / LAYOUTS[layout][0])
    LAYOUTS[layout][1](tmp_path)
    before = snapshot(tmp_path)
    dataset = read(tmp_path)
    assert (dataset.classes, dataset.problems) == (NAMES, [])
    assert_truth(dataset.splits["all"])
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("images", "label"),
    [
        ("{}/images", lambda root, split: yolo(root / split / "labels")),
        ("images/{}", lambda root, split: yolo(root / "labels" / split)),
        ("{}2017", lambda root, split: coco(root / f"annotations/instances_{split}2017.json")),
        ("{}", lambda root, split: coco(root / split / "_annotations.coco.json")),
    ],
)
def test_splits_are_found(images, label, tmp_path):
    classes(tmp_path)
    for seed, split in enumerate(("train", "val")):
        write_images(tmp_path / images.format(split), seed)
        label(tmp_path, split)
    dataset = read(tmp_path)
    assert (list(dataset.splits), dataset.problems) == (["train", "val"], [])
    for split, samples in dataset.splits.items():
        assert_truth(samples)
        assert all(split in sample.name for sample in samples)


@pytest.mark.parametrize("kind", ["yaml", "coco", "voc"])
def test_splits_may_share_a_folder_of_images(kind, tmp_path):
    write_images(tmp_path / "images")
    for split, names in {"train": ["a", "empty"], "val": ["b"]}.items():
        if kind == "coco":
            coco(tmp_path / f"annotations/{split}.json", names=names)
        elif kind == "voc":
            voc(tmp_path / "Annotations")
            put(tmp_path / f"ImageSets/Main/{split}.txt", "\n".join(names))
        else:
            yolo(tmp_path / "labels")
            put(tmp_path / f"{split}.txt", "\n".join(f"/home/x/set/images/{name}.png" for name in names))
            put(tmp_path / "data.yaml", "train: D:\\set\\train.txt\nval: ./val.txt\ntest:\nnames: [no, 01]")
    dataset = read(tmp_path)
    assert {k: [s.key for s in v] for k, v in dataset.splits.items()} == {"train": ["a", "empty"], "val": ["b"]}
    assert dataset.classes == (["no", "01"] if kind == "yaml" else NAMES)


def test_a_bad_box_is_named_and_the_others_are_kept(tmp_path):
    write_images(tmp_path / "images")
    classes(tmp_path)
    good = "0 .5 .5 1.0008 .5\n1 .2 .2 .1 .1\n1 .2 .2 .1 .1\n0 .1 .1 .5 .1 .3 .5\n1 .8 .8 .2 .2 0.93\n"
    put(tmp_path / "labels/a.txt", good + "0 .5 .5 nan .5\n5 .5 .5 .1 .1\n0 .5")
    put(tmp_path / "labels/b.txt", "0 40 20 10 10")
    found = minekeras.check("detect", tmp_path)
    assert found["splits"]["all"] == {"n": 2, "boxes": {"coal": 2, "矸石": 2}, "empty_images": 1, "clipped_boxes": 1}
    for place in ("a.txt: line 6", "a.txt: line 7", "a.txt: line 8", "b.txt: line 1"):
        assert sum(place in problem for problem in found["problems"]) == 1


def test_an_image_that_was_never_labelled_is_not_taken_for_empty(tmp_path):
    write_images(tmp_path)
    with pytest.raises(UserError, match="has no labels"):
        read(tmp_path)
    voc(tmp_path)
    (tmp_path / "a.xml").unlink()
    save(tmp_path / "b.png", np.zeros((80, 40), np.uint8))
    dataset = read(tmp_path)
    assert [sample.key for sample in dataset.splits["all"]] == ["empty"]
    assert "a.png: has no labels" in dataset.problems[0]
    assert "b.xml: was drawn on an image of size (80, 40)" in dataset.problems[1]


def test_labelme_s_own_shapes_give_their_boxes(real_data, tmp_path):
    for name in ("primitives.json", "primitives.jpg"):
        shutil.copy(real_data / "labelme" / name, tmp_path)
    dataset = read(tmp_path)
    shapes = json.loads((tmp_path / "primitives.json").read_text())["shapes"]
    rectangle = next(shape for shape in shapes if shape["shape_type"] == "rectangle")
    wanted = [*np.sort(rectangle["points"], axis=0).ravel(), dataset.classes.index(rectangle["label"])]
    assert wanted in dataset.splits["all"][0].boxes.tolist()
    assert dataset.problems
    assert all("has no area" in problem for problem in dataset.problems)
