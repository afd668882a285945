"""Tables 1 to 4 of RCEAU-Net's paper."""

from collections.abc import Iterator

from minekeras.contracts.study import Experiment, Row, Runner, Scale, Study, Trial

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
# The model, unless it is among the strategies; the paper's IoU, precision and recall of the beam; and its `MEANS`.
MODELS = {
    "U-Net": (None, (0.2817, 0.5073, 0.3459), STRATEGIES["U-Net"][-1]),
    "Attention U-Net": ("attention-unet", (0.4236, 0.5247, 0.7301), (0.6737, 0.9979, 0.7184, 0.8167)),
    "Swin-Unet": ("swin-unet", (0.2758, 0.4969, 0.3239), (0.6001, 0.9966, 0.7032, 0.6164)),
    "U-Net3+": ("unet3plus", (0.4445, 0.5300, 0.7665), (0.6768, 0.9978, 0.7194, 0.8383)),
    "DeepLabv3+": ("deeplabv3plus", (0.4337, 0.5281, 0.7458), (0.6750, 0.9976, 0.7191, 0.8295)),
    "RCEAU-Net": (None, (0.4525, 0.5595, 0.7767), STRATEGIES["RCEAU-Net"][-1]),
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
    return (
        _trial(runner, name).row(name, (*MEANS, "iou", "ms"), figures) for name, (*_, figures) in STRATEGIES.items()
    )


def beam_scores(runner: Runner) -> Iterator[Row]:
    """Table 2."""
    return (_trial(runner, name).row(name, ("iou", "precision", "recall"), each[1]) for name, each in MODELS.items())


def mean_scores(runner: Runner) -> Iterator[Row]:
    """Table 3."""
    return (_trial(runner, name).row(name, (*MEANS, "parameters"), each[2]) for name, each in MODELS.items())


def line_fits(runner: Runner) -> Iterator[Row]:
    """Table 4, as means over all beams."""
    trial = _trial(runner, "RCEAU-Net")
    if not trial.scores.get("beams"):
        runner.note("The data has no true lines in lines/, so no fit can be scored.")
        return
    columns = ("line_error_px", "slope_deviation", "intercept_deviation_px", "beams_found")
    for name, (fit, figures) in FITS.items():
        scores = trial.score(fit=fit)
        yield Row(name, {column: scores[column] for column in columns}, figures)


_SMALL = {"batch_size": 8, "micro_batch": 8, "learning_rate": 5e-3, "crop": 64, "precision": "float32"}
_SWIN = {"swin-unet": {"window_size": 2}}  # With its own 7, every crop would be padded to 224 pixels.
STUDY = Study(
    {
        "smoke": Scale((8, 2), {"laser": {**_SMALL, "steps": 2, "width": 4, "size": 128}}, {"size": 128}, _SWIN),
        "cpu": Scale((120, 40), {"laser": {**_SMALL, "steps": 600, "width": 8, "size": 384}}, {"size": 384}, _SWIN),
        "paper": Scale((3406, 615), {"laser": {"recipe": "paper"}}),
    },
    (
        Experiment("1", "RCEAU-Net's modules", ablation),
        Experiment("2", "RCEAU-Net against others, on the beam class", beam_scores),
        Experiment("3", "RCEAU-Net against others, as means of both classes", mean_scores),
        Experiment("4", "fitted centre lines against true ones", line_fits),
    ),
)
