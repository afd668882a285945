"""Compare ways to make `segment` survive the dark, at equal training time.

Usage: python benchmarks/segment_dark.py COAL_GANGUE SCRATCH MINUTES [RUN...]

The way is chosen by the validation rows. With runs named, those are scored and nothing is trained.
"""

import sys
from pathlib import Path

import numpy as np

import minekeras
from minekeras.contracts.scanning import scan
from minekeras.imaging.noise import add_gaussian, add_impulses

WAYS = {
    "nothing": {"dark": False},
    "enhancer": {"dark": False, "enhancer": "enhance"},
    "augmentation": {"exposure": False},
    "augmentation+enhancer": {"enhancer": "enhance"},
    "augmentation+exposure": {},
}
# Brightness, the Gaussian noise's standard deviation, and the share of impulses.
CONDITIONS = {
    "clean": (1, 0, 0),
    "dark": (0.15, 0, 0),
    "noisy": (0.15, 0.02, 0.02),
    "variance": (0.15, 0.02**0.5, 0.02),
}


def report(run: Path | str, data: Path) -> None:
    """Print a model's mIoU under each condition."""
    model = minekeras.load(run)
    dataset = scan(model.task, data, {}, manifest=model.manifest)
    scorer, validation = model.task.scorer(dataset, {}, model.manifest), set(model.manifest.split["val"].values())
    parts = {
        "validation": [each for each in dataset.splits["train"] if each.digest in validation],
        "test": dataset.splits["test"],
    }
    for split, samples in parts.items():
        scores = {}
        for name, (brightness, deviation, share) in CONDITIONS.items():
            rng = np.random.default_rng(0)
            frames = (add_gaussian(each.read_image() * np.float32(brightness), deviation, rng) for each in samples)
            results = (model.predict(add_impulses(frame, share, rng, whole=False)) for frame in frames)
            scores[name] = round(scorer.summarise(list(map(scorer.tally, samples, results, strict=True)))["miou"], 3)
        print(Path(run).name, split, scores, flush=True)


if __name__ == "__main__":
    data, scratch, minutes = Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3])
    trained = (
        minekeras.train("segment", data, scratch / name, minutes=minutes, **way).path for name, way in WAYS.items()
    )
    for run in sys.argv[4:] or trained:
        report(run, data)
