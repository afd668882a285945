import numpy as np
import pytest
from helpers import TINY, rows, save, write_scenes
from PIL import Image

import minekeras
from minekeras.datasets.scenery import mining_face
from minekeras.imaging.noise import add_gaussian
from minekeras.imaging.scaling import resize
from minekeras.inference.engine import OnnxNetwork
from minekeras.io.images import read_image
from minekeras.scores.fidelity import psnr
from minekeras.tasks.enhance import large, predictor


@pytest.fixture(scope="module")
def starter():
    return minekeras.load("enhance")


@pytest.fixture(scope="module")
def face():
    return mining_face(np.random.default_rng(123), floodlit=True)[0]


@pytest.mark.parametrize("shape", [(1, 1), (3, 301, 3), (67, 9, 4), (45, 33, 1)])
def test_any_size_and_mode(starter, shape):
    assert starter.predict(np.full(shape, 20, np.uint8)).image.shape == (*shape[:2], 3)


def test_alpha_is_kept_and_grey_stays_grey(face, tmp_path):
    alpha = np.indices(face.shape[:2])[1].astype(np.uint8)
    save(tmp_path / "in/a.png", np.dstack([face // 8, alpha]))
    save(tmp_path / "in/b.png", face[..., 0] // 8)
    minekeras.predict("enhance", tmp_path / "in", tmp_path / "out")
    first, second = (np.asarray(Image.open(tmp_path / "out" / row["image"])) for row in rows(tmp_path / "out"))
    np.testing.assert_array_equal(first[..., 3], alpha)
    assert not np.ptp(second, axis=2).any()
    assert min(first[..., :3].mean(), second.mean()) > face.mean() / 2


def test_a_lit_frame_is_left_alone(starter, face):
    assert psnr(face, starter.predict(face).image) > 30


def test_a_hot_spot_neither_spreads_nor_burns_out(starter, face):
    y, x = np.indices(face.shape[:2])
    lamp = np.exp(-((x - 300) ** 2 + (y - 200) ** 2) / 40**2)[..., None]
    dark = (face * 0.12 * (1 - lamp) + 235 * lamp).astype(np.uint8)
    assert (starter.predict(dark).image.min(axis=2) >= 250).sum() < 0.2 * (dark.min(axis=2) >= 200).sum()


def test_a_still_scene_does_not_flicker(starter, face):
    """The eye sees a change of about 1% in luminance (Weber's fraction), which goes as the level to the power 2.2."""
    rng = np.random.default_rng(0)
    levels = np.array([starter.predict(add_gaussian(face // 8, 0.015, rng)).image.mean() for _ in range(10)])
    assert np.std(levels**2.2) < 0.01 * np.mean(levels**2.2)


@pytest.mark.parametrize("size", [(333, 205), (97, 3)])
def test_a_large_frame_is_run_in_pieces_with_the_same_result(starter, face, size, monkeypatch):
    ramp = np.linspace(0.05, 0.6, size[0])[:, None]  # Plain tiles would each get an exposure of their own.
    frame = add_gaussian(resize(face, *size) * ramp, 0.01, np.random.default_rng(0))
    whole, shapes, run = starter.predict(frame).image, [], OnnxNetwork.__call__
    monkeypatch.setattr(predictor, "LARGE_PIXELS", 100)
    monkeypatch.setattr(large, "_TILE", 64)
    monkeypatch.setattr(OnnxNetwork, "__call__", lambda *given: (shapes.append(given[1].shape), run(*given))[1])
    errors = np.abs(starter.predict(frame).image.astype(int) - whole)
    assert errors.max() <= 1 and errors.mean() < 0.001  # Only values that round the other way.
    assert len(shapes) > 2 and np.max(shapes) <= 128


def test_the_starter_on_real_pairs(starter, real_data):
    scores = minekeras.evaluate("enhance", real_data / "lol")
    assert (scores["n"], scores["simulated_pairs"]) == (15, 0)
    assert scores["psnr"] > 21
    images = [read_image(path) for path in (real_data / "lol/test/normal").iterdir()]
    assert np.mean([psnr(image, starter.predict(image).image) for image in images]) > 28


def test_training_from_well_lit_images_alone(tmp_path):
    write_scenes(tmp_path / "data", range(12))
    run = minekeras.train("enhance", tmp_path / "data/images", tmp_path / "run", model="gamma", epochs=40)
    assert run.scores["simulated_pairs"] == 2
    assert minekeras.load(run).predict(np.full((8, 8), 30, np.uint8)).image.mean() > 60


def test_an_enhancer_and_a_segmenter_are_one_graph(starter, scenes, face, tmp_path):
    import keras

    run = minekeras.train("segment", scenes, tmp_path, enhancer="enhance", epochs=2, **TINY)
    joint, dark = keras.saving.load_model(run.path / "model.keras"), face[None, :64, :96].astype(np.float32) / 8
    (enhanced,) = starter.network(dark)
    np.testing.assert_allclose(joint.get_layer("enhancer")(dark), enhanced, atol=0.05)
    behind = keras.Model(joint.get_layer("normalise").input, joint.get_layer("head_scale").output)
    np.testing.assert_allclose(minekeras.load(run).network(dark)[0], behind(enhanced), atol=0.01)
    with pytest.raises(minekeras.UserError, match="not an enhance model"):
        minekeras.train("segment", scenes, tmp_path / "other", enhancer=run)
