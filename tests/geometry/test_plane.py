"""Planes, and a seam's edges on them, against OpenCV's own projection."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minekeras.errors import UserError
from minekeras.geometry.camera import Camera
from minekeras.geometry.plane import Plane
from minekeras.geometry.seam import Section, median_height

MATRIX, LENS, SIZE = np.array([[500, 0, 320], [0, 500, 240], [0, 0, 1.0]]), np.array([-0.2, 0.05, 0.002, 0]), (640, 480)
MARKS = np.array([(0, 0), (4000, 0), (4000, 3000), (0, 3000)], float)


def project(mm, turn=(0.1, 0.4, 0.02)):
    points = np.c_[(np.asarray(mm, float) - (2000, 1500)) * (1, -1), np.zeros(len(mm))]
    return cv2.projectPoints(points, np.array(turn), np.array([0, 0, 5000.0]), MATRIX, LENS)[0][:, 0]


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    path = tmp_path_factory.mktemp("camera") / "camera.yml"
    path.write_text(f"camera_matrix: {MATRIX.ravel().tolist()}\ndistortion_coefficients: {LENS.tolist()}\n")
    return Camera(path)


@given(st.tuples(st.floats(-0.4, 0.4), st.floats(-0.5, 0.5), st.floats(-0.1, 0.1)))
def test_pixels_and_millimetres_agree_through_a_lens(camera, turn):
    plane, xs, ys = Plane(project(MARKS, turn), MARKS, camera), np.linspace(500, 3500, 4), np.linspace(500, 2500, 3)
    mm = np.dstack(np.meshgrid(xs, ys))
    pixels = project(mm.reshape(-1, 2), turn).reshape(mm.shape)
    assert plane.to_mm(pixels) == pytest.approx(mm, abs=0.1)
    assert plane.grid(xs, ys, SIZE) == pytest.approx(pixels, abs=0.01)
    assert np.isnan(plane.grid(xs, ys + 9000, SIZE)).all()
    assert camera.distort_point(camera.undistort_points(pixels[0])[0]) == pytest.approx(pixels[0, 0], abs=0.01)


@pytest.mark.parametrize(
    ("pixels", "mm", "fault"),
    [
        ([(0, 0), (50, 0), (100, 0), (0, 100)], MARKS, "no three lie in a line"),
        ([(0, 100), (100, 100), (0, 0), (100, 0)], MARKS, "same order"),
        ([(0, 100), (100, 100), (100, 0), (0, 0), (70, 50)], [*MARKS, (2000, 1500)], "do not lie on one plane"),
        ([(0, 100), (100, 100), (100, 0), (0, 0), (50, 50)], MARKS, "5 points in pixels, but 4"),
    ],
)
def test_marks_that_make_no_plane_are_refused(pixels, mm, fault):
    with pytest.raises(UserError, match=fault):
        Plane(np.array(pixels, float), np.array(mm, float))


@pytest.mark.parametrize(
    ("bands", "top", "bottom"),
    [
        ([], None, None),
        ([(400, 2500)], 2500, 400),
        ([(400, 1500), (1800, 2300), (2450, 2500)], 2500, 400),  # Partings, the last under a thin ply.
        ([(400, 1900), (2800, 2900)], 1900, 400),  # A rider, far above.
        ([(400, 2000), (2200, 9000)], None, 400),  # The roof is out of view, and a parting is not.
    ],
)
def test_the_roof_is_the_top_of_the_whole_seam(camera, bands, top, bottom):
    plane = Plane(project(MARKS), MARKS, camera)
    x, y = np.moveaxis(plane.to_mm(np.dstack(np.meshgrid(*map(np.arange, SIZE))).astype(float)), 2, 0)
    mask = np.zeros(SIZE[::-1], np.uint8)
    for low, high in bands:
        mask[(y > low) & (y < high)] = 1
    mask[(np.abs(x - 1000) < 200) & (np.abs(y - 2700) < 80)] = 1  # A shadow on the roof.
    mask[np.abs(x - 3000) < 300] = 2  # A prop.
    section = Section(plane, (0, 4000), 80, np.ones_like(mask))
    for upper, true in ((True, top), (False, bottom)):
        heights = section.edges(mask, 1, [0], upper, 750)
        assert median_height(heights) == (true and pytest.approx(true, abs=3))
        assert median_height(heights[17:23]) == (true and pytest.approx(true, abs=8))
        assert median_height(heights[56:64]) is None
