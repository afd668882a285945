"""Cameras, streams and brokers."""

import json
import signal
import subprocess
import time
from contextlib import closing

import cv2
import numpy as np
import pytest
from helpers import command, rows, save, scene, snapshot
from servers import Broker, IpCamera, Relay, running, wait_for

import minekeras
from minekeras.inference.live.mqtt import BACKLOG, PATIENCE, Publisher, subscribe
from minekeras.inference.sinks import Prediction
from minekeras.inference.sources import Source
from minekeras.io.addresses import Address
from minekeras.io.video import Video
from minekeras.tasks.texture.predictor import TexturePredictor


@pytest.fixture
def seen(monkeypatch):
    """Makes the model slow, and lists the first pixel of each frame that it is given."""
    pixels, real = [], TexturePredictor.predict

    def slowly(predictor, image):
        pixels.append(image[0, 0].tolist())
        time.sleep(0.1)
        return real(predictor, image)

    monkeypatch.setattr(TexturePredictor, "predict", slowly)
    return pixels


class Webcam:
    """In place of OpenCV's capture. Its frames' blue counts them; it is unplugged after 20."""

    def __init__(self, index):
        self.index, self.count = index, 0

    def isOpened(self):
        return self.index < 2

    def get(self, _):
        return 100.0

    def read(self):
        time.sleep(0.01)
        self.count += 1
        return self.count <= 20, np.full((48, 64, 3), (self.count - 1, 0, self.index), np.uint8)

    def release(self):
        pass


def test_cameras_drop_frames_and_come_back(seen, monkeypatch, tmp_path):
    monkeypatch.setattr(cv2, "VideoCapture", Webcam)
    monkeypatch.chdir(tmp_path)
    done = minekeras.predict("texture", ["0", "camera:1", 2], "out", frames=5)
    assert (done.done, done.frames, done.errors[0][:24]) == (2, 10, "camera:2: no such camera")
    assert done.reconnects >= 2
    dropped = 0
    for index in (0, 1):
        own = [row for row in rows(tmp_path / "out") if row["source"] == f"camera:{index}"]
        assert [row["frame"] % 20 for row in own] == [blue for red, _, blue in seen if red == index]
        assert [row["frame"] - row["dropped"] for row in own] == list(range(5))
        assert own[-1]["time"] > 0.5
        dropped += own[-1]["dropped"]
    assert done.dropped == dropped > 10


def test_a_frozen_camera_is_untrusted_and_marked_but_a_file_of_it_is_not(monkeypatch, tmp_path):
    def still(camera):
        time.sleep(0.05)
        return True, picture

    picture, real = scene(0, size=(320, 240))[0], TexturePredictor.predict
    monkeypatch.setattr(TexturePredictor, "predict", lambda *given: real(*given).raw)  # No other check has a say.
    monkeypatch.setattr("minekeras.trust.frozen.PATIENCE", 0.3)
    monkeypatch.setattr(Webcam, "read", still)
    monkeypatch.setattr(cv2, "VideoCapture", Webcam)
    done = minekeras.predict("texture", 0, tmp_path / "live", frames=12)
    first, *_, last = rows(tmp_path / "live")
    assert (first["trusted"], last["label"], list(done.untrusted)) == (True, "unknown", ["frozen"])
    with closing(Video(tmp_path / "live" / last["video"])) as video:
        plain, *_, marked = (frame.rgb().astype(int) for frame in video)
    assert np.mean(np.abs(marked - plain) > 40) > 0.02
    assert minekeras.predict("texture", 0, tmp_path / "raw", frames=12, trust_check=False).untrusted == {}
    assert minekeras.predict("texture", tmp_path / "raw/videos", tmp_path / "file").untrusted == {}


def test_a_camera_keeps_only_its_newest_videos(monkeypatch, tmp_path):
    def noise(camera):
        time.sleep(0.01)
        return True, rng.integers(256, size=(96, 128, 3), dtype=np.uint8)

    rng = np.random.default_rng(0)
    monkeypatch.setattr(Webcam, "read", noise)
    monkeypatch.setattr(cv2, "VideoCapture", Webcam)
    minekeras.predict("texture", 0, tmp_path, frames=60, keep=1e-4)
    assert sum(path.stat().st_size for path in tmp_path.rglob("*.*")) < 100_000
    assert not (tmp_path / "videos/live1-000001.mp4").exists()
    with closing(Video(tmp_path / rows(tmp_path)[-1]["video"])) as video:
        assert list(video)


@pytest.mark.system
def test_a_slow_model_keeps_up_with_rtsp(seen, tmp_path):
    with IpCamera(tmp_path) as camera:
        done = minekeras.predict("texture", camera.url, tmp_path / "out", seconds=4)
        refused = minekeras.predict("texture", camera.url.replace("%40", ""), tmp_path / "refused")
    assert refused.errors[0].startswith(f"rtsp://127.0.0.1:{camera.port} (stream 1): ")
    assert "401" in refused.errors[0]
    # The pictures themselves show that the last one was taken four seconds after the first.
    advanced = (np.diff([grey for grey, *_ in seen]) % 255).sum() * 219 / 255
    assert advanced > 85
    assert done.frames <= 41
    first, *_, last = (row["frame"] for row in rows(tmp_path / "out"))
    assert last - first == pytest.approx(advanced, abs=2)
    assert done.frames + done.dropped == last + 1


