"""Tables 5 to 9, and Figures 8, 10 and 14, of ACI-GNN's paper."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from minekeras.contracts.claims import Claim, Measured, Row
from minekeras.contracts.study import Experiment, Runner, Scale, Study, Trial
from minekeras.tasks.cutting.plan import Plan

COLUMNS = ("accuracy", "recall", "macro_f1", "weighted_f1")
BEST = {"cnn3": "2", "resnet": "3", "densenet": "3"}  # The stage that a block follows.
WINDOWS = 4000  # At most, in Table 9. Figure 10 takes a quarter.
# The paper's figures, in percent.
BLOCKS = {
    ("cnn3", "none"): (92.39, 88.75, 90.45, 90.62),
    ("cnn6", "none"): (94.33, 91.33, 92.78, 92.95),
    ("cnn3", "se"): (93.72, 90.86, 92.30, 92.47),
    ("cnn3", "ca"): (94.15, 92.05, 93.08, 93.25),
    ("cnn3", "aci"): (94.68, 93.20, 93.92, 94.10),
    ("resnet", "none"): (93.85, 91.28, 92.54, 92.72),
    ("resnet", "se"): (94.52, 92.15, 93.31, 93.49),
    ("resnet", "ca"): (95.36, 93.47, 94.81, 94.68),
    ("resnet", "aci"): (96.47, 94.72, 95.58, 95.76),
    ("densenet", "none"): (93.90, 92.52, 93.20, 93.38),
    ("densenet", "se"): (94.25, 93.10, 93.66, 93.84),
    ("densenet", "ca"): (94.76, 93.81, 94.07, 94.28),
    ("densenet", "aci"): (95.31, 94.05, 94.67, 94.85),
}
PLACES = {
    "cnn3": {"1": 92.94, "2": 94.68, "3": 92.94, "1,2": 92.26, "1,3": 93.41, "2,3": 93.14, "1,2,3": 93.64},
    "resnet": {"1": 94.47, "2": 95.11, "3": 96.47, "1,2": 96.06, "1,3": 94.07, "2,3": 94.38, "1,2,3": 94.69},
    "densenet": {"2": 94.69, "3": 95.31, "2,3": 94.42},
}
PARTS = {"coder alone": ({"messages": False}, 95.12), "messages alone": ({"coder": False}, 95.97), "both": ({}, 96.47)}
AUDIO = {"repeat": BLOCKS["resnet", "aci"], "pad": (94.80, 93.05, 93.91, 94.10), "drop": (91.20, 89.50, 90.32, 90.55)}
NOISE = {
    "cnn3": {math.inf: 94.681, -2: 94.061, -4: 92.432, -6: 89.989},
    "resnet": {math.inf: 96.517, -2: 95.869, -4: 95.190, -6: 93.270},
    "densenet": {math.inf: 95.312, -2: 94.401, -4: 93.790, -6: 90.736},
}


def _trial(runner: Runner, model: str, block: str = "aci", **changes: Any) -> Trial:
    name = " ".join([model, block, *(f"{key} {value}" for key, value in changes.items())])
    return runner.train(name, model=model, block=block, **runner.options, **changes)


def _name(model: str, block: str) -> str:
    return model if block == "none" else f"{model} + {block.upper()}"


def _shares(*percents: float) -> list[float]:
    return [round(each / 100, 5) for each in percents]


def comparison(runner: Runner) -> Iterator[Row]:
    """Table 5."""
    for (model, block), percents in BLOCKS.items():
        yield _trial(runner, model, block).row(_name(model, block), (*COLUMNS, "parameters"), _shares(*percents))


def places(runner: Runner) -> Iterator[Row]:
    """Table 6."""
    for model, figures in PLACES.items():
        for after, percent in figures.items():
            trial = _trial(runner, model) if after == BEST[model] else _trial(runner, model, after=after)
            yield trial.row(f"{model}, after {after}", COLUMNS[:1], _shares(percent))


def parts(runner: Runner) -> Iterator[Row]:
    """Table 7."""
    for name, (switches, percent) in PARTS.items():
        yield _trial(runner, "resnet", "aci", **switches).row(name, COLUMNS[:1], _shares(percent))
    yield _trial(runner, "resnet", norm=False).row("both, without normalisation", COLUMNS[:1])


def audio(runner: Runner) -> Iterator[Row]:
    """Table 8."""
    repeated = _trial(runner, "resnet")
    if len({len(sensor.channels) == 1 for sensor in Plan.read(repeated.manifest.preprocessing).sensors}) < 2:
        runner.note("The data has no one-channel sensor beside others, so there is no audio to vary.")
        return
    for way, percents in AUDIO.items():
        yield (repeated if way == "repeat" else _trial(runner, "resnet", audio=way)).row(
            way, COLUMNS, _shares(*percents)
        )


def _by_recording(trial: Trial, score: str, most: int, mean_of: Callable[..., float]) -> Measured:
    """A mean over windows, from each recording's `mean_of(plan, windows of each sensor, their classes)`."""
    from minekeras.tasks.cutting.explain import spread_windows

    def summarise(tallies: Sequence[tuple[float, int]]) -> dict[str, Any]:
        total, count = np.sum(tallies, axis=0).tolist()
        return {score: total / count if count else None}

    plan, each = Plan.read(trial.manifest.preprocessing), most // len(trial.samples)
    windows = (spread_windows(plan, trial.manifest.classes, [sample], each) for sample in trial.samples)
    tallies = [(len(labels) and len(labels) * mean_of(plan, raw, labels), len(labels)) for raw, labels in windows]
    return trial.pooled(tallies, summarise)


