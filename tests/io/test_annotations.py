"""The readers of labels, and the pixels that their shapes cover."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from labelling import brush, put, runs
from PIL import Image
from pycocotools import mask as coco_masks
from skimage.measure import points_in_poly

from minekeras import UserError
from minekeras.io.annotations.labelme import image_path
from minekeras.io.annotations.painting import paint
from minekeras.io.annotations.readers import read_annotation, read_project
from minekeras.io.annotations.shapes import Annotation, Shape


def labelme(path, shapes, **fields):
    return read_annotation(put(path, {"shapes": shapes, **fields}))


def covered(annotation, size, label):
    pixels, labels = paint(annotation.on(size))
    return pixels == labels.index(label)


def test_every_kind_of_labelme_shape_is_drawn(real_data):
    annotation = read_annotation(real_data / "labelme/primitives.json")
    size = Image.open(image_path(annotation)).size
    area = {shape.label: covered(annotation, size, shape.label).sum() for shape in annotation.shapes}
    assert area["rectangle"] == 101 * 101 + 152 * 103
    assert area["circle"] == pytest.approx(np.pi * (30**2 + 41**2), rel=0.03)
    assert area["line"] == pytest.approx(10 * np.hypot(28, 46), rel=0.15)
    assert min(area.values()) > 70


def test_a_rectangle_may_be_dragged_from_any_corner(tmp_path):
    annotation = labelme(tmp_path / "a.json", [{"label": "a", "shape_type": "rectangle", "points": [[4, 1], [2, 3]]}])
    assert np.argwhere(covered(annotation, (6, 6), "a"))[[0, -1]].tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("stated", "expected"),
    [("..\\dir\\x.jpg", "../dir/x.jpg"), ("D:\\photos\\x.jpg", "x.jpg"), ("\\\\host\\share\\x.jpg", "x.jpg")],
)
def test_windows_image_paths(tmp_path, stated, expected):
    assert image_path(labelme(tmp_path / "a.json", [], imagePath=stated)) == tmp_path / expected


@pytest.mark.parametrize(
    "shape",
    [
        {"label": "a", "points": [[0, 0], [1, 1]]},
        {"label": "a", "points": [[0, 0], [1, 1], [float("nan"), 3]]},
        {"label": "a", "points": [[0, 0]], "shape_type": "star"},
        {"points": [[0, 0], [1, 1], [0, 1]]},
    ],
)
def test_a_bad_shape_is_named_and_costs_no_other(tmp_path, shape):
    annotation = labelme(tmp_path / "a.json", [shape, {"label": "b", "points": [[0, 0], [3, 0], [0, 3]]}])
    (fault,) = annotation.faults
    assert "a.json: shape 1" in fault
    assert "unlabelled" in fault
    assert covered(annotation, (4, 4), "b").sum() == 10


def test_labels_drawn_on_a_turned_image_are_refused(tmp_path):
    with pytest.raises(UserError, match="drawn on an image of size"):
        labelme(tmp_path / "a.json", [], imageWidth=4, imageHeight=6).on((6, 4))


def test_flags_are_carried(tmp_path):
    shape = {"label": "a", "points": [[0, 0], [3, 0], [0, 3]], "flags": {"sure": False}}
    annotation = labelme(tmp_path / "a.json", [shape], flags={"model-labelled": True})
    assert (annotation.flags, annotation.shapes[0].flags) == ({"model-labelled": True}, {"sure": False})
    images = [{"id": 1, "file_name": "a.jpg"}, {"id": 2, "file_name": "b.jpg", "flags": {"model-labelled": False}}]
    content = {"info": {"flags": {"model-labelled": True}}, "images": images, "categories": []}
    project = read_project(put(tmp_path / "coco.json", content))
    assert [each.flags["model-labelled"] for each in project.annotations] == [True, False]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(-20, 60), st.floats(-20, 50)), min_size=3, max_size=6))
def test_a_polygon_covers_the_pixels_whose_centres_are_inside(corners):
    annotation = Annotation(None, "coco", shapes=[Shape("a", "polygon", np.array(corners))])
    centres = np.argwhere(np.ones((30, 40)))[:, ::-1] + 0.5
    nearby = [points_in_poly(centres + step, corners) for step in np.mgrid[-0.4:0.4:9j, -0.4:0.4:9j].reshape(2, -1).T]
    sure = np.all(nearby, axis=0) | ~np.any(nearby, axis=0)
    assert (covered(annotation, (40, 30), "a").ravel() != nearby[0])[sure].mean() < 0.005


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 1000))
def test_every_run_length_code_gives_its_mask_back(tmp_path_factory, seed):
    folder, mask = tmp_path_factory.mktemp("runs"), np.random.default_rng(seed).random((7, 11)) < 0.5
    packed = coco_masks.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()
    projects = []
    for counts in (packed, runs(mask.T)):
        item = {"image_id": 1, "category_id": 1, "segmentation": {"size": [7, 11], "counts": counts}}
        images, categories = [{"id": 1, "file_name": "a.png"}], [{"id": 1, "name": "a"}]
        projects.append(("coco.json", json.dumps({"images": images, "categories": categories, "annotations": [item]})))
    cvat = f'<mask label="a" left="0" top="0" width="11" height="7" rle="{str(runs(mask))[1:-1]}"/>'
    projects.append(("cvat.xml", f'<annotations><image name="a.png">{cvat}</image></annotations>'))
    region = {"original_width": 11, "original_height": 7, "value": {"rle": brush(mask), "brushlabels": ["a"]}}
    projects.append(("studio.json", [{"data": {"image": "a.png"}, "annotations": [{"result": [region]}]}]))
    for name, content in projects:
        (annotation,) = read_project(put(folder / name, content)).annotations
        np.testing.assert_array_equal(covered(annotation, (11, 7), "a"), mask)


def test_a_yolo_polygon_may_have_a_hole(tmp_path):
    ring = np.array([1, 1, 9, 1, 9, 9, 1, 9, 1, 1, 3, 4, 3, 7, 7, 7, 7, 4, 3, 4]) / 10
    annotation = read_annotation(put(tmp_path / "a.txt", f"0 {' '.join(map(str, ring))}"))
    expected = np.zeros((10, 10), bool)
    expected[1:9, 1:9], expected[4:7, 3:7] = True, False
    np.testing.assert_array_equal(covered(annotation, (10, 10), "0"), expected)


@pytest.mark.parametrize(
    ("line", "pose", "bounds"),
    [
        (".5 .5 .2 .4 .45 .5 2 .55 .6 2", False, (0.4, 0.3, 0.6, 0.7)),
        (".5 .5 .2 .4 .45 .5 1", False, (0.4, 0.3, 0.6, 0.7)),
        (".5 .5 .2 .4 .45 .5 1 0 0 0", False, (0.4, 0.3, 0.6, 0.7)),
        (".5 .5 .2 .4 .45 .5 .55 .6", True, (0.4, 0.3, 0.6, 0.7)),
        (".5 .1 .9 .5 .5 .9 .1 .5", False, (0.1, 0.1, 0.9, 0.9)),
        (".2 .3 .5 .2 .9 .4 1 .8 .3 1", False, (0.2, 0.2, 1, 1)),
        ("0 0 1 0 1 1 0 1 0 0", False, (0, 0, 1, 1)),
    ],
)
def test_keypoints_are_told_from_polygons(tmp_path, line, pose, bounds):
    assert read_annotation(put(tmp_path / "a.txt", f"0 {line}"), pose).shapes[0].bounds() == pytest.approx(bounds)


def test_turned_shapes_turn_about_each_tool_s_own_pivot(tmp_path):
    shapes = '<box label="a" xtl="10" ytl="20" xbr="50" ybr="30" rotation="90"/>'
    shapes += '<ellipse label="a" cx="30" cy="25" rx="20" ry="5" rotation="90"/>'
    cvat = read_project(put(tmp_path / "a.xml", f'<annotations><image name="a.png">{shapes}</image></annotations>'))
    sides = "<cx>30</cx><cy>25</cy><w>40</w><h>10</h><angle>1.5707963268</angle>"
    voc = f"<annotation><object><name>a</name><robndbox>{sides}</robndbox></object></annotation>"
    box = {"x": 17.5, "y": 5, "width": 20, "height": 10, "rotation": 90, "rectanglelabels": ["a"]}
    oval = {"x": 15, "y": 25, "radiusX": 10, "radiusY": 5, "rotation": 90, "ellipselabels": ["a"]}
    regions = [each | {"original_width": 200, "original_height": 100} for each in (box, oval)]
    studio = read_project(put(tmp_path / "a.json", [{"id": 1, "image": "a.png", "label": regions}]))
    found = [*cvat.annotations, *studio.annotations, read_annotation(put(tmp_path / "b.xml", voc))]
    around = [[35, 5], [35, 45], [25, 45], [25, 5]]
    found.append(labelme(tmp_path / "b.json", [{"label": "a", "shape_type": "ellipse", "points": around}]))
    np.testing.assert_allclose([shape.bounds() for each in found for shape in each.shapes], [(25, 5, 35, 45)] * 6)


def test_label_studio_s_last_finished_annotation_counts(tmp_path):
    def done(label, **more):
        size, corners = {"original_width": 10, "original_height": 10}, {"x": 0, "y": 0, "width": 50, "height": 50}
        results = [{"id": "r", "value": corners} | size, {"id": "r", "value": corners | {"labels": [label]}} | size]
        return {"result": results, **more}

    tasks = [
        {"data": {"img": "/data/local-files/?d=my%20set/a.jpg"}, "annotations": [done("old"), done("new")]},
        {"data": {"img": "b.jpg?sig=1"}, "annotations": [done("true", ground_truth=True), done("new")]},
        {"data": {"img": "c.jpg"}, "annotations": [done("no", was_cancelled=True)], "predictions": [done("no")]},
    ]
    found = read_project(put(tmp_path / "a.json", tasks)).annotations
    labels = {each.image: [shape.label for shape in each.shapes] for each in found}
    assert labels == {"my set/a.jpg": ["new"], "b.jpg": ["true"]}
