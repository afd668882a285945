"""`demo`: the starters at work, and one short training, offline."""

from pathlib import Path
from typing import Any

import numpy as np

from minekeras.console import say
from minekeras.contracts.predictor import Predictor
from minekeras.contracts.scanning import scan
from minekeras.inference.evaluation import score_all
from minekeras.inference.files import predict
from minekeras.inference.loading import load
from minekeras.inference.report.assessment import Assessment
from minekeras.inference.report.sections import scored_examples
from minekeras.io.files import PathLike
from minekeras.io.images import to_image
from minekeras.io.outputs import output_folder
from minekeras.reports import pages
from minekeras.training.run import train
from minekeras.workflows.datasets import simulate

TRAINING_SAMPLES, NEW_SAMPLES = 80, 6
TRAINING: dict[str, Any] = {"steps": 500, "minutes": 0.6, "width": 16, "size": 256, "crop": 128, "dark": False}
_NEXT = (
    ("Try the starters on your own pictures, in a browser:", "minekeras serve enhance laser segment texture"),
    ("Pick frames of your own video to label:", "minekeras frames VIDEO --count 20 --out round1"),
    ("Train on them, and open the run's report.html:", "minekeras-train segment round1 --out runs/round1"),
)


def _show(model: Predictor[Any], new: Path, out: Path, force: bool) -> list[str]:
    """Predict a simulated data set into `out`, and give its scores, a typical frame and the weakest."""
    dataset, spec = scan(model.task, new, {}, manifest=model.manifest), model.task.spec
    samples, scorer = dataset.splits["all"], model.task.validator(dataset, model.manifest)
    scored = score_all(scorer, samples, model.predict_sample)
    scores = scorer.summarise([each.tally for each in scored])
    found = Assessment(spec, scorer, samples, scored, scores, model.predict_sample)
    predict(model.run.path, [new / sample.name for sample in samples], out, force)
    return [
        *map(pages.paragraph, [*found.sentences(), f"{found.main.title}: {found.main.sentence}"]),
        *scored_examples(found, "A typical frame", [found.ranked[len(found.ranked) // 2]]),
        *scored_examples(found, f"The weakest of {len(found.ranked)}", found.ranked[:1]),
    ]


def _refusals(model: Predictor[Any], image: np.ndarray) -> str:
    frames = {"As it is": image, "In dust": (0.15 * image + 130).astype(np.uint8), "With the lamp off": image // 100}
    results = ((model.predict(frame), frame, name) for name, frame in frames.items())
    return pages.gallery((each.draw(frame), f"{name}. {each.reason or 'Trusted'}") for each, frame, name in results)


def _parts(folder: Path, force: bool) -> list[str]:
    about = (
        "Two starter models ran, and a third was trained. Below are their scores, and where each did worst.",
        "All frames here are simulated, so the scores say nothing of a real mine.",
    )
    parts = [
        pages.box("minekeras works on this computer.", about, True),
        pages.heading("What next?"),
        pages.steps(_NEXT),
    ]
    for task, title, options in (
        ("enhance", "Brighten dark frames", {}),
        ("laser", "Find laser beams", {"size": 1228}),
    ):
        say(f"== {title}")
        new = simulate(task, folder / task / "new", NEW_SAMPLES, seed=1, force=force, **options)
        parts += [pages.heading(title), pages.paragraph(f"This is the starter model {task}, which needs no training.")]
        parts += _show(load(task), new, folder / task / "predictions", force)

    say("== Train a segmenter")
    data = simulate("segment", folder / "segment/data", TRAINING_SAMPLES, force=force)
    new = simulate("segment", folder / "segment/new", NEW_SAMPLES, seed=1, force=force)
    run = train("segment", data, folder / "segment/run", force=force, **TRAINING)
    if run.status == "interrupted":
        raise KeyboardInterrupt
    model = load(run)
    parts += [
        pages.heading("Tell coal from rock"),
        pages.paragraph(f"This model was trained just now, on {TRAINING_SAMPLES} simulated mining faces."),
        *_show(model, new, folder / "segment/predictions", force),
        pages.link("segment/run/report.html", "Its training report"),
        pages.heading("Know when not to answer"),
        pages.paragraph("A frame that is unfit, or unlike the training data, gets a reason in place of an answer."),
        _refusals(model, to_image(new / "images/simulated_00000.jpg")),
    ]
    return parts


def demo(out: PathLike = "minekeras-demo", force: bool = False) -> Path:
    """Run two starters and train a small segmenter, all on simulated frames. It takes about a minute.

    Args:
        out: The folder to write.
        force: Write into it even if it is not empty.

    Returns:
        The page that shows the results.

    Example:
        >>> minekeras.demo("demo").name
        'index.html'
    """
    with output_folder(out, force):
        pages.write_page(page := Path(out, "index.html"), "minekeras demo", _parts(Path(out), force))
    return page
