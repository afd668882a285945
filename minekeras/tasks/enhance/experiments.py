"""Tables 2 and 3 of the paper: the enhancers."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from minekeras.contracts.claims import Claim, Measured, Row
from minekeras.contracts.study import Experiment, Runner, Scale, Study, Trial
from minekeras.imaging.scaling import shrink

COLUMNS = ("psnr", "ssim", "parameters")
FLAT = 0.05  # An illumination is flat if its standard deviation is under this share of its mean.
# The brightness module, the denoiser, and the paper's figures.
GROUPS = {
    "base": ("plain", "plain", (16.087, 0.714, 21_460_000)),
    "multi-scale": ("multi-scale", "plain", (18.639, 0.763, 21_680_000)),
    "NR-Transformer": ("plain", "nr-transformer", (17.478, 0.746, 20_920_000)),
    "pyramid pooling": ("pyramid", "plain", (17.281, 0.748, 21_620_000)),
    "Transformer": ("plain", "transformer", (15.357, 0.691, 17_060_000)),
    "multi-scale + NR-Transformer": ("multi-scale", "nr-transformer", (21.288, 0.783, 21_090_000)),
}
WHOLE = "multi-scale + NR-Transformer"
RIVALS = {
    "RetinexNet": ("retinexnet", (15.010, 0.678)),
    "RRDNet": ("rrdnet", (17.056, 0.757)),
    "EnlightenGAN": ("enlightengan", (20.078, 0.775)),
}


def _illumination_spread(trial: Trial) -> float:
    from minekeras.networks.calls import call_model
    from minekeras.tasks.enhance.models import retinex_maps

    probe, pairs = retinex_maps(trial.model), trial.samples[:: -(-len(trial.samples) // 8)]
    lights = (np.array(call_model(probe, [shrink(pair.read()[0], 128)[None].astype("f4")])[1]) for pair in pairs)
    return float(np.median([light.std() / (light.mean() + 1e-6) for light in lights]))


def _group(runner: Runner, name: str) -> Row:
    """A row of Table 3. A brightness module has nothing to even out in a flat illumination, so it cannot be judged."""
    brightness, denoiser, figures = GROUPS[name]
    trial = runner.train(name, model="retinex-transformer", brightness=brightness, denoiser=denoiser)
    spread = {"illumination_spread": trial.remembered("illumination", partial(_illumination_spread, trial))}
    idle = brightness != "plain" and spread["illumination_spread"] < FLAT
    obstacle = "the learned illumination is flat, so the brightness module is idle" if idle else ""
    return trial.row(name, (*COLUMNS, *spread), figures, Measured(spread), obstacle=obstacle)


def comparison(runner: Runner) -> Iterator[Row]:
    """Table 2."""
    for name, (model, figures) in RIVALS.items():
        own = {**runner.scale.own.get(model, {}), **(runner.options if model == "enlightengan" else {})}
        obstacle = "EnlightenGAN had no trained VGG-16" if model == "enlightengan" and "vgg" not in own else ""
        yield runner.train(name, model=model, **own).row(name, COLUMNS, figures, obstacle=obstacle)
    yield from (_group(runner, name) for name in ("base", WHOLE))
    runner.note("RRDNet is fitted once to all dark training images, and not to each test image as its authors do.")
    if "vgg" not in runner.options:
        runner.note("EnlightenGAN keeps the features of a random network, as --vgg named no trained one.")


def ablation(runner: Runner) -> Iterator[Row]:
    """Table 3."""
    return (_group(runner, name) for name in GROUPS)


_beats = partial(Claim.of, score="psnr", figures={name: each[-1][0] for name, each in (GROUPS | RIVALS).items()})
_RIVAL_CLAIMS = tuple(_beats(f"The enhancer beats {name}", WHOLE, name) for name in RIVALS)
_MODULE_CLAIMS = (
    _beats("The multi-scale module helps", "multi-scale", "base"),
    _beats("The multi-scale module beats pyramid pooling", "multi-scale", "pyramid pooling"),
    _beats("The NR-Transformer helps", "NR-Transformer", "base"),
    _beats("The NR-Transformer beats a plain Transformer", "NR-Transformer", "Transformer"),
    _beats("The enhancer's two modules together help", WHOLE, "base"),
)

_SMALL = {"batch_size": 4, "micro_batch": 4, "learning_rate": 2e-3, "degrade": False, "precision": "float32"}
_OWN = {
    "retinexnet": {"width": 32, "learning_rate": 1e-3},  # It is small at full width, and at 8 it learns no colour.
    "rrdnet": {"learning_rate": 1e-3},
    "enlightengan": {"learning_rate": 5e-4},
}
STUDY = Study(
    {
        "smoke": Scale((8, 2), {"enhance": {**_SMALL, "steps": 1, "width": 4, "crop": 32}}),
        "cpu": Scale((100, 30), {"enhance": {**_SMALL, "steps": 600, "width": 8, "crop": 48}}, own=_OWN),
        "paper": Scale((1000, 500), {"enhance": {"recipe": "paper"}}),
    },
    (
        Experiment("2", "the enhancer against others", comparison, _RIVAL_CLAIMS),
        Experiment("3", "the enhancer's modules", ablation, _MODULE_CLAIMS),
    ),
)