@pytest.mark.system
def test_rtsp_and_mqtt_outlive_their_servers_until_ctrl_c(tmp_path):
    out, camera, broker = tmp_path / "out", IpCamera(tmp_path), Broker(tmp_path)

    def more_rows(count):
        def lines():
            return (out / "results.jsonl").read_bytes().count(b"\n") if (out / "results.jsonl").exists() else 0

        wanted = lines() + count
        wait_for(lambda: lines() >= wanted)

    arguments = ("predict", "segment", camera.url, "--out", out, "--mqtt", broker.url("belt"), "--json")
    with camera, running(command(*arguments), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        more_rows(10)
        camera.close()
        with broker, broker.subscriber("belt") as received, camera:
            more_rows(10)
            wait_for(received)
            process.send_signal(signal.SIGINT)
            printed, log = process.communicate(timeout=30)
            wait_for(lambda: received()[-1] == rows(out)[-1])
    summary, found = json.loads(printed), rows(out)
    assert (process.returncode, summary["reconnects"], summary["frames"]) == (130, 1, len(found))
    assert (np.diff([(row["frame"], row["time"]) for row in found], axis=0) > 0).all()
    assert cv2.VideoCapture(str(out / found[0]["video"])).get(cv2.CAP_PROP_FRAME_COUNT) == len(found)
    assert "hunter" not in printed + log + str(snapshot(out))


@pytest.mark.system
def test_a_working_broker_gets_every_row_and_a_stuck_one_holds_up_none(tmp_path):
    many = [{"number": number} for number in range(BACKLOG + 2000)]
    with Broker(tmp_path) as broker:
        address = Address.parse(broker.url(""), ("mqtt",))
        with broker.subscriber("minekeras/results") as received:
            with closing(Publisher(address)) as output:
                output.write(Prediction(None, many))
            wait_for(lambda: len(received()) >= len(many))
            assert (received(), output.loss) == (many, None)
        broker.process.send_signal(signal.SIGSTOP)
        start = time.monotonic()
        with closing(Publisher(address)) as output:
            output.write(Prediction(None, many))
    assert time.monotonic() - start < 2 * PATIENCE + 10
    assert "12000 of 12000 rows were not published" in output.loss


@pytest.mark.system
def test_samples_sent_during_a_reconnection_come_once_and_those_of_a_dead_command_never(tmp_path):
    heard, numbers = [], [str(number) for number in range(90)]
    with Broker(tmp_path) as broker, Relay(broker.port) as relay:
        address = Address.parse(broker.url("rig/#").replace(str(broker.port), str(relay.port)), ("mqtt",))
        source = Source("samples", address, "rig", session="this one")
        with subscribe(source, lambda _, payload: heard.append(payload.decode())):
            relay.deaf = True  # The broker never learns that these came.
            broker.publish("rig/a", numbers[:10])
            wait_for(lambda: len(heard) == 10)
            relay.cut()
            broker.publish("rig/a", numbers[10:])
            relay.mend()
            wait_for(lambda: numbers[-1] in heard)
            assert (heard, source.counts["reconnects"]) == (numbers, 1)
            relay.cut()  # So the session is left behind, as after a kill.
        broker.publish("rig/a", ["stale"])
        relay.mend()
        with subscribe(source, lambda _, payload: heard.append(payload.decode())):
            broker.publish("rig/a", ["fresh"])
            wait_for(lambda: "fresh" in heard)
    assert heard == [*numbers, "fresh"]


@pytest.mark.system
def test_messages_name_no_folder_of_the_user(tmp_path):
    for name in ("private a/x.png", "private a/private b/x.png"):
        save(tmp_path / name, scene(0)[0])
    (tmp_path / "private a/private b/bad.png").touch()
    save(tmp_path / "private a/y.png", scene(0)[0])
    save(tmp_path / "private out/masks/y.png", scene(1)[0])
    with Broker(tmp_path) as broker, broker.subscriber("belt") as received:
        minekeras.predict("segment", tmp_path / "private a", tmp_path / "private out", True, mqtt=broker.url("belt"))
        wait_for(lambda: len(received()) == 4)
        messages = received()
    assert [each["source"] for each in messages] == ["bad.png", "x.png", "x.png (2)", "y.png"]
    assert messages[0]["error"].startswith("bad.png: ")
    assert messages[2]["mask"] == "masks/x.png"
    assert "private" not in str(messages)
    assert all(row["source"].startswith(str(tmp_path)) for row in rows(tmp_path / "private out"))


def test_a_new_start_keeps_all_that_an_earlier_one_saw(monkeypatch, tmp_path):
    monkeypatch.setattr(cv2, "VideoCapture", Webcam)
    out = tmp_path / "out"
    minekeras.predict("segment", 0, out, frames=2, pictures=True)
    before, record = snapshot(out), (out / ".minekeras-written").read_text()
    assert "live1" not in record  # It does not grow with an endless input.
    assert minekeras.predict("segment", 2, out, True).errors
    assert snapshot(out) == before
    minekeras.predict("segment", 1, out, True, frames=2, pictures=True)
    before[out / "results-000001.jsonl"] = before.pop(out / "results.jsonl")
    before[out / "results-000002.jsonl"] = (out / "results.jsonl").read_bytes()
    assert rows(out)[0]["video"] == "videos/live2-000001.mp4"
    minekeras.predict("segment", save(tmp_path / "a.png", scene(0)[0]), out, True)
    assert before.items() <= snapshot(out).items()
