import numpy as np
import pytest
from helpers import save
from sklearn.covariance import ShrunkCovariance

import minekeras
from minekeras.tasks.texture.discriminant import MARGIN, SHRINKAGE, discriminant, moments
from minekeras.tasks.texture.geometry import dinov2_frame
from minekeras.tasks.texture.pipeline import in_turns


def solved(features, labels, classes, parts=1):
    pieces = zip(np.array_split(features.astype("f4"), parts), np.array_split(labels, parts), strict=True)
    return [np.asarray(each) for each in discriminant(sum(moments(x, y, classes) for x, y in pieces), classes)]


@pytest.mark.parametrize("seed", range(4))
def test_the_head_is_the_nearest_class_mean_by_shrunk_mahalanobis_distance(seed):
    rng = np.random.default_rng(seed)
    classes, size = 2 + seed, 6 + 20 * seed
    labels = np.r_[np.arange(classes), rng.integers(classes, size=40) // 2]
    features = 3 + rng.normal(size=(classes, size))[labels] + rng.normal(size=(len(labels), size)) * np.arange(size) / 4
    means = np.array([features[labels == label].mean(axis=0) for label in range(classes)])
    model = ShrunkCovariance(shrinkage=0, assume_centered=True).fit(features - means[labels])
    precision = np.linalg.inv(model.covariance_ + SHRINKAGE * features.var(axis=0).mean() * np.eye(size))
    apart = features[:, None] - means
    expected = -np.einsum("nkd,de,nke->nk", apart, precision, apart)
    kernel, bias = solved(features, labels, classes, parts=3)
    pair = [(each - each.mean(axis=1, keepdims=True)).ravel() for each in (features @ kernel + bias, expected)]
    assert np.corrcoef(pair)[0, 1] > 0.9999
    own = means @ kernel + bias
    assert (np.diag(own)[:, None] - own).sum() / (classes * (classes - 1)) == pytest.approx(MARGIN, rel=1e-3)


@pytest.mark.parametrize(("features", "labels"), [([[1, 2]], [1]), ([[1, 2]] * 2, [1, 2]), ([[1, 2], [3, 1]], [1, 2])])
def test_a_class_that_was_not_seen_is_never_chosen(features, labels):
    kernel, bias = solved(np.array(features), np.array(labels), 3)
    logits = np.random.default_rng(0).normal(0, 100, (50, 2)) @ kernel + bias
    assert np.isfinite(logits).all() and set(logits.argmax(axis=1)) <= set(labels)


def test_classes_take_turns():
    labels = np.array([0] * 50 + [1] * 3 + [2])
    order = in_turns(labels, np.random.default_rng(0))
    assert (sorted(order), labels[order[:8]].tolist()) == (list(range(54)), [0, 1, 2, 0, 1, 0, 1, 0])


@pytest.mark.parametrize(
    ("patch", "side", "frame"),
    [([48, 48], None, [112, 112]), ([200, 200], None, [196, 196]), ([256, 4], None, [224, 14]), ([9, 9], 60, [56, 56])],
)
def test_the_frame_holds_whole_tokens(patch, side, frame):
    assert dinov2_frame(patch, side) == frame


@pytest.mark.system
def test_a_resumed_run_has_the_head_of_an_unbroken_one(tmp_path):
    for index in range(16):
        image = np.random.default_rng(index).integers(0, 60 + 150 * (index % 2), (20, 20), np.uint8)
        save(tmp_path / f"data/{index % 2}/{index}.png", image)
    options = {"model": "dinov2", "width": 4, "size": 28, "batch_size": 4, "bare": True}
    minekeras.train("texture", tmp_path / "data", tmp_path / "whole", steps=4, **options)
    minekeras.train("texture", tmp_path / "data", tmp_path / "halves", steps=2, **options)
    minekeras.train("texture", tmp_path / "data", tmp_path / "halves", steps=4, resume=True, bare=True)
    whole, halves = (minekeras.load_keras(tmp_path / name).get_layer("head").kernel for name in ("whole", "halves"))
    np.testing.assert_allclose(whole.numpy(), halves.numpy(), rtol=1e-3)
