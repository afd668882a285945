import numpy as np
import pytest

from minekeras.tasks.cutting.trust.health import Limits, as_series, vitals


def drive(seed, speed):
    """Windows of a noisy current beside a set speed."""
    return np.dstack([np.random.default_rng(seed).normal(10, 1, (50, 16)), np.full((50, 16), speed)])


@pytest.mark.parametrize(
    ("window", "expected"),
    [
        (drive(9, 1.5)[0], {}),
        (drive(9, 1.5)[0] * (0, 1), {"dead": [[True, True]], "saturated": [[True, False]]}),
        (drive(9, 5)[0], {"saturated": [[False, True]]}),
    ],
)
def test_a_channel_that_is_flat_by_nature(window, expected):
    limits = Limits.learn([vitals(as_series(drive(seed, 1 + seed / 2))) for seed in range(3)], 16)
    found = limits.faults(vitals(as_series(window[None])), 16)
    assert {code: where.tolist() for code, where in found.items()} == expected


def test_a_short_fault_in_one_training_recording_does_not_become_normal():
    recordings = [drive(seed, 1) for seed in range(4)]
    recordings[0][:2, :, 0] = 0
    assert Limits.learn([vitals(as_series(windows)) for windows in recordings], 16).least_swing[0] > 0.1
