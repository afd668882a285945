"""Two 720p RTSP cameras and one sensor stream: frames a second, and the time from a frame to its Modbus register.

Usage: python -m benchmarks.monitor.latency [SECONDS] [MODEL]. It needs mosquitto and mediamtx.

The cameras send H.264 at 15 frames a second. The time runs from sending a frame's packet to the first Modbus answer
that holds its value, so it includes the relay, decoding, the model, the measures and the log. The default model is the
`segment` starter. It has not seen a face, so its trust check is off; pass a run of your own to include that.
"""

import json
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from datetime import datetime
from fractions import Fraction
from pathlib import Path
from subprocess import DEVNULL

import av
import numpy as np
from helpers import RELEASED, command
from monitoring import Plc, logged, write_site
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from scenes import FaceCamera, noisy
from servers import free_ports, program, running, wait_for

import minekeras

RATE, SIZE, NAMES = 15, (1280, 720), ("one", "two")
SENSORS = {"audio": (800, 1), "current": (50, 3), "vibration": (800, 3)}


def write_clip(path: Path, camera: FaceCamera) -> None:
    """Two seconds of a face that passes."""
    rng = np.random.default_rng(0)
    face = camera.face(rng)
    with av.open(path, "w") as container:
        options = {"preset": "veryfast", "tune": "zerolatency", "b": "4M", "g": str(RATE)}
        stream = container.add_stream("libx264", RATE, options)
        stream.codec_context.width, stream.codec_context.height = SIZE
        for number in range(2 * RATE):
            frame = av.VideoFrame.from_ndarray(noisy(camera.see(*face, 20 * number)[0], rng), "rgb24")
            container.mux(stream.encode(frame))


def send_frames(clip: Path, url: str, sent: list[float], done: threading.Event) -> None:
    """Play the clip again and again, and note when each frame goes."""
    with av.open(clip) as source, av.open(url, "w", "rtsp", options={"rtsp_transport": "tcp"}) as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        packets, start = [bytes(packet) for packet in source.demux() if packet.size], time.monotonic()
        while not done.wait(start + len(sent) / RATE - time.monotonic()):
            packet = av.Packet(packets[len(sent) % len(packets)])
            packet.stream, packet.time_base, packet.pts, packet.dts = stream, Fraction(1, RATE), len(sent), len(sent)
            sent.append(time.time())
            target.mux(packet)


def send_samples(port: int, done: threading.Event) -> None:
    """Noise from three sensors, ten messages a second each."""
    client, rng, number, start = Client(CallbackAPIVersion.VERSION2), np.random.default_rng(0), 0, time.monotonic()
    client.connect("127.0.0.1", port)
    client.loop_start()
    while not done.wait(start + (number := number + 1) / 10 - time.monotonic()):
        for name, (rate, channels) in SENSORS.items():
            samples = rng.normal(size=(rate // 10, channels)).round(3).tolist()
            client.publish(f"drum/{name}", json.dumps({"time": number / 10, "samples": samples}), qos=1)


def report(name: str, rows: list[dict], sent: list[float], changes: list[tuple[float, float]], start: float) -> None:
    """Print a camera's figures."""
    rows = [(row, datetime.fromisoformat(row["clock"]).timestamp()) for row in rows if "frame" in row]
    # The monitor numbers frames from when it joined. Its quickest frame took less than one frame's time to arrive.
    offset = min(np.searchsorted(sent, clock + 0.001) - 1 - row["frame"] for row, clock in rows)
    rows = [(row, clock) for row, clock in rows if row["trusted"] and start < clock < changes[-1][0] - 0.5]
    delays = []
    for row, clock in rows:
        shown = [at for at, value in changes if at > clock and value == np.float32(row["values"]["coal"])]
        delays += [1000 * (shown[0] - sent[row["frame"] + offset])] if shown and shown[0] < clock + 1.9 else []
    rate, (middle, high) = (len(rows) - 1) / (rows[-1][1] - rows[0][1]), np.percentile(delays, (50, 95))
    print(
        f"{name}: {rate:.1f} frames/s; to the register: median {middle:.0f} ms, 95th percentile {high:.0f} ms", end=""
    )
    print(f" ({len(delays)} of {len(rows)} values were seen there)")


def main(folder: Path, seconds: float, model: str | None) -> None:
    """Run the site, and report."""
    camera, (rtsp, mqtt, modbus) = FaceCamera(SIZE, 20, 8), free_ports(3)
    write_clip(folder / "clip.mp4", camera)
    settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {"rtspTransports": ["tcp"]}
    settings |= {"rtspAddress": f"127.0.0.1:{rtsp}", "paths": {name: {} for name in NAMES}}
    (folder / "mediamtx.yml").write_text(json.dumps(settings))
    (folder / "mosquitto.conf").write_text(f"listener {mqtt} 127.0.0.1\nallow_anonymous true\nuser root\n")
    face = {"model": model or "segment", "options": {"trust_check": bool(model)}}
    face |= {"plane": {"pixels": camera.marks.tolist(), "mm": camera.MARKS.tolist()}}
    face |= {"measure": {"coal": {"share": "coal"}, "roof": {"top_of": "coal"}}}
    inputs = {name: {"source": f"rtsp://127.0.0.1:{rtsp}/{name}", **face} for name in NAMES}
    inputs["drum"] = {"source": f"mqtt://127.0.0.1:{mqtt}/drum/#", "model": str(RELEASED / "cutting/run")}
    inputs["drum"] |= {"options": {"trust_check": False}, "measure": {"coal": {"probability": "coal"}}}
    site = write_site(folder, inputs, outputs={"modbus": modbus, "mqtt": f"mqtt://127.0.0.1:{mqtt}/site"})
    sent, changes, done = {name: [] for name in NAMES}, {name: [(0, 0)] for name in NAMES}, threading.Event()
    with ExitStack() as stack:
        for words in ([program("mediamtx"), "mediamtx.yml"], [program("mosquitto"), "-c", "mosquitto.conf"]):
            stack.enter_context(running(words, cwd=folder, stdout=DEVNULL, stderr=DEVNULL))
        plc = Plc(modbus, minekeras.monitor(site, map=True)["map"])
        time.sleep(1)
        jobs = [(send_frames, folder / "clip.mp4", inputs[name]["source"], sent[name]) for name in NAMES]
        for work, *arguments in (*jobs, (send_samples, mqtt)):
            (thread := threading.Thread(target=work, args=(*arguments, done))).start()
            stack.callback(thread.join)
            stack.callback(done.set)
        stack.enter_context(running(command("monitor", site)))
        wait_for(lambda: not time.sleep(0.3) and len({row["input"] for row in logged(folder) if row["trusted"]}) == 3)
        start = time.time() + 2
        while time.time() < start + seconds:
            values = plc.values()
            for name in (name for name in NAMES if values[f"{name}.coal"][0] != changes[name][-1][1]):
                changes[name].append((time.time(), values[f"{name}.coal"][0]))
            time.sleep(0.01)
    for name in NAMES:
        report(name, [row for row in logged(folder) if row["input"] == name], sent[name], changes[name], start)
    print("drum:", sum(row["input"] == "drum" and row["trusted"] for row in logged(folder)), "windows")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        own = str(Path(sys.argv[2]).resolve()) if sys.argv[2:] else None
        main(Path(scratch), float(sys.argv[1]) if sys.argv[1:] else 20, own)
