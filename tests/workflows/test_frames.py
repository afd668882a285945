import re

import av
import cv2
import numpy as np
import pytest
from helpers import save, snapshot
from hypothesis import given
from hypothesis import strategies as st

import minekeras
from minekeras.cli.main import main
from minekeras.datasets.scenery import mining_face
from minekeras.workflows.frames import run
from minekeras.workflows.frames.looks import look_at
from minekeras.workflows.frames.pool import Candidate, Pool

RATE = 25
FACES = [mining_face(np.random.default_rng(seed), 328, 200)[0] for seed in range(8)]


def filmed(face, rng):
    """A view through a camera that shakes, flickers and is noisy."""
    x, y = rng.integers(3, 6, 2)
    view = face[y : y + 192, x : x + 320] * rng.uniform(0.95, 1.05) + rng.normal(0, 2, (192, 320, 1))
    return np.clip(view, 0, 255).astype(np.uint8)


def write_video(path, images, rate=RATE, key_every=50):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate, {"preset": "ultrafast", "crf": "20", "g": str(key_every)})
        stream.codec_context.width, stream.codec_context.height = 320, 192
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image)))
        container.mux(stream.encode())
    return path


def seconds_of(name):
    hours, minutes, seconds, thousandths = map(int, re.search(r"_(\d+)h(\d+)m(\d+)s(\d+)\.jpg", name).groups())
    return hours * 3600 + minutes * 60 + seconds + thousandths / 1000


@pytest.fixture(scope="module")
def shift(tmp_path_factory):
    """A clip that lingers on one face and glances at four, and what each of its frames shows."""
    rng = np.random.default_rng(0)
    shots = [(0, 60), (1, 2), (0, 40), ("dark", 10), (2, 1), ("blurred", 8), (3, 12), (4, 3), ("white", 5), (0, 20)]
    spoiled = {
        "dark": lambda: filmed(FACES[5], rng) // 40,
        "blurred": lambda: cv2.GaussianBlur(filmed(FACES[6], rng), (0, 0), 5),
        "white": lambda: np.full((192, 320, 3), 255, np.uint8),
    }
    shown = [what for what, count in shots for _ in range(count)]
    images = (spoiled[what]() if what in spoiled else filmed(FACES[what], rng) for what in shown)
    return write_video(tmp_path_factory.mktemp("shift") / "night shift.mp4", images), shown


@pytest.mark.parametrize("count", [5, 20])
def test_each_scene_is_picked_once_however_long_it_lasts(shift, tmp_path, count):
    video, shown = shift
    picked = minekeras.frames(video, tmp_path, count)
    assert sorted(shown[round(seconds_of(name) * RATE)] for name in picked.images) == [0, 1, 2, 3, 4]
    assert picked.passed_over == {"black": 10, "blown_out": 5, "blurred": 1}
    assert sorted(path.name for path in (tmp_path / "images").iterdir()) == sorted(picked.images)
    assert all(name.startswith("night-shift_00h00m") for name in picked.images)
    assert cv2.imread(tmp_path / "contact-sheet.jpg").shape[1] > 5 * 300


def test_a_long_video_is_skimmed_by_its_key_frames(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "WHOLE_SECONDS", 10)
    rng = np.random.default_rng(0)
    images = [filmed(FACES[index // 20], rng) for index in range(100)]
    picked = minekeras.frames(write_video(tmp_path / "a.mp4", images, 5, 10), tmp_path / "out")
    assert picked.looked_at < 20
    assert sorted(int(seconds_of(name)) // 4 for name in picked.images) == [0, 1, 2, 3, 4]
    assert minekeras.frames(write_video(tmp_path / "b.mp4", images, 5, 999), tmp_path / "rare").looked_at == 100


def test_photographs_are_copied_as_they_are_and_the_sharper_of_two_wins(tmp_path, capsys):
    photos = tmp_path / "photos"
    save(photos / "a/1.png", cv2.GaussianBlur(FACES[0], (0, 0), 1))
    save(photos / "b/1.png", FACES[0])
    save(photos / "b/2.bmp", FACES[1])
    save(photos / "b/3.png", FACES[2])
    (photos / "cut.jpg").write_bytes(b"no image")
    before = snapshot(photos)
    assert main(["frames", str(photos), "--count", "2", "--out", str(tmp_path / "out")]) == 2
    assert "cut.jpg" in capsys.readouterr().err
    found = {path.name: path for path in (tmp_path / "out").glob("*/*")}
    assert sorted(found) == ["b-1.png", "b-2.jpg", "b-3.png"]
    assert sorted(path.parent.name for path in found.values()) == ["images", "images", "unlabelled"]
    assert found["b-1.png"].read_bytes() == before[photos / "b/1.png"]
    assert snapshot(photos) == before


def test_nothing_to_label_is_an_error(tmp_path):
    save(tmp_path / "in/1.png", np.zeros((40, 40, 3), np.uint8))
    with pytest.raises(minekeras.UserError, match="none of 1 frames can be labelled; 1 black"):
        minekeras.frames(tmp_path / "in", tmp_path / "out")
    assert not (tmp_path / "out").exists()


LOOKS = [look_at(face) for face in FACES]


@given(st.lists(st.integers(0, len(FACES) - 1), min_size=1, max_size=60), st.integers(2, 9))
def test_the_pool_holds_each_view_once_up_to_its_size(order, size):
    pool = Pool(size)
    for index in order:
        pool.offer(LOOKS[index], lambda slot, index=index: Candidate(str(index), LOOKS[index], slot))
    held = pool.candidates
    assert len({each.name for each in held}) == len({each.file for each in held}) == min(size, len(set(order)))
