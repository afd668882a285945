import numpy as np
import pytest
import tensorflow as tf
from scipy.ndimage import map_coordinates
from scipy.signal import correlate

import minekeras
from minekeras.tasks.generate.adaptive import augmented, draw_transforms
from minekeras.tasks.generate.conditions import LATENT, noise_count
from minekeras.tasks.generate.models import stylegan2
from minekeras.tasks.generate.models.style import EqualisedConv

RNG = np.random.default_rng(0)


def test_modulation_is_equations_1_and_3_on_the_weights():
    x, style = RNG.normal(size=(1, 5, 5, 3)).astype("f4"), RNG.normal(size=(1, 1, 1, 3)).astype("f4")
    found = (layer := EqualisedConv(2, 3, demodulate=True))([tf.constant(x), tf.constant(style)])
    weights = layer.kernel.numpy() * style[0, 0, 0, :, None]
    weights /= np.sqrt(np.square(weights).sum((0, 1, 2)))
    expected = [sum(correlate(x[0, ..., i], weights[..., i, j], "same") for i in range(3)) for j in range(2)]
    np.testing.assert_allclose(found[0], np.dstack(expected), atol=1e-4)


def test_every_noise_value_reaches_the_image():
    model, noise = stylegan2(size=32, width=4), tf.constant(RNG.normal(size=(1, noise_count(32))).astype("f4"))
    model.set_weights([each if each.shape else np.ones(()) for each in model.get_weights()])
    with tf.GradientTape() as tape:
        tape.watch(noise)
        image = model(noise)
    assert image.shape == (1, 32, 32, 3) and noise.shape[1] == LATENT + 16 + 2 * (64 + 256 + 1024)
    assert np.all(tape.gradient(image, noise))


@pytest.mark.parametrize("seed", range(3))
def test_the_augmentation_against_scipy(seed):
    image = RNG.uniform(-1, 1, (1, 16, 16, 3)).astype("f4")
    geometry, colour, _ = drawn = draw_transforms(16, np.random.default_rng(seed))
    transforms = [tf.constant(each[None]) for each in drawn]
    np.testing.assert_allclose(augmented(image, image, transforms, 0.0)[0], image, atol=1e-6)
    y, x = np.mgrid[:16, :16] - 7.5
    across, down, _ = np.tensordot(np.linalg.multi_dot(geometry[::-1]), [x, y, np.ones_like(x)], 1) + 7.5
    moved = np.dstack([map_coordinates(image[0, ..., c], [down, across], order=1, mode="mirror") for c in range(3)])
    tint = np.linalg.multi_dot(colour[::-1])
    found, layout = augmented(image, image, transforms, 1.0)
    np.testing.assert_allclose(layout[0], moved, atol=1e-4)
    np.testing.assert_allclose(found[0], moved @ tint[:3, :3].T + tint[:3, 3], atol=1e-3)


def test_the_augmentation_grows_while_the_critic_is_sure_of_real_images(tmp_path):
    data = minekeras.simulate("generate", tmp_path, 6, side=64)
    model = minekeras.create_model("generate", "stylegan2-ada", data=data, width=4, size=32, steps=20)
    batch, step = next(iter(minekeras.make_dataset("generate", data, model=model, batch_size=2))), model.step
    for bias, expected in ((100, 0.1), (-100, 0)):
        step.critic.get_layer("score").bias.assign([bias])
        step.train_step(batch)
        assert float(step.probability.numpy()) == pytest.approx(expected)
