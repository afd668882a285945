"""Measure the trust check of image models, and plot the main score and the share refused as each fault grows.

Usage: python benchmarks/trust.py val|test PUBLIC PLOT.png NAME=MODEL=DATA...

PUBLIC holds `belt`, `lol`, `neu-det`, `cracks` and `coal-gangue`, which give the other scenes. `val` takes the model's
validation samples, and is for choosing; `test` takes the samples that `evaluate` would.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.figure import Figure

import minekeras
from minekeras.contracts.scanning import scan
from minekeras.imaging.noise import add_gaussian, add_impulses
from minekeras.inference.engine import OnnxNetwork
from minekeras.inference.evaluation import unseen_samples
from minekeras.io.images import read_image, to_image
from minekeras.trust.faults import FAULTS

SCENES = {
    "belt": "belt/*",
    "lol": "lol/test/normal/*",
    "neu": "neu-det/test/images/*",
    "cracks": "cracks/test/images/*",
    "coal": "coal-gangue/test/images/*",
}
STEPPED = ("dust", "blur", "noise", "grey noise")
PIXELS = 3e6  # Of the samples that are spoilt step by step. Clean and dark take all.
rng = np.random.default_rng(0)
CONDITIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "clean": lambda image: image,
    "dim": lambda image: cv2.convertScaleAbs(image, alpha=0.15),
    "dark": lambda image: add_impulses(add_gaussian(image * np.float32(0.15), 0.02, rng), 0.02, rng, whole=False),
    "heavy dust": lambda image: FAULTS["dust"].apply(image, 0.8, rng),
    "lamp off": lambda image: add_gaussian(image * np.float32(0.005) + 2, 0.008, rng),
}


def spread[T](items: Sequence[T], count: float) -> Sequence[T]:
    """About `count` of the items, evenly."""
    return items[:: max(1, round(len(items) / count))]


def added_time(model: Any, image: np.ndarray) -> float:
    """The check's share of `predict`, with the graph's part of it. Calls take turns, and medians are compared."""
    import onnx

    plain, graph = minekeras.load(model.run.path, trust_check=False), onnx.load(model.run.onnx)
    names = [[each.name for each in side if each.name != "novelty"] for side in (graph.graph.input, graph.graph.output)]
    cut = onnx.utils.Extractor(onnx.shape_inference.infer_shapes(graph)).extract_model(*names)
    onnx.save(cut, path := Path(sys.argv[3]).with_suffix(".onnx"))
    pair = [each.with_network(OnnxNetwork(file, threads=1)) for each, file in ((model, model.run.onnx), (plain, path))]
    path.unlink()
    times: list[float] = []
    while sum(times) < 1.5:
        for each in pair:
            start = time.thread_time()
            each.predict(image)
            times.append(time.thread_time() - start)
    return float(np.median(times[::2]) / np.median(times[1::2]) - 1)


def study(split: str, public: Path, name: str, run: str, data: str) -> dict[str, list[tuple[float, float]]]:
    """Print a model's figures. Returns, for each fault, the score and the share refused at each level."""
    model = minekeras.load(run)
    model = model.with_network(model.network.for_callers(99))
    dataset = scan(model.task, data, {}, manifest=model.manifest)
    scorer, held = model.task.scorer(dataset, {}, model.manifest), model.manifest.split["val"]
    known = [each for part in dataset.splits.values() for each in part if held.get(each.name) == each.digest]
    samples = known if split == "val" else unseen_samples(dataset, model.manifest)
    images = [to_image(model.task.source(each)) for each in samples]
    few = spread(range(len(images)), min(150, max(12, 3 * PIXELS / images[0].size)))

    def tried(spoil: Callable[[np.ndarray], np.ndarray], indices: Sequence[int]) -> tuple[float, float, Counter[str]]:
        results = [model.predict(spoil(images[index])) for index in indices]
        tallies = [scorer.tally(samples[index], each.raw) for index, each in zip(indices, results, strict=True)]
        codes = Counter(each.reason.partition(":")[0] for each in results if each.reason)
        return scorer.summarise(tallies)[model.task.spec.score], codes.total() / len(results), codes

    print(f"{name}: {len(images)} samples, {len(few)} of them spoilt; {added_time(model, images[0]):+.1%} time")
    for condition, spoil in CONDITIONS.items():
        score, refused, codes = tried(spoil, range(len(images)) if condition in ("clean", "dim", "dark") else few)
        print(f"  {condition}: score {score:.3f}, refused {refused:.1%} {dict(codes)}")
    for scene, pattern in SCENES.items():
        if scene not in Path(data).name:
            reasons = [model.predict(read_image(path)).reason for path in spread(sorted(public.glob(pattern)), 16)]
            codes = Counter(reason.partition(":")[0] for reason in reasons if reason)
            print(f"  {scene}: refused {codes.total()} of {len(reasons)} {dict(codes)}")
    clean, curves = tried(CONDITIONS["clean"], few)[:2], {}
    for fault in STEPPED:
        spoil, levels, _ = FAULTS[fault]
        steps = [tried(partial(lambda level, x, f=spoil: f(x, level, rng), level), few)[:2] for level in levels]
        curves[fault] = [(score / clean[0], refused) for score, refused in (clean, *steps)]
        cells = (f"{level}: {kept:.0%}/{no:.0%}" for level, (kept, no) in zip(levels, curves[fault][1:], strict=True))
        print(f"  {fault}, score kept/refused:", "  ".join(cells), flush=True)
    return curves


def plot(found: dict[str, dict[str, list[tuple[float, float]]]], path: str) -> None:
    """A row for each model, and a column for each fault."""
    figure = Figure(figsize=(10, 0.6 + 1.3 * len(found)), dpi=90, layout="constrained")
    rows = figure.subplots(len(found), len(STEPPED), sharex="col", sharey=True, squeeze=False)
    for row, (name, curves) in zip(rows, found.items(), strict=True):
        row[0].set_ylabel(name, fontsize=9)
        for axes, (fault, steps) in zip(row, curves.items(), strict=True):
            lines = axes.plot([f"{level:g}" for level in (0, *FAULTS[fault].levels)], steps, marker=".")
            axes.axhline(0.9, color="grey", linewidth=0.6, linestyle=":")
            axes.set(ylim=(-0.05, 1.15), title=fault if row[0] is rows[0, 0] else "")
            axes.tick_params(labelsize=8)
    figure.legend(
        lines, ["main score, as a share of the clean one", "share refused"], loc="outside lower center", ncols=2
    )
    figure.savefig(path)


if __name__ == "__main__":
    cases = [case.split("=") for case in sys.argv[4:]]
    plot({case[0]: study(sys.argv[1], Path(sys.argv[2]), *case) for case in cases}, sys.argv[3])
