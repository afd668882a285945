import numpy as np
import pytest
from scipy.stats import ttest_1samp

from minekeras.scores.effects import seed_interval


def test_without_sampling_error_it_is_student_s_interval():
    effects = np.array([0.01, 0.04, 0.02])
    found = seed_interval(effects, np.repeat(effects[:, None], 50, axis=1), 30)
    assert found == pytest.approx(tuple(ttest_1samp(effects, 0).confidence_interval()))


def test_with_equal_seeds_it_is_student_s_interval_over_the_samples():
    rng = np.random.default_rng(0)
    gains = rng.normal(0.1, 1, 12)
    draws = gains[rng.integers(12, size=(20_000, 12))].mean(axis=1)
    found = seed_interval(np.full(3, gains.mean()), np.tile(draws, (3, 1)), 12)
    assert found == pytest.approx(tuple(ttest_1samp(gains, 0).confidence_interval()), abs=0.01)


@pytest.mark.parametrize(("by_seed", "by_sample", "by_both"), [(1, 0.1, 0.1), (0.1, 2, 0.1), (0.4, 1, 1), (0, 0, 1)])
def test_three_seeds_seldom_find_an_effect_that_is_not_there(by_seed, by_sample, by_both):
    rng, missed = np.random.default_rng(0), 0
    picks = rng.integers(18, size=(100, 18))
    for _ in range(1000):
        gains = rng.normal(0, by_seed, (3, 1)) + rng.normal(0, by_sample, 18) + rng.normal(0, by_both, (3, 18))
        low, high = seed_interval(gains.mean(axis=1), gains[:, picks].mean(axis=2), 18)
        missed += not low < 0 < high
    assert missed < 80  # 50 is exact. Estimating the degrees of freedom from three seeds costs a little.


def test_too_little_gives_no_interval():
    assert seed_interval(np.ones(1), np.arange(9.0)[None], 9) is None
    assert seed_interval(np.arange(3.0), np.empty((3, 0)), 1) is None
    assert seed_interval(np.zeros(3), np.zeros((3, 9)), 9) is None
