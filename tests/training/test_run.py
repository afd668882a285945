import json
import shutil
import zipfile

import numpy as np
import pytest
from commands import released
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
    assert page.count('alt="Prediction"') >= len(manifest["split"]["val"]) and "Too few samples to tell" in page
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


def test_force_keeps_the_old_run_until_the_new_one_has_finished(tmp_path):
    (old, data), quick = released("enhance"), {"force": True, "model": "gamma", "batch_size": 2, "bare": True}
    out, broken = shutil.copytree(old, tmp_path / "run"), shutil.copytree(old, tmp_path / "broken")
    (broken / "model.keras").unlink()
    before = snapshot(out)
    with pytest.raises(UserError, match=r"model\.keras: missing"):
        minekeras.train("enhance", data, out, force=True, init=broken)
    with pytest.raises(UserError, match="no longer finite"):
        minekeras.train("enhance", data, out, force=True, steps=50, learning_rate=1e30, crop=32, **TINY)
    assert snapshot(out) == before
    assert not (out / "unfinished").exists()
    minekeras.train("enhance", data, out, steps=1, **quick)
    assert json.loads((out / "manifest.json").read_text())["model"] == "gamma"
    assert {path.name for path in snapshot(out)} == {"manifest.json", "model.keras", "resume.npz", "history.csv"}


def test_a_manifest_names_no_folder_and_the_run_still_resumes(tmp_path):
    (start, data), out = released("detect"), tmp_path / "run"
    extra = minekeras.simulate("detect", tmp_path / "private" / "more", 2, seed=5, side=64)
    minekeras.train("detect", data, out, init=start, extra=extra, steps=1, batch_size=2, precision="float32", bare=True)
    settings = json.loads((out / "manifest.json").read_text())["settings"]
    assert (settings["init"], settings["options"]["extra"]) == ("run", "more")
    minekeras.train("detect", data, out, resume=True, bare=True)
    moved = shutil.move(extra, tmp_path)
    assert minekeras.train("detect", data, out, resume=True, init=start, extra=moved, bare=True).status == "finished"
    assert str(tmp_path) not in (out / "manifest.json").read_text()
