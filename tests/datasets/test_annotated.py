"""Every format for every task, and the oddities that must cost no more than themselves."""

import numpy as np
import pytest
from helpers import save
from labelling import CORNERS, MASK, YOLO, coco, cvat, label_studio, photo, put, runs, voc

import minekeras
from minekeras import UserError
from minekeras.contracts.scanning import scan
from minekeras.tasks import task_spec
from minekeras.tasks.segment.coding import Coding

FILES = ["a.png", "b.png", "c.png"]
COAL = {"label": "coal", "shape_type": "rectangle", "points": CORNERS.tolist()}


def each(root, suffix, content):
    for name in FILES:
        put((root / name).with_suffix(suffix), content)


def video(root):
    boxes = "".join(f'<box frame="{n}" outside="{n // 3}" xtl="8" ytl="8" xbr="40" ybr="32"/>' for n in range(4))
    put(root / "annotations.xml", f'<annotations><track label="coal">{boxes}</track></annotations>')
    for number, name in enumerate(FILES):
        (root / name).rename(root / f"frame_{number:06}.PNG")


ROBOFLOW = [{"id": 0, "name": "belt", "supercategory": "none"}, {"id": 1, "name": "coal", "supercategory": "belt"}]
RUNS = {"size": MASK.shape, "counts": runs(MASK.T)}
FORMATS = {
    "coco": lambda root: put(root / "result.json", coco(FILES)),
    "coco runs": lambda root: put(root / "result.json", coco(FILES, segmentation=RUNS, bbox=[])),
    "coco of roboflow": lambda root: put(root / "_annotations.coco.json", coco(FILES, ROBOFLOW)),
    "coco repeated": lambda root: put(root / "x.json", coco(FILES, [{"id": i, "name": "coal"} for i in (0, 1)])),
    "yolo": lambda root: (each(root, ".txt", YOLO), put(root / "classes.txt", "coal")),
    "yolo repeated": lambda root: (each(root, ".txt", f"1{YOLO[1:]}"), put(root / "data.yaml", "names: [coal, Coal]")),
    "pascal-voc": lambda root: each(root, ".xml", voc()),
    "cvat": lambda root: put(root / "annotations.xml", cvat({"default": FILES})),
    "cvat video": video,
    "label-studio": lambda root: put(root / "project-3.json", label_studio(FILES)),
}


@pytest.fixture
def root(tmp_path):
    for name in FILES:
        photo(tmp_path / name)
    return tmp_path


def read(task, root):
    dataset = scan(task_spec(task).task(), root, {})
    return dataset, dataset.splits["all"]


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_masks_and_boxes(name, root):
    FORMATS[name](root)
    dataset, samples = read("segment", root)
    assert (dataset.layout, dataset.classes, dataset.problems) == (name.split()[0], ["background", "coal"], [])
    np.testing.assert_array_equal([sample.read_mask(Coding(**dataset.labels)) for sample in samples], [MASK] * 3)
    dataset, samples = read("detect", root)
    assert (dataset.layout, dataset.classes, dataset.problems) == (name.split()[0], ["coal"], [])
    np.testing.assert_allclose([sample.boxes for sample in samples], [[[8, 8, 40, 32, 0]]] * 3)


def test_a_first_class_that_is_never_drawn_is_no_background(root):
    put(root / "x.json", coco(FILES, [{"id": 0, "name": "rock"}, {"id": 1, "name": "coal"}]))
    assert read("segment", root)[0].classes == ["background", "rock", "coal"]


def test_a_name_that_is_listed_twice_is_one_class(root):
    put(root / "classes.txt", "background\ncoal\nCoal\nrock")
    for value, name in enumerate(FILES, 1):
        save(root / f"{name[0]}_mask.png", MASK * value)
    dataset, samples = read("segment", root)
    assert dataset.classes == ["background", "coal", "rock"]
    assert [sample.read_mask(Coding(**dataset.labels)).max() for sample in samples] == [1, 1, 2]


