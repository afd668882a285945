"""The training loop, around `strategy.run`."""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from minekeras import console
from minekeras.concurrency.stopping import stop_request
from minekeras.contracts.spec import TaskSpec
from minekeras.io.files import reading
from minekeras.runs.folder import RunFolder
from minekeras.steps.lesson import Lesson
from minekeras.training.models import save_model
from minekeras.training.schedule import Schedule
from minekeras.training.state import State
from minekeras.training.team import Team

VALIDATIONS = 20
STEPS_APART = 200  # Between validations, under a budget in steps.
VALIDATION_TIME_SHARE = 0.05  # Of a budget in minutes.
SAVE_EVERY_SECONDS = 60


class Loop:
    """Spends a run's budget on a lesson, keeping the best weights by validation score.

    `model` is the float32 model that is validated and saved; the lesson trains a copy of it. Every process of
    the `team` runs the loop by the chief's clock, and only the chief validates and writes.
    """

    def __init__(
        self,
        spec: TaskSpec,
        run: RunFolder,
        model: keras.Model,
        lesson: Lesson[Any],
        validate: Callable[[], float | None],
        team: Team,
    ) -> None:
        self.team = team
        self.spec, self.run, self.model, self.lesson, self.validate = spec, run, model, lesson, validate
        self.schedule = Schedule(lesson.settings, lesson.examples)
        self.rates = [float(optimizer.learning_rate.numpy()) for optimizer in lesson.optimizers]
        self.state = State.load(run.state) if run.state.exists() else State()
        with reading(run.state, "this run's resume state"):
            for variable, value in zip(lesson.variables, self.state.variables, strict=bool(self.state.step)):
                variable.assign(value)
        self._losses: dict[str, list[float]] = defaultdict(list)
        self._started = self._saved = self._validation_due = 0.0

    @property
    def progress(self) -> float:
        return self.schedule.progress(self.state.step, self.state.seconds)

    def train(self, strategy: tf.distribute.Strategy) -> str:
        """Train until the budget is spent. Returns "finished", "interrupted" or "diverged"."""
        state = self.state

        @tf.function(autograph=False)
        def update(progress: tf.Tensor, factor: tf.Tensor) -> dict[str, tf.Tensor]:
            for optimizer, rate in zip(self.lesson.optimizers, self.rates, strict=True):
                optimizer.learning_rate.assign(rate * factor)
            losses = strategy.run(self.lesson.step_on_own_part, (next(batches), progress))
            return {name: strategy.reduce("SUM", value, axis=None) for name, value in losses.items()}

        layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left{postfix}"
        self._started, self._saved = time.monotonic() - state.seconds, state.seconds
        with (
            self.lesson.feeding(state.step) as batches,
            stop_request() as stop,
            console.bar(
                "training", 1, initial=self.progress, bar_format=layout, smoothing=0, disable=not self.team.chief
            ) as bar,
        ):
            validated = bool(state.best_weights)
            while self.progress < 1 or not validated:
                before = self.progress
                losses = update(tf.constant(before), tf.constant(self.schedule.rate_factor(state.step, before)))
                if not all(math.isfinite(value) for value in losses.values()):
                    return "diverged"
                for name, value in losses.items():
                    self._losses[name].append(float(value))
                state.step += 1
                stopping = self._agree(stop.asked)
                if stopping or self._is_validation_due(before):
                    if not self._checkpoint():
                        return "diverged"
                    validated = True
                    best = "-" if state.best_score is None else f"{state.best_score:.4f}"
                    bar.set_postfix_str(f"best validation {self.spec.score} {best}", refresh=False)
                elif self.team.chief and state.seconds - self._saved > SAVE_EVERY_SECONDS:
                    self._save()
                bar.update(self.progress - bar.n)
                if stopping:
                    return "interrupted"
        return "finished"

    def _agree(self, stopping: bool) -> bool:
        """Take the chief's times, and return whether any process has been asked to stop."""
        table = self.team.gather(time.monotonic() - self._started, self._validation_due, stopping)
        self.state.seconds, self._validation_due = table[0, :2].tolist()
        return bool(table[:, 2].any())

    def _is_validation_due(self, before: float) -> bool:
        """At even shares of the budget; under a clock, only as often as leaves the time to training."""
        settings = self.lesson.settings
        marks = min(VALIDATIONS, settings.epochs or -(-(settings.steps or 0) // STEPS_APART) or VALIDATIONS)
        passed_mark = math.floor(self.progress * marks) > math.floor(before * marks)
        affordable = not settings.minutes or self.state.seconds >= self._validation_due
        return self.progress >= 1 or (passed_mark and affordable)

    def _checkpoint(self) -> bool:
        """Validate, record and save. Returns False, and saves nothing, if the weights are not finite."""
        began = time.monotonic()
        self.lesson.settle()
        weights = self.lesson.model.get_weights()
        if not self.team.gather(all(math.isfinite(array.sum()) for array in weights)).all():
            return False
        with self.team.together():
            if self.team.chief:
                self._record(weights)
        self._losses.clear()
        self._validation_due = self.state.seconds + (time.monotonic() - began) / VALIDATION_TIME_SHARE
        return True

    def _record(self, weights: list[np.ndarray]) -> None:
        state = self.state
        self.model.set_weights(weights)
        score, sign = self.validate(), 1 if self.spec.higher_is_better else -1
        improved = state.best_score is None or (score is not None and sign * score >= sign * state.best_score)
        if improved:
            state.best_score, state.best_weights = score, weights
        state.history.append(
            {
                "epoch": round(self.schedule.epoch(state.step), 3),
                "step": state.step,
                "seconds": round(state.seconds, 1),
                "learning_rate": float(self.lesson.optimizers[0].learning_rate.numpy()) if self.rates else None,
                **{name: sum(values) / len(values) for name, values in self._losses.items()},
                f"val_{self.spec.score}": score,
            }
        )
        self._save()
        if improved:
            save_model(self.model, self.run.keras)
        state.write_history(self.run.history)

    def _save(self) -> None:
        self.state.variables = [variable.numpy() for variable in self.lesson.variables]
        self.state.save(self.run.state)
        self._saved = self.state.seconds
