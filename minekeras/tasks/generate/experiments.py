"""Table 6, and Figures 10 and 12, of the improved DCGAN's paper."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from minekeras.contracts.claims import Claim, Measured, Row, means
from minekeras.contracts.scanning import scan
from minekeras.contracts.study import Experiment, Runner, Scale, Study, Trial
from minekeras.datasets.dataset import Dataset
from minekeras.imaging.scaling import resize
from minekeras.io.images import read_image
from minekeras.scores.distributions import frechet_distance, kernel_distance
from minekeras.tasks import task_spec
from minekeras.tasks.detect.data import BoxedImage
from minekeras.tasks.generate.features import Extractor, inception, texture_features
from minekeras.tasks.generate.sets import write_conventional, write_few

COLUMNS = ("map50", "precision", "recall")
REAL, BEST = 2500, 7000  # The paper's real images, and the generated ones with which it compares the GANs.
JUDGED = (3000, BEST)  # The amounts that every scale runs, and so those that claims are made of.
ALONE = (0.905, 0.88, 0.879)
# By the number of added images, the paper's `COLUMNS` with conventional and with generated ones.
ADDED = {
    1000: ((0.917, 0.904, 0.905), (0.93, 0.925, 0.918)),
    3000: ((0.94, 0.921, 0.927), (0.961, 0.955, 0.946)),
    4000: ((0.948, 0.932, 0.939), (0.975, 0.967, 0.962)),
    5000: ((0.957, 0.937, 0.942), (0.974, 0.965, 0.963)),
    6000: ((0.949, 0.933, 0.939), (0.983, 0.976, 0.975)),
    7000: ((0.953, 0.935, 0.94), (0.993, 0.984, 0.986)),
    8000: ((0.945, 0.932, 0.938), (0.991, 0.981, 0.984)),
}
IMPROVED, OURS = "improved-dcgan", "improved-dcgan with DiffAugment and EMA"
_PLAIN = {"diff_augment": False, "average": False}
# Each GAN as it was published, and then the paper's with our two additions.
GANS: dict[str, dict[str, Any]] = {
    "dcgan": {"model": "dcgan", **_PLAIN},
    "sagan": {"model": "sagan", **_PLAIN},
    "stylegan2-ada": {"model": "stylegan2-ada", "average": True, "learning_rate": 2.5e-3},
    IMPROVED: {"model": IMPROVED, **_PLAIN},
    OURS: {"model": IMPROVED, "diff_augment": True, "average": True},
}
FIDS, RUNS = {"dcgan": 280.11, IMPROVED: 76.32}, 5
DETECTED = {"sagan": (0.961,), "stylegan2-ada": (0.964,), IMPROVED: ADDED[BEST][1]}
FEW_ARMS = {
    "real alone": ("none", False),
    "conventional": ("paper", False),
    "generated": ("none", True),
    "both": ("paper", True),
}


def _training_data(runner: Runner) -> Dataset[BoxedImage]:
    return scan(task_spec("generate").task(), runner.data, {}, lambda present: {"train", "all"} & {*present})


def _generated(runner: Runner, name: str, generator: Trial, count: int) -> Path:
    return runner.folder(f"{name} {count}", lambda out: deque(generator.predictor(count=count).create(out), 0))


def _detector(runner: Runner, name: str, extra: Path | None = None) -> Trial:
    """YOLOv5 without augmentation of its own, on the real images pooled with the `extra` ones."""
    return runner.train(name, "detect", model="yolov5", augment="none", extra=extra, extra_share=1.0)


def _gan(runner: Runner, name: str) -> Trial:
    return runner.train(name, keep_checkpoints=name in FIDS, **GANS[name])


def _with_added(runner: Runner, source: str, added: int, figures: Sequence[float], sweep: str = "") -> Row:
    """The row of a detector with as many images added for each real one as `added` are in the paper."""
    real = _detector(runner, "real alone").manifest
    count = max(1, round(added * len(real.split["train"]) / REAL))

    def conventional(out: Path) -> None:
        samples = [s for split in _training_data(runner).splits.values() for s in split if s.digest in real.trained_on]
        write_conventional(out, samples, real.classes, count, real.preprocessing["size"], runner.seed)

    behind = [_gan(runner, source)] if source in GANS else []
    extra = _generated(runner, source, behind[0], count) if behind else runner.folder(f"{source} {count}", conventional)
    trial = _detector(runner, f"with {count} {source}", extra)
    return trial.row(source, COLUMNS, figures, behind=behind, sweep=sweep, level=count if sweep else None)


def added_images(runner: Runner) -> Iterator[Row]:
    """Table 6 and Figure 11."""
    alone = _detector(runner, "real alone")
    yield alone.row("real alone", COLUMNS, ALONE)
    for side, source in enumerate(("conventional", IMPROVED)):
        yield alone.row(source, COLUMNS, ALONE, sweep="added images", level=0)
        rows = [_with_added(runner, source, n, ADDED[n][side], "added images") for n in runner.scale.own["added"]]
        yield from rows
        pairs = zip(rows, runner.scale.own["added"], strict=True)
        yield Row.mean(f"{source}: mean", [row for row, added in pairs if added in JUDGED])
    runner.note(
        "Images are added in the paper's proportion to the real ones. None is made from or added to the test set. "
        "The means are of the rows that stand for 3,000 and 7,000 added images."
    )


def _distance(trial: Trial, extractor: Extractor | None, count: int) -> Callable[[Trial, int], dict[str, float]]:
    """A function that tells how far `count` images of a generator's, made with some seed, are from the real ones."""

    def features(images: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [np.array([*map(texture_features, images)]), *([extractor(images)] if extractor else [])]

    real = features([resize(read_image(s.image), *trial.manifest.preprocessing["frame"]) for s in trial.samples])

    def distance(generator: Trial, seed: int) -> dict[str, float]:
        predictor = generator.predictor(seed=seed)
        textures, *deep = zip(real, features([predictor.predict(n).image for n in range(count)]), strict=True)
        found = {"fid": frechet_distance(*deep[0]), "kid": kernel_distance(*deep[0])} if deep else {}
        return found | {"texture_distance": frechet_distance(*textures)}

    return distance


def distances(runner: Runner) -> Iterator[Row]:
    """Figures 9 and 10, and the means of five runs in section 5.1."""
    extractor = inception(runner.options.get("inception", runner.scale.own.get("inception")), download=False)
    distance = _distance(_gan(runner, IMPROVED), extractor, count := runner.scale.own["images"])
    for name in GANS:
        trial = _gan(runner, name)
        measured = Measured.of([[distance(trial, run)] for run in range(RUNS)], means)
        figures = [FIDS.get(name)] if extractor else []
        yield trial.row(name, [*measured.scores, "parameters"], figures, measured)
        for epoch in trial.stages() if name in FIDS else ():
            yield Row(name, distance(trial, 0), sweep="epoch", level=epoch)
    runner.note(
        f"A score is the mean of {RUNS} runs of {count} generated images, and a point by epoch is of one run. An "
        "interval covers the seeds and the runs, but not the real images: drawing one twice would raise a distance."
    )
    if not extractor:
        runner.note("FID needs Inception's weights: give --inception DIR, or let `minekeras evaluate` fetch them once.")


def detectors(runner: Runner) -> Iterator[Row]:
    """Figure 12."""
    yield _detector(runner, "real alone").row("real alone", COLUMNS, ALONE)
    yield from (_with_added(runner, name, BEST, DETECTED.get(name, ())) for name in GANS)


def few_images(runner: Runner) -> Iterator[Row]:
    """Table 6's question for our default models: few real images, with three generated ones for each."""
    count, generating, detecting = runner.scale.own["few"]
    data = runner.folder("few", lambda out: write_few(out, _training_data(runner), count, runner.seed))
    made = _generated(runner, "few", runner.train("few, generator", data=data, **generating), 3 * count)
    for name, (augment, extra) in FEW_ARMS.items():
        trial = runner.train(
            f"few, {name}", "detect", data, augment=augment, extra=made if extra else None, **detecting
        )
        yield trial.row(name, COLUMNS)


_MAP = {
    "real alone": ALONE[0],
    "conventional: mean": fmean(ADDED[added][0][0] for added in JUDGED),
    f"{IMPROVED}: mean": fmean(ADDED[added][1][0] for added in JUDGED),
    **{name: figures[0] for name, figures in DETECTED.items()},
}
_ADDED_CLAIMS = (
    Claim.of("Conventional images help the detector", "conventional: mean", "real alone", "map50", _MAP),
    Claim.of("Generated images help the detector", f"{IMPROVED}: mean", "real alone", "map50", _MAP),
    Claim.of(
        "Generated images help more than conventional ones", f"{IMPROVED}: mean", "conventional: mean", "map50", _MAP
    ),
)
_FID_CLAIM = Claim.of("The improved DCGAN has a lower FID than DCGAN", IMPROVED, "dcgan", "fid", FIDS, reduces=True)
_RIVAL_CLAIMS = tuple(
    Claim.of(f"Its images help more than those of {name}", IMPROVED, name, "map50", _MAP if name in _MAP else None)
    for name in list(GANS)[:3]
)

_SMOKE = {"width": 4, "size": 32, "batch_size": 4, "steps": 1, "precision": "float32"}
_CPU = {"width": 8, "size": 64, "batch_size": 16}
# These set the scale's options aside, for the default models' own.
_DEFAULT = dict.fromkeys(("recipe", "steps", "width", "learning_rate")) | {"size": 128, "batch_size": 8}
_FEW = (102, _DEFAULT | {"epochs": 140, "crop": 64}, _DEFAULT | {"steps": 2448})
STUDY = Study(
    {
        "smoke": Scale(
            (12, 4),
            {"generate": _SMOKE, "detect": _SMOKE},
            {"side": 64},
            {"added": JUDGED, "images": 4, "inception": "none", "few": (4, {"crop": 32}, {})},
        ),
        "cpu": Scale(
            (240, 120),
            {
                "generate": {**_CPU, "steps": 600, "batch_size": 8, "learning_rate": 1e-3},
                "detect": {**_CPU, "steps": 450, "learning_rate": 1e-2},
            },
            {"side": 64},  # Scaling a larger image down would blur its speckle.
            {"added": JUDGED, "images": 50, "few": _FEW},
        ),
        "paper": Scale(
            (2250, 250),
            {"generate": {"recipe": "paper"}, "detect": {"recipe": "paper"}},
            own={"added": ADDED, "images": 1000, "few": _FEW},
        ),
    },
    (
        Experiment("6", "a detector's score as images are added", added_images, _ADDED_CLAIMS),
        Experiment("fig10", "the distance of each GAN's images from real ones", distances, (_FID_CLAIM,)),
        Experiment("fig12", "a detector's score with each GAN's images", detectors, _RIVAL_CLAIMS),
        Experiment("few", "the default models on few images", few_images, by_name=True),
    ),
)