def test_labels_that_cannot_serve_a_task_are_refused(root):
    put(root / "x.json", coco(FILES, segmentation=[]))
    with pytest.raises(UserError, match="has only boxes"):
        read("segment", root)
    (root / "x.json").unlink()
    save(root / "a_mask.png", MASK)
    with pytest.raises(UserError, match="has masks"):
        read("detect", root)


def test_turned_and_unknown_shapes_cost_no_file(root):
    turned = {"label": "gangue", "shape_type": "rotation", "points": [[50, 20], [60, 30], [54, 36], [44, 26]]}
    star = {"label": "gangue", "shape_type": "star", "points": [[44, 40], [54, 44]]}
    eye = {"label": "eye", "shape_type": "point", "points": [[20, 20]]}
    for name, shapes in zip("abc", ([turned], [star], [eye] * 9), strict=True):
        put(root / f"{name}.json", {"shapes": [COAL, *shapes]})
    dataset, samples = read("detect", root)
    assert (dataset.classes, [len(sample.boxes) for sample in samples]) == (["coal", "gangue"], [2, 1, 1])
    assert samples[0].boxes[1].tolist() == [44, 20, 60, 36, 1]
    (problem,) = dataset.problems
    assert "b.json: shape 2: gangue is of an unknown type of shape, so its object is unlabelled" in problem
    dataset, samples = read("segment", root)
    assert dataset.problems == [problem]
    assert (samples[1].read_mask(Coding(**dataset.labels)) == 255).sum() == 40


def test_an_object_without_an_outline_or_a_class_is_ignored_and_named(root):
    each(root, ".txt", YOLO)
    put(root / "classes.txt", "coal")
    put(root / "a.txt", f"{YOLO}\n0 .75 .5 .5 1")
    put(root / "b.txt", f"{YOLO}\n7 .75 0 1 0 1 1 .75 1")
    dataset, samples = read("segment", root)
    masks = [sample.read_mask(Coding(**dataset.labels)) for sample in samples]
    assert [[(mask == value).sum() for value in (1, 255)] for mask in masks] == [
        [768, 1536 - 192],
        [768, 768],
        [768, 0],
    ]
    assert ["a.txt: line 2" in dataset.problems[0], "b.txt: has 7" in dataset.problems[1]] == [True, True]


def test_a_yaml_says_that_lines_hold_keypoints(root):
    each(root, ".txt", "0 .375 .5 .5 .5 .3 .4 .4 .6")
    put(root / "data.yaml", "kpt_shape: [2, 2]\nnames: [coal]")
    assert read("detect", root)[1][0].boxes.tolist() == [[8, 12, 40, 36, 0]]


def test_cvat_s_polylines_are_true_beams(root):
    line = '<polyline label="beam" points="0.5,0.5;60.5,40.5"/>'
    put(root / "annotations.xml", f'<annotations><image name="a.png">{line}</image></annotations>')
    assert read("laser", root)[1][0].lines[0].ends.tolist() == [[0, 0], [60, 40]]


@pytest.mark.parametrize(
    ("found", "precision"), [([], 1), ([[44, 8, 60, 32]], 1), ([[44, 8, 60, 32]] * 2, 1), ([[46, 10, 50, 14]], 0.5)]
)
def test_a_difficult_object_is_neither_missed_nor_wrongly_found(found, precision, root, tmp_path_factory):
    box = "<bndbox><xmin>44</xmin><ymin>8</ymin><xmax>60</xmax><ymax>32</ymax></bndbox>"
    put(root / "a.xml", voc(f"<object><name>coal</name><difficult>1</difficult>{box}</object>"))
    boxes = [{"label": "coal", "score": 0.9, "xyxy": xyxy} for xyxy in [*found, [8, 8, 40, 32]]]
    rows = put(tmp_path_factory.mktemp("found") / "results.jsonl", {"source": "a.png", "boxes": boxes})
    scores = minekeras.evaluate("detect", root, rows.parent)
    assert (scores["recall"], scores["precision"], scores["map50"]) == (1, precision, precision)
