"""Figure 12 and Table 4 of the paper: the segmenters."""

from collections.abc import Iterator

import numpy as np

from minekeras.contracts.study import Experiment, Row, Runner, Scale, Study, Trial
from minekeras.imaging.noise import add_gaussian, add_impulses
from minekeras.tasks.segment.data import LabelledImage

NOISE = 0.02
# Res2 blocks, attention, full-scale connections, and the paper's mIoU, mPA and parameters.
GROUPS = {
    "U-Net": (False, False, False, (0.9578, 0.9775, 24_890_000)),
    "Res2": (True, False, False, (0.9642, 0.9795, 25_830_000)),
    "Res2 + attention": (True, True, False, (0.9701, 0.9847, 23_870_000)),
    "full-scale": (False, False, True, (0.9655, 0.9820, 25_360_000)),
    "all three": (True, True, True, (0.9799, 0.9928, 24_570_000)),
}
OTHERS = {"DeepLabv3+": "deeplabv3plus", "PSPNet": "pspnet", "SegNet": "segnet"}


def _group(runner: Runner, name: str) -> Trial:
    res2, attention, full_scale, _ = GROUPS[name]
    return runner.train(name, model="fullscale-unet", res2=res2, attention=attention, full_scale=full_scale)


def _noisy(sample: LabelledImage) -> np.ndarray:
    rng = np.random.default_rng(int(sample.digest, 16))
    return add_impulses(add_gaussian(sample.read_image(), NOISE, rng), NOISE, rng, whole=False)


def ablation(runner: Runner) -> Iterator[Row]:
    """Table 4."""
    for name, (*_, figures) in GROUPS.items():
        trial = _group(runner, name)
        noisy, plain = trial.score(_noisy), trial.scores
        scores = {"miou": noisy["miou"], "mpa": noisy["mpa"], "parameters": plain["parameters"]}
        yield Row(name, {**scores, "clean_miou": plain["miou"]}, dict(zip(scores, figures, strict=True)))
    runner.note("Scored with Gaussian noise of standard deviation 0.02 and 2% impulses, which training did not add.")


def comparison(runner: Runner) -> Iterator[Row]:
    """Figure 12, for which the paper gives no scores."""
    columns = ("miou", "mpa", "parameters")
    yield _group(runner, "all three").row("full-scale U-Net", columns)
    yield _group(runner, "U-Net").row("U-Net", columns)
    for name, model in OTHERS.items():
        yield runner.train(name, model=model).row(name, columns)


_SMALL = {"batch_size": 8, "micro_batch": 8, "learning_rate": 5e-3, "dark": False, "precision": "float32"}
STUDY = Study(
    {
        "smoke": Scale((8, 2), {"segment": {**_SMALL, "steps": 2, "width": 4, "size": 64}}),
        "cpu": Scale((100, 30), {"segment": {**_SMALL, "steps": 600, "width": 8, "size": 128, "crop": 64}}),
        "paper": Scale((1000, 500), {"segment": {"recipe": "paper"}}),
    },
    (
        Experiment("4", "the segmenter's modules", ablation),
        Experiment("fig12", "the segmenter against others", comparison),
    ),
)
