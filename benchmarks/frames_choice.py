"""Frames that `frames` picks against evenly spaced ones: `python benchmarks/frames_choice.py DATA`.

Each simulated video shows 60 photographs of DATA's train/, for log-normal times. What a choice is worth is the test
mIoU of the teacher's ridge regression on the chosen frames. That takes seconds, where `lite` takes minutes.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

import minekeras
from minekeras.imaging.scaling import at_working_size, resize
from minekeras.scores.overlap import overlap_counts, overlap_scores
from minekeras.steps.teacher import Teacher
from minekeras.tasks.segment.coding import Coding
from minekeras.tasks.segment.data import LabelledImage, scan
from minekeras.tasks.segment.distillation import Probe, cell_shares, patch_features
from minekeras.tasks.segment.pipeline import exposed
from minekeras.tasks.segment.unlabelled import SemiSupervisedPipeline

VIEWS, SPREAD, SIZE, COUNTS = 60, 1.5, (640, 360), (5, 10, 20)


def picked(shown: list[LabelledImage], rng: np.random.Generator) -> list[LabelledImage]:
    """What `frames` picks from a video of these photographs, one a second, with sensor noise."""
    with TemporaryDirectory() as folder:
        video = cv2.VideoWriter(str(path := Path(folder, "shift.avi")), cv2.VideoWriter.fourcc(*"MJPG"), 1, SIZE)
        for sample in shown:
            noise = rng.integers(0, 4, (*SIZE[::-1], 1), np.uint8).repeat(3, axis=2)
            video.write(cv2.add(resize(sample.read_image(), *SIZE)[..., ::-1].copy(), noise))
        video.release()
        names = minekeras.frames(path, Path(folder, "out"), count=max(COUNTS), unlabelled=0).images
    times = (re.findall(r"(\d\d)m(\d\d)s", name)[0] for name in names)
    return [shown[60 * int(minutes) + int(seconds)] for minutes, seconds in times]


def main(data: Path) -> None:
    dataset, teacher = scan(data, list), Teacher({}, SemiSupervisedPipeline.teacher_taps)
    coding, classes, train = Coding(**dataset.labels), len(dataset.classes), dataset.splits["train"]

    @cache
    def seen(sample: LabelledImage) -> tuple[np.ndarray, np.ndarray]:
        return patch_features(teacher, exposed(at_working_size(sample.read_image(), 640))), sample.read_mask(coding)

    def worth(chosen: Iterable[LabelledImage]) -> float:
        grids, masks = zip(*map(seen, chosen), strict=True)
        probe = Probe.fit(grids, [cell_shares(mask, classes, g.shape) for g, mask in zip(grids, masks, strict=True)])
        counts = np.zeros((3, classes))
        for grid, mask in map(seen, dataset.splits["test"]):
            shares = resize(probe(grid)[1].transpose(1, 2, 0).astype(np.float32), *mask.shape[::-1])
            counts += overlap_counts(mask, shares.argmax(axis=2).astype(np.uint8), classes)
        return float(overlap_scores(counts, dataset.classes)["miou"])

    scores = defaultdict(list)
    for seed in range(3):
        rng = np.random.default_rng(seed)
        views = np.sort(rng.permutation(len(train))[:VIEWS])
        shown = [train[index] for index in views.repeat(np.ceil(rng.lognormal(0, SPREAD, VIEWS)).astype(int))]
        best = picked(shown, rng)
        for count in COUNTS:
            even = [shown[int((place + 0.5) * len(shown) / count)] for place in range(count)]
            for way, chosen in (("frames", best[:count]), ("even", even)):
                scores[way, count].append(score := worth(chosen))
                print(f"video {seed}, {way}, {count} labelled, {len({*chosen})} different: {score:.3f}", flush=True)
    for (way, count), found in sorted(scores.items()):
        print(f"mean, {way}, {count} labelled: {np.mean(found):.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
