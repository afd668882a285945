import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import sqrtm
from sklearn.metrics.pairwise import polynomial_kernel

from minekeras.scores.distributions import frechet_distance, kernel_distance


def test_known_gaussians():
    first, second = np.random.default_rng(0).normal(size=(2, 100_000, 3))
    assert frechet_distance(first, second * [1, 2, 4] + [3, 0, 1]) == pytest.approx(9 + 1 + 1 + 9, rel=0.01)
    # With d = 1 and means 0 and 1, (xy + 1)^3 has the expectations 4, 1 + 3 + 12 + 16 and 7.
    assert kernel_distance(first[:8000, :1], second[:8000, :1] + 1) == pytest.approx(4 + 32 - 2 * 7, rel=0.15)
    assert abs(kernel_distance(first[:2000], second[:2000])) < 0.02


@given(st.integers(0, 999), st.integers(2, 40))
def test_the_distances_match_their_formulas(seed, count):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=(30, 5)) @ rng.normal(size=(5, 5)), rng.normal(1, 2, (count + 6, 5))
    one, other = np.cov(first.T), np.cov(second.T)
    wanted = np.square(first.mean(0) - second.mean(0)).sum() + np.trace(one + other - 2 * sqrtm(one @ other).real)
    assert frechet_distance(first, second) == pytest.approx(wanted, rel=1e-6)
    within = sum(polynomial_kernel(x)[~np.eye(len(x), dtype=bool)].mean() for x in (first, second))
    assert kernel_distance(first, second) == pytest.approx(within - 2 * polynomial_kernel(first, second).mean())


def test_fewer_samples_than_features():
    features = np.random.default_rng(0).random((5, 2048), np.float32)
    assert frechet_distance(features, features) == pytest.approx(0, abs=1e-9)
    assert frechet_distance(features, features + 1) == pytest.approx(2048)
