"""Calibrating an image model's trust check: what does it get right, and what does such input look like to it?"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras
import numpy as np

from minekeras.contracts.images import ImagePredictor
from minekeras.contracts.task import Scorer
from minekeras.datasets.sample import Sample
from minekeras.io.images import to_image
from minekeras.networks.calls import KerasNetwork
from minekeras.runs.trust import Trust
from minekeras.trust.faults import FAULTS, drift
from minekeras.trust.fitness import Measures, fit_limits, fit_usual, measure
from minekeras.trust.graph import choose_taps, feature_model
from minekeras.trust.mahalanobis import FEWEST_GROUPS, packed
from minekeras.trust.novelty import Seen, fit_region

Degrade = Callable[[np.ndarray, np.random.Generator], np.ndarray]
SECONDS = 3.0  # For one pass over the training images that are used, by `_pass_seconds`. About a dozen are made.
FEWEST_VIEWS, MOST_VIEWS, MOST_MEASURED = 24, 1000, 300
HOLDS = 0.95  # A level of a fault is harmless if the validation score keeps this share.
_NOISES = ("noise", "grey noise")


def _spread[T](items: Sequence[T], count: float) -> list[T]:
    """At most `count` of the items, evenly."""
    return [items[index] for index in np.linspace(0, len(items) - 1, min(len(items), int(count))).round().astype(int)]


def _pass_seconds(model: keras.Model, image: np.ndarray) -> float:
    """A rough time for one image on a CPU. It is not measured, so that the same run always gives the same result."""
    return float(2e-3 + image.size * (2e-8 + 3e-14 * model.count_params()))


class _Views:
    """Reads samples as the pictures that the trust check sees."""

    def __init__(self, predictor: ImagePredictor[Any]) -> None:
        self.predictor = predictor

    def read(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """The frame, and its view."""
        image = to_image(self.predictor.task.source(sample))
        return image, self.predictor.view(image, self.predictor.preprocess(image))

    def harmless(self, scorer: Scorer[Any], samples: Sequence[Sample], names: Sequence[str]) -> dict[str, int]:
        """For each of these faults, how many of its levels leave the score of the samples as it is."""
        predictor, rng = self.predictor, np.random.default_rng(0)
        frames = [self.read(sample) for sample in samples]

        def score(spoil: Callable[..., np.ndarray], level: float) -> float:
            tallies = []
            for sample, (image, view) in zip(samples, frames, strict=True):
                outputs = predictor.forward(predictor.preprocess(spoil(view, level, rng)))
                tallies.append(scorer.tally(sample, predictor.postprocess(outputs, image)))
            return scorer.summarise(tallies)[predictor.task.spec.score] or 0.0

        least, found = HOLDS * score(lambda view, *_: view, 0), {}
        for name in names:
            spoil, levels, bearable = FAULTS[name]
            found[name] = next((n for n in range(bearable) if score(spoil, levels[n]) < least), bearable)
        return found


def _sound_versions(
    view: np.ndarray, harmless: dict[str, int], degrade: Degrade, rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray]]:
    """Versions of a picture that the model should answer, each with the name of its condition."""

    def harmlessly(name: str, image: np.ndarray, most: int = 99) -> np.ndarray:
        count = min(most, harmless.get(name, 0))
        return FAULTS[name].apply(image, FAULTS[name].levels[rng.integers(count)], rng) if count else image

    yield "lit", view
    yield "lit", drift(harmlessly(str(rng.choice(["dust", "blur"])), view), rng)
    yield "lit", drift(harmlessly(str(rng.choice(_NOISES)), view, most=1), rng)
    if any(harmless.get(name, 0) > 1 for name in _NOISES):
        yield "noisy", harmlessly(str(rng.choice(_NOISES)), view)
    if harmless.get("dark"):
        yield from (("dark", harmlessly("dark", view)) for _ in range(2))
    if (degraded := degrade(view, rng)) is not view:
        yield "dark" if harmless.get("dark", 0) > 2 else "noisy", degraded


def _harmful_version(view: np.ndarray, name: str, harmless: int, rng: np.random.Generator) -> np.ndarray:
    spoil, levels, _ = FAULTS[name]
    return spoil(view, levels[min(len(levels) - 1, max(1, harmless) + rng.integers(3))], rng)


def fit_trust(
    model: keras.Model,
    predictor: ImagePredictor[Any],
    training: Sequence[Sample],
    validation: Sequence[Sample],
    scorer: Scorer[Any],
    degrade: Degrade = lambda image, rng: image,
) -> Trust:
    """The manifest's `trust` section for a model, which `predictor` runs. Too few samples give fewer checks.

    The validation samples tell how much dust, blur, noise and dark the model bears. The training samples, so spoilt
    and as `degrade` spoilt them in training, then give the statistics of sound input.
    """
    views, rng = _Views(predictor), np.random.default_rng(0)
    first = views.read(training[0])[1]
    count = float(np.clip(SECONDS / _pass_seconds(model, first), FEWEST_VIEWS, MOST_VIEWS))
    names = _NOISES if predictor.any_scene else tuple(FAULTS)
    harmless = views.harmless(scorer, _spread(validation, count / 6), names)
    if not predictor.any_scene and np.median([degrade(first, rng).mean() for _ in range(5)]) < 0.7 * first.mean():
        harmless["dark"] = FAULTS["dark"].bearable  # It was trained for the dark, so it must answer there.

    taps = [] if predictor.any_scene else choose_taps(model)
    network = KerasNetwork(feature_model(model, taps)) if taps else None
    chosen = _spread(training, count if taps else min(MOST_MEASURED, 6 * count))
    groups: dict[str, int] = {}
    clean: list[Measures] = []
    sound: list[Measures] = []
    rows: dict[str, list[tuple[np.ndarray, int]]] = defaultdict(list)
    for turn, sample in enumerate(chosen * -(-FEWEST_VIEWS // len(chosen))):
        view, group = views.read(sample)[1], groups.setdefault(scorer.unit(sample), len(groups))
        clean.append(measure(view))
        if not network:  # With no novelty to catch what is worse, the limits stay as near as they can.
            sound.append(clean[-1])
            if turn < FEWEST_VIEWS:
                noisy = [
                    FAULTS[name].apply(view, FAULTS[name].levels[n - 1], rng)
                    for name in _NOISES
                    if (n := harmless[name])
                ]
                sound += [clean[-1]._replace(noise=measure(image).noise) for image in noisy]
            continue
        versions = list(_sound_versions(view, harmless, degrade, rng))
        sound += [measure(image) for _, image in versions]
        versions += [(name, _harmful_version(view, name, harmless[name], rng)) for name in _ALARMS[turn % 2 :: 2]]
        for name, image in versions:
            rows[name].append((network(predictor.preprocess(image)[None].astype(np.float32))[0][0], group))
    if len(groups) < FEWEST_GROUPS:
        return Trust(limits=fit_limits(sound, len(groups)))
    trust = Trust(limits=fit_limits(sound, len(groups)), usual=fit_usual(clean))
    seen = {name: Seen(*map(np.array, zip(*found, strict=True))) for name, found in rows.items()}
    if regions := _regions(seen):
        trust["novelty"] = {"threshold": 1.0, "taps": taps, "regions": [packed(region) for region in regions]}
    return trust


_ALARMS = ("dust", "blur", *_NOISES)


def _regions(seen: dict[str, Seen]) -> list[np.ndarray]:
    """None are of use without that of lit images."""
    if not (seen and all(np.isfinite(each.features).all() for each in seen.values())):
        return []
    faults = [seen[name] for name in _ALARMS]
    found = [fit_region(seen[name], faults) for name in ("lit", "dark", "noisy") if name in seen]
    return [] if found[0] is None else [region for region in found if region is not None]
