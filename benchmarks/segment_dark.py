"""Compare ways to make `segment` survive the dark, at equal training time.

Usage: python benchmarks/segment_dark.py COAL_GANGUE SCRATCH MINUTES [RUN...]

The way is chosen by the validation rows. With runs named, those are scored and nothing is trained.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

import minekeras
from minekeras.contracts.scanning import scan
from minekeras.imaging.noise import add_gaussian, add_impulses

Change = Callable[[np.ndarray, np.random.Generator], np.ndarray]
WAYS = {
    "nothing": {"dark": False},
    "enhancer": {"dark": False, "enhancer": "enhance"},
    "augmentation": {"exposure": False},
    "augmentation+enhancer": {"enhancer": "enhance"},
    "augmentation+exposure": {},
}


def lit(brightness: float, deviation: float, share: float) -> Change:
    """At this brightness, with Gaussian noise of this standard deviation and this share of impulses."""
    return lambda x, rng: add_impulses(
        add_gaussian(x * np.float32(brightness), deviation, rng), share, rng, whole=False
    )


def rescaled(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Averaged down to two thirds of its size, and scaled back."""
    small = cv2.resize(image, None, fx=2 / 3, fy=2 / 3, interpolation=cv2.INTER_AREA)
    return cv2.resize(small, image.shape[1::-1])


def compressed(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Through JPEG at quality 50."""
    return np.asarray(cv2.imdecode(cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 50))[1], cv2.IMREAD_COLOR))


CONDITIONS: dict[str, Change] = {
    "clean": lit(1, 0, 0),
    "dark": lit(0.15, 0, 0),
    "noisy": lit(0.15, 0.02, 0.02),
    "variance": lit(0.15, 0.02**0.5, 0.02),
    "rescaled": rescaled,
    "compressed": compressed,
}


def report(run: Path | str, data: Path) -> None:
    """Print a model's mIoU under each condition."""
    model = minekeras.load(run, trust_check=False)
    dataset = scan(model.task, data, {}, manifest=model.manifest)
    scorer, validation = model.task.scorer(dataset, {}, model.manifest), set(model.manifest.split["val"].values())
    parts = {
        "validation": [each for each in dataset.splits["train"] if each.digest in validation],
        "test": dataset.splits["test"],
    }
    for split, samples in parts.items():
        scores = {}
        for name, change in CONDITIONS.items():
            rng = np.random.default_rng(0)
            results = (model.predict(change(each.read_image(), rng)) for each in samples)
            scores[name] = round(scorer.summarise(list(map(scorer.tally, samples, results, strict=True)))["miou"], 3)
        print(Path(run).name, split, scores, flush=True)


if __name__ == "__main__":
    data, scratch, minutes = Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3])
    trained = (
        minekeras.train("segment", data, scratch / name, minutes=minutes, **way).path for name, way in WAYS.items()
    )
    for run in sys.argv[4:] or trained:
        report(run, data)
