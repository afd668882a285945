"""`train`: check the data, settle the split and the settings, and hand over to the trainer."""

from __future__ import annotations  # So that `inspect.signature(train)` needs no Keras.

import json
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from minekeras.errors import UserError
from minekeras.io.files import PathLike
from minekeras.runs.folder import RunFolder
from minekeras.runs.manifest import Manifest
from minekeras.tasks import task_spec
from minekeras.training.folder import training_folder
from minekeras.training.job import Job
from minekeras.training.request import Request, needing_tensorflow
from minekeras.training.workers import Workers, cluster_members

if TYPE_CHECKING:
    import keras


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
    model: str | keras.Model | Callable[..., keras.Model] | None = None,
    seed: int | None = None,
    init: PathLike | None = None,
    resume: bool = False,
    force: bool = False,
    bare: bool = False,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    tensorboard: bool = False,
    keep_checkpoints: bool = False,
    open_port: bool = False,
    **options: Any,
) -> Run:
    """Train a model, keep its best weights by validation score, and write a run folder.

    Args:
        task: Such as "segment".
        data: The data set's folder.
        out: The run folder.
        model: A name from `list_models` (default "lite"); a `keras.Model`, which is trained in place, by its compiled
            loss if it has one; a function that builds one; or "my.py:build". `docs/keras.md` has the shapes.
        seed: Of all random choices (default 0).
        init: A run or a starter whose weights to start from, "random" or "imagenet". The default is the
            package's backbone, if there is one for this model and width.
        resume: Go on with the run in `out`.
        force: Replace the run in `out`, once the new one has finished.
        bare: Stop short of `model.onnx`, the report and the scores. Resuming adds them.
        callbacks: Keras callbacks. Their logs hold `loss`, `val_loss` and the task's score, such as `val_miou`.
        tensorboard: Log curves and pictures into the run's folder `tensorboard`.
        keep_checkpoints: Also keep the weights of every validation, in the run's folder `checkpoints`.
        open_port: With `TF_CONFIG`, let TensorFlow open its port on every interface. The chief's options hold for all.
        **options: The command's other flags with underscores: `epochs`, `minutes`, `batch_size`, `learning_rate`,
            `size`, `recipe`, the model's switches and the task's options.

    Returns:
        The run, with its `path`, `status` and validation `scores`. It can stand wherever a path can.

    Example:
        >>> data = minekeras.simulate("enhance", "data", count=4)
        >>> minekeras.train("enhance", data, "run", model="gamma", steps=2).status
        'finished'
    """
    spec, start = task_spec(task), None if init is None else str(getattr(init, "path", init))
    name = model if isinstance(model, str) and ":" not in model else None
    request = Request(spec, data, name, model if name is None else None, seed, start, options)
    with ExitStack() as stack:
        workers = stack.enter_context(_workers(open_port))
        with workers.together():
            if workers.chief:
                inputs = [data, start, *(options.get(each.name) for each in spec.train_options if each.is_path)]
                folder = stack.enter_context(training_folder(out, force, resume, [Path(p) for p in inputs if p]))
                manifest, parts, state, own = request.resumed(folder.run) if folder.resuming else request.new()
                run = folder.begin()
            else:
                run = RunFolder(Path(stack.enter_context(TemporaryDirectory(prefix="minekeras-"))))
        if workers.size > 1:  # The others go on from the chief's manifest, as a resumed run does.
            manifest = _chiefs_manifest(workers, manifest if workers.chief else None)
            with workers.together():
                if not workers.chief:
                    parts, state, own = request.following(manifest)
        solo = spec.model(manifest.model).solved  # There are no gradients to share.
        with workers.together() if solo else nullcontext():
            if workers.chief or not solo:
                job = Job(
                    run,
                    manifest,
                    parts,
                    state,
                    own,
                    Workers() if solo else workers,
                    callbacks,
                    tensorboard,
                    keep_checkpoints,
                    bare,
                )
                needing_tensorflow("training.fit").fit(job)
        outcome = [manifest.status, manifest.scores, run.onnx.exists() and run.path == Path(out)]
        status, scores, has_model = json.loads(workers.share(json.dumps(outcome).encode()))
        path = folder.end(status) if workers.chief else Path(out)
    if status == "diverged":
        kept = "The best model before that is kept. " if has_model else ""
        raise UserError(f"{out}: stopped, as the loss is no longer finite. {kept}Try a lower --learning-rate")
    return Run(path, status, manifest.scores if workers.chief else scores)


def _workers(open_port: bool) -> AbstractContextManager[Workers]:
    if not (members := cluster_members()):
        return nullcontext(Workers())
    if not open_port:  # TensorFlow's server takes only the port of its address, and binds it to 0.0.0.0.
        raise UserError(
            f"TF_CONFIG: TensorFlow cannot listen on {members[0][members[1]]} alone. It opens that port on every "
            "interface, and whoever reaches it can run code here. Behind a firewall, allow that with --open-port"
        )
    return needing_tensorflow("training.cluster").joined(*members)


def _chiefs_manifest(workers: Workers, own: Manifest | None) -> Manifest:
    with TemporaryDirectory() as folder:
        path = RunFolder(Path(folder)).manifest
        if own:
            own.write(path)
        path.write_bytes(workers.share(path.read_bytes() if own else b""))
        return own or Manifest.read(path)
