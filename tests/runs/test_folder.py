import json
import shutil

import pytest

import minekeras
from minekeras import UserError
from minekeras.runs.folder import STARTERS, find_run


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
