"""The training loop, around `strategy.run`."""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from minekeras import console
from minekeras.concurrency.stopping import stop_request
from minekeras.io.files import reading
from minekeras.networks import replicas
from minekeras.runs.folder import RunFolder
from minekeras.runs.graph import Engine
from minekeras.scores.progress import rivals_the_best
from minekeras.steps.pipeline import Batch, Pipeline
from minekeras.steps.step import Logs
from minekeras.steps.teacher import Teacher
from minekeras.tasks import task_spec
from minekeras.training.callbacks import Callbacks
from minekeras.training.models import save_model
from minekeras.training.schedule import Schedule
from minekeras.training.state import State
from minekeras.training.task_model import TaskModel
from minekeras.training.workers import Workers

VALIDATIONS = 20
VALIDATION_STEPS = 200  # Between validations, under a budget in steps.
VALIDATION_TIME_SHARE = 0.05  # Of a budget in minutes.
TEACHER_TIME_SHARE, ROUND_TIME_SHARE = 0.3, 0.03  # The most that the teacher takes, and a round of pseudo-labels.
SAVE_EVERY_SECONDS = 60
FEW_TO_VALIDATE, LEEWAY = 8, 0.1


def _step_on_own_part(trained: TaskModel, batch: Batch) -> Logs:
    """`train_step` on this replica's part of a whole batch. The replicas' losses add up to the batch's."""
    if tf.distribute.get_strategy().num_replicas_in_sync == 1:
        return dict(trained.train_step(batch))
    part = replicas.own_part(trained.manifest.settings.batch_size)
    with tf.device("CPU:0"):
        batch = tf.nest.map_structure(lambda tensor: tensor[part.start : part.stop], batch)
    with replicas.holding(part):
        return {name: loss * part.share for name, loss in trained.train_step(batch).items()}


