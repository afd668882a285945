import json
import shutil
import zipfile

import numpy as np
import pytest
from helpers import TINY, snapshot, write_scenes

import minekeras
from minekeras import UserError
from minekeras.io.outputs import output_folder
from minekeras.runs.folder import RunFolder
from minekeras.training.state import State


def test_a_run_folder_is_whole(trained):
    import onnx

    run = RunFolder(trained.path)
    manifest, state = json.loads(run.manifest.read_text()), State.load(run.state)
    assert (manifest["status"], manifest["format_version"]) == ("finished", 2)
    assert all(name.startswith("train/") for part in manifest["split"].values() for name in part)
    assert trained.scores["miou"] == pytest.approx(max(row["val_miou"] for row in state.history), abs=1e-3)
    assert {entry.domain: entry.version for entry in onnx.load(run.onnx).opset_import}[""] == 13
    assert sorted(zipfile.ZipFile(run.keras).namelist()) == ["config.json", "metadata.json", "model.weights.h5"]
    page = run.report.read_text()
    assert page.count("data:image/jpeg") == 3
    assert 'src="http' not in page


def test_fine_tuning_onto_other_classes(trained, tmp_path):
    import keras

    data = tmp_path / "data"
    write_scenes(data / "train", range(20, 28), ["air", "steel"])
    (data / "test/images").mkdir(parents=True)
    (data / "test/classes.txt").write_text("same\nsame")  # Training must not read this.
    run = minekeras.train("segment", data, tmp_path / "run", init=trained, epochs=1, learning_rate=1e-9)
    before, after = (keras.saving.load_model(each.path / "model.keras") for each in (trained, run))
    assert after.output_shape[-1] == 2
    np.testing.assert_allclose(
        after.get_layer("decoder4_conv").kernel, before.get_layer("decoder4_conv").kernel, atol=1e-6
    )
    assert minekeras.load(run).manifest.trained_on > minekeras.load(trained).manifest.trained_on


def test_a_diverging_run_stops(scenes, tmp_path):
    with pytest.raises(UserError, match="no longer finite"):
        minekeras.train("segment", scenes, tmp_path, epochs=5000, learning_rate=1e30, **TINY)
    assert json.loads((tmp_path / "manifest.json").read_text())["status"] == "diverged"


def test_the_paper_recipe_accumulates_in_mixed_precision(scenes, tmp_path):
    options = {"model": "unet", "width": 4, "size": 64, "crop": 32, "epochs": 3, "precision": "mixed_bfloat16"}
    minekeras.train("segment", scenes, tmp_path, recipe="paper", **options)
    rates = [row["learning_rate"] for row in State.load(tmp_path / "resume.npz").history]
    assert rates == pytest.approx([1e-4, 0.95e-4, 0.9025e-4])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epochs": 0}, "--epochs must be"),
        ({"minutes": float("nan")}, "--minutes must be"),
        ({"model": "yolo"}, "no model 'yolo'"),
        ({"res2": False}, "no option --res2"),
        ({"init": "nowhere"}, "no such run folder"),
        ({"interface": "coal,air"}, "two of the classes"),
    ],
)
def test_a_mistake_leaves_no_folder(scenes, tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        minekeras.train("segment", scenes, tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_an_existing_run_is_protected(trained, scenes, tmp_path):
    run = RunFolder(shutil.copytree(trained.path, tmp_path / "run"))
    changed = shutil.copytree(scenes, tmp_path / "data")
    (changed / "train/images/0.png").unlink()
    before = snapshot(run.path)
    for data, options, message in [
        (scenes, {}, "not empty"),
        (scenes, {"resume": True, "width": 16}, "cannot resume with width 16"),
        (changed, {"resume": True}, "has changed or gone"),
    ]:
        with pytest.raises(UserError, match=message):
            minekeras.train("segment", data, run.path, **options)
    with output_folder(run.path, force=True), pytest.raises(UserError, match="another process"):
        minekeras.train("segment", scenes, run.path, resume=True)
    assert snapshot(run.path).items() >= before.items()
