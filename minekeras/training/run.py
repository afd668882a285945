"""`train`: check the data, settle the split and the settings, and hand over to the trainer."""

import json
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from minekeras.contracts.options import SEED
from minekeras.contracts.spec import TaskSpec
from minekeras.errors import UserError
from minekeras.io.files import PathLike
from minekeras.io.writing import check_output
from minekeras.runs.folder import RunFolder, find_run
from minekeras.runs.manifest import Manifest
from minekeras.tasks import task_spec
from minekeras.training.data import read_data
from minekeras.training.settings import new_settings, require_same, resumed_settings
from minekeras.training.state import State
from minekeras.training.team import Team, cluster_members

_CHANGED = "cannot resume, as {} has changed or gone since the run began"
_NOT_THE_CHIEFS = "{} is missing or differs from the chief's. Every worker needs the same data"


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
    bare: bool = False,
    **options: Any,
) -> Run:
    """Train a model on `data` and write the run folder `out`.

    `options` are the command's other flags with underscores: `epochs`, `minutes`, `batch_size`, `learning_rate`,
    `size`, `recipe`, the model's switches and the task's options. With `TF_CONFIG`, the chief's options hold for all.
    A `bare` run stops short of `model.onnx`, the report and the scores; resuming it adds them.
    """
    spec, run = task_spec(task), RunFolder(Path(out))
    start = None if init is None else str(getattr(init, "path", init))
    with ExitStack() as stack:
        team = stack.enter_context(_team())
        with team.together():
            if team.chief:
                manifest, resuming = _open(spec, run, data, model, seed, start, resume, force, options)
                parts = read_data(spec, data, manifest, _CHANGED if resuming else None)
                stack.enter_context(needing_tensorflow("training.fit").locked(run))
                if not resuming:
                    for leftover in (run.manifest, run.state, run.onnx, run.keras, run.history, run.report):
                        leftover.unlink(missing_ok=True)
            else:
                run = RunFolder(Path(stack.enter_context(TemporaryDirectory(prefix="minekeras-"))))
        if team.size > 1:  # The others go on from the chief's manifest, as a resumed run does.
            manifest = _chiefs_manifest(team, manifest if team.chief else None)
            with team.together():
                if not team.chief:
                    if manifest.task != task:
                        raise UserError(f"it was started for {task}, and the chief for {manifest.task}")
                    parts = read_data(spec, data, manifest, _NOT_THE_CHIEFS)
        solo = spec.model(manifest.model).solved  # There is no descent to share.
        with team.together() if solo else nullcontext():
            if team.chief or not solo:
                needing_tensorflow("training.fit").fit(
                    parts.task, run, manifest, *parts[1:], Team() if solo else team, bare
                )
        status, scores, has_model = json.loads(
            team.share(json.dumps([manifest.status, manifest.scores, run.onnx.exists()]).encode())
        )
    if status == "diverged":
        kept = "The best model before that is kept. " if has_model else ""
        raise UserError(f"{out}: stopped, as the loss is no longer finite. {kept}Try a lower --learning-rate")
    return Run(Path(out), status, manifest.scores if team.chief else scores)


def needing_tensorflow(module: str) -> Any:
    """Import a module of this package that needs TensorFlow."""
    try:
        import_module("minekeras.networks")  # It mutes what TensorFlow prints before any log level applies.
        return import_module(f"minekeras.{module}")
    except ModuleNotFoundError as error:
        raise UserError(f"training needs {error.name}, which a prediction-only install lacks") from error


def _team() -> AbstractContextManager[Team]:
    members = cluster_members()
    return needing_tensorflow("training.cluster").joined(*members) if members else nullcontext(Team())


def _chiefs_manifest(team: Team, own: Manifest | None) -> Manifest:
    with TemporaryDirectory() as folder:
        path = RunFolder(Path(folder)).manifest
        if own:
            own.write(path)
        path.write_bytes(team.share(path.read_bytes() if own else b""))
        return own or Manifest.read(path)


def _open(
    spec: TaskSpec,
    run: RunFolder,
    data: PathLike,
    model: str | None,
    seed: int | None,
    init: str | None,
    resume: bool,
    force: bool,
    options: dict[str, Any],
) -> tuple[Manifest, bool]:
    """The run's manifest, and whether it is that of a run that goes on."""
    if not (resume and run.manifest.exists()):
        check_output(run.path, force, [Path(data), *([Path(init)] if init else [])])
        return _new_manifest(spec, model, SEED.checked(seed or 0), init, options), False
    manifest = Manifest.read(run.manifest)
    given = {"task": spec.name, "model": model, "seed": seed, "init": init}
    require_same(given, {**vars(manifest), "init": manifest.settings.init})
    manifest.settings = resumed_settings(spec, manifest, options)
    if manifest.status != "training" and not run.state.exists():
        raise UserError(f"{run.state}: missing, so the run cannot go on. Start a new one with --init {run.path}")
    if run.state.exists():
        State.load(run.state)  # A damaged one must be refused before the manifest is written again.
    return manifest, True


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
