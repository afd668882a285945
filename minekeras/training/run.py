"""`train`: check the data, settle the split and the settings, and hand over to the trainer."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from minekeras.console import say
from minekeras.errors import UserError
from minekeras.io.files import PathLike, check_output
from minekeras.io.pages import plain
from minekeras.runs.folder import RunFolder, find_run
from minekeras.runs.manifest import Manifest
from minekeras.tasks import task_spec
from minekeras.tasks.base import Dataset, Task
from minekeras.tasks.data import findings, scan
from minekeras.tasks.sample import Sample
from minekeras.tasks.spec import SEED, TaskSpec
from minekeras.training.settings import new_settings, require_same, resumed_settings

_PROBLEMS_SHOWN = 10


@dataclass(frozen=True)
class Run:
    """A trained run. It is also a path, so `minekeras.load(run)` works."""

    path: Path
    status: str  # "finished" or "interrupted"
    scores: dict[str, Any]  # On the validation samples.

    def __fspath__(self) -> str:
        return str(self.path)


def train(
    task: str,
    data: PathLike,
    out: PathLike,
    *,
    model: str | None = None,
    seed: int | None = None,
    init: PathLike | None = None,
    resume: bool = False,
    force: bool = False,
    **options: Any,
) -> Run:
    """Train a model on `data` and write the run folder `out`.

    `options` are the command's other flags with underscores: `epochs`, `minutes`, `batch_size`, `learning_rate`,
    `size`, `recipe`, the model's switches and the task's options.
    """
    spec, run = task_spec(task), RunFolder(Path(out))
    resuming = resume and run.manifest.exists()
    start = None if init is None else str(getattr(init, "path", init))
    if resuming:
        manifest = Manifest.read(run.manifest)
        given = {"task": task, "model": model, "seed": seed, "init": start}
        require_same(given, {**vars(manifest), "init": manifest.settings.init})
        manifest.settings = resumed_settings(spec, manifest, options)
        if manifest.status != "training" and not run.state.exists():
            raise UserError(f"{run.state}: missing, so the run cannot go on. Start a new one with --init {run.path}")
    else:
        check_output(out, force, [Path(data), *([Path(start)] if start else [])])
        manifest = _new_manifest(spec, model, SEED.checked(seed or 0), start, options)

    runtime = spec.task()
    dataset = scan(runtime, data, manifest.settings.options, _training_splits, manifest if resuming else None)
    _announce(findings(runtime, dataset))
    training, validation = (_stored_split if resuming else _prepare)(runtime, dataset, manifest)
    say(f"{len(training)} samples train and {len(validation)} validate")
    scorer = runtime.scorer(dataset, {}, manifest)

    try:
        from minekeras.training.fit import fit, locked
    except ModuleNotFoundError as error:
        raise UserError(f"training needs {error.name}, which a prediction-only install lacks") from error
    with locked(run):
        if not resuming:
            for leftover in (run.manifest, run.state, run.onnx, run.keras, run.history, run.report):
                leftover.unlink(missing_ok=True)
        fit(runtime, run, manifest, training, validation, scorer)
    if manifest.status == "diverged":
        kept = "The best model before that is kept. " if run.onnx.exists() else ""
        raise UserError(f"{run.path}: stopped, as the loss is no longer finite. {kept}Try a lower --learning-rate")
    return Run(run.path, manifest.status, manifest.scores)


def _new_manifest(spec: TaskSpec, model: str | None, seed: int, init: str | None, options: dict[str, Any]) -> Manifest:
    """A manifest with all that does not depend on the data."""
    parent = None
    if init is not None and init not in spec.model(model or "lite").pretrained:
        parent = Manifest.read(find_run(init).manifest)
        if parent.task != spec.name or model not in (None, parent.model):
            raise UserError(f"--init {init}: is a {parent.task} {parent.model} model, and can only start one such")
    model = model or (parent.model if parent else "lite")
    settings = new_settings(spec, model, options, init, parent)
    return Manifest(spec.name, model, [], {}, settings, seed, inherited=sorted(parent.trained_on) if parent else [])


def _training_splits(present: Collection[str]) -> list[str]:
    if not {"train", "all"} & set(present):
        raise UserError(f"the data has {' and '.join(f'{name}/' for name in present)} but no train/")
    return [name for name in present if name != "test"]


def _announce(found: dict[str, Any]) -> None:
    """Say in short what `check` would."""
    for name, split in found["splits"].items():
        say(f"{name}: {plain(split)}")
    for problem in found["problems"][:_PROBLEMS_SHOWN]:
        say(f"warning: {problem}")
    if (more := len(found["problems"]) - _PROBLEMS_SHOWN) > 0:
        say(f"warning: {more} more problems; `minekeras check` lists them all")
    if copies := found["near_copies"]:
        say(
            f"warning: {len(copies)} validation samples nearly copy training samples, such as {' and '.join(copies[0])}"
        )


def _prepare(task: Task[Any], dataset: Dataset[Any], manifest: Manifest) -> tuple[list[Sample], list[Sample]]:
    """Split the data, and fill in what the manifest records of it."""
    training = dataset.splits.get("train") or dataset.splits.get("all") or []
    if not training:
        raise UserError(f"{dataset.root}: nothing in train/ is usable")
    seen = {sample.digest for sample in training} | dataset.sources
    manifest.inherited = sorted({*manifest.inherited, *dataset.sources})
    validation = [sample for sample in dataset.splits.get("val", []) if sample.digest not in seen]
    if not validation:
        training, validation = task.hold_out(training, set(manifest.inherited), manifest.settings)
    training = [*training, *(sample for sample in validation if sample.digest in dataset.sources)]
    if not (validation := [sample for sample in validation if sample.digest not in dataset.sources]):
        raise UserError(f"{dataset.root}: the extra data was made from every sample, so none can validate. Add a val/")
    manifest.classes, manifest.labels = dataset.classes, dataset.labels
    manifest.preprocessing = task.plan(training, dataset, manifest.model, manifest.settings)
    training += dataset.extra
    parts = {"train": training, "val": validation}
    manifest.split = {part: {sample.name: sample.digest for sample in samples} for part, samples in parts.items()}
    return training, validation


def _stored_split(task: Task[Any], dataset: Dataset[Any], manifest: Manifest) -> tuple[list[Sample], list[Sample]]:
    """The samples that the run began with, even if the data set has since been moved or added to."""
    wanted = {part: list(manifest.split[part].items()) for part in ("train", "val")}
    hashes = {digest for keys in wanted.values() for _, digest in keys}
    known = [sample for sample in chain(*dataset.splits.values(), dataset.extra) if sample.digest in hashes]
    found = {(sample.name, sample.digest): sample for sample in known}
    if hashes == {digest for _, digest in found} and not found.keys() >= {*wanted["train"], *wanted["val"]}:
        parts = task.hold_out(known, set(manifest.inherited), manifest.settings)  # Some were cut in two.
        found |= {(sample.name, sample.digest): sample for part in parts for sample in part}
    for name, _ in (key for keys in wanted.values() for key in keys if key not in found):
        raise UserError(f"{dataset.root}: cannot resume, as {name} has changed or gone since the run began")
    return [found[key] for key in wanted["train"]], [found[key] for key in wanted["val"]]