def _noise_name(model: str, snr: float) -> str:
    return f"{model}, {f'{snr} dB' if math.isfinite(snr) else 'no noise'}"


def noise(runner: Runner) -> Iterator[Row]:
    """Table 9."""
    from minekeras.tasks.cutting.explain import noisy_accuracy

    for model, figures in NOISE.items():
        trial = _trial(runner, model)
        for snr, percent in figures.items():
            accuracy = partial(noisy_accuracy, trial.predictor().network, snr_db=snr)
            measured = _by_recording(trial, "accuracy", WINDOWS, accuracy)
            yield trial.row(_noise_name(model, snr), COLUMNS[:1], _shares(percent), measured)


def _correlation(trial: Trial, stage: str) -> Measured:
    from minekeras.networks.calls import KerasNetwork
    from minekeras.tasks.cutting.explain import correlation_strength, probe

    features = KerasNetwork(probe(trial.model, f"features{stage}"))

    def strength(plan: Plan, raw: list[np.ndarray], _: np.ndarray) -> float:
        return correlation_strength(features(*plan.arrange(raw))[0])[1]

    return _by_recording(trial, "mean_correlation", WINDOWS // 4, strength)


def redundancy(runner: Runner) -> Iterator[Row]:
    """Figure 10, with the confusion matrices of Figure 8 and the heat maps of Figure 14 for `cnn3`."""
    from minekeras.tasks.cutting.explain import figures

    for model, stage in BEST.items():
        for block in ("none", "aci"):
            trial, name = _trial(runner, model, block), _name(model, block)
            yield trial.row(name, ["mean_correlation"], measured=_correlation(trial, stage))
            if model == "cnn3" and not runner.seed:
                plan, classes = Plan.read(trial.manifest.preprocessing), trial.manifest.classes
                for image, caption in figures(trial.model, plan, classes, trial.samples, trial.plain.scores):
                    runner.show(image, f"{name}. {caption}")


_ACCURACIES = {
    **{_name(*key): percents[0] for key, percents in BLOCKS.items()},
    **{f"{model}, after {after}": percent for model, each in PLACES.items() for after, percent in each.items()},
    **{name: percent for name, (_, percent) in PARTS.items()},
    **{way: percents[0] for way, percents in AUDIO.items()},
    **{_noise_name(model, snr): percent for model, each in NOISE.items() for snr, percent in each.items()},
}
_beats = partial(Claim.of, score="accuracy", figures={name: percent / 100 for name, percent in _ACCURACIES.items()})
_WITH = {block: [_name(model, block) for model in BEST] for block in ("none", "se", "ca", "aci")}
_BLOCK_CLAIMS = (
    *(_beats(f"ACI improves {model}", _name(model, "aci"), model) for model in BEST),
    *(
        _beats(f"ACI beats {block.upper()}, over the three networks", _WITH["aci"], _WITH[block])
        for block in ("se", "ca")
    ),
    _beats("cnn3 with ACI is ahead of cnn6", "cnn3 + ACI", "cnn6"),
)
_PLACE_CLAIM = _beats(
    "The paper's places for the block beat the others",
    [f"{model}, after {after}" for model, after in BEST.items()],
    [f"{model}, after {after}" for model, each in PLACES.items() for after in each if after != BEST[model]],
)
_PART_CLAIMS = (_beats("The messages help", "both", "coder alone"), _beats("The coder helps", "both", "messages alone"))
_AUDIO_CLAIMS = (
    _beats("Repeating the audio beats padding it", "repeat", "pad"),
    _beats("Repeating the audio beats dropping it", "repeat", "drop"),
)
_NOISE_CLAIM = _beats("resnet is the best at -6 dB", "resnet, -6 dB", ["cnn3, -6 dB", "densenet, -6 dB"])
_CORRELATION_CLAIM = Claim.of(
    "ACI lowers the correlation between channels", _WITH["aci"], _WITH["none"], "mean_correlation", None, reduces=True
)

_RATE = {"resample": 50}
STUDY = Study(
    {
        "smoke": Scale((12, 4), {"cutting": {**_RATE, "steps": 1, "width": 4, "batch_size": 8}}),
        "cpu": Scale(
            (120, 120), {"cutting": {**_RATE, "steps": 600, "width": 16, "batch_size": 32, "learning_rate": 5e-3}}
        ),
        "paper": Scale((800, 200), {"cutting": {**_RATE, "recipe": "paper"}}),
    },
    (
        Experiment("5", "ACI against no block, SE and CA", comparison, _BLOCK_CLAIMS),
        Experiment("6", "where the block is placed", places, (_PLACE_CLAIM,)),
        Experiment("7", "the block's two parts, in resnet", parts, _PART_CLAIMS),
        Experiment("8", "the audio channel, in resnet with ACI", audio, _AUDIO_CLAIMS),
        Experiment("9", "accuracy under noise, with ACI", noise, (_NOISE_CLAIM,)),
        Experiment("fig10", "correlation between feature channels", redundancy, (_CORRELATION_CLAIM,)),
    ),
)
