import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from minekeras.imaging.noise import add_gaussian, add_impulses
from minekeras.scores.fidelity import MAX_PSNR, psnr, ssim
from minekeras.scores.labels import calibration_error, temperature


@given(st.integers(0, 10**6), st.integers(7, 40), st.integers(7, 40), st.floats(0.01, 0.5))
def test_psnr_and_ssim_agree_with_scikit_image(seed, height, width, deviation):
    rng = np.random.default_rng(seed)
    reference = rng.integers(rng.integers(250), 256, (height, width, 3), np.uint8)
    image = add_gaussian(reference, deviation, rng)
    assert psnr(reference, image) == pytest.approx(peak_signal_noise_ratio(reference, image))
    assert ssim(reference, image) == pytest.approx(structural_similarity(reference, image, channel_axis=2), abs=1e-4)
    assert psnr(image, image) == MAX_PSNR


def test_noise_has_the_stated_strength():
    rng, image = np.random.default_rng(0), np.full((300, 300, 3), 128, np.uint8)
    assert add_gaussian(image, 0.1, rng).std() == pytest.approx(25.5, rel=0.02)
    salted = add_impulses(image, 0.08, rng)
    assert [np.mean(salted == value) for value in (0, 128, 255)] == pytest.approx([0.04, 0.92, 0.04], abs=0.003)
    assert (image == 128).all()


def test_temperature_recovers_the_scale_of_honest_logits():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (5000, 3))
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    assert temperature(3 * logits, truth) == pytest.approx(3, rel=0.06)


def test_calibration_error_by_hand():
    # One bin claims 0.95 and gets 0.5; the other claims 0.65 and gets 1.
    found = calibration_error(np.array([0.95, 0.95, 0.65]), np.array([True, False, True]))
    assert found == pytest.approx((2 * 0.45 + 0.35) / 3)
