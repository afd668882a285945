import numpy as np
import pytest
import tensorflow as tf
from safetensors.numpy import save_file

import minekeras
from minekeras.tasks.enhance import models
from minekeras.tasks.enhance.rival_training import (
    NOISE_WEIGHT,
    decomposition_error,
    random_vgg,
    relativistic,
    vgg_features,
)

RNG = np.random.default_rng(0)


def test_rrdnet_lifts_its_illumination_by_a_gamma_and_takes_away_its_noise():
    model, image = models.rrdnet(), RNG.uniform(0, 60, (1, 9, 7, 3)).astype("f4")
    _, light, noise = (np.array(each) for each in model.get_layer("decomposition")(image / 255))
    np.testing.assert_allclose(model(image), light**0.4 * (image - 255 * noise) / light, rtol=0.01, atol=0.01)
    assert model.count_params() == 3 * (448 + 4640 + 18_496 + 18_464) + 289 * (3 + 1 + 3)


def test_rrdnet_s_loss_on_a_flat_image_by_hand():
    def flat(*levels):
        return tf.constant(np.tile(np.array(levels, "f4"), (1, 6, 6, 1)))

    image = flat(0.4, 0.2, 0.1)
    assert float(decomposition_error(image, flat(1, 0.5, 0.25), flat(0.4), flat(0, 0, 0))) < 0.005
    # I - R S - N is 0.1, -0.1 and -0.2; S is 0.1 too bright; R misses I / S by 0.3, 0.1 and 0.3; S N is 0.025.
    found = decomposition_error(image, flat(0.5, 0.5, 0.5), flat(0.5), flat(0.05, 0.05, 0.05))
    assert float(found) == pytest.approx(0.4 + 0.1 + 0.7 + NOISE_WEIGHT * 0.025, abs=0.003)


def test_enlightengan_has_its_published_size_and_leaves_white_as_it_is():
    assert models.enlightengan().count_params() / 1e6 == pytest.approx(8.64, abs=0.01)
    image = RNG.uniform(0, 60, (1, 21, 35, 3)).astype("f4")
    image[:, :5] = 255
    change = np.abs(models.enlightengan(width=4)(image, training=True) - image)
    assert change[:, :5].max() < 0.01 < change[:, 5:].mean()


def test_the_relativistic_loss_by_hand():
    assert float(relativistic(tf.constant([1.0, 3.0]), tf.constant([0.0, 1.0]))) == pytest.approx((1.25 + 2.5) / 2)


def test_the_kept_features_follow_the_scene_and_the_user_s_weights(tmp_path):
    weights, (one, other) = random_vgg(4), RNG.uniform(-1, 1, (2, 1, 64, 64, 3)).astype("f4")
    first, dimmed, second = (vgg_features(weights, tf.constant(each)) for each in (one, 0.7 * one, other))
    assert np.mean(np.square(first - dimmed)) < 0.2 * np.mean(np.square(first - second))
    save_file(weights, tmp_path / "model.safetensors")
    step = minekeras.create_model("enhance", "enlightengan", width=8, vgg=tmp_path).step
    np.testing.assert_array_equal(step.vgg["features.24.weight"], weights["features.24.weight"])
    save_file({"other": np.zeros(1)}, tmp_path / "model.safetensors")
    with pytest.raises(minekeras.UserError, match="VGG-16"):
        minekeras.create_model("enhance", "enlightengan", width=4, vgg=tmp_path)
