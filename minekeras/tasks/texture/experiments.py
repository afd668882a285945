"""Table 1, and Figures 10 and 11, of the improved CLBP's paper."""

import math
import time
from collections.abc import Iterator
from functools import partial
from statistics import fmean

import numpy as np

from minekeras.contracts.claims import Claim, Row, means
from minekeras.contracts.study import Experiment, Runner, Scale, Study, Trial
from minekeras.tasks.texture.data import Patch
from minekeras.tasks.texture.sweep import SWEEPS, noisy

# The paper's accuracies in percent, in the order of `LEVELS`.
SVMS = {
    "lbp-svm": (99.3, 97.7, 97.2, 95.9, 96.1, 87.1, 77.4, 99.3, 99.2, 78.2, 99.0, 60.7, 97.1, 98.1),
    "clbp-svm": (99.7, 98.0, 98.2, 98.4, 98.2, 97.1, 96.2, 99.9, 99.6, 96.2, 99.6, 86.3, 99.1, 99.2),
    "improved-clbp-svm": (99.9, 99.6, 99.5, 99.5, 99.0, 98.0, 96.9, 99.8, 99.7, 97.2, 99.9, 94.3, 99.8, 99.8),
}
LEVELS = [(kind, level) for kind, (_, levels) in SWEEPS.items() for level in levels]
CLEAN, NOISY = "trained clean", "trained with noise"
CHOOSING = {CLEAN: LEVELS[:1], NOISY: [LEVELS[0], LEVELS[4], LEVELS[10]]}  # What the validation images are given.
# The paper's classes are equally large, so its accuracy is the mean recall. With unequal ones, plain accuracy would
# reward a model that noise has reduced to one answer.
SCORE = "recall"
TIMED_PIXELS = 200 * 200  # Smaller images are timed in batches, or the call itself would take most of the time.
READINGS = {"uniform codes": False, "full histograms": True}


def _noisy(patch: Patch, kind: str, level: float) -> np.ndarray:
    return noisy(patch.read(), SWEEPS[kind][0], level, np.random.default_rng(int(patch.digest, 16)))


def _validation_accuracy(trial: Trial, how: str) -> float:
    predictor = trial.predictor()
    pairs = ((_noisy(patch, *level), patch.label) for level in CHOOSING[how] for patch in trial.validation)
    return fmean(predictor.predict(image).label == label for image, label in pairs)


def _svm(runner: Runner, model: str, how: str) -> Trial:
    """The SVM on whichever reading of its codes validates better."""
    trials, found = {}, {}
    for reading, full in READINGS.items():
        trials[reading] = trial = runner.train(f"{model}, {how}, {reading}", model=model, noise=how == NOISY, full=full)
        found[reading] = trial.remembered("validation", partial(_validation_accuracy, trial, how))
    best = max(found, key=found.__getitem__)
    scores = " and ".join(f"{accuracy:.3f} with {reading}" for reading, accuracy in found.items())
    runner.note(f"Seed {runner.seed}: {model}, {how}, reads {best}. Its validation accuracy is {scores}.")
    return trials[best]


def noise(runner: Runner) -> Iterator[Row]:
    """Table 1."""
    runner.note("The paper does not say whether its models were trained with the noise, so both ways are shown.")
    runner.note("Accuracy is given as the mean of the classes' recalls, since the paper's classes are equally large.")
    for how in (CLEAN, NOISY):
        for model, percents in SVMS.items():
            trial, name, rows = _svm(runner, model, how), f"{model}, {how}", []
            for (kind, level), percent in zip(LEVELS, percents, strict=True):
                measured = trial.measure(partial(_noisy, kind=kind, level=level))
                rows.append(trial.row(name, [SCORE], [round(percent / 100, 3)], measured, sweep=kind, level=level))
            yield from rows
            yield Row.mean(f"{name}: clean images", rows[:1])
            yield Row.mean(f"{name}: mean under noise", rows[1:])


def _with_cost(trial: Trial, name: str, *figures: float) -> Row:
    predictor = trial.predictor()
    copies = -(-TIMED_PIXELS // math.prod(trial.manifest.preprocessing["frame"]))

    def cost(image: np.ndarray) -> dict[str, float]:
        batch, began = predictor.feed(image)[0].repeat(copies, axis=0), time.process_time()
        predictor.network(batch)
        return {"cpu_ms": 1000 * (time.process_time() - began) / copies}

    cost(predictor.example())
    measured = trial.pooled((cost(patch.read()) for patch in trial.samples), means)
    return trial.row(name, (SCORE, "cpu_ms", "parameters"), figures, measured)


def cost(runner: Runner) -> Iterator[Row]:
    """Figures 10 and 11, for which the paper trains on clean and noisy images together."""
    for model in SVMS:
        yield _with_cost(_svm(runner, model, NOISY), model)
    network = runner.train("clbp-net", model="clbp-net", noise=True, **runner.scale.own)
    yield _with_cost(network, "clbp-net", 0.985, 3.5)


def _noise_claims() -> Iterator[Claim]:
    """Under noise they are of models that were trained with it. The others all fail, and so cannot be ranked."""
    parts = {"clean images": [0], "mean under noise": range(1, len(LEVELS))}
    pairs = {"CLBP beats LBP": list(SVMS)[1::-1], "The improved CLBP beats CLBP": list(SVMS)[:0:-1]}
    for text, models in pairs.items():
        for when, how, part in (
            ("on clean images", CLEAN, "clean images"),
            ("under noise", NOISY, "mean under noise"),
        ):
            figures = {f"{model}, {how}: {part}": fmean(SVMS[model][i] for i in parts[part]) / 100 for model in models}
            better, worse = figures
            yield Claim.of(f"{text} {when}", better, worse, SCORE, figures)


_NET, _IMPROVED = ("clbp-net",), ("improved-clbp-svm",)
_COST_CLAIMS = (
    # The paper's network trails by 1.4 points. With twice that as the margin, its effect is those 1.4.
    Claim("The network is within 2.8 points of the improved SVM", _NET, _IMPROVED, SCORE, 0.014, margin=0.028),
    Claim("The network is quicker than the improved SVM", _NET, _IMPROVED, "cpu_ms", 0.97, reduces=True),
    Claim("The network is quicker than CLBP's SVM", _NET, ("clbp-svm",), "cpu_ms", 0.71, reduces=True),
)
STUDY = Study(
    {
        "smoke": Scale((16, 4), {"texture": {"size": 48}}, own={"steps": 1, "width": 4}),
        "cpu": Scale((1200, 300), {"texture": {"size": 200}}, own={"steps": 2400, "batch_size": 16, "width": 8}),
        "paper": Scale((23_789, 10_195), {"texture": {"recipe": "paper"}}),
    },
    (
        Experiment("1", "accuracy under noise", noise, tuple(_noise_claims())),
        Experiment("fig10", "the network against the SVMs, in accuracy and cost", cost, _COST_CLAIMS),
    ),
)
