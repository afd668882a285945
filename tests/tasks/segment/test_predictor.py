import cv2
import numpy as np
import pytest
import scipy.ndimage
from helpers import save
from hypothesis import given
from hypothesis import strategies as st

import minekeras
from minekeras.contracts.scanning import scan
from minekeras.imaging.noise import add_gaussian, add_impulses
from minekeras.io.images import read_image
from minekeras.runs.manifest import Settings
from minekeras.tasks import task_spec
from minekeras.tasks.segment.augment import anchors, random_crop
from minekeras.tasks.segment.enlarge import mask_from_logits
from minekeras.tasks.segment.front import exposure_gain


@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(13, 400), st.integers(10, 300), st.floats(0, 3))
def test_the_mask_is_the_argmax_of_the_scaled_logits(seed, classes, width, height, lead):
    """With a lead, one class wins in most places, and the others in specks that no block may lose."""
    logits = np.random.default_rng(seed).standard_normal((9, 12, classes), np.float32)
    logits[..., seed % classes] += lead
    zoom = (height / 9, width / 12)
    scaled = np.array(
        [scipy.ndimage.zoom(each, zoom, order=1, mode="nearest", grid_mode=True) for each in logits.transpose(2, 0, 1)]
    )
    chosen = np.take_along_axis(scaled, mask_from_logits(logits, width, height)[None], axis=0)[0]
    np.testing.assert_allclose(chosen, scaled.max(axis=0), atol=1e-4)


@given(st.integers(0, 10**6), st.sampled_from([1, 2, 4]))
def test_labels_follow_the_crop(seed, stride):
    y, x = np.indices((90, 120))
    mask = np.uint8([0, 1, 255])[(x // 30 + y // 30) % 3]
    crop, labels = random_crop(np.dstack([mask] * 3), mask, anchors(mask), 64, stride, np.random.default_rng(seed))
    seen = cv2.resize(crop[..., 0], labels.shape, interpolation=cv2.INTER_AREA)
    assert set(np.unique(labels)) <= {0, 1, 255}
    assert np.mean((seen > 127) == (labels == 255)) > 0.97


@pytest.mark.parametrize(("thickness", "expected"), [(100, 640), (1, 1024)])
def test_thin_labels_keep_their_resolution(tmp_path, thickness, expected):
    mask = cv2.line(np.zeros((600, 1024), np.uint8), (0, 100), (1023, 433), 1, thickness)
    save(tmp_path / "images/a.png", mask * 200)
    save(tmp_path / "masks/a.png", mask)
    task = task_spec("segment").task()
    dataset = scan(task, tmp_path, {})
    assert task.plan(dataset.splits["all"], dataset, "lite", Settings(1, 1))["size"] == expected


@pytest.mark.parametrize("shape", [(1, 1), (3, 900, 3), (301, 7, 4), (480, 852, 3)])
def test_any_size_gives_a_mask_of_that_size(trained, shape):
    result = minekeras.load(trained, trust_check=False).predict(np.full(shape, 128, np.uint8))
    assert result.mask.shape == shape[:2]
    assert result.fractions == {name: np.mean(result.mask == i) for i, name in enumerate(result.classes)}


def test_the_starter_segments_real_photographs(real_data):
    scores = minekeras.evaluate("segment", real_data / "coal-gangue")
    assert (scores["split"], scores["n"]) == ("test", 36)
    # New photographs must score as the validation ones promised: no lower than their 95% interval reaches.
    assert scores["miou"] > max(0.8, minekeras.load("segment").manifest.scores["miou_interval"][0])


def test_the_starter_survives_the_dark(real_data):
    model, rng = minekeras.load("segment"), np.random.default_rng(0)
    for path in sorted(real_data.glob("coal-gangue/test/images/*"))[::9]:
        dark = add_impulses(add_gaussian(read_image(path) * np.float32(0.15), 0.02, rng), 0.02, rng)
        assert np.mean(model.predict(dark).mask == model.predict(path).mask) > 0.9


@pytest.mark.parametrize(("level", "gain"), [(2, 12), (25, 4), (180, 1)])
def test_the_graph_and_the_training_crops_get_the_same_exposure(level, gain):
    from minekeras.tasks.segment.models import Exposure

    assert exposure_gain(level) == pytest.approx(gain)
    np.testing.assert_allclose(Exposure()(np.full((1, 4, 4, 3), level, np.float32)), level * gain, rtol=1e-5)
