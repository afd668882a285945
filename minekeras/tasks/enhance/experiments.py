"""Tables 2 and 3 of the paper: the enhancers."""

from collections.abc import Iterator

from minekeras.contracts.study import Experiment, Row, Runner, Scale, Study, Trial

COLUMNS = ("psnr", "ssim", "parameters")
# The brightness module, the denoiser, and the paper's figures.
GROUPS = {
    "base": ("plain", "plain", (16.087, 0.714, 21_460_000)),
    "multi-scale": ("multi-scale", "plain", (18.639, 0.763, 21_680_000)),
    "NR-Transformer": ("plain", "nr-transformer", (17.478, 0.746, 20_920_000)),
    "pyramid pooling": ("pyramid", "plain", (17.281, 0.748, 21_620_000)),
    "Transformer": ("plain", "transformer", (15.357, 0.691, 17_060_000)),
    "multi-scale + NR-Transformer": ("multi-scale", "nr-transformer", (21.288, 0.783, 21_090_000)),
}


def _group(runner: Runner, name: str) -> Trial:
    return runner.train(name, model="retinex-transformer", brightness=GROUPS[name][0], denoiser=GROUPS[name][1])


def comparison(runner: Runner) -> Iterator[Row]:
    """Table 2."""
    yield runner.train("RetinexNet", model="retinexnet", **runner.scale.own).row("RetinexNet", COLUMNS, (15.010, 0.678))
    for name in ("base", "multi-scale + NR-Transformer"):
        yield _group(runner, name).row(name, COLUMNS, GROUPS[name][2])
    runner.note("The paper also has RRDNet (17.056 dB) and EnlightenGAN (20.078 dB), which are not built here.")


def ablation(runner: Runner) -> Iterator[Row]:
    """Table 3."""
    return (_group(runner, name).row(name, COLUMNS, figures) for name, (_, _, figures) in GROUPS.items())


_SMALL = {"batch_size": 8, "micro_batch": 8, "learning_rate": 2e-3, "degrade": False, "precision": "float32"}
_RETINEXNET = {"width": 32, "learning_rate": 1e-3}  # It is small at full width, and at 8 it learns no colour.
STUDY = Study(
    {
        "smoke": Scale((8, 2), {"enhance": {**_SMALL, "steps": 2, "width": 4, "crop": 32}}),
        "cpu": Scale((100, 30), {"enhance": {**_SMALL, "steps": 600, "width": 8, "crop": 48}}, own=_RETINEXNET),
        "paper": Scale((1000, 500), {"enhance": {"recipe": "paper"}}),
    },
    (
        Experiment("2", "the enhancer against others", comparison),
        Experiment("3", "the enhancer's modules", ablation),
    ),
)
