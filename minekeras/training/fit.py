"""The part of a run that needs TensorFlow: build, train, and publish the best weights."""

import gc
import io
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from platform import python_version
from typing import Any

import keras
import numpy as np
import tensorflow as tf

import minekeras
from minekeras.console import say
from minekeras.contracts.spec import NETWORK
from minekeras.errors import UserError
from minekeras.inference.evaluation import tally_all
from minekeras.inference.loading import load
from minekeras.inference.report.sections import SHOWN
from minekeras.inference.timing import timings
from minekeras.io.writing import atomic
from minekeras.networks.calls import KerasNetwork
from minekeras.runs.folder import RunFolder
from minekeras.steps.calibration import Calibration
from minekeras.steps.teacher import Teacher
from minekeras.tasks import make_predictor
from minekeras.training.callbacks import Callbacks, write_summaries
from minekeras.training.cluster import Cluster
from minekeras.training.frozen import write_frozen
from minekeras.training.graph import publish
from minekeras.training.hardware import choose_precision, device_name, local_strategy, training_copy
from minekeras.training.job import CHECKPOINTS, TENSORBOARD, Job
from minekeras.training.loop import Loop
from minekeras.training.models import build_model, initialise, load_model, save_model
from minekeras.training.report import write_report
from minekeras.training.settings import without_folders
from minekeras.training.state import State
from minekeras.training.task_model import TaskModel
from minekeras.training.trust import fit_trust
from minekeras.training.workers import Workers


def _versions() -> dict[str, str]:
    found = {"minekeras": minekeras.__version__, "python": python_version()}
    found |= {"tensorflow": tf.__version__, "keras": keras.__version__}
    for name in ("tf2onnx", "onnxruntime", "onnxruntime-gpu", "numpy", "opencv-python-headless", "pillow"):
        try:
            found[name] = version(name)
        except PackageNotFoundError:
            continue
    return found


def _strategy(workers: Workers, batch_size: int) -> tf.distribute.Strategy:
    if not isinstance(workers, Cluster):
        return local_strategy(batch_size)
    if batch_size < (count := workers.strategy.num_replicas_in_sync):
        raise UserError(f"a batch of {batch_size} cannot be divided among {count} devices. Raise --batch-size")
    return workers.strategy


def _follow_chief(workers: Workers, run: RunFolder, model: keras.Model) -> None:
    """Take the chief's first weights and resume state, as only it has their files."""
    weights = io.BytesIO()
    np.savez(weights, *(model.get_weights() if workers.chief else ()))
    received = workers.share(weights.getvalue())
    state = workers.share(run.state.read_bytes() if workers.chief else b"")
    if not workers.chief:
        model.set_weights(list(np.load(io.BytesIO(received)).values()))
        run.state.write_bytes(state)


def _model(job: Job) -> keras.Model:
    """The run's whole model. A resumed run of the user's own model takes it from its folder, unless it is given."""
    keras.utils.set_random_seed(job.manifest.seed)
    if job.own is None and NETWORK in job.manifest.settings.options:
        return load_model(job.run, verify=False)
    return job.own.network if job.own and job.own.assembled else build_model(job.manifest, job.own and job.own.network)


def _teacher(job: Job) -> Teacher | None:
    options = job.manifest.settings.options
    return Teacher(options, job.training.pipeline.teacher_taps) if options.get("teacher") else None


def _validation_loss(job: Job, trained: TaskModel, stack: ExitStack) -> Callable[[], float]:
    pipeline = job.training.pipeline(trained, job.manifest, job.data.validation, job.run.path, training=False)
    batches = stack.enter_context(closing(pipeline)).epoch()
    loss = tf.function(partial(trained.step.compute_loss, training=False), [batches.element_spec], autograph=False)

    def mean() -> float:
        found = np.array([(loss(batch), len(tf.nest.flatten(batch)[0])) for batch in batches])
        return float(np.average(found[:, 0], weights=found[:, 1]))

    return mean


