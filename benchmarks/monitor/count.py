"""The count of gangue on a simulated belt, on which half of the lumps touch the one before, with frames dropped.

Usage: python -m benchmarks.monitor.count SEED [MODEL OUT]

Without a MODEL, the tracker gets the true boxes, spoilt as by a poor detector. With one, such as the example site's
`runs/belt`, `monitor` counts a video from which the frames are missing.
"""

import sys
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
from monitoring import write_site
from scenes import Belt

import minekeras
from minekeras.geometry.lines import Line
from minekeras.geometry.tracking import LineCounter
from minekeras.io.video import VideoWriter, encodable

RATE, LINE = 25, [[0, 120], [319, 120]]


def moments(rng: np.random.Generator, belt: Belt, step: float) -> Iterator[tuple[float, float]]:
    """Times and the belt's travel. Its speed wanders, a fifth of the frames are dropped, and so are runs of 3 to 6."""
    moved, number, resume = 0.0, 0, 0
    while moved < belt.length:
        moved, number = moved + step * (1 + 0.2 * np.sin(number / 70)), number + 1
        resume = number + rng.integers(3, 7) if rng.random() < 0.02 else resume
        if number >= resume and rng.random() > 0.2:
            yield number / RATE, moved


def spoilt(rng: np.random.Generator, boxes: np.ndarray) -> np.ndarray:
    """Edges are 1.5 pixels off. One box in 20 is missed, one in 30 has the wrong class, and some are false.

    Boxes that overlap are merged one time in ten.
    """
    boxes = boxes[rng.random(len(boxes)) > 0.05]
    boxes[:, :4] += rng.normal(0, 1.5, (len(boxes), 4))
    boxes[:, 4] = np.abs(boxes[:, 4] - (rng.random(len(boxes)) < 1 / 30))
    kept: list[np.ndarray] = []
    for box in boxes:
        if kept and (box[:2] < kept[-1][2:4]).all() and (box[2:4] > kept[-1][:2]).all() and rng.random() < 0.1:
            kept[-1] = np.r_[np.minimum(box, kept[-1])[:2], np.maximum(box, kept[-1])[2:4], box[4]]
        else:
            kept.append(box)
    if rng.random() < 0.05:
        kept.append(np.r_[corner := rng.uniform(0, 200, 2), corner + rng.uniform(15, 40, 2), 1])
    return np.reshape([box for box in kept if (box[2:4] > box[:2]).all()], (-1, 5))


if __name__ == "__main__":
    rng = np.random.default_rng(int(sys.argv[1]))
    cases = ((14, True), (14, False), (6, True), (25, True))
    for step, stamped in cases[:2] if sys.argv[2:] else cases:
        belt = Belt(rng, 1000)
        times = [(time if stamped else n / RATE, moved) for n, (time, moved) in enumerate(moments(rng, belt, step))]
        if sys.argv[2:]:
            (out := Path(sys.argv[3], f"{step}-{stamped}")).mkdir(parents=True)
            writer = VideoWriter((out / "belt.mp4").open("wb", buffering=0), Fraction(RATE))
            for time, moved in times:
                writer.add(encodable(belt.frame(moved, rng)), time)
            writer.close()
            given = {"source": "belt.mp4", "model": str(Path(sys.argv[2]).resolve())}
            given |= {"measure": {"lumps": {"count": "gangue", "crossing": LINE}}}
            done = minekeras.monitor(write_site(out, {"belt": given}))
            count = done["totals"]["belt.lumps"]
            print(f"{sum(done['untrusted'].values())} of {done['rows']} frames were untrusted")
        else:
            counter, count = LineCounter(Line(np.array(LINE, float))), 0
            for time, moved in times:
                boxes = spoilt(rng, belt.boxes(moved))
                sized = np.c_[(boxes[:, :2] + boxes[:, 2:4]) / 2, boxes[:, 2:4] - boxes[:, :2]]
                labels = [belt.CLASSES[int(index)] for index in boxes[:, 4]]
                count += sum(track.label == "gangue" for track in counter.see(sized, labels, time))
        true = sum(lump.label for lump in belt.lumps)
        gaps = "the times show the gaps" if stamped else "the times hide the gaps"
        print(f"{step} pixels a frame, {gaps}, {belt.touching} touch: {count} of {true} ({count / true - 1:+.1%})")
