"""The pose, from lines that SciPy's rotations and a pinhole give."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from minekeras.geometry.lines import Line
from minekeras.geometry.pose import NoPose, find_pose

MATRIX = np.array([[2000, 0, 1228], [0, 2100, 1024], [0, 0, 1.0]])
BEAMS = np.array([(-600, 2800), (0, 3200), (600, 2800), (1100, 2300)], float)
POSE = 100, 1200, 3, -2, 4
STRAY = Line(np.array([(100, 1500), (2300, 1900.0)]), 0.1)


def lines(pose, beams):
    x, y, yaw, pitch, roll = pose
    turn = Rotation.from_euler("YXZ", (yaw, -pitch, -roll), degrees=True)
    seen = (turn.inv().apply([(bx - x, by - y, z) for z in (4000, 30_000)]) * (1, -1, 1) for bx, by in beams)
    return [Line((ends @ MATRIX.T)[:, :2] / ends[:, 2:], 0.1) for ends in seen]


def test_the_signs_are_the_documented_ones():
    def meeting(*angles):
        return lines((0, 0, *angles), [(0, 0)])[0].ends[0] - MATRIX[:2, 2]

    assert meeting(5, 0, 0)[0] < 0 < meeting(0, 5, 0)[1]  # Turn right or up, and the roadway's end goes left or down.
    assert lines((0, 0, 0, 0, 5), [(0, 1000)])[0].ends[0, 0] < MATRIX[0, 2]  # Roll clockwise, and the top leans left.


@given(
    st.tuples(st.floats(-500, 500), st.floats(500, 1500), *[st.floats(-12, 12)] * 3),
    st.permutations(range(5)),
    st.sampled_from((3, 4)),
)
def test_the_pose_comes_back_in_any_order_and_beside_a_stray_line(pose, order, count):
    seen = [*lines(pose, BEAMS[:count]), STRAY]
    found = find_pose([seen[index] for index in order if index < len(seen)], BEAMS[:count], MATRIX)
    assert found.values == pytest.approx(pose, abs=1e-4)


def test_the_intervals_cover_the_errors_of_fitted_lines():
    rng, covered, shares = np.random.default_rng(0), [], np.linspace(0, 1, 50)
    for _ in range(150):
        fits = (np.polyval(np.polyfit(shares, rng.normal(0, 0.1 * 50**0.5 / 2, 50), 1), (0, 1)) for _ in range(3))
        seen = [line.shifted(fit, 0.1) for line, fit in zip(lines(POSE, BEAMS[:3]), fits, strict=True)]
        found = find_pose(seen, BEAMS[:3], MATRIX)
        covered.append(np.abs(found.values - POSE) <= found.uncertainties)
    assert 0.92 < np.mean(covered) < 0.99


@pytest.mark.parametrize(
    ("seen", "beams", "fault"),
    [
        (lines(POSE, BEAMS[:2]), BEAMS[:3], "three beams are needed"),
        ([*lines(POSE, BEAMS[:2]), STRAY], BEAMS[:3], "no three lines fit"),
        (lines(POSE, [(-600, 2800), (0, 2800), (600, 2800)]), [(x, 2800) for x in (-600, 0, 600, 1200)], "told apart"),
        (lines(POSE, [*BEAMS[:3], (100, 3000)]), BEAMS[:3], "told apart"),  # A red pipe along the roadway.
    ],
)
def test_lines_that_fix_no_single_pose_give_none(seen, beams, fault):
    with pytest.raises(NoPose, match=fault):
        find_pose(seen, np.array(beams, float), MATRIX)