def _train(
    job: Job, calibration: Calibration[Any], teacher: Teacher | None, strategy: tf.distribute.Strategy, precision: str
) -> State:
    """Spend the budget, and set the manifest's status."""
    manifest, model, predict, scorer = (
        job.manifest,
        calibration.model,
        calibration.predictor.predict_sample,
        job.data.scorer,
    )
    spec, validation = job.data.task.spec, job.data.validation

    def score() -> float | None:
        found: float | None = scorer.summarise(tally_all(scorer, validation, predict))[spec.score]
        return found

    def validate(step: int) -> float | None:
        calibration.on_validation(step)
        if job.keep_checkpoints:
            (folder := job.run.path / CHECKPOINTS).mkdir(exist_ok=True)
            with atomic(folder / f"{step:09d}.weights.h5") as scratch:  # Keras insists on the whole suffix.
                model.save_weights(named := scratch.with_suffix(".weights.h5"))
                named.replace(scratch)
        return score()

    with strategy.scope():
        trained = TaskModel(training_copy(model, precision), manifest)
        trained.compile(loss=job.own and job.own.loss, metrics=[])
        trained.averaging = False
    with ExitStack() as stack:
        pipeline = job.training.pipeline(
            trained, manifest, job.data.training, job.run.path, coarse=True, unlabelled=job.data.unlabelled
        )
        stack.enter_context(closing(pipeline))
        loop = Loop(job.run, model, calibration.predictor.network, trained, pipeline, validate, job.workers)
        if loop.progress < 1 and (teacher := teacher or _teacher(job)):
            loop.consult(teacher)
        if trained.solved and not loop.state.step:
            trained.step.solve(pipeline.singles())
        with job.workers.together():
            if manifest.settings.minutes and job.workers.chief and loop.progress < 1 and not trained.solved:
                (ms,) = timings(lambda: tally_all(scorer, validation[:1], predict), seconds=0, least=1)
                loop.allow_for_validation(ms / 1000 * len(validation))
        if job.tensorboard and job.workers.chief:
            writer = stack.enter_context(closing(tf.summary.create_file_writer(str(job.run.path / TENSORBOARD))))
            shown = validation[:: -(-len(validation) // SHOWN)]
            loop.on_record = lambda row: write_summaries(writer, row, (scorer.picture(s, predict(s))[0] for s in shown))
        if job.callbacks and job.workers.chief:
            loss = _validation_loss(job, trained, stack)
            loop.callbacks = Callbacks(job.callbacks, spec, model, trained.optimizer, loop.schedule, loss)
            loop.callbacks.all.on_train_begin()
        try:
            manifest.status = loop.train(strategy)
        except tf.errors.ResourceExhaustedError:
            raise UserError("the device ran out of memory. Resume with a lower --micro-batch") from None
        if loop.callbacks and (restored := loop.callbacks.end_training()):
            loop.state.best_weights, loop.state.best_score = restored, score()
            loop.state.save(job.run.state)
    return loop.state


def _calibrate(job: Job, calibration: Calibration[Any]) -> None:
    """Fit all that depends on the final weights. It comes before any file of the model is written.

    It also runs when a finished run is resumed, so an old run gains whatever is added here.
    """
    calibration.calibrate()
    if not job.bare:
        job.manifest.trust |= fit_trust(calibration, job.data.scorer)


def fit(job: Job) -> None:
    """Train, and leave a whole run folder unless no checkpoint was reached. Sets the manifest's status and scores."""
    run, manifest, workers, spec = job.run, job.manifest, job.workers, job.data.task.spec
    precision = workers.share(choose_precision(manifest.settings.precision).encode()).decode()
    strategy = _strategy(workers, 1 if spec.model(manifest.model).solved else manifest.settings.batch_size)
    with workers.together():
        teacher = None if job.state.step else _teacher(job)  # Before any file is written, as it may be out of reach.
        model = _model(job)
        if workers.chief and not job.state.step:
            initialise(model, manifest)
        if workers.chief:
            job.state.save(run.state)
        manifest.status, manifest.versions, manifest.trust = "training", _versions(), {}
        without_folders(spec, manifest).write(run.manifest)
    where = device_name() + (f", one of {count} devices" if (count := strategy.num_replicas_in_sync) > 1 else "")
    say(f"training {spec.name} {manifest.model} ({model.count_params():,} parameters) on {where}, {precision}")
    if workers.size > 1:
        _follow_chief(workers, run, model)

    predictor = make_predictor(manifest, KerasNetwork(model), {"trust_check": False})
    calibration = job.training.calibration(model, predictor, job.data.training, job.data.validation)
    state = _train(job, calibration, teacher, strategy, precision)
    if workers.chief and state.best_weights:
        say("saving the best model")
        model.set_weights(state.best_weights)
        state.variables = state.best_weights = []
        gc.collect()  # The optimisers and the training graph hold several times the model, and so does the export.
        _calibrate(job, calibration)
        save_model(model, run.keras)
        state.write_history(run.history)
        if NETWORK in manifest.settings.options:
            write_frozen(model, run, manifest)
        publish(model, run, manifest, None if job.bare else predictor.feed(predictor.example()))
        if not job.bare:
            (written := without_folders(spec, manifest)).write(run.manifest)  # The report is of the model as it loads.
            scorer, validation = job.data.scorer, job.data.validation
            manifest.scores = write_report(
                load(run.path), written, scorer, validation, state.history, calibration.figures
            )
    without_folders(spec, manifest).write(run.manifest)
