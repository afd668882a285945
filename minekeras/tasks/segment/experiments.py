"""Figure 12 and Table 4 of the paper, on the segmenters; and the segmenter in the dark, with and without enhancer."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.contracts.claims import Claim, Measured, Row
from minekeras.contracts.scanning import scan, training_samples, training_splits
from minekeras.contracts.study import Experiment, Runner, Scale, Study, Trial
from minekeras.imaging.scaling import resize, working_size
from minekeras.io.images import write_image
from minekeras.scores.overlap import overlap_counts, overlap_scores
from minekeras.tasks import task_spec
from minekeras.tasks.enhance.degrade import Lighting
from minekeras.tasks.enhance.experiments import STUDY as ENHANCE
from minekeras.tasks.segment.augment import add_noise
from minekeras.tasks.segment.coding import Coding
from minekeras.tasks.segment.data import LabelledImage
from minekeras.tasks.segment.predictor import resize_mask

NOISE, MILD_NOISE = 0.02, 0.0002  # Section 4.3.4 says the first, and section 4.1 the second.
# Res2 blocks, attention, full-scale connections, and the paper's mIoU, mPA and parameters.
GROUPS = {
    "U-Net": (False, False, False, (0.9578, 0.9775, 24_890_000)),
    "Res2": (True, False, False, (0.9642, 0.9795, 25_830_000)),
    "Res2 + attention": (True, True, False, (0.9701, 0.9847, 23_870_000)),
    "full-scale": (False, False, True, (0.9655, 0.9820, 25_360_000)),
    "all three": (True, True, True, (0.9799, 0.9928, 24_570_000)),
}
OTHERS = {"DeepLabv3+": "deeplabv3plus", "PSPNet": "pspnet", "SegNet": "segnet"}
WHOLE = "full-scale U-Net"
Change = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def _group(runner: Runner, name: str) -> Trial:
    res2, attention, full_scale, _ = GROUPS[name]
    return runner.train(name, model="fullscale-unet", res2=res2, attention=attention, full_scale=full_scale)


def _working(sample: LabelledImage, trial: Trial) -> np.ndarray:
    return resize(sample.read_image(), *working_size(*sample.size, trial.manifest.preprocessing["size"]))


def _changed(trial: Trial, change: Change) -> Measured:
    """The scores with each frame changed at the working size, since scaling it down afterwards would denoise it."""
    predictor, coding = trial.predictor(), Coding(**trial.manifest.labels)

    def tally(sample: LabelledImage) -> np.ndarray:
        image = change(_working(sample, trial), np.random.default_rng(int(sample.digest, 16)))
        mask = resize_mask(predictor.predict(image).mask, *sample.size)
        return overlap_counts(sample.read_mask(coding), mask, len(coding.classes))

    def summarise(tallies: Sequence[np.ndarray]) -> dict[str, Any]:
        return overlap_scores(np.sum(tallies, axis=0), coding.classes)

    return trial.pooled(map(tally, trial.samples), summarise)


def _under_noise(trial: Trial, name: str, figures: Sequence[float] = ()) -> Row:
    harsh, mild = (_changed(trial, partial(add_noise, level=level)) for level in (NOISE, MILD_NOISE))
    others = {"mild_noise_miou": mild.scores["miou"], "clean_miou": trial.plain.scores["miou"]}
    measured = Measured(harsh.scores | others, harsh.draws, harsh.units)
    return trial.row(name, ("miou", "mpa", "parameters", *others), figures, measured)


def ablation(runner: Runner) -> Iterator[Row]:
    """Table 4."""
    for name, (*_, figures) in GROUPS.items():
        yield _under_noise(_group(runner, name), name, figures)
    runner.note(
        "Trained and scored with Gaussian noise of standard deviation 0.02 and 2% impulses. The mild noise is a "
        "hundredth of that, as the paper also writes 0.02%."
    )


def comparison(runner: Runner) -> Iterator[Row]:
    """Figure 12, for which the paper gives no scores."""
    yield _under_noise(_group(runner, "all three"), WHOLE)
    yield _under_noise(_group(runner, "U-Net"), "U-Net")
    for name, model in OTHERS.items():
        yield _under_noise(runner.train(name, model=model, **runner.scale.own.get(model, {})), name)


def _darkened(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return Lighting.random(rng).darken(image, rng)


def in_the_dark(runner: Runner) -> Iterator[Row]:
    """What the paper is for, though it has no such table: darkened frames, with and without its enhancer in front."""
    lit, columns = _group(runner, "all three"), ("miou", "mpa")

    def write_frames(out: Path) -> None:
        samples = training_samples(scan(task_spec("segment").task(), runner.data, {}, training_splits))
        for number, sample in enumerate(each for each in samples if each.digest in lit.manifest.trained_on):
            write_image(out / f"{number:06d}.png", _working(sample, lit))

    frames = runner.folder("lit frames", write_frames)
    enhancer = runner.train("enhancer", "enhance", frames, model="retinex-transformer", degrade=True)
    yield lit.row("lit frames", columns)
    yield lit.row("no enhancer, trained in the light", columns, measured=_changed(lit, _darkened))
    fronts: dict[str, dict[str, Any]] = {
        "no enhancer": {"exposure": False},
        "one gain in front": {"exposure": True},
        "the enhancer in front": {"enhancer": enhancer.path},
    }
    for name, front in fronts.items():
        trial = runner.train(name, model="fullscale-unet", dark=True, **front)
        yield trial.row(name, columns, (), _changed(trial, _darkened), [enhancer] if "enhancer" in front else [])
    runner.note(
        "The darkness is simulated, and the enhancer learns from the segmenter's own training frames. The last three "
        "rows also train on darkened frames."
    )


_MIOU = {name: each[-1][0] for name, each in GROUPS.items()}
_MODULE_CLAIMS = (
    Claim.of("Res2 blocks help", "Res2", "U-Net", "miou", _MIOU),
    Claim.of("The dilated attention helps", "Res2 + attention", "Res2", "miou", _MIOU),
    Claim.of("Full-scale connections help", "full-scale", "U-Net", "miou", _MIOU),
    Claim.of("The segmenter's three modules together help", "all three", "U-Net", "miou", _MIOU),
)
_RIVAL_CLAIMS = tuple(Claim.of(f"The segmenter beats {name}", WHOLE, name, "miou", None) for name in OTHERS)
_DARK_CLAIMS = tuple(
    Claim.of(f"In the dark, the enhancer in front beats {text}", "the enhancer in front", row, "miou", None)
    for text, row in (
        ("training in the light", "no enhancer, trained in the light"),
        ("training in the dark", "no enhancer"),
    )
)


def _scale(name: str, counts: tuple[int, int], options: dict[str, Any], **own: Any) -> Scale:
    return Scale(counts, {**ENHANCE.scales[name].train, "segment": {**options, "noise": NOISE}}, own=own)


# The attention's widest taps lie 64 pixels apart, so its crops must be larger than that.
_SMALL = {"batch_size": 3, "micro_batch": 3, "learning_rate": 5e-3, "crop": 96, "dark": False, "precision": "float32"}
STUDY = Study(
    {
        "smoke": _scale("smoke", (8, 2), {**_SMALL, "steps": 1, "width": 4, "size": 64, "crop": 64}),
        "cpu": _scale(
            "cpu", (100, 60), {**_SMALL, "steps": 450, "width": 8, "size": 96}, deeplabv3plus={"dilation": 1}
        ),
        "paper": _scale("paper", (1000, 500), {"recipe": "paper"}),
    },
    (
        Experiment("4", "the segmenter's modules", ablation, _MODULE_CLAIMS),
        Experiment("fig12", "the segmenter against others", comparison, _RIVAL_CLAIMS),
        Experiment("dark", "dark frames, with and without the enhancer in front", in_the_dark, _DARK_CLAIMS),
    ),
)
