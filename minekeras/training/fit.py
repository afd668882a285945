"""The part of a run that needs TensorFlow: build, train, and publish the best weights."""

import io
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from platform import python_version
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from filelock import FileLock, Timeout

import minekeras
from minekeras.console import say
from minekeras.contracts.task import Scorer, Task
from minekeras.datasets.sample import Sample
from minekeras.errors import UserError
from minekeras.inference.evaluation import tally_all
from minekeras.inference.loading import load
from minekeras.networks.calls import KerasNetwork
from minekeras.runs.folder import RunFolder
from minekeras.runs.manifest import Manifest
from minekeras.tasks import make_predictor
from minekeras.training.cluster import Cluster
from minekeras.training.graph import export_onnx
from minekeras.training.hardware import choose_precision, device_name, local_strategy, training_copy
from minekeras.training.loop import Loop
from minekeras.training.models import build_model, initialise, save_model
from minekeras.training.report import write_report
from minekeras.training.team import Team


def _versions() -> dict[str, str]:
    found = {"minekeras": minekeras.__version__, "python": python_version()}
    found |= {"tensorflow": tf.__version__, "keras": keras.__version__}
    for name in ("tf2onnx", "onnxruntime", "onnxruntime-gpu", "numpy", "opencv-python-headless", "pillow"):
        try:
            found[name] = version(name)
        except PackageNotFoundError:
            continue
    return found


def _strategy(team: Team, batch_size: int) -> tf.distribute.Strategy:
    if not isinstance(team, Cluster):
        return local_strategy(batch_size)
    if batch_size < (count := team.strategy.num_replicas_in_sync):
        raise UserError(f"a batch of {batch_size} cannot be divided among {count} devices. Raise --batch-size")
    return team.strategy


def _follow_chief(team: Team, run: RunFolder, model: keras.Model) -> None:
    """Take the chief's first weights and resume state, as only it has their files."""
    weights = io.BytesIO()
    np.savez(weights, *(model.get_weights() if team.chief else ()))
    received = team.share(weights.getvalue())
    state = team.share(run.state.read_bytes() if run.state.exists() else b"")
    if not team.chief:
        model.set_weights(list(np.load(io.BytesIO(received)).values()))
        if state:
            run.state.write_bytes(state)


def fit(
    task: Task[Any],
    run: RunFolder,
    manifest: Manifest,
    training: Sequence[Sample],
    validation: Sequence[Sample],
    scorer: Scorer[Any],
    team: Team,
    bare: bool,
) -> None:
    """Train, and leave a whole run folder unless no checkpoint was reached. Sets the manifest's status and scores.

    For all but the chief, `run` is a scratch folder.
    """
    spec, precision = task.spec, team.share(choose_precision(manifest.settings.precision).encode()).decode()
    strategy = _strategy(team, 1 if spec.model(manifest.model).solved else manifest.settings.batch_size)
    keras.utils.set_random_seed(manifest.seed)
    model = build_model(manifest)
    where = device_name() + (f", one of {count} devices" if (count := strategy.num_replicas_in_sync) > 1 else "")
    say(f"training {spec.name} {manifest.model} ({model.count_params():,} parameters) on {where}, {precision}")
    with team.together():
        if team.chief and not run.state.exists():
            initialise(model, manifest)
        manifest.status, manifest.versions = "training", _versions()
        manifest.write(run.manifest)
    if team.size > 1:
        _follow_chief(team, run, model)

    predictor = make_predictor(manifest, KerasNetwork(model), {})

    def validate() -> float | None:
        tallies = tally_all(scorer, validation, predictor.predict_sample)
        score: float | None = scorer.summarise(tallies)[spec.score]
        return score

    with strategy.scope():
        lesson = spec.lesson_class(manifest.model)(training_copy(model, precision), manifest, training, run.path)
    with closing(lesson):
        loop = Loop(spec, run, model, lesson, validate, team)
        try:
            manifest.status = loop.train(strategy)
        except tf.errors.ResourceExhaustedError:
            raise UserError("the device ran out of memory. Resume with a lower --micro-batch") from None

    if team.chief and loop.state.best_weights:
        say("saving the best model")
        model.set_weights(loop.state.best_weights)
        lesson.conclude(model, validation)
        save_model(model, run.keras)
        loop.state.write_history(run.history)
        if not bare:
            export_onnx(model, run.onnx, predictor.feed(predictor.example()))
            manifest.write(run.manifest)  # The report is of the model as it loads, with what `conclude` has chosen.
            figures = partial(lesson.figures, model, validation)
            manifest.scores = write_report(load(run.path), manifest, scorer, validation, loop.state.history, figures)
    manifest.write(run.manifest)


@contextmanager
def locked(run: RunFolder) -> Iterator[None]:
    """Keep a second process from training into the same folder."""
    run.path.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(run.lock, timeout=0):
            yield
    except Timeout:
        raise UserError(f"{run.path}: another process is training into this folder") from None
