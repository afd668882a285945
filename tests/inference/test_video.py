"""Video files. They are written and read back with OpenCV, which the package does not use for files."""

import math
import signal
import subprocess
import sys
import time
from contextlib import closing
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from helpers import command, rows, save, scene, snapshot
from PIL import Image

import minekeras
from minekeras.inference.live.retention import Retention
from minekeras.inference.sinks import Prediction, RowFile
from minekeras.inference.sources import Source
from minekeras.io.outputs import output_folder
from minekeras.io.video import Video, VideoWriter, encodable
from minekeras.runs.folder import starter_names

CAMERA = Source("frames", 0, "camera:0", live=True)


def film(path, count=6, size=(64, 48), rate=10):
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"ascii{path.suffix}")
    writer = cv2.VideoWriter(str(scratch), cv2.VideoWriter.fourcc(*"mp4v"), rate, size)
    for seed in range(count):
        writer.write(scene(seed % 9, size=size)[0])
    writer.release()
    return scratch.rename(path)


def played(path):
    capture, frames = cv2.VideoCapture(str(path)), []
    while (read := capture.read())[0]:
        frames.append(read[1][..., ::-1])
    return frames


def test_each_frame_gets_the_row_of_its_picture(tmp_path):
    path = film(tmp_path / "in/face.mp4")
    done = minekeras.predict("segment", path, tmp_path / "out", pictures=True)
    found, model = rows(tmp_path / "out"), minekeras.load("segment")
    assert (done.done, done.frames, done.dropped, done.errors, done.status) == (1, 6, 0, [], "finished")
    assert [(row["source"], row["frame"], row["time"]) for row in found] == [(str(path), n, n / 10) for n in range(6)]
    annotated = tmp_path / "out" / found[0]["video"]
    assert cv2.VideoCapture(str(annotated)).get(cv2.CAP_PROP_FPS) == pytest.approx(10)
    for row, image, shown in zip(found, played(path), played(annotated), strict=True):
        result = model.predict(image)
        assert row["fractions"] == pytest.approx(result.fractions, abs=0.03)
        assert (np.asarray(Image.open(tmp_path / "out" / row["mask"])) == result.mask).mean() > 0.97
        blurred = [cv2.blur(each, (9, 9)).astype(float) for each in (shown, result.draw(image))]
        assert np.abs(blurred[0] - blurred[1]).mean() < 6


@pytest.mark.parametrize("starter", starter_names())
def test_every_starter_takes_a_folder_of_videos_and_images(starter, tmp_path):
    film(tmp_path / "in/煤.avi", 4)
    save(tmp_path / "in/煤.png", scene(0)[0])
    done = minekeras.predict(starter, tmp_path / "in", tmp_path / "out", frames=2)
    assert (done.done, [row.get("frame") for row in rows(tmp_path / "out")]) == (2, [None, 0, 1])
    assert len(played((tmp_path / "out/videos/煤-2.mp4").rename(tmp_path / "plain.mp4"))) == 2


def test_seconds_and_no_video(tmp_path):
    minekeras.predict("texture", film(tmp_path / "a.mp4"), tmp_path / "out", seconds=0.3, video=False)
    assert [row["time"] for row in rows(tmp_path / "out")] == [0, 0.1, 0.2]
    assert [path.name for path in snapshot(tmp_path / "out")] == ["results.jsonl"]


