"""Counting boxes whose paths are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minekeras.geometry.lines import Line
from minekeras.geometry.tracking import LineCounter


def count(frames, right=400):
    counter = LineCounter(Line(np.array([(0, 200), (right, 200.0)])))
    seen = ((np.reshape(boxes, (-1, 4)).astype(float), time) for time, boxes in frames)
    return sum(len(counter.see(boxes, ["lump"] * len(boxes), time)) for boxes, time in seen)


def path(ys, *others):
    return [(number / 10, [(100, y, 40, 40), *others] if y else others) for number, y in enumerate(ys)]


@pytest.mark.parametrize(
    ("frames", "total"),
    [
        ([], 0),
        (path(range(100, 300, 10)), 1),
        (path(range(300, 100, -10)), 1),
        (path(range(100, 190, 10)), 0),
        (path([190, 195, 199, 201, 198, 202, 199, 203, 210]), 1),  # The belt stops with it on the line.
        (path([150, 165, 180, None, None, None, 240, 255]), 1),
        (path(range(20, 400, 60)), 1),  # It moves more than its own length.
        (path(range(100, 300, 10), (300, 190, 50, 30)), 1),  # Something lies still beside the belt.
        ([(0, [(100, 190, 40, 40)]), (60, [(100, 210, 40, 40)])], 0),
    ],
)
def test_a_lump_is_counted_once(frames, total):
    assert count(frames) == total
    assert count(frames, right=50) == 0


@pytest.mark.parametrize("merged", [range(4), range(8, 12), range(3, 17), range(0, 20, 2)])
def test_two_lumps_that_sometimes_share_a_box_are_two(merged):
    ys = enumerate(range(100, 300, 10))
    frames = [(n / 10, [(120, y, 80, 40)] if n in merged else [(100, y, 40, 40), (140, y, 40, 36)]) for n, y in ys]
    assert count(frames) == 2


@given(st.integers(0, 2**16), st.floats(8, 30), st.booleans())
def test_dropped_frames_lose_no_lump(seed, step, stamped):
    rng = np.random.default_rng(seed)
    lumps = np.c_[rng.uniform(50, 350, 12), -np.cumsum(rng.uniform(30, 70, 12)), rng.uniform(25, 55, (12, 2))]
    numbers = np.cumsum(rng.choice((1, 1, 1, 2, 4), int(800 / step)))
    moved = (lumps + np.array([0, number * step, 0, 0]) for number in numbers)
    times = numbers / 25 if stamped else np.arange(len(numbers)) / 25
    assert count(zip(times, (boxes[np.abs(boxes[:, 1] - 200) < 200] for boxes in moved), strict=True)) == 12
