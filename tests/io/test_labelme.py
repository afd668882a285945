import json

import numpy as np
import pytest
from PIL import Image

from minekeras import UserError
from minekeras.io.labelme import read_annotation


def write(path, shapes, **fields):
    path.write_text(json.dumps({"shapes": shapes, **fields}))
    return read_annotation(path)


def test_every_kind_of_shape_is_drawn(real_data):
    annotation = read_annotation(real_data / "labelme/primitives.json")
    pixels, labels = annotation.paint(*Image.open(annotation.image_path).size)
    area = dict(zip(labels, np.bincount(pixels.ravel()), strict=True))
    assert area["rectangle"] == 101 * 101 + 152 * 103
    assert area["circle"] == pytest.approx(np.pi * (30**2 + 41**2), rel=0.03)
    assert area["line"] == pytest.approx(10 * np.hypot(28, 46), rel=0.15)
    assert min(area.values()) > 70


def test_a_rectangle_may_be_dragged_from_any_corner(tmp_path):
    annotation = write(tmp_path / "a.json", [{"label": "a", "shape_type": "rectangle", "points": [[4, 1], [2, 3]]}])
    assert np.argwhere(annotation.paint(6, 6)[0])[[0, -1]].tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("stated", "expected"),
    [("..\\dir\\x.jpg", "../dir/x.jpg"), ("D:\\photos\\x.jpg", "x.jpg"), ("\\\\host\\share\\x.jpg", "x.jpg")],
)
def test_windows_image_paths(tmp_path, stated, expected):
    assert write(tmp_path / "a.json", [], imagePath=stated).image_path == tmp_path / expected


@pytest.mark.parametrize(
    "shape",
    [
        {"label": "a", "points": [[0, 0], [1, 1]]},
        {"label": "a", "points": [[0, 0], [1, 1], [float("nan"), 3]]},
        {"label": "a", "points": [[0, 0]], "shape_type": "star"},
        {"points": [[0, 0], [1, 1], [0, 1]]},
    ],
)
def test_a_bad_shape_is_named(tmp_path, shape):
    with pytest.raises(UserError, match=r"a\.json: shape 1"):
        write(tmp_path / "a.json", [shape])


def test_labels_drawn_on_a_turned_image_are_refused(tmp_path):
    with pytest.raises(UserError, match="drawn on an image of size"):
        write(tmp_path / "a.json", [], imageWidth=4, imageHeight=6).paint(6, 4)
