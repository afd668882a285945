import hashlib
import json
import shutil
from dataclasses import replace

import pytest
from helpers import RELEASED

import minekeras
from minekeras import UserError
from minekeras.io.files import digest
from minekeras.runs.folder import STARTERS, RunFolder, find_run
from minekeras.runs.manifest import Manifest


def test_a_run_can_be_moved_and_named_by_its_files(trained, tmp_path):
    moved = shutil.copytree(trained.path, tmp_path / "移动 run")
    assert (
        minekeras.load(moved).classes == minekeras.load(moved / "model.onnx").classes == ["background", "coal", "rock"]
    )


def test_a_later_format_is_refused(trained, tmp_path):
    manifest = json.loads((trained.path / "manifest.json").read_text())
    (tmp_path / "manifest.json").write_text(json.dumps({**manifest, "format_version": 99}))
    with pytest.raises(UserError, match="format version 99"):
        minekeras.load(tmp_path)


@pytest.mark.parametrize("name", ["manifest.json", "model.onnx"])
def test_a_damaged_file_is_named(trained, tmp_path, name):
    copy = shutil.copytree(trained.path, tmp_path / "run")
    (copy / name).write_bytes((copy / name).read_bytes()[:100])
    with pytest.raises(UserError, match=name):
        minekeras.load(copy)


def test_a_data_folder_named_like_a_starter_does_not_hide_it(tmp_path, monkeypatch):
    (tmp_path / "segment").mkdir()
    monkeypatch.chdir(tmp_path)
    assert find_run("segment").path == STARTERS / "segment"


def test_the_starters_are_small():
    assert 0 < sum(path.stat().st_size for path in STARTERS.rglob("*") if path.is_file()) < 25e6


@pytest.mark.parametrize(("name", "advice"), [("model.onnx", "--resume"), ("model.keras", "--init")])
def test_a_file_of_another_run_of_the_same_shape_is_refused(name, advice, tmp_path):
    run = RunFolder(shutil.copytree(RELEASED / "laser/run", tmp_path / "run"))
    manifest = replace(Manifest.read(run.manifest), files=run.hashes())
    manifest.write(run.manifest)
    assert manifest.files[name] == hashlib.sha256((run.path / name).read_bytes()).hexdigest()[:32]
    shutil.copy(STARTERS / "laser" / name, run.path)
    with pytest.raises(UserError, match=f"{name}: is not the file that manifest.json records.*{advice}"):
        minekeras.evaluate(run.path, RELEASED / "laser/data")

    shutil.copy(RELEASED / "laser/run" / name, run.path)
    run.keras.unlink()  # Prediction does not need it.
    assert minekeras.evaluate(run.path, RELEASED / "laser/data")["n"] == 1


def test_training_ties_the_files_to_the_manifest(trained):
    run = RunFolder(trained.path)
    assert Manifest.read(run.manifest).files == {file.name: digest(file) for file in (run.keras, run.onnx)}
