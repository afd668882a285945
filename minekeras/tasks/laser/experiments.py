"""Tables 1 to 4 of RCEAU-Net's paper."""

from collections.abc import Iterator
from functools import partial

from minekeras.contracts.claims import Claim, Row
from minekeras.contracts.study import Experiment, Runner, Scale, Study, Trial

OVERLAPS = ("iou", "precision", "recall")
MEANS = ("miou", "accuracy", "mean_precision", "mean_recall")
# The loss, residual blocks, EMA, CMSC, and the paper's `MEANS`.
STRATEGIES = {
    "U-Net": ("bce", False, False, False, (0.6014, 0.9962, 0.7091, 0.6236)),
    "U-Net + StructLoss": ("struct", False, False, False, (0.6707, 0.9972, 0.7115, 0.8056)),
    "RU-Net + StructLoss": ("struct", True, False, False, (0.6724, 0.9974, 0.7151, 0.8196)),
    "RU-Net + StructLoss + EMA": ("struct", True, True, False, (0.6746, 0.9979, 0.7251, 0.8360)),
    "RU-Net + StructLoss + CMSC": ("struct", True, False, True, (0.6768, 0.9978, 0.7191, 0.8383)),
    "RCEAU-Net": ("struct", True, True, True, (0.6862, 0.9981, 0.7344, 0.8437)),
}
# The paper's milliseconds for a prediction and seconds for an epoch, in the order of the strategies.
TIMES = ((5.6132, 351), (5.5005, 354), (5.9147, 243), (6.9504, 334), (7.1446, 363), (8.1003, 430))
# The model, unless it is among the strategies; the paper's `OVERLAPS` of the beam; and its `MEANS`.
MODELS = {
    "U-Net": (None, (0.2817, 0.5073, 0.3459), STRATEGIES["U-Net"][-1]),
    "Attention U-Net": ("attention-unet", (0.4236, 0.5247, 0.7301), (0.6737, 0.9979, 0.7184, 0.8167)),
    "Swin-Unet": ("swin-unet", (0.2758, 0.4969, 0.3239), (0.6001, 0.9966, 0.7032, 0.6164)),
    "U-Net3+": ("unet3plus", (0.4445, 0.5300, 0.7665), (0.6768, 0.9978, 0.7194, 0.8383)),
    "DeepLabv3+": ("deeplabv3plus", (0.4337, 0.5281, 0.7458), (0.6750, 0.9976, 0.7191, 0.8295)),
    "RCEAU-Net": (None, (0.4525, 0.5595, 0.7767), STRATEGIES["RCEAU-Net"][-1]),
}
BACKGROUNDS = {
    "U-Net": (0.9211, 0.9109, 0.9013),
    "Attention U-Net": (0.9238, 0.9121, 0.9033),
    "Swin-Unet": (0.9244, 0.9095, 0.9089),
    "U-Net3+": (0.9091, 0.9088, 0.9101),
    "DeepLabv3+": (0.9163, 0.9101, 0.9132),
    "RCEAU-Net": (0.9199, 0.9093, 0.9107),
}
FITS = {
    "the paper's fit": ("paper", {"slope_deviation": 0.0039, "intercept_deviation_px": 0.2986}),
    "ours": ("profile", {}),
}


def _trial(runner: Runner, name: str) -> Trial:
    """Every model gets the same red-beam enhancement, so that only the networks differ."""
    red = runner.options.get("red", True)
    if name in STRATEGIES:
        loss, residual, ema, cmsc, _ = STRATEGIES[name]
        return runner.train(name, model="rceau-net", red=red, loss=loss, residual=residual, ema=ema, cmsc=cmsc)
    model = MODELS[name][0]
    return runner.train(name, model=model, red=red, **runner.scale.own.get(str(model), {}))


def ablation(runner: Runner) -> Iterator[Row]:
    """Table 1."""
    for (name, (*_, figures)), times in zip(STRATEGIES.items(), TIMES, strict=True):
        yield _trial(runner, name).row(name, (*MEANS, "ms", "epoch_seconds", "iou"), (*figures, *times))


def class_scores(runner: Runner) -> Iterator[Row]:
    """Table 2."""
    for name, (_, figures, _) in MODELS.items():
        yield (trial := _trial(runner, name)).row(name, OVERLAPS, figures)
        scores = {column: trial.plain.scores[f"class_{column}"]["background"] for column in OVERLAPS}
        yield Row(f"{name}, background", scores, dict(zip(OVERLAPS, BACKGROUNDS[name], strict=True)))


def mean_scores(runner: Runner) -> Iterator[Row]:
    """Table 3."""
    return (_trial(runner, name).row(name, (*MEANS, "parameters"), each[2]) for name, each in MODELS.items())


def line_fits(runner: Runner) -> Iterator[Row]:
    """Table 4, as means over all beams."""
    trial = _trial(runner, "RCEAU-Net")
    if not trial.plain.scores.get("beams"):
        runner.note("The data has no true lines in lines/, so no fit can be scored.")
        return
    columns = ("line_error_px", "slope_deviation", "intercept_deviation_px", "beams_found")
    for name, (fit, figures) in FITS.items():
        scores = trial.measure(fit=fit).scores
        yield Row(name, {column: scores[column] for column in columns}, figures)


_helps = partial(Claim.of, score="miou", figures={name: each[-1][0] for name, each in STRATEGIES.items()})
_MODULE_CLAIMS = (
    _helps("StructLoss helps", "U-Net + StructLoss", "U-Net"),
    _helps("Residual blocks help", "RU-Net + StructLoss", "U-Net + StructLoss"),
    _helps("EMA helps", "RU-Net + StructLoss + EMA", "RU-Net + StructLoss"),
    _helps("CMSC helps", "RU-Net + StructLoss + CMSC", "RU-Net + StructLoss"),
    _helps("The three modules together help", "RCEAU-Net", "U-Net + StructLoss"),
)
_RIVAL_CLAIMS = tuple(
    Claim.of(f"RCEAU-Net beats {rival}", "RCEAU-Net", rival, "iou", {name: each[1][0] for name, each in MODELS.items()})
    for rival in list(MODELS)[:-1]
)

_SMALL = {"batch_size": 4, "micro_batch": 4, "learning_rate": 1e-2, "crop": 64, "precision": "float32"}
_SMALL |= {"average": True}  # On such small batches, a validation score would otherwise jump from step to step.
# With Swin's own 7, every crop would be padded to 224 pixels. DeepLab's taps must not reach past the crop.
_OWN = {"swin-unet": {"window_size": 2}, "deeplabv3plus": {"dilation": 1}}
STUDY = Study(
    {
        "smoke": Scale((8, 2), {"laser": {**_SMALL, "steps": 1, "width": 4, "size": 128}}, {"size": 128}, _OWN),
        "cpu": Scale((120, 40), {"laser": {**_SMALL, "steps": 600, "width": 8, "size": 240}}, {"size": 240}, _OWN),
        "paper": Scale((3406, 615), {"laser": {"recipe": "paper"}}),
    },
    (
        Experiment("1", "RCEAU-Net's modules", ablation, _MODULE_CLAIMS),
        Experiment("2", "RCEAU-Net against others, on the beam and on the background", class_scores, _RIVAL_CLAIMS),
        Experiment("3", "RCEAU-Net against others, as means of both classes", mean_scores),
        Experiment("4", "fitted centre lines against true ones", line_fits),
    ),
)
