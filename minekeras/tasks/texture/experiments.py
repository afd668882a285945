"""Table 1, and Figures 10 and 11, of the improved CLBP's paper."""

from collections.abc import Iterator

from minekeras.contracts.study import Experiment, Row, Runner, Scale, Study, Trial
from minekeras.tasks.texture.sweep import noise_sweep

# The paper's accuracies in percent, in the order of `sweep.SWEEPS`.
SVMS = {
    "lbp-svm": (99.3, 97.7, 97.2, 95.9, 96.1, 87.1, 77.4, 99.3, 99.2, 78.2, 99.0, 60.7, 97.1, 98.1),
    "clbp-svm": (99.7, 98.0, 98.2, 98.4, 98.2, 97.1, 96.2, 99.9, 99.6, 96.2, 99.6, 86.3, 99.1, 99.2),
    "improved-clbp-svm": (99.9, 99.6, 99.5, 99.5, 99.0, 98.0, 96.9, 99.8, 99.7, 97.2, 99.9, 94.3, 99.8, 99.8),
}
TRAINED = {"trained clean": False, "trained with noise": True}


def _trial(runner: Runner, model: str, how: str) -> Trial:
    own = runner.scale.own.get(model, {})
    return runner.train(f"{model}, {how}", model=model, noise=TRAINED[how], **own)


def _sweep(trial: Trial) -> dict[str, dict[float, float]]:
    predictor, patches = trial.predictor(), trial.samples
    images, labels = [patch.read() for patch in patches], [patch.label for patch in patches]
    return noise_sweep(lambda image: predictor.predict(image).label, images, labels)


def noise(runner: Runner) -> Iterator[Row]:
    """Table 1."""
    for how in TRAINED:
        for model, percents in SVMS.items():
            trial, figures = _trial(runner, model, how), iter(percents)
            for kind, curve in _sweep(trial).items():
                for level, accuracy in curve.items():
                    paper = round(next(figures) / 100, 3)
                    yield Row(f"{model}, {how}", {"accuracy": accuracy}, {"accuracy": paper}, kind, level)
    runner.note("The paper does not say whether its models were trained with the noise, so both ways are shown.")


def cost(runner: Runner) -> Iterator[Row]:
    """Figures 10 and 11."""
    for model in (*SVMS, "clbp-net"):
        figures = (0.985, 3.5) if model == "clbp-net" else ()
        yield _trial(runner, model, "trained clean").row(model, ("accuracy", "ms", "parameters"), figures)


STUDY = Study(
    {
        "smoke": Scale((16, 4), {"texture": {"size": 48}}, own={"clbp-net": {"steps": 2, "width": 4}}),
        "cpu": Scale((1200, 300), {"texture": {"size": 200}}, own={"clbp-net": {"steps": 1000}}),
        "paper": Scale((23_789, 10_195), {"texture": {"recipe": "paper"}}),
    },
    (
        Experiment("1", "accuracy under noise", noise),
        Experiment("fig10", "the network against the SVMs, in accuracy and cost", cost),
    ),
)
