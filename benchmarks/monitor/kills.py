"""Kill and freeze cameras, the broker and the monitor at random, and watch every output for old values.

Usage: python -m benchmarks.monitor.kills OUT [MINUTES]. It needs Linux, mosquitto and mediamtx.

Each frame and each sample spells the time at which it was made, and the models only read that back. So the age of a
value on an output is known without asking the monitor. The monitor is spared in the last third, to show its memory.
"""

import asyncio
import json
import logging
import math
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
import numpy as np
import psutil
from asyncua import Client as OpcClient
from asyncua import ua
from helpers import command
from monitoring import Plc, ask_page, level_model, logged, threshold_model, write_site
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from servers import free_ports, program

import minekeras

RATE, PERIOD, BLOCKS = 4, 76.8, (24, 32)  # One more block of a frame is bright every tenth of a second.
NAMES = ("one.rock", "two.rock", "drum.rock")


def camera(url: str) -> None:
    """Publish frames that spell the time."""
    rng, container = np.random.default_rng(), av.open(url, "w", "rtsp", options={"rtsp_transport": "tcp"})
    stream = container.add_stream("libx264", RATE, {"preset": "ultrafast", "tune": "zerolatency", "qp": "12", "g": "4"})
    stream.codec_context.width, stream.codec_context.height, first = 128, 96, int(time.time() * RATE)
    while not time.sleep(1 / RATE - time.time() % (1 / RATE)):
        bright = np.arange(np.prod(BLOCKS)).reshape(BLOCKS) < (now := time.time()) % PERIOD * 10 - 0.5
        grey = np.kron(50 + 150 * bright, np.ones((4, 4))) + rng.integers(-9, 10, (96, 128))
        frame = av.VideoFrame.from_ndarray(grey.astype(np.uint8), "gray")
        frame.pts = int(now * RATE) - first
        container.mux(stream.encode(frame))


def age(name: str, value: float, now: float) -> float:
    """Of the frame, or of the middle of the window, that gave this value."""
    share = math.log(value / (1 - value)) / 4 + 0.5 if name == "drum.rock" else value
    return (now - share * PERIOD + 1) % PERIOD - 1


class Process:
    """A program that can be killed or frozen."""

    def __init__(self, arguments: list[Any], log: Path) -> None:
        self.arguments, self.log, self.frozen = list(map(str, arguments)), log.open("a"), False
        self.start()

    def start(self) -> None:
        self.child = subprocess.Popen(self.arguments, stdout=self.log, stderr=self.log, cwd=Path.cwd())

    def upset(self, freeze: bool, seconds: float) -> None:
        self.frozen = freeze
        self.child.send_signal(signal.SIGSTOP if freeze else signal.SIGKILL)
        time.sleep(seconds)
        if freeze:
            self.child.send_signal(signal.SIGCONT)
            time.sleep(0.5)  # For what it still holds to come out.
        else:
            self.child.wait()
        self.frozen = False


class Watch:
    """What each output has shown."""

    def __init__(self) -> None:
        self.oldest, self.counts, self.shown = defaultdict[str, float](float), Counter[str](), set[tuple[str, float]]()

    def see(self, output: str, values: dict[str, float | None], now: float) -> None:
        for name, value in values.items():
            self.counts[f"{output} {'bad' if value is None else 'good'}"] += 1
            # A window that straddles the end of the period spells no time.
            if value is not None and not (name == "drum.rock" and now % PERIOD < 9):
                self.shown.add((name, round(value, 6)))
                if (old := age(name, value, now)) > self.oldest[key := f"{output} {name.partition('.')[0]}"]:
                    self.oldest[key] = round(old, 2)
                    if old > 3:
                        print(time.strftime("%X"), key, f"{old:.2f}", flush=True)

    def see_json(self, output: str, state: dict[str, Any], now: float) -> None:
        values = state["values"].items()
        self.see(output, {name: each["value"] if each["quality"] == "good" else None for name, each in values}, now)


def repeat(work: Callable[[], object], pause: float) -> None:
    """Keep doing something that fails whenever its server is away."""

    def loop() -> None:
        while not time.sleep(pause):
            with suppress(Exception):
                work()

    threading.Thread(target=loop, daemon=True).start()


def connected(port: int) -> Client:
    """A client that keeps connecting."""
    client = Client(CallbackAPIVersion.VERSION2)
    client.reconnect_delay_set(1, 1)
    client.connect_async("127.0.0.1", port, 3)
    return client


