"""`demo`: every task from simulated data to pictures, offline."""

from pathlib import Path

from minekeras.console import say
from minekeras.contracts.scanning import scan
from minekeras.inference.evaluation import tally_all
from minekeras.inference.files import predict
from minekeras.inference.loading import load
from minekeras.io.files import PathLike
from minekeras.io.writing import check_output
from minekeras.reports import pages
from minekeras.tasks import TASKS, task_spec
from minekeras.training.run import train
from minekeras.workflows.datasets import simulate

TRAINING_SAMPLES, NEW_SAMPLES, SHOWN = 48, 8, 3


def _show_task(name: str, folder: Path, force: bool) -> list[str]:
    spec = task_spec(name)
    say(f"== {name}: {spec.summary}")
    data = simulate(name, folder / "data", TRAINING_SAMPLES, seed=0, force=force, **spec.small)
    new = simulate(name, folder / "new", NEW_SAMPLES, seed=1, force=force, **spec.small)
    run = train(name, data, folder / "run", force=force, **spec.demo)
    if run.status == "interrupted":
        raise KeyboardInterrupt
    model = load(run)
    dataset = scan(model.task, new, {}, manifest=model.manifest)
    samples, scorer = dataset.splits["all"], model.task.validator(dataset, model.manifest)
    score = scorer.summarise(tally_all(scorer, samples, model.predict_sample))[spec.score]
    predict(run, [new / sample.name for sample in samples if model.task.suffixes], folder / "predictions", force)
    return [
        pages.heading(f"{name}: {spec.summary}"),
        pages.table({f"{spec.score} on {len(samples)} new simulated samples": score}),
        *(pages.picture(*scorer.picture(sample, model.predict_sample(sample))) for sample in samples[:SHOWN]),
        pages.link(f"{name}/run/report.html", "Training report"),
    ]


def demo(out: PathLike = "minekeras-demo", force: bool = False) -> Path:
    """Simulate, train for a few seconds and predict with each task. Returns the page that shows the results."""
    folder = check_output(out, force)
    note = "All data here is simulated, and each model trained for seconds. The scores say nothing of a real mine."
    parts = [pages.paragraph(note), *(part for name in TASKS for part in _show_task(name, folder / name, force))]
    pages.write_page(folder / "index.html", "minekeras demo", parts)
    return folder / "index.html"
