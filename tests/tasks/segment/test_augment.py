import numpy as np
import pytest

from minekeras.tasks.segment.augment import recapture


def test_another_camera_changes_about_half_of_the_crops_and_keeps_their_colours():
    image = np.random.default_rng(0).integers(-20, 20, (32, 48, 3)) + np.array([200, 120, 40])
    taken = [recapture(image.astype(np.uint8), np.random.default_rng(seed)) for seed in range(200)]
    assert {(each.shape, each.dtype.name) for each in taken} == {(image.shape, "uint8")}
    assert np.mean([not np.array_equal(each, image) for each in taken]) == pytest.approx(1 - 0.8 * 0.88 * 0.8, abs=0.1)
    assert max(np.abs((each - image).mean(axis=(0, 1))).max() for each in taken) < 8
