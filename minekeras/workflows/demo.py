"""`demo`: the starters at work, and one short training, offline."""

from pathlib import Path
from typing import Any

import numpy as np

from minekeras.console import say
from minekeras.contracts.predictor import Predictor
from minekeras.contracts.scanning import scan
from minekeras.imaging.scaling import side_by_side
from minekeras.inference.evaluation import tally_all
from minekeras.inference.files import predict
from minekeras.inference.loading import load
from minekeras.io.files import PathLike
from minekeras.io.images import to_image
from minekeras.io.outputs import output_folder
from minekeras.reports import pages
from minekeras.training.run import train
from minekeras.workflows.datasets import simulate

TRAINING_SAMPLES, NEW_SAMPLES, SHOWN = 80, 6, 2
TRAINING: dict[str, Any] = {"steps": 500, "minutes": 0.6, "width": 16, "size": 256, "crop": 128, "dark": False}


def _show(model: Predictor[Any], new: Path, out: Path, force: bool) -> list[str]:
    """Predict a simulated data set into `out`, and give its score and its best pictures."""
    dataset, name = scan(model.task, new, {}, manifest=model.manifest), model.task.spec.score
    samples, scorer = dataset.splits["all"], model.task.validator(dataset, model.manifest)
    tallies = tally_all(scorer, samples, model.predict_sample)
    best = np.argsort([-(scorer.summarise([tally])[name] or 0) for tally in tallies])[:SHOWN]
    predict(model.run.path, [new / sample.name for sample in samples], out, force)
    return [
        pages.paragraph(
            f"Its {name} is {scorer.summarise(tallies)[name]:.3g} on {len(samples)} new frames. These are the best two."
        ),
        *(pages.picture(*scorer.picture(samples[i], model.predict_sample(samples[i]).raw)) for i in best),
    ]


def _refusals(model: Predictor[Any], image: np.ndarray) -> str:
    """A frame as it is, in dust, and with the lamp off."""
    frames = image, (0.15 * image + 130).astype(np.uint8), image // 100
    drawn = [model.predict(frame).draw(frame) for frame in frames]
    return pages.picture(side_by_side(*drawn), "One frame as it is, in heavy dust, and with the lamp off.")


def _parts(folder: Path, force: bool) -> list[str]:
    parts = [pages.paragraph("All frames here are simulated, so the scores say nothing of a real mine.")]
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
