"""Table 6, and Figures 10 and 12, of the improved DCGAN's paper."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

from minekeras.contracts.scanning import scan
from minekeras.contracts.study import Experiment, Row, Runner, Scale, Study, Trial
from minekeras.datasets.dataset import Dataset
from minekeras.tasks import task_spec
from minekeras.tasks.detect.data import BoxedImage
from minekeras.tasks.generate.features import inception
from minekeras.tasks.generate.scoring import GenerateScorer
from minekeras.tasks.generate.sets import write_conventional, write_few

COLUMNS = ("map50", "precision", "recall")
REAL, BEST = 2500, 7000  # The paper's real images, and the generated ones with which it compares the GANs.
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
GANS = {"dcgan": (280.11, ()), "sagan": (None, (0.961,)), "improved-dcgan": (76.32, ADDED[BEST][1])}  # FID; `COLUMNS`.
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


def _with_added(runner: Runner, source: str, added: int) -> tuple[Trial, int]:
    """A detector with as many images added for each real one as `added` are in the paper, and their number."""
    real = _detector(runner, "real alone").manifest
    count = max(1, round(added * len(real.split["train"]) / REAL))

    def conventional(out: Path) -> None:
        samples = [s for split in _training_data(runner).splits.values() for s in split if s.digest in real.trained_on]
        write_conventional(out, samples, real.classes, count, real.preprocessing["size"], runner.seed)

    if source == "conventional":
        extra = runner.folder(f"{source} {count}", conventional)
    else:
        extra = _generated(runner, source, runner.train(source, model=source), count)
    return _detector(runner, f"with {count} {source}", extra), count


def added_images(runner: Runner) -> Iterator[Row]:
    """Table 6 and Figure 11."""
    for side, source in enumerate(("conventional", "improved-dcgan")):
        yield _detector(runner, "real alone").row(source, COLUMNS, ALONE, sweep="added images", level=0)
        for added in runner.scale.own["added"]:
            trial, count = _with_added(runner, source, added)
            yield trial.row(source, COLUMNS, ADDED[added][side], sweep="added images", level=count)
    runner.note(
        "Images are added in the paper's proportion to the real ones. None is made from or added to the test set."
    )


def distances(runner: Runner) -> Iterator[Row]:
    """Figures 9 and 10."""
    extractor = inception(runner.options.get("inception", runner.scale.own.get("inception")), download=False)
    for model, (fid, _) in GANS.items():
        trial = runner.train(model, model=model)
        scores = trial.score(scorer=GenerateScorer(trial.dataset, extractor))
        columns = (*(("fid", "kid") if extractor else ()), "texture_distance")
        found = {**{column: scores[column] for column in columns}, "parameters": trial.scores["parameters"]}
        yield Row(model, found, {"fid": fid})
    if not extractor:
        runner.note("FID needs Inception's weights: give --inception DIR, or let `minekeras evaluate` fetch them once.")


def detectors(runner: Runner) -> Iterator[Row]:
    """Figure 12."""
    yield _detector(runner, "real alone").row("real alone", COLUMNS, ALONE)
    for model, (_, figures) in GANS.items():
        yield _with_added(runner, model, BEST)[0].row(model, COLUMNS, figures)
    runner.note("The paper also has StyleGAN2-ADA (0.964), which is not built here.")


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


_SMOKE = {"width": 4, "size": 32, "batch_size": 4, "steps": 2, "precision": "float32"}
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
            {"added": (3000, BEST), "inception": "none", "few": (4, {"crop": 32}, {})},
        ),
        "cpu": Scale(
            (240, 120),
            {"generate": {**_CPU, "steps": 1200}, "detect": {**_CPU, "steps": 800, "learning_rate": 5e-3}},
            {"side": 64},  # Scaling a larger image down would blur its speckle.
            {"added": (1000, 3000, BEST), "few": _FEW},
        ),
        "paper": Scale(
            (2250, 250),
            {"generate": {"recipe": "paper"}, "detect": {"recipe": "paper"}},
            own={"added": ADDED, "few": _FEW},
        ),
    },
    (
        Experiment("6", "a detector's score as images are added", added_images),
        Experiment("fig10", "the distance of each GAN's images from real ones", distances),
        Experiment("fig12", "a detector's score with each GAN's images", detectors),
        Experiment("few", "the default models on few images", few_images, by_name=True),
    ),
)
