"""The commands that need only a task and its files: `check` and `simulate`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from minekeras.contracts.options import COUNT, SEED, checked_options
from minekeras.contracts.scanning import check_report, scan
from minekeras.errors import UserError
from minekeras.io.files import PathLike
from minekeras.io.outputs import output_folder
from minekeras.tasks import task_spec

DISAGREEMENTS = 20


def _disagreements(task: str, data: PathLike, model: PathLike, options: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The samples on which the model scores worst. It has learned some of them, which hides their errors in part."""
    from minekeras.inference.evaluation import tally_all
    from minekeras.inference.loading import load

    judge = load(model, **options)
    if judge.manifest.task != task or not judge.takes:
        raise UserError(f"--model {model}: is a {judge.manifest.task} model, and cannot judge labels for {task}")
    dataset, spec = scan(judge.task, data, judge.options, manifest=judge.manifest), judge.task.spec
    scorer, trained_on, rows = judge.task.validator(dataset, judge.manifest), judge.manifest.trained_on, []
    for samples in dataset.splits.values():
        for sample, tally in zip(samples, tally_all(scorer, samples, judge.predict_sample), strict=True):
            if (score := scorer.summarise([tally])[spec.score]) is not None:
                rows.append({"sample": sample.name, spec.score: score, "trained_on": sample.digest in trained_on})
    return sorted(rows, key=lambda row: row[spec.score], reverse=not spec.higher_is_better)[:DISAGREEMENTS]


def check(task: str, data: PathLike, model: PathLike | None = None, **options: Any) -> dict[str, Any]:
    """Report what a data set or a single input holds and what is wrong with it. Nothing is changed.

    Args:
        task: Such as "segment".
        data: The data set's folder, or one recording.
        model: A trained model. The labels that it most disagrees with are then listed, as they may be wrong.
        **options: The task's flags for reading files, such as `rate`.

    Returns:
        The layout, the classes, what each split holds, the problems, and the near-copies across splits.

    Example:
        >>> found = minekeras.check("segment", minekeras.simulate("segment", "faces", count=3))
        >>> found["classes"], found["splits"]["all"]["n"]
        (['rock', 'coal'], 3)
    """
    spec = task_spec(task)
    runtime, options = spec.task(), checked_options(options, spec.data_options, task)
    single = runtime.inspect(Path(data), options) if Path(data).exists() else None
    report = single or check_report(runtime, scan(runtime, data, options), options)
    return report if model is None else report | {"disagreements": _disagreements(task, data, model, options)}


def simulate(task: str, out: PathLike, count: int = 100, seed: int = 0, force: bool = False, **options: Any) -> Path:
    """Write a labelled synthetic data set that `train` reads.

    Args:
        task: Such as "segment".
        out: The folder to write.
        count: How many samples to make.
        seed: The same seed gives the same files.
        force: Write into a folder that is not empty. The user's own files are never replaced.
        **options: The flags of the task's simulator, such as `size` for `laser`.

    Returns:
        The data set's folder.

    Example:
        >>> folder = minekeras.simulate("texture", "patches", count=4)
        >>> len(list(folder.glob("*/*.png")))
        4
    """
    runtime, count, seed = task_spec(task).task(), COUNT.checked(count), SEED.checked(seed)
    options = checked_options(options, runtime.spec.simulate_options, task)
    with output_folder(out, force) as folder, folder.staging() as scratch:  # No image may part from its labels.
        runtime.simulate(scratch, count, seed, **options)
    return folder.path
