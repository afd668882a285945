import shutil

import numpy as np
import pytest
from helpers import save, scene, write_scenes
from PIL import Image

import minekeras
from minekeras.datasets import unlabelled
from minekeras.datasets.sample import evenly
from minekeras.tasks import task_spec
from minekeras.training.data import read_data
from minekeras.training.settings import new_manifest

SPEC = task_spec("segment")


def used(root, **options):
    manifest = new_manifest(SPEC, "lite", {"unlabelled": True} | options)
    names = [image.name for image in read_data(SPEC, root, manifest, None).unlabelled]
    assert names == list(manifest.unlabelled)
    return names, manifest


@pytest.mark.parametrize(
    ("labelled", "folder"),
    [
        (".", "unlabelled"),
        (".", "images/Unlabeled"),
        ("train", "unlabelled/day 1"),
        ("train", "train/unlabelled"),
    ],
)
def test_they_are_found_and_are_no_problem(labelled, folder, tmp_path):
    write_scenes(tmp_path / labelled, range(8))
    save(tmp_path / folder / "a.png", scene(50)[0])
    report = minekeras.check("segment", tmp_path)
    assert (report["problems"], report["unlabelled"]) == ([], {"used": 1, "left_out": {}})
    assert used(tmp_path)[0] == [f"{folder}/a.png"]
    assert (
        used(tmp_path, unlabelled=False)[0]
        == used(tmp_path, unlabelled=None, recipe="paper", teacher="dinov2")[0]
        == []
    )


def test_what_would_leak_or_mislead_is_left_out(tmp_path):
    for split, seeds in {"train": range(8), "val": (20, 21), "test": (30, 31)}.items():
        write_scenes(tmp_path / split, seeds)
    for kind in ("images", "masks"):
        (tmp_path / "val" / kind / "21.png").rename(tmp_path / "val" / kind / "belt_00h07m10s000.png")
    folder = tmp_path / "unlabelled"
    save(folder / "belt_00h08m10s000.png", scene(50)[0])
    save(folder / "belt_00h07m40s000.png", scene(51)[0])  # Of the validation frame's minute.
    save(folder / "val.jpg", Image.fromarray(scene(20)[0]).resize((128, 96)), quality=95)
    save(folder / "test.png", (scene(30)[0] * 0.9).astype(np.uint8))
    shutil.copy(tmp_path / "train/images/3.png", folder / "labelled.png")
    save(folder / "meadow.png", (scene(52)[0] * (0.4, 1, 0.2)).astype(np.uint8))
    save(folder / "black.png", np.zeros((48, 64, 3), np.uint8))
    (folder / "broken.jpg").write_bytes(b"\xff\xd8 cut off")

    report = minekeras.check("segment", tmp_path)
    assert list(report["unlabelled"]["left_out"].values()) == [2, 3, 2]
    assert ["broken.jpg" in problem for problem in report["problems"]] == [True]
    assert used(tmp_path)[0] == ["unlabelled/belt_00h08m10s000.png"]


def test_only_so_many_are_read_and_a_run_goes_on_without_those_that_are_gone(tmp_path, monkeypatch):
    write_scenes(tmp_path, range(8))
    for seed in range(50, 59):
        save(tmp_path / f"unlabelled/{seed}.png", scene(seed)[0])
    monkeypatch.setattr(unlabelled, "MOST", 3)
    names, manifest = used(tmp_path)
    assert names == [f"unlabelled/{seed}.png" for seed in (50, 54, 58)]
    assert set(manifest.unlabelled.values()) <= manifest.trained_on

    (tmp_path / names[0]).unlink()
    save(tmp_path / names[1], scene(99)[0])
    assert [image.name for image in read_data(SPEC, tmp_path, manifest, "{}").unlabelled] == names[2:]


def test_other_real_scenes_are_told_from_ten_labelled_photographs(real_data):
    def images(folder, count):
        paths = evenly(sorted((real_data / folder).iterdir()), count)
        return unlabelled.read_unlabelled({f"unlabelled/{path.name}": path for path in paths}, None, [])

    coal = images("coal-gangue/train/images", 30)
    looks = np.array([image.look for image in coal[::3]])
    left_out = {image.image.stem for image in {*coal} - {*unlabelled.alike(coal, looks)}}
    assert left_out == {"36", "123", "186"}  # These show a dark room, and none of the ten does.
    assert unlabelled.alike(images("cracks/train/images", 8) + images("lol/train/normal", 8), looks) == []


def test_segment_takes_them_by_default_as_check_says(tmp_path):
    write_scenes(tmp_path, range(8))
    save(tmp_path / "unlabelled/50.png", scene(50)[0])
    assert used(tmp_path, unlabelled=None)[0] == ["unlabelled/50.png"]
    assert minekeras.check("segment", tmp_path)["unlabelled"]["used"] == 1
