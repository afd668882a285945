"""Tables 5 to 9, and Figures 8, 10 and 14, of ACI-GNN's paper."""

import math
from collections.abc import Iterator
from typing import Any

from minekeras.contracts.study import Experiment, Row, Runner, Scale, Study, Trial
from minekeras.tasks.cutting.plan import Plan

COLUMNS = ("accuracy", "recall", "macro_f1", "weighted_f1")
BEST = {"cnn3": "2", "resnet": "3", "densenet": "3"}  # The stage that a block follows.
NOISE_WINDOWS = 4000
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
    return runner.train(name, model=model, block=block, **runner.scale.own.get(model, {}), **changes)


def _shares(*percents: float) -> list[float]:
    return [round(each / 100, 5) for each in percents]


def comparison(runner: Runner) -> Iterator[Row]:
    """Table 5."""
    for (model, block), percents in BLOCKS.items():
        name = model if block == "none" else f"{model} + {block.upper()}"
        yield _trial(runner, model, block).row(name, (*COLUMNS, "parameters"), _shares(*percents))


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


def noise(runner: Runner) -> Iterator[Row]:
    """Table 9."""
    from minekeras.tasks.cutting.explain import noisy_accuracy, spread_windows

    for model, figures in NOISE.items():
        trial = _trial(runner, model)
        plan = Plan.read(trial.manifest.preprocessing)
        raw, labels = spread_windows(plan, trial.manifest.classes, trial.samples, NOISE_WINDOWS)
        for snr, percent in figures.items():
            scores = {"accuracy": noisy_accuracy(trial.model, plan, raw, labels, snr)}
            name = f"{model}, {f'{snr} dB' if math.isfinite(snr) else 'no noise'}"
            yield Row(name, scores, {"accuracy": _shares(percent)[0]})


def redundancy(runner: Runner) -> Iterator[Row]:
    """Figure 10, with the confusion matrices of Figure 8 and the heat maps of Figure 14 for `cnn3`."""
    from minekeras.tasks.cutting.explain import correlation_strength, figures, spread_windows

    for model, stage in BEST.items():
        for block, name in (("none", model), ("aci", f"{model} + ACI")):
            trial = _trial(runner, model, block)
            plan, classes = Plan.read(trial.manifest.preprocessing), trial.manifest.classes
            inputs = plan.arrange(spread_windows(plan, classes, trial.samples)[0])
            yield Row(name, {"mean_correlation": correlation_strength(trial.model, inputs, f"features{stage}")[1]})
            for image, caption in (
                figures(trial.model, plan, classes, trial.samples, trial.scores) if model == "cnn3" else ()
            ):
                runner.show(image, f"{name}. {caption}")


_RATE = {"resample": 50}
STUDY = Study(
    {
        "smoke": Scale((12, 4), {"cutting": {**_RATE, "steps": 2, "width": 4, "batch_size": 8}}),
        "cpu": Scale((120, 120), {"cutting": {**_RATE, "steps": 600, "width": 16, "batch_size": 32}}),
        "paper": Scale((800, 200), {"cutting": {**_RATE, "recipe": "paper"}}),
    },
    (
        Experiment("5", "ACI against no block, SE and CA", comparison),
        Experiment("6", "where the block is placed", places),
        Experiment("7", "the block's two parts, in resnet", parts),
        Experiment("8", "the audio channel, in resnet with ACI", audio),
        Experiment("9", "accuracy under noise, with ACI", noise),
        Experiment("fig10", "correlation between feature channels", redundancy),
    ),
)
