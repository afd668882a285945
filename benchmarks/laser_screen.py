"""Fit the `laser` starter's screen: the classifier that passes or drops whole lines."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from sklearn.neural_network import MLPClassifier

import minekeras
from minekeras.geometry.lines import Line, line_error
from minekeras.imaging.scaling import at_working_size
from minekeras.io.images import read_image
from minekeras.tasks.laser.data import parse_line
from minekeras.tasks.laser.find import GUIDE_SIZE
from minekeras.tasks.laser.predictor import LaserPredictor
from minekeras.tasks.laser.screen import candidates, traits
from minekeras.tasks.laser.varied.light import Laser

NEAR, FAR = 2.5, 6  # Pixels from a true line within which a candidate is right, and beyond which it is false.
Labelled = tuple[np.ndarray, Sequence[Line]]


def simulated(split: Path) -> Iterator[Labelled]:
    """The frames of a simulated split."""
    for path in sorted(split.glob("images/*/*.jpg")):
        lines = json.loads((split / "lines" / path.parent.name / f"{path.stem}.json").read_text())["lines"]
        yield read_image(path), [*map(parse_line, lines)]


def beamless(photographs: Iterable[Path]) -> Iterator[Labelled]:
    """Hard negatives: each photograph as it is, and either grey or lit by a laser."""
    rng = np.random.default_rng(0)
    for path in photographs:
        yield (image := at_working_size(read_image(path), GUIDE_SIZE)), []
        light = np.ones(3) if rng.random() < 0.5 else np.sqrt(np.maximum(Laser.random(rng).colour, 0))
        yield cv2.transform(image, np.outer(light, rng.dirichlet((2, 2, 2))) * rng.uniform(0.4, 1)), []


def examples(model: Path, frames: Iterable[Labelled]) -> np.ndarray:
    """A row for each candidate in frames of the working size: its traits, and whether it is a beam."""
    predictor, rows = minekeras.load(model), []
    assert isinstance(predictor, LaserPredictor)
    for image, truths in frames:
        logits = predictor.forward(image)["logits"]
        odds = logits[..., 2] - logits[..., 0]
        for each in candidates(image, odds):
            error = min((line_error(each.track.line, truth) for truth in truths), default=FAR)
            if not NEAR < error < FAR:
                rows.append([*traits(image, odds, each), error <= NEAR])
    return np.array(rows)


def fit_screen(rows: np.ndarray, least_odds: float = 0.5, count: int = 4, width: int = 12) -> list[list[float]]:
    """The manifest's `screen`: the mean of some small networks, which passes lines from these log odds."""
    x, y, units, bias = rows[:, :-1], rows[:, -1], [], -least_odds
    mean, spread = x.mean(axis=0), x.std(axis=0)
    for seed in range(count):
        fit = MLPClassifier((width,), alpha=1.0, solver="lbfgs", max_iter=150, random_state=seed)
        fit.fit((x - mean) / spread, y)
        inward = fit.coefs_[0].T / spread
        units.append(np.column_stack([inward, fit.intercepts_[0] - inward @ mean, fit.coefs_[1] / count]))
        bias += fit.intercepts_[1].item() / count
    return np.vstack([*units, [*np.zeros_like(mean), 1, bias]]).round(4).tolist()
