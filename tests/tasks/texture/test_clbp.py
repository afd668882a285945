from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates
from scipy.stats import entropy
from skimage.feature import local_binary_pattern
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import estimator_checks_generator

from minekeras.tasks.texture import clbp
from minekeras.tasks.texture.features import ClbpHistograms
from minekeras.tasks.texture.simulator import surface

RINGS = st.sampled_from([(1, 8), (1, 4), (1.5, 12), (2, 16), (1, 5), (0.7, 3), (2, 40)])


def literal(image, radius, points, local):
    """Equations 1 to 14, one pixel at a time."""

    def ring(y, x, r):
        angles = 2 * np.pi * np.arange(points) / points
        return map_coordinates(
            image.astype(float), [y - r * np.sin(angles), x + r * np.cos(angles)], order=1, mode="nearest"
        )

    def code(values, threshold):
        return sum(2**k for k in range(points) if values[k] - threshold >= -1e-3)

    border = int(np.ceil(2 * radius))
    places = [(y, x) for y in range(border, image.shape[0] - border) for x in range(border, image.shape[1] - border)]
    mean = np.mean([np.abs(ring(y, x, radius) - image[y, x]) for y, x in places])
    found = []
    for y, x in places:
        first = ring(y, x, radius) - image[y, x]
        second = image[y, x] + ring(y, x, 2 * radius) - 2 * ring(y, x, radius)
        magnitude = code(np.abs(first), np.abs(first).mean() if local else mean)
        centre = int(image[y, x] >= image.mean())
        found.append(
            [code(first, 0), magnitude, centre, code(second, 0), code(np.abs(second), np.median(np.abs(second)))]
        )
    return np.array(found).T


@given(st.integers(0, 10**6), RINGS, st.sampled_from([1, 3, 256]), st.booleans())
def test_against_a_literal_transcription(seed, ring, levels, local):
    image = np.random.default_rng(seed).integers(0, levels, (12, 13), np.uint8)  # Few levels make many ties.
    maps = clbp.improved_clbp(image, *ring, threshold="local" if local else "image")
    agree = np.array([each.ravel().astype(np.int64) for each in maps]) == literal(image, *ring, local)
    assert (~agree).sum() <= (levels > 1)  # A value may lie just at the edge of a tie.


@given(st.integers(0, 10**6), st.sampled_from([(1, 8), (2, 16), (3, 24), (1.5, 6)]))
def test_lbp_against_scikit_image(seed, ring):
    image, (radius, points) = np.random.default_rng(seed).permutation(256).astype(np.uint8).reshape(16, 16), ring
    inner = (slice(int(np.ceil(radius)), -int(np.ceil(radius))),) * 2
    codes = clbp.lbp(image, radius, points)
    assert (codes != local_binary_pattern(image, points, radius)[inner]).sum() <= 1
    assert (clbp.uniform(codes, points) != local_binary_pattern(image, points, radius, "uniform")[inner]).sum() <= 1


@given(st.lists(st.integers(0, 9), min_size=1, max_size=64))
def test_the_sorting_network_finds_the_median(values):
    assert clbp.upper_median(values, min, max) == sorted(values)[len(values) // 2]


@pytest.mark.parametrize("kind", clbp.KINDS)
def test_a_quarter_turn_changes_no_histogram(kind):
    image = surface(np.random.default_rng(0), "coal", 64)[..., 0]
    np.testing.assert_allclose(clbp.histogram(np.rot90(image), kind), clbp.histogram(image, kind), atol=1e-3)


@pytest.mark.parametrize(("radius", "points"), [(1, 8), (1.5, 12)])
def test_the_graph_gives_the_arrays_codes(radius, points):
    from minekeras.tasks.texture.models import ClbpHistogram, ClbpMaps

    images = np.stack([surface(np.random.default_rng(0), label, 48)[:, :41, :1] for label in ("coal", "rock")])
    images[:, :12] = 255
    found = np.array(ClbpMaps("improved-clbp", radius, points)(images.astype(np.float32)))[1]
    codes = np.round(found * np.array([2**points - 1] * 2 + [1] + [2**points - 1] * 2))
    assert np.mean(codes == np.dstack(clbp.improved_clbp(images[1, ..., 0], radius, points))) > 0.9995
    for kind, full in product(clbp.KINDS, (False, True)):
        shares = ClbpHistogram(kind, radius, points, full=full)(images.astype(np.float32))[1]
        np.testing.assert_allclose(shares, clbp.histogram(images[1, ..., 0], kind, radius, points, full), atol=1.5e-3)


def test_full_histograms_keep_what_the_median_s_map_says():
    image = np.random.default_rng(0).integers(256, size=(80, 80)).astype(np.uint8)
    sign, _, centre, _, median = np.split(clbp.histogram(image, full=True), [256, 512, 514, 770])
    codes = local_binary_pattern(image, 8, 1)[2:-2, 2:-2].astype(int).ravel()
    np.testing.assert_allclose(sign, np.bincount(codes, minlength=256) / len(codes), atol=1e-3)
    assert centre[1] == pytest.approx(np.mean(image[2:-2, 2:-2] >= image.mean()))
    assert entropy(median, base=2) > 5 > 2 > entropy(clbp.histogram(image)[200:].reshape(10, 10).sum(axis=0), base=2)


def test_the_estimator_checks_that_apply():
    passed = []
    for estimator, check in estimator_checks_generator(ClbpHistograms("lbp", shape=(1, -1))):
        try:
            check(estimator)
            passed.append(check)
        except (ValueError, AssertionError) as error:  # These checks transform rows that are too short to be images.
            assert "expected a grey image" in f"{error} {error.__cause__}"
    assert len(passed) > 25


def test_the_transformer_in_a_grid_search():
    labels = ["coal", "rock"] * 15
    images = [surface(np.random.default_rng(i), label, 80 + i) for i, label in enumerate(labels)]
    grid = {"clbphistograms__kind": ["lbp", "improved-clbp"], "clbphistograms__radius": [1, 2]}
    assert GridSearchCV(make_pipeline(ClbpHistograms(), SVC(C=10)), grid, cv=3).fit(images, labels).best_score_ > 0.8
    table = np.array([image[:50, :60, 0].ravel() for image in images])
    expected = ClbpHistograms().transform(table.reshape(-1, 50, 60))
    np.testing.assert_array_equal(ClbpHistograms(shape=(50, 60)).fit_transform(table), expected)


def test_the_saved_model_of_clbp_net_takes_an_image(tmp_path):
    import tensorflow as tf

    from minekeras.tasks.texture.models import clbp_net

    model, image = clbp_net(input_shape=(32, 32, 3)), surface(np.random.default_rng(0), "coal", 32)[None].astype("f4")
    model.export(tmp_path, verbose=False)
    saved = tf.saved_model.load(tmp_path)
    np.testing.assert_allclose(saved.serve(image), model(image), atol=1e-5)
