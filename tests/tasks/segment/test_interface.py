import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minekeras import UserError
from minekeras.tasks.segment.interface import interface_classes, trace_interface


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["000", "000"], []),
        (["111", "111"], []),
        (["111", "000", "222"], []),
        (["2222", "2222", "1111"], [[[0, 1.5], [3, 1.5]]]),
        (["1111", "1111", "2220"], [[[0, 1.5], [2, 1.5]]]),
        (["112", "112", "112"], [[[1.5, 0], [1.5, 2]]]),
        (["2222", "1111", "1111", "0222"], [[[0, 0.5], [3, 0.5]], [[1, 2.5], [3, 2.5]]]),
    ],
)
def test_lines_run_between_the_pixels(rows, expected):
    mask = np.uint8([[int(cell) for cell in row] for row in rows])
    assert [line.tolist() for line in trace_interface(mask, 1, 2)] == expected


@given(st.floats(-0.8, 0.8), st.floats(45, 55))
def test_a_dipping_seam_is_traced_within_a_pixel(slope, offset):
    y, x = np.indices((100, 100))
    (line,) = trace_interface((y > slope * (x - 50) + offset).astype(np.uint8), 1, 0)
    assert line[0, 0] <= 0.5 and line[-1, 0] >= 98.5
    assert np.abs(line[:, 1] - slope * (line[:, 0] - 50) - offset).max() < 1


def test_an_inclusion_is_a_closed_ring():
    y, x = np.indices((60, 60))
    (line,) = trace_interface((np.hypot(x - 30, y - 30) < 20).astype(np.uint8), 0, 1)
    assert line[0].tolist() == line[-1].tolist()
    assert np.hypot(*(line - 30).T) == pytest.approx(20, abs=0.7)


@pytest.mark.parametrize(
    ("classes", "named", "expected"),
    [
        (["rock", "coal"], None, (1, 0)),
        (["background", "gangue", "coal"], None, (2, 1)),
        (["background", "crack"], None, (1, 0)),
        (["0", "1", "2"], None, (1, 2)),
        (["a", "b", "c"], ["C", "a"], (2, 0)),
    ],
)
def test_which_classes(classes, named, expected):
    assert interface_classes(classes, named) == expected


@pytest.mark.parametrize("named", [["a"], ["a", "a"], ["a", "z"]])
def test_wrong_names_are_refused(named):
    with pytest.raises(UserError, match="two of the classes a, b"):
        interface_classes(["a", "b"], named)


@given(st.integers(0, 10**6))
def test_every_vertex_is_an_edge_between_the_two_classes(seed):
    mask = np.random.default_rng(seed).integers(3, size=(12, 15)).astype(np.uint8)
    points = np.concatenate(trace_interface(mask, 1, 2))
    sides = [mask[tuple(rounded(points).astype(int).T[::-1])] for rounded in (np.floor, np.ceil)]
    assert (sides[0] * sides[1] == 2).all()
