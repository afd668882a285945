import keras
import numpy as np
import pytest
from skimage.metrics import structural_similarity

from minekeras.tasks.enhance import losses, models


def batch(rows):
    return np.array(rows, np.float32)[None, ..., None]


LOW, HIGH = batch([[0.1, 0.2], [0.1, 0.4]]), batch([[0.5, 0.5], [0.7, 0.5]])


def test_equations_6_to_9_and_12_by_hand():
    assert float(losses.reflectance_consistency(LOW, HIGH)) == pytest.approx((0.16 + 0.09 + 0.36 + 0.01) / 4)
    # Across: 0.1 / 0.01 and 0.3 / 0.2. Down: 0 / 0.2 and 0.2 / 0.01.
    assert float(losses.illumination_smoothness(LOW, HIGH)) == pytest.approx((10 + 1.5) / 2 + 20 / 2)
    # M is 0.1 and 0.5 across, 0.2 and 0.2 down.
    mutual = (0.1 * np.exp(-1) + 0.5 * np.exp(-5)) / 2 + 0.2 * np.exp(-2)
    assert float(losses.mutual_consistency(LOW, HIGH)) == pytest.approx(mutual)
    assert float(losses.reconstruction(LOW, HIGH, HIGH)) == pytest.approx((0.15 + 0.05 + 0.39 + 0.15) / 4)
    assert float(losses.brightness_loss(LOW, HIGH)) == pytest.approx(0.155 + (0.01 + 0.25) / 2 + (0.04 + 0.04) / 2)


def test_equations_10_and_13_by_hand():
    white = np.ones_like(LOW)
    # The dark image is rebuilt exactly; the other misses by 0.15, 0.05, 0.39 and 0.15.
    found = losses.decomposition_loss((LOW, white, LOW), (LOW, HIGH, HIGH))
    smoothness = (1 + 0.5) + ((0 + 0.2 / 0.3) / 2 + (0.2 / 0.01 + 0) / 2)
    mutual = (0.1 * np.exp(-1) + 0.5 * np.exp(-5)) / 2 + 0.2 * np.exp(-2)
    assert float(found) == pytest.approx(0.185 + 0.02 * 0.21 + 0.15 * smoothness + 0.2 * mutual, rel=1e-5)
    assert losses.total_loss(100, 10, 1) == pytest.approx(53.2)


def test_equation_11_against_scikit_image():
    first, second = np.random.default_rng(0).random((2, 12, 15, 3), np.float32)
    error = first - second
    squares = sum(np.mean(term**2) for term in (error, np.diff(error, axis=0), np.diff(error, axis=1)))
    expected = squares - structural_similarity(first, second, data_range=1, channel_axis=2)
    assert float(losses.denoising_loss(first[None], second[None])) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("brightness", "denoiser", "millions"),
    [
        ("plain", "plain", 21.46),
        ("multi-scale", "plain", 21.68),
        ("plain", "nr-transformer", 20.92),
        ("pyramid", "plain", 21.62),
        ("plain", "transformer", 17.06),
        ("multi-scale", "nr-transformer", 21.09),
    ],
)
def test_the_rows_of_table_3(brightness, denoiser, millions):
    switches = {"brightness": brightness, "denoiser": denoiser}
    assert models.retinex_transformer(**switches).count_params() / 1e6 == pytest.approx(millions, rel=0.05)
    assert models.retinex_transformer(width=4, **switches)(np.ones((1, 21, 35, 3))).shape == (1, 21, 35, 3)


def test_the_branches_see_7_9_13_and_19_pixels():
    x = keras.Input((25, 25, 1))
    block = keras.Model(x, models.hybrid_dilated(x, 1, "block"))
    block.set_weights([np.full(weight.shape, float(len(weight.shape) > 1)) for weight in block.weights])
    impulse = np.zeros((1, 25, 25, 1), np.float32)
    impulse[0, 12, 12] = 1
    reached = np.array(keras.Model(x, block.get_layer("block_join").output)(impulse))[0, 12].T
    assert [np.ptp(np.flatnonzero(row)) + 1 for row in reached] == [7, 9, 13, 19]