def test_bad_videos_get_an_error_and_keep_their_good_frames(tmp_path):
    whole = film(tmp_path / "in/whole.avi", 30)
    (tmp_path / "in/cut.avi").write_bytes(whole.read_bytes()[: whole.stat().st_size * 2 // 3])
    (tmp_path / "in/empty.mp4").touch()
    (tmp_path / "in/list.mp4").write_text("ffconcat version 1.0\nfile whole.avi\n")
    done = minekeras.predict("texture", tmp_path / "in", tmp_path / "out")
    assert [error.split(": ")[0] for error in done.errors] == [
        str(tmp_path / "in" / name) for name in ("cut.avi", "empty.mp4", "list.mp4")
    ]
    assert 30 < done.frames < 60
    assert sum(row["source"] == str(whole) for row in rows(tmp_path / "out")) == 30


def test_uneven_times_odd_sizes_and_colours_survive(tmp_path):
    times, colour = [0, 0.04, 0.5, 0.52, 3], (200, 40, 90)
    with closing(VideoWriter((tmp_path / "v.mp4").open("wb", buffering=0), Fraction(25))) as writer:
        for index, seconds in enumerate(times):
            writer.add(encodable(np.full((33 + index, 47, 3), colour, np.uint8)), 100 + seconds)
    with closing(Video(tmp_path / "v.mp4")) as video:
        assert [frame.time for frame in video] == pytest.approx(times)
    np.testing.assert_allclose([frame.mean(axis=(0, 1)) for frame in played(tmp_path / "v.mp4")], [colour] * 5, atol=4)


def test_a_phone_video_is_upright_and_in_its_own_colours(tmp_path):
    planes = np.full((72, 64), 128, np.uint8)
    planes[:24, :32], planes[60:] = 200, 170
    with av.open(str(tmp_path / "phone.mp4"), "w") as container:
        stream = container.add_stream("libx264", 25)
        stream.codec_context.width, stream.codec_context.height, stream.codec_context.colorspace = 64, 48, 1
        stream.set_display_rotation(90)
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")), *stream.encode()])
    with closing(Video(tmp_path / "phone.mp4")) as video:
        (image,) = (frame.rgb() for frame in video)
    assert image.shape == (64, 48, 3)
    assert np.abs(image[..., 2].astype(int) - played(tmp_path / "phone.mp4")[0][..., 2]).mean() < 3
    luma, red = (128 - 16) * 255 / 219, (170 - 128) * 255 / 224
    np.testing.assert_allclose(image[8, 40], [luma + 1.5748 * red, luma - 0.4681 * red, luma], atol=4)  # BT.709


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
@pytest.mark.parametrize("sent", ["SIGINT", "SIGKILL"])
def test_a_stopped_command_leaves_whole_rows_and_a_video(sent, tmp_path):
    out, path = tmp_path / "out", film(tmp_path / "long.mp4", 3000)
    process = subprocess.Popen(command("predict", "texture", path, "--out", out), stdout=subprocess.PIPE)
    while not (out / "results.jsonl").exists() or (out / "results.jsonl").read_bytes().count(b"\n") < 30:
        assert process.poll() is None
        time.sleep(0.005)
    process.send_signal(getattr(signal, sent))
    process.communicate(timeout=30)
    written, shown = len(rows(out)), len(played(out / "videos/long.mp4"))
    assert written < 3000
    if sent == "SIGINT":
        assert (process.returncode, shown) == (130, written)
    else:
        assert written - 12 <= shown <= written


def test_live_output_stays_within_its_room_and_keeps_the_newest(tmp_path):
    (tmp_path / "results-000002.jsonl").write_text("the user's")
    with output_folder(tmp_path, True) as folder, closing(RowFile(folder, "results.jsonl", Retention(1e5))) as output:
        retention = Retention(1e5)
        for number in range(300):
            output.write(Prediction(CAMERA, [{"frame": number, "filler": "x" * 1000}]))
            (tmp_path / f"{number}.mp4").write_bytes(bytes(5000))
            retention.add(tmp_path / f"{number}.mp4")
            if number == 0:
                (tmp_path / "0.mp4").write_text("trimmed")
            assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 200_000
    assert (tmp_path / "results-000002.jsonl").read_text() == "the user's"
    assert rows(tmp_path)[-1]["frame"] == 299
    assert [(tmp_path / f"{number}.mp4").exists() for number in (0, 1, 299)] == [True, False, True]


def test_live_rows_come_in_parts_and_can_be_appended_to(tmp_path, monkeypatch):
    monkeypatch.setattr("minekeras.inference.live.retention._LARGEST_PART", 5000)
    for count in (98, 2):
        with output_folder(tmp_path, True) as folder:
            output = RowFile(folder, "results.jsonl", Retention(math.inf), append=True)
            output.write(Prediction(CAMERA, [{"filler": "x" * 1000}] * count))
            output.close()
    assert [content.count(b"\n") for content in snapshot(tmp_path).values()] == [5] * 20


def test_without_pyav_opencv_reads_the_same_frames(tmp_path, monkeypatch, capfd):
    path = film(tmp_path / "in/face.mp4")
    (tmp_path / "in/list.mp4").write_text("ffconcat version 1.0\nfile face.mp4\n")
    minekeras.predict("segment", path, tmp_path / "av", trust_check=False)
    monkeypatch.setitem(sys.modules, "av", None)
    done = minekeras.predict("segment", path.parent, tmp_path / "out", trust_check=False)
    *found, refused = rows(tmp_path / "out")
    assert (done.frames, done.errors) == (6, [refused["error"]])
    for row, expected in zip(found, rows(tmp_path / "av"), strict=True):
        assert (row["time"], row["fractions"]) == (expected["time"], pytest.approx(expected["fractions"], abs=0.03))
    assert capfd.readouterr().err.count("no annotated video") == 1
    with pytest.raises(minekeras.UserError, match="needs PyAV"):
        minekeras.predict("segment", path, tmp_path / "asked", video=True)


def test_a_frame_an_hour_keeps_its_times(tmp_path):
    with av.open(str(tmp_path / "slow.mp4"), "w") as container:
        stream = container.add_stream("libx264", Fraction(1, 3600), width=64, height=48)
        for seed in range(3):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(scene(seed)[0], format="rgb24")))
        container.mux(stream.encode())
    minekeras.predict("texture", tmp_path / "slow.mp4", tmp_path / "out")
    assert [row["time"] for row in rows(tmp_path / "out")] == [0, 3600, 7200]
