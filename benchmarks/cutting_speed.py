"""Time `cutting`: one window beside MiniRocket, and an 8-hour recording at the paper's rates.

Usage: python benchmarks/cutting_speed.py RUN BOREALTC PEER_PYTHON

RUN is trained on BOREALTC. PEER_PYTHON is an interpreter that has aeon.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from processes import measure

import minekeras
from minekeras.io.signals.recording import read_recording
from minekeras.tasks.cutting.simulator import Signals, cutting_run, write_run
from minekeras.workflows.benchmark import timings

HOURS = 8
# MiniRocket's time does not depend on what it has learned: ten channels of 256 samples, five classes.
PEER = """
import time, numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier
x = np.random.default_rng(0).standard_normal((200, 10, 256), "float32")
model, times = MiniRocketClassifier(n_jobs=2).fit(x, np.arange(200) % 5), []
for window in x:
    start = time.perf_counter(); model.predict(window[None]); times.append(time.perf_counter() - start)
print(np.median(times) * 1000)
"""


def one_window(run: str, data: Path, peer_python: str) -> None:
    """Raw samples to a label, through `predict` and through a stream."""
    peer = float(subprocess.run([peer_python, "-c", PEER], capture_output=True, check=True).stdout)
    model, sensors = minekeras.load(run), read_recording(next((data / "test").glob("*/*"))).sensors
    window = {each.name: each.values[: int(np.ceil(2.56 * each.timeline.rate))] for each in sensors}
    ours = float(np.median(timings(lambda: model.predict(window).labels)))
    print(f"one window: {ours:.3f} ms; MiniRocket {peer:.2f} ms; {peer / ours:.1f}x")

    stream = model.stream()
    chunks = {each.name: each.values[: round(2 * each.timeline.rate)] for each in sensors}
    pushes = timings(lambda: [stream.push(name, values).labels for name, values in chunks.items()])
    print(f"a stream in chunks of 2 s: {pushes.mean() * 1.28 / 2:.3f} ms a window")


def long_recording(scratch: Path) -> None:
    """The command line, from CSV and WAV files to rows and a picture."""
    run = minekeras.train("cutting", minekeras.simulate("cutting", scratch / "data", 12), scratch / "run", epochs=1)
    minute = cutting_run(np.random.default_rng(0), "coal", 60)
    write_run(scratch / "shift", Signals(*(np.tile(values, (HOURS * 60, 1)) for values in minute)))
    size = sum(path.stat().st_size for path in (scratch / "shift").iterdir()) / 1e6
    predict = [sys.executable, "-m", "minekeras", "predict", run.path]
    seconds, memory = measure([*predict, scratch / "shift", "--out", scratch / "long"])
    print(f"{HOURS} hours ({size:.0f} MB): {seconds:.1f} s, {HOURS * 3600 / seconds:.0f}x real time, {memory:.0f} MB")
    seconds, memory = measure([*predict, next((scratch / "data/coal").iterdir()), "--out", scratch / "short"])
    print(f"20 seconds, whole process: {seconds:.2f} s, {memory:.0f} MB")


if __name__ == "__main__":
    one_window(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
    with tempfile.TemporaryDirectory() as folder:
        long_recording(Path(folder))