class Loop:
    """Spends a run's budget, keeping the best weights by validation score.

    `model` is the float32 model that is validated and saved, `network` runs it, and `trained` is the copy that
    trains. All `workers` run the loop by the chief's clock. Only the chief validates, writes, and has `callbacks`.
    """

    def __init__(
        self,
        run: RunFolder,
        model: keras.Model,
        network: Engine,
        trained: TaskModel,
        pipeline: Pipeline[Any],
        validate: Callable[[int], float | None],
        workers: Workers,
    ) -> None:
        self.run, self.model, self.trained, self.pipeline = run, model, trained, pipeline
        self.network = network
        self.spec, self.validate, self.workers = task_spec(trained.manifest.task), validate, workers
        self.schedule = Schedule(pipeline.settings, 1 if trained.solved else pipeline.examples)
        self.optimizers, self.variables = trained.step.optimizers, trained.step.variables
        self.rates = [float(optimizer.learning_rate.numpy()) for optimizer in self.optimizers]
        self.state = State.load(run.state)
        with reading(run.state, "the resume state of this model"):
            for variable, value in zip(self.variables, self.state.variables, strict=bool(self.state.step)):
                variable.assign(value)
        self.callbacks: Callbacks | None = None
        self.on_record: Callable[[dict[str, float | None]], None] = lambda row: None
        self._losses: dict[str, list[float]] = defaultdict(list)
        self._started = self._saved = self._validation_due = 0.0

    @property
    def progress(self) -> float:
        return self.schedule.progress(self.state.step, self.state.seconds, self.state.teacher_seconds)

    def _deadline(self, share: float) -> float:
        return time.monotonic() + share * 60 * (self.schedule.settings.minutes or math.inf)

    def consult(self, teacher: Teacher) -> None:
        """Let the pipeline ask the teacher. A new run pays for that from its budget; a resumed one has paid."""
        began = time.monotonic()
        with self.workers.together():
            self.pipeline.consult(teacher, self._deadline(TEACHER_TIME_SHARE))
        if not self.state.step:
            self.state.seconds = self.state.teacher_seconds = float(self.workers.gather(time.monotonic() - began)[0, 0])

    def allow_for_validation(self, seconds: float) -> None:
        """Put off the next validation until one that takes so long is only a small share of the time."""
        self._validation_due = self.state.seconds + seconds / VALIDATION_TIME_SHARE

    def _relabel(self) -> None:
        """Make the present round's pseudo-labels. Every worker does, from the same weights."""
        with self.workers.together():
            present = self.trained.get_weights()
            self.model.set_weights(self.state.labeller)
            self.pipeline.relabel(self.network, self.state.round, self._deadline(ROUND_TIME_SHARE))
            self.model.set_weights(present)  # It shares a user's own layers with the copy that trains.

    def train(self, strategy: tf.distribute.Strategy) -> str:
        """Train until the budget is spent. Returns "finished", "interrupted" or "diverged"."""
        state, callbacks = self.state, self.callbacks
        by_epochs = bool(self.workers.gather(callbacks is not None)[0, 0])

        @tf.function(autograph=False)
        def update(batches: tf.data.Iterator, factor: tf.Tensor) -> Logs:
            for optimizer, rate in zip(self.optimizers, self.rates, strict=True):
                optimizer.learning_rate.assign(rate * factor)
            losses = strategy.run(partial(_step_on_own_part, self.trained), (next(batches),))
            return {name: strategy.reduce("SUM", value, axis=None) for name, value in losses.items()}

        layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left{postfix}"
        if state.round and self.progress < 1:
            self._relabel()
        self._started, self._saved = time.monotonic() - state.seconds, state.seconds
        with (
            ExitStack() as feeding,
            stop_request() as stop,
            console.bar(
                "training", 1, initial=self.progress, bar_format=layout, smoothing=0, disable=not self.workers.chief
            ) as bar,
        ):
            validated = bool(state.history)  # Only the chief adds to the history, yet all must stop together.
            batches = feeding.enter_context(self.pipeline.feeding(state.step))
            while self.progress < 1 or not validated:
                if (due := self.pipeline.round_at(state.step, self.progress)) > state.round:
                    feeding.close()  # Batches that were made ahead have the old labels.
                    state.round, state.labeller = due, self.trained.get_weights()
                    self._relabel()
                    batches = feeding.enter_context(self.pipeline.feeding(state.step))
                before, epoch = self.progress, math.floor(self.schedule.epoch(state.step))
                factor = self.schedule.rate_factor(state.step, before)
                factor = self._callbacks_factor(factor) if by_epochs else factor
                logs = update(batches, tf.constant(factor, tf.float32))
                losses = {name: float(value) for name, value in logs.items()}
                if not all(map(math.isfinite, losses.values())):
                    return "diverged"
                for name, value in losses.items():
                    self._losses[name].append(value)
                if callbacks:
                    callbacks.after_step(state.step, losses)
                state.step += 1
                stopping, ended = self._agree(stop.asked)
                passed = self.schedule.epoch(state.step) >= epoch + 1 if by_epochs else self._is_validation_due(before)
                if stopping or ended or passed or self.progress >= 1:
                    if not self._checkpoint():
                        return "diverged"
                    validated, ended = True, by_epochs and self._agree(stopping)[1]
                elif self.workers.chief and state.seconds - self._saved > SAVE_EVERY_SECONDS:
                    self._save()
                bar.set_postfix_str(self._standing(losses), refresh=False)
                bar.update(self.progress - bar.n)
                if stopping or ended:
                    return "interrupted" if stopping else "finished"
        return "finished"

    def _standing(self, losses: dict[str, float]) -> str:
        """For the progress bar: each loss over the last few steps, and the best score."""
        recent = (f"{name} {np.mean(self._losses[name][-20:] or [value]):.4f}" for name, value in losses.items())
        best = "-" if self.state.best_score is None else f"{self.state.best_score:.4f}"
        return ", ".join([*recent, f"best val_{self.spec.score} {best}"])

    def _callbacks_factor(self, scheduled: float) -> float:
        """The rate's factor for the next step, which the chief's callbacks may have set."""
        if callbacks := self.callbacks:
            callbacks.before_step(self.state.step)
            scheduled = callbacks.rate / self.rates[0] if callbacks.sets_rate else scheduled
        return float(self.workers.gather(scheduled)[0, 0])

    def _agree(self, stopping: bool) -> tuple[bool, bool]:
        """Take the chief's times. Returns whether any worker has been asked to stop, and whether a callback has."""
        ended = bool(self.callbacks and self.callbacks.model.stop_training)
        table = self.workers.gather(time.monotonic() - self._started, self._validation_due, stopping, ended)
        self.state.seconds, self._validation_due = table[0, :2].tolist()
        return bool(table[:, 2].any()), bool(table[0, 3])

    def _is_validation_due(self, before: float) -> bool:
        """At even shares of the budget; under a clock, only as often as leaves the time to training."""
        settings = self.schedule.settings
        marks = min(VALIDATIONS, settings.epochs or -(-(settings.steps or 0) // VALIDATION_STEPS) or VALIDATIONS)
        passed_mark = math.floor(self.progress * marks) > math.floor(before * marks)
        affordable = not settings.minutes or self.state.seconds >= self._validation_due
        return passed_mark and affordable

    def _checkpoint(self) -> bool:
        """Validate, record and save. Returns False, and saves nothing, if the weights are not finite."""
        began = time.monotonic()
        weights = self.trained.get_weights()
        if not self.workers.gather(all(math.isfinite(array.sum()) for array in weights)).all():
            return False
        with self.workers.together():
            if self.workers.chief:
                self._record(weights)
        self._losses.clear()
        self.allow_for_validation(time.monotonic() - began)
        return True

    def _record(self, weights: list[np.ndarray]) -> None:
        state = self.state
        self.model.set_weights(weights)
        score = self.validate(state.step)
        earlier = [state.best_score, *(row[f"val_{self.spec.score}"] for row in state.history)]
        # Once unlabelled frames are learned, later weights are usually better. Few samples overrule only a clear fall.
        leeway = LEEWAY if state.round and len(self.trained.manifest.split["val"]) < FEW_TO_VALIDATE else 0.0
        if improved := rivals_the_best(score, earlier, self.spec.higher_is_better, leeway):
            state.best_score, state.best_weights = score, weights
        state.history.append(
            {
                "epoch": round(self.schedule.epoch(state.step), 3),
                "step": state.step,
                "seconds": round(state.seconds, 1),
                "learning_rate": float(self.optimizers[0].learning_rate.numpy()) if self.rates else None,
                **{name: sum(values) / len(values) for name, values in self._losses.items()},
                f"val_{self.spec.score}": score,
            }
        )
        self._save()
        if improved:
            save_model(self.model, self.run.keras)
        state.write_history(self.run.history)
        self.on_record(state.history[-1])
        if self.callbacks:
            self.callbacks.end_epoch(state.history[-1])

    def _save(self) -> None:
        self.state.variables = [variable.numpy() for variable in self.variables]
        self.state.save(self.run.state)
        self._saved = self.state.seconds
