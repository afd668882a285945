import keras
import numpy as np
import pytest
from keras import layers

from minekeras import UserError
from minekeras.networks.calls import KerasNetwork
from minekeras.trust.graph import choose_taps, feature_model, with_novelty
from minekeras.trust.mahalanobis import packed
from minekeras.trust.novelty import score

IMAGES = np.random.default_rng(0).uniform(0, 255, (3, 16, 16, 3)).astype(np.float32)


def stack(*parts, shape=(None, None, 3)):
    x = image = keras.Input(shape, name="image")
    for part in parts:
        x = part(x)
    return keras.Model(image, x)


def ending():
    return layers.GlobalAveragePooling2D(), layers.Dense(2)


def deep():
    parts = [
        layers.Conv2D(width, 1, activation="relu", name=f"c{n}") for n, width in enumerate([4, 4, 4, 8, 40, 8, 64])
    ]
    return stack(*parts, *ending())


def sequential():
    return keras.Sequential([keras.Input((None, None, 3)), layers.Conv2D(4, 3), layers.ReLU(name="only"), *ending()])


def nested():
    return stack(keras.Sequential([keras.Input((None, None, 3)), layers.Conv2D(6, 3)], name="backbone"), *ending())


def flat():
    return stack(layers.GlobalAveragePooling2D(), layers.Dense(5, name="vector"), layers.Dense(2))


@pytest.mark.parametrize(
    ("build", "taps"),
    [(deep, ["c0", "c1", "c2", "c4"]), (sequential, ["only"]), (nested, ["backbone"]), (flat, ["vector"])],
)
def test_the_graph_gives_the_score_of_its_features_after_the_models_own_output(build, taps):
    model = build()
    assert choose_taps(model) == taps
    (features,) = KerasNetwork(feature_model(model, taps))(IMAGES)
    size = features.shape[1]
    regions = np.random.default_rng(1).normal(0, 0.1, (2, size + 1, size + 3))
    whole = with_novelty(model, {"novelty": {"threshold": 1, "taps": taps, "regions": [*map(packed, regions)]}})
    logits, novelty = KerasNetwork(whole)(IMAGES)
    assert whole.output_names[-1] == "novelty"
    np.testing.assert_allclose(logits, model(IMAGES), rtol=1e-5)
    np.testing.assert_allclose(novelty, score(regions, features)[:, None], rtol=1e-4)


def test_a_model_with_nothing_to_watch_stays_as_it_is():
    model = stack(*ending())
    assert choose_taps(model) == []
    assert with_novelty(model, {"limits": {}}) is model


@pytest.mark.parametrize(
    ("taps", "regions"), [(["gone"], []), ([], []), (["only"], []), (["only"], ["?"]), (["only"], [packed(np.ones(7))])]
)
def test_edited_statistics_are_refused(taps, regions):
    with pytest.raises(UserError, match=r"trust\.novelty"):
        with_novelty(sequential(), {"novelty": {"threshold": 1, "taps": taps, "regions": regions}})
