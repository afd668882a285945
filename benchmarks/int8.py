"""What `export --int8` does to each model's score, its network's time, and the time of a whole `predict`.

Usage: python benchmarks/int8.py [--format onnx|tflite] MODEL=DATA...
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import minekeras
from minekeras.imaging.scaling import resize
from minekeras.inference.timing import timings


def milliseconds(folders: list[Path], size: list[int] | None) -> np.ndarray:
    """For each export, of its network and of `predict`. They take turns, so that a busy spell slows them alike."""
    calls = []
    for model in map(minekeras.load, folders):
        example = resize(model.example(), *size) if size else model.example()
        calls += [partial(model.network, *model.feed(example)), partial(model.predict, example)]
    rounds = [[np.median(timings(call, 0.15)) for call in calls] for _ in range(5)]
    return np.median(rounds, axis=0).reshape(-1, 2)


def main() -> None:
    """Print one line for each model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--format", default="onnx")
    parser.add_argument("pairs", nargs="+", metavar="MODEL=DATA")
    arguments = parser.parse_args()
    for model, data in (pair.split("=", 1) for pair in arguments.pairs):
        with tempfile.TemporaryDirectory() as scratch:
            small = minekeras.export(model, Path(scratch, "int8"), arguments.format, int8=True, data=data, keep=True)
            size = small.inputs.get("image", [])[2:0:-1] if arguments.format == "tflite" else None  # The data's.
            frame = "x".join(map(str, size)) if size else None
            plain = minekeras.export(model, Path(scratch, "float"), arguments.format, frame=frame)
            before, after = milliseconds([plain.path, small.path], size)
        found, (network, whole) = small.int8, before / after
        print(
            f"{model}, {found['plan']}: {found['score']} {found['score_before']:.4f} to "
            f"{found['score_after']:.4f} on {found['n']}; network {before[0]:.2f} to {after[0]:.2f} ms, "
            f"{network:.2f}x; predict {before[1]:.2f} to {after[1]:.2f} ms, {whole:.2f}x"
        )


if __name__ == "__main__":
    main()
