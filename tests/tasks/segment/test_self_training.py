import shutil

import cv2
import numpy as np
import pytest
from helpers import TINY, save, scene, write_scenes
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

import minekeras
from minekeras.runs.manifest import Settings
from minekeras.tasks.segment import distillation, pseudo_labels, unlabelled
from minekeras.tasks.segment.augment import View
from minekeras.tasks.segment.masks import IGNORE
from minekeras.training import fit, loop
from minekeras.training.schedule import Schedule
from minekeras.training.state import State

seeded = settings(max_examples=20, derandomize=True, deadline=None)


@seeded
@given(st.integers(0, 999), st.integers(2, 5), st.floats(0.1, 5))
def test_no_class_loses_more_than_its_share_of_doubted_pixels(seed, classes, sharpness):
    odds = np.exp(sharpness * np.random.default_rng(seed).normal(size=(classes, 20, 30)))
    probabilities = odds / odds.sum(axis=0)
    labels, best = pseudo_labels.sure_labels(probabilities), probabilities.argmax(axis=0)
    assert ((labels == best) | ((labels == IGNORE) & (probabilities.max(axis=0) < pseudo_labels.SURE))).all()
    for index in range(classes):
        assert (labels == index).sum() >= (1 - pseudo_labels.DOUBTED_SHARE) * (best == index).sum() - 1


def test_a_teacher_overrules_a_region_but_keeps_a_line_thinner_than_its_cells():
    own, truth = np.zeros((64, 96), np.uint8), np.zeros((64, 96), np.uint8)
    own[:, 20:22] = truth[:, 20:22] = 1
    truth[:, 64:] = 1
    shares = distillation.cell_shares(truth, 2, (4, 6)).transpose(2, 0, 1)
    found = pseudo_labels.corrected(np.float32([own == 0, own == 1]), shares).argmax(axis=0)
    assert (found[:, :56] == truth[:, :56]).all() and found[:, 72:].all()


def test_the_probe_is_scikit_learns_weighted_ridge_regression():
    rng = np.random.default_rng(0)
    labels = rng.choice(3, (2, 10, 12), p=(0.7, 0.2, 0.1))
    features = (rng.normal(size=(2, 10, 12, 40)) + labels[..., None] * rng.normal(size=40) + 3).astype(np.float16)
    shares = np.eye(3, dtype=np.float32)[labels]
    shares[0, 0] = 0  # Ignored.
    probe = distillation.Probe.fit(list(features), list(shares))

    x, y = features.reshape(-1, 40)[12:].astype(float), shares.reshape(-1, 3)[12:]
    weights = y @ y.mean(axis=0) ** -distillation.BALANCE
    x = x / np.sqrt(np.cov(x.T, aweights=weights, ddof=0).diagonal())
    expected = Ridge(distillation.RIDGE * weights.sum()).fit(x, y, weights).predict(x[-120:]).clip(1e-3)
    found = probe(features[1])[1].reshape(3, -1).T
    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=3e-3)


