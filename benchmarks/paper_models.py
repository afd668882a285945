"""Time a task's `lite` and its other models in one run, from an array to a result.

Usage: python benchmarks/paper_models.py TASK DATA WIDTHxHEIGHT[,...] MODEL... [--size N]
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import minekeras
from minekeras.imaging.scaling import resize
from minekeras.inference.timing import timings

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("task", "data", "frames"):
        parser.add_argument(name)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--size", type=int)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # The weights do not matter for timing, so each gets the shortest possible training.
        train = partial(minekeras.train, given.task, given.data, minutes=0.001, batch_size=2, size=given.size)
        models = {name: minekeras.load(train(Path(folder, name), model=name)) for name in ("lite", *given.models)}
    for frame in given.frames.split(","):
        image = resize(models["lite"].example(), *map(int, frame.split("x")))
        times = {name: np.median(timings(partial(model.predict, image), 1)) for name, model in models.items()}
        print(f"{frame}:", "; ".join(f"{name} {ms:.2f} ms, {ms / times['lite']:.1f}x" for name, ms in times.items()))
