"""Draw the README's picture: real results on real inputs that may be passed on, and that no model was trained on.

Usage: python benchmarks/overview_picture.py DATA SCRATCH docs/overview.jpg

DATA holds `coal-gangue` and `borealtc` as their data cards lay them out, and `beams/pointers-lit-room.jpg` from the
repository in CREDIT. `segment` and `laser` are the starters. `cutting` trains briefly, unless SCRATCH holds its run.
The examples are picked by rule.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

import minekeras
from minekeras.contracts.scanning import scan
from minekeras.io.class_colours import class_colours
from minekeras.io.images import read_image

CREDIT = (
    "Lumps: Sadwy/CoalGangue (Apache-2.0). Beams: ChengChen-Steven/Real-time-Excavation-Positioning-of-Roadheader-"
    "Based-on-Visual-Measurement (MIT).\nSignals: BorealTC, by LaRocque et al. (CC0). Colours and lines were added."
)
STEPS = 800
SECONDS = 30  # Of each recording.
WITHHELD = (0.85, 0.85, 0.85)


def lumps(data: Path) -> np.ndarray:
    """Of the test photographs that hold both coal and gangue, the one with the median score."""
    model = minekeras.load("segment")
    dataset = scan(model.task, data, {}, lambda _: ["test"], model.manifest)
    scorer, ranked = model.task.validator(dataset, model.manifest), []
    for sample in dataset.splits["test"]:
        tally = scorer.tally(sample, model.predict_sample(sample).raw)
        if tally.counts[1].all():
            ranked.append((scorer.summarise([tally])["miou"], sample.name, sample))
    score, name, sample = sorted(ranked)[len(ranked) // 2]
    print(f"segment: {name}, the median of {len(ranked)}, with mIoU {score:.3f}")
    return model.predict_sample(sample).draw(sample.read_image())


def beams(path: Path) -> np.ndarray:
    image = read_image(path)
    return minekeras.load("laser").predict(image).draw(image)


def grounds(axes: Axes, data: Path, run: Path) -> None:
    """The start of each ground's first test run, end to end."""
    if not run.exists():
        minekeras.train("cutting", data, run, steps=STEPS)
    model, clock = minekeras.load(run), 0.0
    colours = np.vstack([np.array(class_colours(model.classes)) / 255, WITHHELD])
    shown = []
    for index, name in enumerate(model.classes):
        states = model.predict(min((data / "test" / name).iterdir()))
        kept = states.end <= states.start[0] + SECONDS
        seconds = states.end[kept][-1] - states.start[0]
        shown += states.indices[kept].tolist()
        for row, indices in enumerate(([index], states.indices[kept])):
            extent = (clock, clock + seconds, row + 0.42, row - 0.42)
            axes.imshow(colours[indices][None], extent=extent, aspect="auto", interpolation="nearest")
        clock += seconds
    names = [*model.classes, *["not trusted"] * (len(model.classes) in shown)]
    keys = [Patch(color=colour, label=name) for name, colour in zip(names, colours, strict=False)]
    axes.legend(handles=keys, ncols=len(keys), loc="upper center", bbox_to_anchor=(0.5, -0.35), frameon=False)
    axes.set(xlim=(0, clock), ylim=(1.5, -0.5), yticks=[0, 1], yticklabels=["truth", "predicted"], frame_on=False)
    axes.xaxis.set_major_formatter("{x:g} s")
    axes.tick_params(left=False)


if __name__ == "__main__":
    data, scratch, out = map(Path, sys.argv[1:])
    pictures = {
        "segment: coal and gangue in a laboratory": lumps(data / "coal-gangue"),
        "laser: the centre lines of real beams": beams(data / "beams/pointers-lit-room.jpg"),
    }
    figure = Figure(figsize=(11, 5.75), dpi=110)
    aspects = [each.shape[1] / each.shape[0] for each in pictures.values()]
    top = figure.subplots(
        1,
        2,
        width_ratios=aspects,
        gridspec_kw={"left": 0.005, "right": 0.995, "top": 0.95, "bottom": 0.34, "wspace": 0.015},
    )
    for axes, (title, picture) in zip(top, pictures.items(), strict=True):
        axes.imshow(picture)
        axes.set_title(title, fontsize=12, pad=4)
        axes.set_axis_off()
    strip = figure.add_axes((0.08, 0.17, 0.9, 0.11))
    strip.set_title("cutting: the ground under a robot, from its vibration and motor current", fontsize=12, pad=4)
    grounds(strip, data / "borealtc", scratch / "grounds")
    figure.text(0.5, 0.01, CREDIT, ha="center", va="bottom", fontsize=8, color="#555555")
    figure.savefig(out, pil_kwargs={"quality": 88})
