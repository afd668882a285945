import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minekeras.tasks.generate.conditions import paint_layout, rearranged
from minekeras.tasks.generate.features import inception


def shapes(model, kind):
    return [layer.output.shape[1:] for layer in model.layers if type(layer).__name__ == kind]


def test_dcgan_follows_tables_1_and_2():
    from minekeras.tasks.generate.models import critic, dcgan

    generator = dcgan()
    assert shapes(generator, "Reshape") == [(4, 4, 1024)]
    assert shapes(generator, "Conv2DTranspose") == [(8, 8, 512), (16, 16, 256), (32, 32, 128), (64, 64, 3)]
    judge = critic(size=64, dense=False, residual=False, attention=False)
    assert shapes(judge, "Conv2D") == [(32, 32, 64), (16, 16, 128), (8, 8, 256), (4, 4, 512)]


@pytest.mark.parametrize(("switch", "kind"), [("residual", "Add"), ("attention", "AddScaled")])
def test_a_switch_removes_its_part_from_both_networks(switch, kind):
    from minekeras.tasks.generate.models import critic, improved_dcgan

    for build in (improved_dcgan, critic):
        assert shapes(build(size=64, width=4), kind)
        assert not shapes(build(size=64, width=4, **{switch: False}), kind)
    assert shapes(improved_dcgan(size=64, width=4), "Reshape")[0][:2] == (16, 16)
    assert not shapes(critic(size=64, width=4), "BatchNormalization")


def test_the_gradient_penalty_by_hand():
    from minekeras.tasks.generate.losses import gradient_penalty, tf

    real, fake, mix = tf.ones((2, 2, 2, 1)) * 4, tf.zeros((2, 2, 2, 1)), tf.constant([0.25, 0.5])
    # D = sum(x^2) / 2 has the gradient x, which is 1 or 2 in each of four pixels: norms of 2 and 4.
    assert float(gradient_penalty(lambda x: tf.reduce_sum(x**2, (1, 2, 3)) / 2, real, fake, mix)) == pytest.approx(5)
    weight = tf.Variable(0.0)
    with tf.GradientTape() as tape:
        flat = gradient_penalty(lambda x: tf.reduce_sum(x, (1, 2, 3)) * weight, real, fake, mix)
    assert np.isfinite(tape.gradient(flat, weight))


def test_self_attention_against_numpy():
    from scipy.special import softmax

    from minekeras.tasks.generate.models.attention import keras, self_attention

    x = keras.Input((2, 3, 8))
    model, rng = keras.Model(x, self_attention(x, "it")), np.random.default_rng(0)
    pixels = rng.normal(size=(6, 8)).astype("f")
    assert np.array_equal(model(pixels.reshape(1, 2, 3, 8))[0], pixels.reshape(2, 3, 8))
    model.get_layer("it").gamma.assign(0.5)
    f, g, h, out = (model.get_layer(f"it_{part}").get_weights()[0][0, 0] for part in ("f", "g", "h", "out"))
    wanted = pixels + 0.5 * softmax(pixels @ g @ (pixels @ f).T, axis=1) @ pixels @ h @ out
    assert np.allclose(model(pixels.reshape(1, 2, 3, 8))[0], wanted.reshape(2, 3, 8), atol=1e-5)


def test_differentiable_augmentation_moves_the_layout_with_the_image():
    from minekeras.tasks.generate.published_training import diff_augment, tf

    images = np.random.default_rng(0).random((1, 16, 16, 3), np.float32)
    moved, layout = diff_augment(tf.constant(images), images[..., :1], tf.constant([[0.5, 0.5, 1, 0.25, 0, 0, 0]]))
    assert np.allclose(moved[0, 5:14, 1:], images[0, 7:, :15], atol=1e-6)
    assert np.allclose(layout[0, :14, 1:, 0], images[0, 2:, :15, 0])
    assert not moved[0, :5, :5].numpy().any()


def test_a_layout_marks_boxes_and_places_in_them():
    layout = paint_layout(np.array([[2, 1, 4, 3, 1], [-4, 0, 4, 4, 0.0]]), 2, 6, 4)
    assert layout[..., :2].sum(axis=(0, 1)).tolist() == [16, 4]
    assert layout[1, 2].tolist() == [1, 1, -0.5, -0.5, 0.5]
    assert layout[0, 0, 2] == 0.125


@given(st.integers(0, 9999))
def test_a_rearranged_layout_keeps_its_boxes(seed):
    boxes = np.array([[0, 0.1, 0.4, 0.3, 1], [0.5, 0.5, 1, 0.9, 0]])
    moved = rearranged(boxes, np.random.default_rng(seed))
    assert ((moved[:, :4] >= 0) & (moved[:, :4] <= 1)).all()
    assert np.allclose(moved[:, 2:4] - moved[:, :2], boxes[:, 2:4] - boxes[:, :2], rtol=0.151)
    assert moved[:, 4].tolist() == [1, 0]


def test_missing_inception_weights_are_named(tmp_path):
    with pytest.raises(ValueError, match=r"model\.safetensors: cannot be read"):
        inception(str(tmp_path), download=False)
