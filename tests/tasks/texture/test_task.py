from collections import Counter

import numpy as np
import pytest
from helpers import rows, save, write_scenes

import minekeras
from minekeras import UserError
from minekeras.contracts.scanning import scan
from minekeras.tasks import task_spec
from minekeras.tasks.texture.simulator import surface
from minekeras.tasks.texture.splits import hold_out

TASK = task_spec("texture").task()


def speckle(seed, label="coal", shape=(48, 48)):
    """Coal is rough and rock is smooth."""
    return np.clip(np.random.default_rng(seed).normal(100, 40 if label == "coal" else 6, shape), 0, 255).astype(
        np.uint8
    )


def patches(root, **options):
    return scan(TASK, root, options).splits["all"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root = tmp_path_factory.mktemp("texture")
    for index, label in enumerate(["coal"] * 24 + ["rock"] * 8):
        save(root / f"data/{label}/{index}.png", speckle(index, label, (48 + index % 3 * 9, 48)))
    options = {"width": 8, "epochs": 60, "batch_size": 8, "noise": False, "precision": "float32"}
    return minekeras.train("texture", root / "data", root / "run", **options)


@pytest.mark.parametrize(
    ("name", "options"),
    [("p{}_{}_0", {}), ("p{}_patch{}", {}), ("p{}/{}", {}), ("{1}of{0}", {"group": r"of(\d+)"})],
)
def test_a_photograph_stays_on_one_side(tmp_path, name, options):
    for photo in range(24):
        for index in range(4):
            save(
                tmp_path / ("coal" if photo < 21 else "rock") / f"{name.format(photo, index)}.png",
                speckle(4 * photo + index),
            )
    training, validation = hold_out(patches(tmp_path, **options), ())
    assert set(Counter(patch.scene for patch in training).values()) == {4}
    assert {patch.scene for patch in training}.isdisjoint(patch.scene for patch in validation)
    assert {patch.label for patch in validation} == {patch.label for patch in training} == {"coal", "rock"}


def test_classes_from_file_names(tmp_path):
    for index, name in enumerate(("pitted_surface_1", "pitted_surface_2", "rolled-in_scale_1", "stray")):
        save(tmp_path / f"images/{name}.png", speckle(index))
    found = minekeras.check("texture", tmp_path)
    assert (found["classes"], found["splits"]["all"]["groups"]) == (["pitted_surface", "rolled-in_scale"], 3)
    assert "stray" in found["problems"][0]


def test_patches_from_masks_lie_wholly_in_their_class(tmp_path):
    masks = write_scenes(tmp_path, range(6))
    found = patches(tmp_path, patch=16)
    assert {patch.label for patch in found} == {"coal", "rock"}
    for patch in found:
        (x, y), index = patch.corner, ["background", "coal", "rock"].index(patch.label)
        assert (masks[int(patch.source.key)][y : y + 16, x : x + 16] == index).sum() == 256
        assert patch.read().mean() == pytest.approx(40 + 85 * index, abs=3)
    with pytest.raises(UserError, match="smaller --patch"):
        patches(tmp_path)


def test_one_class_and_an_unknown_class_are_refused(run, tmp_path):
    for index in range(4):
        save(tmp_path / f"data/shale/{index}.png", speckle(index))
    with pytest.raises(UserError, match="two classes"):
        minekeras.train("texture", tmp_path / "data", tmp_path / "run")
    with pytest.raises(UserError, match="class shale"):
        minekeras.evaluate(run, tmp_path / "data")


@pytest.mark.parametrize("shape", [(9, 11), (48, 48), (30, 2000)])
def test_any_size(run, shape):
    result = minekeras.load(run, trust_check=False).predict(speckle(99, "rock", shape))
    assert (result.label, sum(result.probabilities.values())) == ("rock", pytest.approx(1))


def test_a_map_finds_the_boundary(run, tmp_path):
    frame = np.hstack([speckle(0, "coal", (101, 130)), speckle(1, "rock", (101, 173))])
    minekeras.predict(run, save(tmp_path / "frame.png", frame), tmp_path / "out", map=True)
    mask = minekeras.load(run, map=True).predict(frame).mask
    assert (mask.shape, mask[:, :105].max(), mask[:, 155:].min()) == (frame.shape, 0, 1)
    assert rows(tmp_path / "out")[0]["fractions"]["rock"] == pytest.approx(mask.mean())


def test_one_pass_over_a_frame_gives_each_windows_logits(run):
    model, frame = minekeras.load(run), np.dstack([speckle(0, shape=(96, 96))] * 3)[None].astype(np.float32)
    stride, cells = model.manifest.preprocessing["stride"], model.network(frame)[1]
    logits, own, _ = model.network(frame[:, 16:64, 32:80])
    window = cells[0, 16 // stride :, 32 // stride :][: own.shape[1], : own.shape[2]]
    np.testing.assert_allclose(window.mean(axis=(0, 1)), logits[0], atol=1e-4)


def test_saved_predictions_score_alike(run, tmp_path):
    for index, label in enumerate(("coal", "ROCK", "ROCK")):
        save(tmp_path / f"data/{label}/{index % 2}.png", speckle(50 + index))
    minekeras.predict(run, tmp_path / "data", tmp_path / "out")
    assert minekeras.evaluate(run, tmp_path / "data")["confusion"] == {"coal": [1, 0], "rock": [2, 0]}
    assert minekeras.evaluate("texture", tmp_path / "data", predictions=tmp_path / "out")["accuracy"] == 1 / 3


def test_an_svm_graph_decides_as_scikit_learn_does(tmp_path):
    import keras
    from sklearn.svm import SVC

    from minekeras.tasks.texture.features import ClbpHistograms

    labels = ["coal", "rock"] * 10
    images = [surface(np.random.default_rng(i), label, 40) for i, label in enumerate(labels)]
    for index, (image, label) in enumerate(zip(images, labels, strict=True)):
        save(tmp_path / f"data/{'train' if index < 14 else 'val'}/{label}/{index}.png", image)
    run = minekeras.train("texture", tmp_path / "data", tmp_path / "run", model="clbp-svm", minutes=60)
    mean, scale, _ = keras.saving.load_model(run.path / "model.keras").get_layer("kernel").get_weights()
    features = (np.sqrt(ClbpHistograms("clbp").transform(images)) - mean) * scale
    expected = SVC(C=10, gamma=1).fit(features[:14], labels[:14]).decision_function(features[14:])
    logits = minekeras.load(run).network(np.array(images[14:], np.float32))[0]
    assert np.corrcoef(logits[:, 1], expected)[0, 1] > 0.999
    assert "Trained on clean images" in (run.path / "report.html").read_text()
    with pytest.raises(UserError, match="--map needs"):
        minekeras.load(run, map=True)


def test_the_starter_on_real_patches(real_data):
    assert minekeras.evaluate("texture", real_data / "coal-patches")["macro_f1"] > 0.75


def test_the_starter_fine_tunes_on_grey_images_of_another_size(tmp_path):
    data = minekeras.simulate("texture", tmp_path / "data", count=8)
    run = minekeras.train(
        "texture", data, tmp_path / "run", init="texture", epochs=1, batch_size=2, precision="float32"
    )
    assert (minekeras.load(run).classes, run.status) == (["coal", "rock"], "finished")


@pytest.mark.parametrize("channels", [1, 3])
def test_an_impulse_becomes_the_mean_of_its_sound_neighbours(channels):
    from minekeras.tasks.texture.models.small import Despeckle

    rng = np.random.default_rng(channels)
    image = rng.integers(20, 230, (12, 12, channels)).astype(np.float32)
    image[rng.random(image.shape) < 0.1], image[rng.random(image.shape) < 0.1], image[:4, :4] = 0, 255, 255
    expected = image.copy()
    for y, x, channel in np.argwhere(image % 255 == 0):
        near = image[max(0, y - 1) : y + 2, max(0, x - 1) : x + 2, channel]
        if (near % 255).any():
            expected[y, x, channel] = near[near % 255 > 0].mean()
    np.testing.assert_allclose(Despeckle()(image[None])[0], expected, atol=0.3)
