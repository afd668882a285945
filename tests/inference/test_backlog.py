"""The age that is given to data after a stall."""

import numpy as np
import pytest

from minekeras.inference.live.backlog import Backlog


def ages(own, arrivals, opened=None):
    backlog = Backlog(opened)
    return np.array([now - backlog.due(stamp, now) for stamp, now in zip(own, arrivals, strict=True)])


def test_what_was_held_back_is_as_old_as_it_is():
    own = np.arange(200) / 10
    arrivals = np.where(own < 5, own, np.maximum(own, 12 + (own - 5) / 4))
    assert ages(own, arrivals + 1000) == pytest.approx(arrivals - own, abs=1e-6)


def test_frames_that_waited_while_the_stream_was_opened_are_old():
    assert ages([0, 0.1, 6, 6.1], [6, 6, 6, 6.1], opened=0) == pytest.approx([6, 5.9, 0, 0])


@pytest.mark.parametrize("true_step", [0.01, 0.041, 0.2, 3])
def test_a_wrong_clock_is_not_believed(true_step):
    assert not ages(np.arange(100) / 25, np.arange(100) * true_step)[10:].any()


def test_old_data_that_come_after_new_are_old():
    assert ages([20, 20.2, 9, 9.2, 20.4], [20, 20.2, 20.2, 20.2, 20.4]) == pytest.approx([0, 0, 11.2, 11, 0])


def test_a_sender_that_only_paused_is_soon_believed_again():
    own = np.arange(100) / 10
    found = ages(own, own + 30 * (own >= 5))
    assert found[50] == pytest.approx(30) and not found[62:].any()
