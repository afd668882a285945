import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import rows, save
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import minekeras
from minekeras.geometry.lines import Line, common_point, in_order, line_error
from minekeras.tasks.laser.find import Track
from minekeras.tasks.laser.measure import fit_profiles
from minekeras.tasks.laser.scoring import match_lines

FAN = [((600.3, 700.6), (x, 20)) for x in (100.2, 520.7, 1100.4)]
CROSS = [((100, 100.5), (1100, 900.2)), ((150.6, 950), (1000.1, 60))]
UPRIGHT = [((400.37, 30), (400.37, 990)), ((500, 600.81), (1200, 600.81))]


def lines_of(beams):
    return [Line(np.array(ends, float)) for ends in beams]


def errors(beams, lines):
    pairs = match_lines(lines_of(beams), lines)
    assert len(pairs) == len(beams) == len(lines)
    return [line_error(*pair) for pair in pairs]


@pytest.mark.parametrize("beams", [FAN, CROSS, UPRIGHT])
@pytest.mark.parametrize(
    ("peak", "sigma", "limit"), [(150, 2.5, 0.03), (20, 2.5, 0.15), (2500, 2, 0.03), (150, 9, 0.1)]
)
def test_beams_are_found_and_measured(starter, draw, beams, peak, sigma, limit):
    assert max(errors(beams, starter.predict(draw(beams, peak=peak, sigma=sigma)).lines)) < limit


def test_a_broken_beam_is_one_line_and_lamps_are_none(starter, draw):
    for beams in ([], CROSS[:1]):
        image = draw(beams)
        image[:, 500:700] = 15
        for centre, colour in (((300, 700), (255, 30, 30)), ((900, 200), (255, 255, 240))):
            cv2.circle(image, centre, 35, colour, -1)
        lines = starter.predict(image).lines
        assert all(error < 0.05 for error in errors(beams, lines))
    np.testing.assert_allclose(lines[0].ends, CROSS[0], atol=10)


def test_rows(draw, tmp_path):
    for name, beams in (("fan", FAN), ("upright", UPRIGHT)):
        save(tmp_path / f"in/{name}.bmp", draw(beams))
    minekeras.predict("laser", tmp_path / "in", tmp_path / "out")
    fan, upright = rows(tmp_path / "out")
    assert fan["common_point"] == pytest.approx(FAN[0][0], abs=0.2)
    assert [line["slope"] for line in fan["lines"]] == pytest.approx(
        [680.6 / 500.1, 680.6 / 79.6, -680.6 / 500.1], abs=0.01
    )
    level, vertical = upright["lines"]
    assert level["intercept"] == pytest.approx(600.81, abs=0.05)
    assert (vertical["slope"], vertical["intercept"]) == (None, None)
    assert 0 < vertical["uncertainty_px"] < 0.05
    mask = np.asarray(Image.open(tmp_path / "out" / upright["mask"]))
    assert (mask.shape, mask[100:900, 400].mean() > 0.95, mask[:, :380].any()) == ((1024, 1228), True, False)


@pytest.mark.parametrize("suffix", [".yml", ".xml", ".json"])
def test_a_calibration_straightens_the_beams(draw, tmp_path, suffix):
    matrix, distortion = np.array([[900, 0, 610], [0, 900, 515], [0, 0, 1.0]]), np.array([[-0.12, 0.02, 0, 0, 0]])
    storage = cv2.FileStorage(str(tmp_path / f"camera{suffix}"), cv2.FILE_STORAGE_WRITE)
    storage.write("camera_matrix", matrix)
    storage.write("distortion_coefficients", distortion)
    storage.release()

    def undistorted(x, y):
        u, v = seen = (x - 610) / 900, (y - 515) / 900
        for _ in range(12):
            u, v = (each / (1 - 0.12 * (u**2 + v**2) + 0.02 * (u**2 + v**2) ** 2) for each in seen)
        return u * 900 + 610, v * 900 + 515

    beams = [((60, 250.3), (1150, 90.8))]
    model = minekeras.load("laser", calibration=tmp_path / f"camera{suffix}")
    result = model.predict(bent := draw(beams, warp=undistorted))
    assert errors(beams, result.lines)[0] < 0.05
    x, y = np.round(result.lines[0].at(np.linspace(0.05, 0.95, 9))).astype(int).T
    picture = replace(result, lines=[]).draw(bent)
    assert picture[y, x, 0].min() > bent[y, x, 0].min() + 30  # The picture is of the straightened frame.


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"K": [1, 2]}, "camera_matrix"),
        ({"K": np.eye(3).tolist()}, "distortion_coefficients"),
        ({"K": np.eye(3).tolist(), "D": [0] * 4, "distortion_model": "equidistant"}, "fisheye"),
        ({"K": np.eye(3).tolist(), "D": [0] * 5, "image_width": 640, "image_height": 480}, "640x480"),
        ({"K": [900, 0, 610, 0, 900, 515, 0, 0, 1], "D": [0] * 5}, "principal point"),
    ],
)
def test_an_unfit_calibration_is_refused(tmp_path, content, message):
    (tmp_path / "camera.json").write_text(json.dumps(content))
    with pytest.raises(minekeras.UserError, match=message):
        minekeras.load("laser", calibration=tmp_path / "camera.json").predict(np.zeros((50, 50), np.uint8))


@pytest.mark.parametrize("shape", [(1, 1), (3, 900, 3), (301, 7, 4)])
def test_any_size(starter, shape):
    result = starter.predict(np.zeros(shape, np.uint8))
    assert (result.lines, result.common_point, result.mask.shape) == ([], None, shape[:2])


@given(st.floats(0, np.pi), st.floats(-0.5, 0.5), st.floats(1, 5), st.floats(-3, 3), st.floats(-3, 3))
def test_the_fit_has_no_bias_at_any_angle(draw, angle, phase, sigma, first, last):
    ends = 150 + phase + np.outer((-120, 120), (np.cos(angle), np.sin(angle)))
    rough = Track(Line(ends).shifted(np.array([first, last])), np.ones(9, bool))
    (line,) = fit_profiles(draw([ends], (300, 300), sigma, peak=200), [rough], zoom=2)
    assert line_error(Line(ends), line) < 0.06


@given(st.permutations(range(5)), st.floats(0, 0.6), st.booleans())
def test_the_order_ignores_how_much_is_seen(order, hidden, reverse):
    lines = lines_of([*FAN, ((0, 50), (900, 50.01)), ((0, 300.01), (900, 300))])
    parts = [Line(lines[i].at(np.array([hidden * (i % 2), 1]))[:: -1 if reverse else 1]) for i in order]
    assert all(line_error(lines[i], found) < 1e-6 for i, found in zip((3, 4, 0, 1, 2), in_order(parts), strict=True))


def test_lines_that_do_not_meet_have_no_common_point():
    assert common_point(lines_of([((0, 0), (9, 0)), ((0, 5), (9, 5))]), 3) is None
    assert common_point(lines_of([((0, 0), (90, 0)), ((0, 0), (0, 90)), ((90, 0), (0, 90))]), 3) is None