@seeded
@given(st.integers(0, 999))
def test_features_are_cut_where_the_pixels_are(seed):
    places = np.float32(np.dstack(np.meshgrid(np.arange(320), np.arange(208))))
    grid = np.tile(cv2.resize(places, (16, 13), interpolation=cv2.INTER_AREA), distillation.COMPONENTS // 2)
    view = View.random(places.shape, np.empty((0, 2)), 64, np.random.default_rng(seed))
    expected = view.sample(places).reshape(4, 16, 4, 16, 2).mean(axis=(1, 3))
    inner = ((expected > 20) & (expected < (300, 188))).all(axis=-1)
    found = distillation.cropped_features(grid, view, places.shape)
    np.testing.assert_allclose(found[inner][:, -3:-1], expected[inner], atol=0.7)


def test_the_feature_loss_is_the_residual_of_least_squares_on_the_known_cells():
    rng = np.random.default_rng(0)
    student = rng.normal(size=(3, 6, 6, 4)).astype(np.float32)
    features = np.ones((3, 6, 6, 3), np.float32)
    features[..., :2] = student[..., :2] + rng.normal(1, 0.5, (3, 6, 6, 2))
    features[2] = 0
    x, y = np.c_[student[:2].reshape(-1, 4), np.ones(72)], features[:2, ..., :2].reshape(-1, 2)
    expected = np.linalg.lstsq(x, y)[1].sum() / y.size
    assert float(distillation.feature_loss(student, features)) == pytest.approx(expected, rel=0.01)
    assert float(distillation.feature_loss(student, 0 * features)) == 0


def test_the_schedule_fits_into_what_the_teacher_leaves():
    schedule = Schedule(Settings(8, 1e-3, minutes=10), 100)
    assert [schedule.progress(0, seconds, 120) for seconds in (120, 360, 600)] == [0, 0.5, 1]


def test_a_teacher_needs_lite_and_weights_that_can_be_read(scenes, tmp_path):
    for options, cause in [
        ({"model": "unet", "teacher": "dinov2"}, "teaches only lite"),
        ({"weights": tmp_path / "nowhere"}, "--weights is for"),
        ({"teacher": "dinov2", "weights": tmp_path / "nowhere"}, "nowhere: cannot be read as the weights"),
    ]:
        with pytest.raises(minekeras.UserError, match=cause):
            minekeras.train("segment", scenes, tmp_path / "run", **options)
        assert not list(tmp_path.glob("run/*.*"))


def patch_statistics(images):
    """Stands in for DINOv2: fixed random features of each patch's mean colour."""
    count, height, width, _ = images.shape
    means = images.reshape(count, height // 14, 14, width // 14, 14, 3).mean(axis=(2, 4))
    return [np.cos(means @ np.random.default_rng(0).normal(0, 0.01, (3, 40)) + np.arange(40))]


def test_a_taught_run_resumes_within_a_round_to_the_same_weights(tmp_path, monkeypatch):
    data = tmp_path / "data"
    write_scenes(data, range(6))
    for seed in range(50, 56):
        save(data / f"unlabelled/{seed}.png", scene(seed)[0])
    monkeypatch.setattr(fit, "Teacher", lambda *_: patch_statistics)
    monkeypatch.setattr(unlabelled, "FIRST_STEP", 8)
    monkeypatch.setattr(unlabelled, "FIRST_EPOCH", 0)
    monkeypatch.setattr(loop, "SAVE_EVERY_SECONDS", -1)
    guessed, relabel, keep = [], unlabelled.SemiSupervisedPipeline.relabel, State.save

    def relabel_and_count(pipeline, network, number, deadline):
        relabel(pipeline, network, number, deadline)
        guessed.append((number, len(pipeline.guesses)))

    def keep_and_copy(state, path):
        keep(state, path)
        if state.step == 14 and path.parent.name == "whole":
            shutil.copytree(path.parent, tmp_path / "killed", ignore=shutil.ignore_patterns(".*"))

    monkeypatch.setattr(unlabelled.SemiSupervisedPipeline, "relabel", relabel_and_count)
    monkeypatch.setattr(State, "save", keep_and_copy)
    minekeras.train("segment", data, tmp_path / "whole", steps=20, teacher="dinov2", bare=True, **TINY)
    minekeras.train("segment", data, tmp_path / "killed", resume=True, bare=True)
    assert guessed == [(2, 6), (3, 6), (4, 6), (3, 6), (4, 6)]
    whole, resumed = (State.load(tmp_path / name / "resume.npz") for name in ("whole", "killed"))
    for mine, theirs in zip(resumed.variables, whole.variables, strict=True):
        np.testing.assert_allclose(mine, theirs, atol=1e-5)

    model = minekeras.load_keras(tmp_path / "whole")
    plain = minekeras.create_model("segment", classes=3, width=TINY["width"])
    assert [each.shape for each in model.weights] == [each.shape for each in plain.weights]