def observe(watch: Watch, ports: dict[str, int], rows: list[dict[str, Any]], running: dict[str, Process]) -> None:
    """Start a client of each output, and the drum's sensor."""
    plc, subscriber, sensor = Plc(ports["modbus"], rows), connected(ports["mqtt"]), connected(ports["mqtt"])
    held: dict[str, Any] = {}

    def modbus() -> None:
        now, values = time.time(), plc.values()
        watch.see("modbus", {name: values[name][0] if values[name][1] else None for name in NAMES}, now)

    def page() -> None:  # The clock is read last: a frozen monitor answers late, with frames newer than the request.
        watch.see_json("page", ask_page(ports["page"]).json(), time.time())

    async def opcua() -> None:
        async with OpcClient(f"opc.tcp://127.0.0.1:{ports['opcua']}", timeout=3) as client:
            while not await asyncio.sleep(0.5):
                now, read = time.time(), await client.read_attributes([client.get_node(ua.NodeId(n, 2)) for n in NAMES])
                values = (each.Value.Value if each.StatusCode.is_good() else None for each in read)
                watch.see("opcua", dict(zip(NAMES, values, strict=True)), now)

    def message(_client: Client, _data: Any, message: Any) -> None:
        watch.counts["mqtt retained values"] += message.retain
        held["state"] = json.loads(message.payload)

    def mqtt() -> None:  # What a screen shows that keeps the last message for as long as it is connected.
        if subscriber.is_connected() and held:
            hung = [f", {name} frozen" for name in ("broker", "monitor") if running[name].frozen]
            watch.see_json("".join(["mqtt held", *hung]), held["state"], time.time())

    def sense() -> None:
        times = np.arange(held_until[0] + 1, (last := int(time.time() * 50)) + 1) / 50
        held_until[0], levels = last, (times % PERIOD / PERIOD * 4 - 2).tolist()
        sensor.publish("drum/current", json.dumps({"time": times.tolist(), **dict.fromkeys("abc", levels)}), qos=1)

    held_until = [int(time.time() * 50)]
    subscriber.on_connect = lambda *_: subscriber.subscribe("site/values")
    subscriber.on_message, subscriber.on_disconnect = message, lambda *_: held.clear()
    subscriber.loop_start()
    sensor.loop_start()
    for work, pause in ((modbus, 0.2), (page, 1), (lambda: asyncio.run(opcua()), 1), (mqtt, 0.2), (sense, 0.3)):
        repeat(work, pause)


def main(out: Path, minutes: float) -> None:
    """Print what was seen."""
    logging.disable()
    out.mkdir(parents=True)
    names = ("rtsp", "mqtt", "modbus", "opcua", "page")
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    rtsp, mqtt = f"rtsp://127.0.0.1:{ports['rtsp']}", f"mqtt://127.0.0.1:{ports['mqtt']}"
    settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {"rtspTransports": ["tcp"]}
    (out / "mediamtx.yml").write_text(json.dumps(settings | {"rtspAddress": rtsp[7:], "paths": {"one": {}, "two": {}}}))
    (out / "mosquitto.conf").write_text(f"listener {ports['mqtt']} 127.0.0.1\nallow_anonymous true\nuser root\n")
    faces, drum = str(threshold_model(out / "faces").resolve()), str(level_model(out / "drum").resolve())
    inputs: dict[str, Any] = {
        name: {"source": f"{rtsp}/{name}", "model": faces, "measure": {"rock": {"share": "rock"}}}
        for name in ("one", "two")
    }
    inputs["drum"] = {"source": f"{mqtt}/drum/#", "model": drum, "measure": {"rock": {"probability": "rock"}}}
    inputs["drum"]["options"] = {"trust_check": False}
    alarm = {"all": [{"value": name, "above": 0.5} for name in NAMES], "for_s": 2}
    outputs = {"mqtt": f"{mqtt}/site", **{name: ports[name] for name in names[2:]}}
    site = write_site(out, inputs, alarms={"late": alarm}, outputs=outputs, keep={"log_gb": 0.012, "frames_gb": 0.0002})
    arguments = {
        "monitor": command("monitor", site),
        "broker": [program("mosquitto"), "-c", out / "mosquitto.conf"],
        "relay": [program("mediamtx"), out / "mediamtx.yml"],
        **{name: [sys.executable, "-m", __spec__.name, f"{rtsp}/{name}"] for name in ("one", "two")},
    }
    running = {name: Process(words, out / f"{name}.txt") for name, words in arguments.items()}
    watch, upsets, rng, memory, rows = Watch(), Counter[str](), random.Random(0), [], set[str]()
    try:
        observe(watch, ports, minekeras.monitor(site, map=True)["map"], running)
        began = time.monotonic()
        while (share := (time.monotonic() - began) / 60 / minutes) < 1:
            for _ in range(rng.randint(8, 20)):
                time.sleep(1)
                for name in (name for name, each in running.items() if each.child.poll() is not None):
                    upsets["monitor crashed"] += name == "monitor" and running[name].child.returncode != -signal.SIGKILL
                    running[name].start()
            with suppress(psutil.Error):
                process = psutil.Process(running["monitor"].child.pid)
                facts = process.memory_info().rss / 1e6, process.num_threads(), process.num_fds()
                memory += [(share * minutes, *facts)] * (share > 0.72)
            name, freeze = rng.choice(list(running)[share > 2 / 3 :]), rng.random() < 0.4
            with suppress(FileNotFoundError):
                rows |= {json.dumps(row) for row in logged(out)[-50:]} if name == "monitor" else set()
            print(time.strftime("%X"), "freezing" if freeze else "killing", name, flush=True)
            running[name].upset(freeze, rng.uniform(0.5, 12 if freeze else 5))
            upsets[f"{name} {'frozen' if freeze else 'killed'}"] += 1
    finally:
        for each in running.values():
            each.child.kill()
    log = logged(out)
    values = {(f"{row['input']}.rock", row["values"]["rock"]) for row in log}
    times, megabytes, threads, files = np.array(memory).T
    report = {
        "upsets": upsets,
        "readings": watch.counts,
        "oldest_good_s": dict(sorted(watch.oldest.items())),
        "rows": Counter(row.get("reason", "good").partition(":")[0] for row in log),
        "rows_lost": len(rows - {json.dumps(row) for row in log}),
        "shown_but_not_logged": len(watch.shown - values),
        "megabytes": {"first": megabytes[0], "last": megabytes[-1], "a_minute": np.polyfit(times, megabytes, 1)[0]},
        "threads": [threads.min(), threads.max()],
        "open_files": [files.min(), files.max()],
    }
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    if sys.argv[1].startswith("rtsp:"):
        camera(sys.argv[1])
    else:
        main(Path(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else 30)
