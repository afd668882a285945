import keras
import numpy as np
import pytest
from scipy.signal import welch

from minekeras.runs.migrations import MIGRATIONS
from minekeras.tasks.cutting import models
from minekeras.tasks.cutting.analysis import add_noise, channel_correlation, grad_cam
from minekeras.tasks.cutting.simulator import cutting_run
from minekeras.tasks.cutting.windows import synchronise

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(("audio", "copies"), [("repeat", [1, 1, 1]), ("pad", [1, 0, 0])])
def test_algorithm_1_keeps_5_hz_and_drops_110_hz(audio, copies):
    fast, slow = np.arange(2048)[:, None] / 800, np.arange(128)[:, None] / 50
    mixed, kept = (
        9.8 + np.sin(2 * np.pi * 5 * fast) + np.sin(2 * np.pi * 110 * fast),
        9.8 + np.sin(2 * np.pi * 5 * slow),
    )
    current = RNG.random((128, 3))
    joined = synchronise([np.tile(mixed, 3), current, mixed], audio=audio)
    np.testing.assert_allclose(joined[10:-10], np.c_[np.tile(kept, 3), current, kept * copies][10:-10], atol=0.01)


@pytest.mark.parametrize(("coder", "messages"), [(True, True), (True, False), (False, True)])
def test_aci_follows_equations_1_to_4(coder, messages):
    x = RNG.normal(0, 2, (2, 4, 3, 5)).astype(np.float32)
    layer = models.AllChannelInteraction(4, coder, messages)
    layer.build(x.shape)
    weights = [RNG.normal(0, 0.5, weight.shape) for weight in layer.weights]
    layer.set_weights(weights)

    def two_layers(vector, w):
        return np.maximum(vector @ w[0] + w[1], 0) @ w[2] + w[3] if coder else vector

    expected = x.copy()
    for sample in range(2):
        z = [two_layers(x[sample, ..., i].ravel(), weights[:4]) for i in range(5)]
        for i in range(5):
            strengths = np.exp([-((z[i].mean() - z[j].mean()) ** 2) for j in range(5)])
            mixed = sum(s * z[j] for j, s in enumerate(strengths)) / strengths.sum() if messages else z[i]
            expected[sample, ..., i] += two_layers(mixed, weights[4:]).reshape(4, 3)
    np.testing.assert_allclose(layer(x), expected, atol=1e-4)
    assert sum(w.size for w in weights if w.ndim == 2) == coder * 4 * 12**2 // 4


def test_aci_s_update_is_normalised_by_position_and_the_sum_rectified():
    x = RNG.normal(0, 2, (6, 4, 3, 5)).astype(np.float32)
    plain, normalised = (models.AllChannelInteraction(4, norm=norm) for norm in (False, True))
    update = np.array(plain(x)) - x
    normalised.build(x.shape)
    normalised.set_weights([*plain.get_weights(), *normalised.get_weights()[8:]])
    scores = (update - update.mean((0, 3), keepdims=True)) / np.sqrt(update.var((0, 3), keepdims=True) + 1e-5)
    np.testing.assert_allclose(normalised(x, training=True), np.maximum(x + scores, 0), atol=2e-3)


def test_a_run_of_format_1_keeps_its_aci_without_normalisation():
    old = {"task": "cutting", "model": "resnet", "settings": {"switches": {"width": 4}}}
    assert models.resnet(**MIGRATIONS[1](old)["settings"]["switches"]).get_layer("aci3").count_params() == 584
    assert models.resnet(width=4).get_layer("aci3").count_params() == 584 + 4 * 32
    saved = {"reduction": 8, "coder": True, "messages": True}
    assert not models.AllChannelInteraction.from_config(saved).norm


def test_resnet_has_the_convolutions_of_table_4():
    kernels = [layer.kernel for layer in models.resnet().layers if isinstance(layer, keras.layers.Conv2D)]
    assert [tuple(k.shape[1:]) for k in kernels] == [
        (7, 1, 64),
        (3, 64, 64),
        (3, 64, 128),
        (3, 128, 128),
        (3, 128, 256),
        (3, 256, 256),
    ]


@pytest.mark.parametrize("block", ["aci", "se", "ca"])
def test_a_block_goes_where_it_is_asked(block):
    model = models.densenet(width=8, block=block, after=(1, 3))
    assert {layer.name[len(block)] for layer in model.layers if layer.name.startswith(block)} == {"1", "3"}
    assert model(np.zeros((2, 128, 9))).shape == (2, 4)


def test_log_spectra_are_welch_s():
    x = RNG.normal(3, 2, (1, 512, 2)).astype(np.float32)
    _, density = welch(x[0].T, 1, "hann", 64, 48, return_onesided=False)
    np.testing.assert_allclose(np.exp(models.LogSpectrum(64, 1)(x)).reshape(2, 32), density[:, 1:33], rtol=1e-3)


def test_lite_takes_any_mix_of_rates():
    windows = [models.Window(122_880, 1), models.Window(16, 4), models.Window(2, 1)]
    model = models.lite(3, windows, width=8)
    assert model.count_params() < 100_000
    assert np.isfinite(model([RNG.random((2, *window[:2])) for window in windows])).all()


def test_correlation_is_pearson_s():
    features = RNG.normal(size=(3, 5, 4, 6))
    expected = np.mean([np.corrcoef(sample.reshape(-1, 6).T) for sample in features], axis=0)
    np.testing.assert_allclose(channel_correlation(features), expected, atol=1e-9)


def test_noise_has_the_asked_ratio():
    clean = 9.8 + RNG.normal(size=(1, 20_000, 2)) * (1, 30)
    noise = add_noise(clean, -6, RNG) - clean
    assert 10 * np.log10(clean.var(axis=1) / noise.var(axis=1)) == pytest.approx(np.full((1, 2), -6), abs=0.15)


def test_grad_cam_of_a_pooled_head_is_its_class_activation_map():
    model, x = models.resnet(width=4, block="none"), RNG.normal(size=(2, 128, 9)).astype(np.float32)
    features = np.array(keras.Model(model.input, model.get_layer("features3").output)(x))
    expected = np.maximum(features @ model.get_layer("head").get_weights()[0][:, 2], 0) / (16 * 2)
    np.testing.assert_allclose(grad_cam(model, [x], np.array([2, 2]), ["features3"])[0], expected, atol=1e-6)


def test_the_simulated_load_rises_with_rock_and_overlaps():
    states = ("no-load", "coal", "interface", "rock")
    loads = np.array([[cutting_run(RNG, state, 4).current.mean() for _ in range(25)] for state in states])
    assert (np.diff(loads.mean(axis=1)) > 0).all()
    assert loads[1].max() > loads[2].min() and loads[2].max() > loads[3].min()
    frequencies, power = welch(cutting_run(RNG, "coal", 60).current[:, 0], 50, nperseg=1000)
    assert frequencies[frequencies > 0.8][power[frequencies > 0.8].argmax()] == pytest.approx(67 / 60, abs=0.08)
