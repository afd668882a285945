import keras
import numpy as np
import pytest
from helpers import scene

from minekeras.tasks.segment import models
from minekeras.tasks.segment.losses import CrossEntropyDice


@pytest.mark.parametrize(
    ("res2", "attention", "full_scale", "millions"),
    [(0, 0, 0, 24.89), (1, 0, 0, 25.83), (1, 1, 0, 23.87), (0, 0, 1, 25.36), (1, 1, 1, 24.57)],
)
def test_sizes_are_those_of_table_4(res2, attention, full_scale, millions):
    model = models.fullscale_unet(res2=res2, attention=attention, full_scale=full_scale)
    assert model.count_params() / 1e6 == pytest.approx(millions, rel=0.02)


def test_res2_groups_see_1_3_5_and_7_pixels():
    x = keras.Input((9, 9, 4))
    block = keras.Model(x, models.res2_block(x, "block"))
    for layer in block.layers:
        if isinstance(layer, keras.layers.Conv2D):
            layer.set_weights([np.ones(layer.kernel.shape)])
    impulse = np.zeros((1, 9, 9, 4), np.float32)
    impulse[0, 4, 4] = 1
    groups = keras.Model(x, block.get_layer("block_join").output)(impulse)
    assert np.count_nonzero(groups[0, 4], axis=0).tolist() == [1, 3, 5, 7]


def test_attention_follows_equation_5():
    x = keras.Input((9, 9, 1))
    block = keras.Model(x, models.dilated_residual_attention(x, "block"))
    for layer in block.layers:
        if isinstance(layer, keras.layers.Conv2D):
            layer.set_weights([np.full(weight.shape, float("_se_" not in layer.name)) for weight in layer.weights])
    # The branches sum 1, 9 and 9 ones; each gate is sigmoid(0), so each is multiplied by 1.5.
    assert float(block(np.ones((1, 9, 9, 1)))[0, 4, 4, 0]) == pytest.approx(1 + 1.5 * 19, rel=1e-4)


def test_the_loss_by_hand():
    logits = np.log([[[[0.8, 0.1, 0.1], [0.3, 0.6, 0.1], [0.98, 0.01, 0.01]]]])
    dice = np.mean([(2 * 0.8 + 1) / (1.1 + 1 + 1), (2 * 0.6 + 1) / (0.7 + 1 + 1)])
    expected = -np.log([0.8, 0.6]).mean() + 1 - dice
    assert float(CrossEntropyDice()(np.uint8([[[0, 1, 255]]]), logits)) == pytest.approx(expected, rel=1e-5)
    assert float(CrossEntropyDice()(np.full((1, 1, 3), 255), logits)) == 0


def test_builders_and_losses_work_with_plain_fit():
    images, masks = (np.stack(arrays) for arrays in zip(*(scene(i, size=(45, 37)) for i in range(4)), strict=True))
    model = models.lite(3, (37, 45, 3), width=8)
    assert model.output_shape == (None, 37, 45, 3)
    model.compile(keras.optimizers.Adam(0.01), CrossEntropyDice())
    losses = model.fit(images, masks, epochs=15, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 2


def test_imagenet_weights_land_in_their_layers(monkeypatch):
    rng, weights = np.random.default_rng(0), {}
    modules = [("conv_stem", "bn1"), *((f"blocks.{b}.conv", f"blocks.{b}.bn1") for b in ("0.0", "0.1", "1.0", "1.1"))]
    shapes = [(32, 3, 3, 3), (32, 32, 3, 3), (32, 32, 1, 1), (96, 32, 3, 3), (64, 96, 1, 1)]
    for (conv, norm), shape in zip(modules, shapes, strict=True):
        weights[f"{conv}.weight"] = rng.random(shape, np.float32)
        parts = ("weight", "bias", "running_mean", "running_var")
        weights |= {f"{norm}.{part}": rng.random(shape[0], np.float32) for part in parts}
    monkeypatch.setattr(models.small, "hub_weights", lambda *_: weights)
    model = models.lite()
    models.load_imagenet(model)
    assert model.get_layer("stem4_conv").kernel[0, 2, 5, 70] == weights["blocks.1.0.conv.weight"][70, 5, 0, 2]
    np.testing.assert_array_equal(model.get_layer("stem5_norm").moving_variance, weights["blocks.1.1.bn1.running_var"])
