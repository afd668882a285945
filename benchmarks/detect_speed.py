"""The detectors against Ultralytics YOLOv5n on ONNX Runtime, and `lite` through Python and the command line.

Usage: python benchmarks/detect_speed.py PEER.onnx LITE_RUN YOLOV5_RUN IMAGES
PEER.onnx is Ultralytics' own ONNX export of yolov5n.yaml, with the data's classes, at 224x224.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from processes import measure

import minekeras
from minekeras.inference.engine import OnnxNetwork
from minekeras.io.images import read_image, resize
from minekeras.workflows.benchmark import timings

if __name__ == "__main__":
    peer, lite, yolo = OnnxNetwork(Path(sys.argv[1])), *map(minekeras.load, sys.argv[2:4])
    files = sorted(Path(sys.argv[4]).iterdir())
    image = read_image(files[0])
    batch = resize(image, 224, 224)[None].astype(np.float32)
    jobs = {
        "the peer's network": partial(peer, batch.transpose(0, 3, 1, 2) / np.float32(255)),
        "lite's network": partial(lite.network, batch),
        "yolov5's network": partial(yolo.network, batch),
        "lite, predict": partial(lite.predict, image),
        "lite, predict at 1920x1080": partial(lite.predict, resize(image, 1920, 1080)),
    }
    rounds = [[np.median(timings(job, 0.5)) for job in jobs.values()] for _ in range(5)]
    for name, time in zip(jobs, times := np.median(rounds, axis=0), strict=True):
        print(f"{name}: {time:.2f} ms, {times[0] / time:.2f}x the peer's network")
    for inputs in (files[0], files[0].parent):
        with tempfile.TemporaryDirectory() as out:
            seconds, megabytes = measure(
                [sys.executable, "-m", "minekeras", "predict", sys.argv[2], inputs, "--out", out]
            )
        print(f"command, {len(files) if inputs.is_dir() else 1} files: {seconds:.2f} s, {megabytes:.0f} MB")
