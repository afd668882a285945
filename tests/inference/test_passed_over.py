"""Phones' photographs are read, and whatever is not read is named."""

import subprocess
import sys

import numpy as np
import pillow_heif
import pytest
from helpers import rows, scene, write_scenes
from PIL import Image

import minekeras
from minekeras.io.images import read_image


def phone_photo(path, pixels, orientation=1):
    path.parent.mkdir(exist_ok=True)
    image, exif = Image.fromarray(pixels), Image.Exif()
    exif[0x0112] = orientation
    if path.suffix.lower() == ".avif":
        image.save(path, quality=95, exif=exif, speed=10)
    else:
        pillow_heif.from_pillow(image).save(path, quality=95, exif=exif.tobytes())
    return path


@pytest.mark.parametrize("name", ["a.HEIC", "a.avif", "renamed.jpg"])
@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (6, -1)])
def test_a_phone_s_photograph_is_read_upright(name, orientation, turns, tmp_path):
    pixels = np.zeros((48, 64, 3), np.uint8)
    pixels[:16, :32] = 200, 100, 50
    found = read_image(phone_photo(tmp_path / name, pixels, orientation))
    assert np.abs(found.astype(int) - np.rot90(pixels, turns)).mean() < 2


def test_their_decoders_load_only_when_needed():
    code = "import sys, minekeras.io.images; print({'pillow_heif', 'PIL.AvifImagePlugin'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_predict_names_what_it_passes_over(tmp_path, capsys):
    phone_photo(tmp_path / "in/a.HEIC", scene(0)[0])
    for name in ("b.CR2", "c.cr2", "d.gif", "Thumbs.db"):
        (tmp_path / "in" / name).write_bytes(b"x")
    minekeras.predict("segment", tmp_path / "in", tmp_path / "out")
    assert [row["source"][-6:] for row in rows(tmp_path / "out")] == ["a.HEIC"]
    notes = [line.partition("passed over ")[2] for line in capsys.readouterr().err.splitlines() if "passed" in line]
    assert notes == ["2 .cr2 files: b.CR2, c.cr2", "1 .gif file: d.gif"]


def test_check_names_what_it_passes_over_and_says_how_it_read_the_rest(tmp_path):
    write_scenes(tmp_path / "train", range(2))
    write_scenes(tmp_path / "valid", [5])
    for name in ("train/images/9.dng", "README.md"):
        (tmp_path / name).write_bytes(b"x")
    found = minekeras.check("segment", tmp_path)
    assert found["problems"] == [f"{tmp_path}: passed over 1 .dng file: train/images/9.dng"]
    assert (found["classes_from"], found["splits_from"]) == ("classes.txt", {"train": "train/", "val": "valid/"})
