"""Calibrating an image model's trust check: what does it get right, and what does such input look like to it?"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import batched
from typing import Any

import keras
import numpy as np

from minekeras.contracts.images import ImagePredictor
from minekeras.contracts.task import Scorer
from minekeras.datasets.sample import Sample, evenly
from minekeras.io.images import to_image
from minekeras.networks.calls import KerasNetwork
from minekeras.runs.trust import Trust
from minekeras.steps.calibration import Calibration
from minekeras.trust.faults import FAULTS, drift
from minekeras.trust.fitness import Measures, fit_limits, fit_usual, measure
from minekeras.trust.graph import choose_taps, feature_model
from minekeras.trust.mahalanobis import FEWEST_GROUPS, packed
from minekeras.trust.novelty import DARK, LIT, Seen, fit_regions

Degrade = Callable[[np.ndarray, np.random.Generator], np.ndarray]
SECONDS = 3.0  # For one pass over the training images that are used, by `_pass_seconds`. About a dozen are made.
FEWEST_VIEWS, MOST_VIEWS = 24, 1000
HOLDS = 0.95  # A level of a fault is harmless if the validation score keeps this share.
_Rows = defaultdict[str, list[tuple[np.ndarray, int]]]  # Features, and the number of their photograph.
_NOISES = ("noise", "grey noise")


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
    view: np.ndarray, harmless: Mapping[str, int], degrade: Degrade, rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray]]:
    """Versions of a picture that the model should answer, each with the name of its condition."""

    def harmlessly(names: Sequence[str], most: int = 99) -> np.ndarray:
        name = names[int(rng.integers(len(names)))]
        count = min(most, harmless[name])
        return FAULTS[name].apply(view, FAULTS[name].levels[rng.integers(count)], rng) if count else view

    yield LIT, view
    yield LIT, drift(harmlessly(("dust", "blur")), rng)
    yield LIT, drift(harmlessly(_NOISES, most=1), rng)
    if any(harmless[name] > 1 for name in _NOISES):
        yield "noisy", harmlessly(_NOISES)
    if harmless[DARK] > 1:
        yield from ((DARK, harmlessly([DARK])) for _ in range(2))
    if (degraded := degrade(view, rng)) is not view:
        yield f"{DARK} as in training" if harmless[DARK] == FAULTS[DARK].bearable else "noisy", degraded


def _harmful_versions(
    view: np.ndarray, harmless: Mapping[str, int], turn: int, rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray]]:
    """Versions just past what the model bears. Each fault has every second turn."""
    for name, (spoil, levels, _) in list(FAULTS.items())[turn % 2 :: 2]:
        if worse := levels[max(1, harmless[name]) :][:3]:
            yield name, spoil(view, worse[rng.integers(len(worse))], rng)


def _fit_any_scene(
    views: _Views, samples: Sequence[Sample], validation: Sequence[Sample], scorer: Scorer[Any]
) -> Trust:
    """Limits alone: those of the training samples, with as much noise as the model bears."""
    rng, found = np.random.default_rng(0), [measure(views.read(sample)[1]) for sample in samples]
    for name, count in views.harmless(scorer, validation, _NOISES).items():
        spoil, levels, _ = FAULTS[name]
        for sample in validation if count else ():
            found.append(found[0]._replace(noise=measure(spoil(views.read(sample)[1], levels[count - 1], rng)).noise))
    return Trust(limits=fit_limits(found, len({*map(scorer.unit, samples)}), any_light=True))


def fit_trust(calibration: Calibration[Any], scorer: Scorer[Any]) -> Trust:
    """The manifest's `trust` section for a model of images. Too few samples give fewer checks.

    The validation samples tell how much dust, blur, noise and dark the model bears. The training samples, so spoilt
    and as training itself spoilt them, then give the statistics of sound input.
    """
    model, predictor, degrade = calibration.model, calibration.predictor, calibration.degrade
    if not isinstance(predictor, ImagePredictor):
        return Trust()
    training, validation = calibration.training, calibration.validation
    views, rng = _Views(predictor), np.random.default_rng(0)
    first = views.read(training[0])[1]
    count = float(np.clip(SECONDS / _pass_seconds(model, predictor.preprocess(first)), FEWEST_VIEWS, MOST_VIEWS))
    if predictor.any_scene:
        return _fit_any_scene(
            views, evenly(training, min(MOST_VIEWS, 8 * count)), evenly(validation, count / 6), scorer
        )
    for_the_dark = np.median([degrade(first, rng).mean() for _ in range(7)]) < 0.7 * first.mean()
    tried = [name for name in FAULTS if not (name == DARK and for_the_dark)]
    harmless = {DARK: FAULTS[DARK].bearable} | views.harmless(scorer, evenly(validation, count / 6), tried)

    chosen, groups = evenly(training, count), dict[str, int]()
    taps = choose_taps(model) if len({*map(scorer.unit, chosen)}) >= FEWEST_GROUPS else []
    network = KerasNetwork(feature_model(model, taps)) if taps else None

    def features(versions: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Of pictures of one size. They go in twos, as on some CPUs one alone takes as long."""
        if not network:
            return [np.empty(0)] * len(versions)
        feeds = batched((predictor.feed(each)[0] for each in versions), model.inputs[0].shape[0] or 2, strict=False)
        return [row.astype(float) for feed in feeds for row in network(np.concatenate(feed))[0]]

    clean, measured = list[Measures](), list[Measures]()
    sound, faulty = _Rows(list), _Rows(list)
    for turn, sample in enumerate(chosen * -(-FEWEST_VIEWS // len(chosen))):
        view, group = views.read(sample)[1], groups.setdefault(scorer.unit(sample), len(groups))
        clean.append(measure(view))
        versions = [(sound[name], image) for name, image in _sound_versions(view, harmless, degrade, rng)]
        measured += [measure(image) for _, image in versions]
        if network:
            versions += [(faulty[name], image) for name, image in _harmful_versions(view, harmless, turn, rng)]
        for (rows, _), found in zip(versions, features([image for _, image in versions]), strict=True):
            rows.append((found, group))
    trust = Trust(limits=fit_limits(measured, len(groups), any_light=False))
    if network:
        held = evenly(validation, count / 2)
        unseen = Seen(np.vstack([features(views.read(each)[1:]) for each in held]), np.array([*map(scorer.unit, held)]))
        if regions := fit_regions(_as_seen(sound), _as_seen(faulty), unseen):
            trust["usual"] = fit_usual(clean)
            trust["novelty"] = {"threshold": 1.0, "taps": taps, "regions": [packed(region) for region in regions]}
    return trust


def _as_seen(rows: _Rows) -> dict[str, Seen]:
    return {name: Seen(*map(np.array, zip(*found, strict=True))) for name, found in rows.items()}
