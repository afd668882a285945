import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minekeras.io.signals.sensor import Timeline
from minekeras.tasks.cutting.windows import window_starts


@given(st.sampled_from([6.5, 50, 100, 800]), st.integers(300, 5000), st.floats(0, 1000))
def test_rounded_stamps_give_the_true_rate(rate, count, start):
    timeline = Timeline.measured((start + np.arange(count) / rate).round(4), "own", "")
    assert (timeline.rate, len(timeline.firsts)) == (rate, 1)


@given(st.integers(0, 10**6))
def test_no_window_spans_a_gap(seed):
    rng = np.random.default_rng(seed)
    steps = np.full(3000, 0.01)
    steps[rng.integers(1, 3000, 4)] = rng.uniform(0.05, 30, 4)
    times = steps.cumsum()
    timeline = Timeline.measured(times, "own", "")
    starts = window_starts([timeline], 2.56, 1.28)
    firsts = timeline.locate(starts, 256)
    assert len(starts) > 10
    assert times[firsts] == pytest.approx(starts, abs=0.0101)
    assert times[firsts + 255] - times[firsts] == pytest.approx(2.55)


def test_a_wandering_clock_is_followed():
    times = np.cumsum(0.01 + 1e-4 * np.sin(np.arange(100_000) / 10_000))
    firsts = Timeline.measured(times, "own", "").locate(np.array([100.0, 300, 900]), 10)
    assert times[firsts] == pytest.approx([100, 300, 900], abs=0.011)


def test_bursts_and_a_stall_that_is_caught_up_are_no_gap():
    times = np.arange(3000) / 100
    times = np.ceil(times / 0.05) * 0.05 + np.arange(3000) * 1e-7
    times[1000:1020] = times[1020]
    timeline = Timeline.measured(times, "own", "")
    assert (timeline.rate, len(timeline.firsts)) == (pytest.approx(100, abs=0.3), 1)
