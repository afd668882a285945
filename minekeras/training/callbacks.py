"""Keras callbacks and TensorBoard in the trainer's loop."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from minekeras.contracts.spec import TaskSpec
from minekeras.training.schedule import Schedule

_SCHEDULERS = (keras.callbacks.LearningRateScheduler, keras.callbacks.ReduceLROnPlateau)


class Callbacks:
    """Calls a user's callbacks as `Model.fit` does. An epoch is one pass over the data, and ends with a validation.

    Their `model` has the layers of the float32 model as last validated, and the step's first optimiser. A callback
    that sets the learning rate takes the place of the trainer's schedule.
    """

    def __init__(
        self,
        callbacks: Sequence[keras.callbacks.Callback],
        spec: TaskSpec,
        model: keras.Model,
        optimizer: keras.Optimizer | None,
        schedule: Schedule,
        validation_loss: Callable[[], float],
    ) -> None:
        self.model = keras.Model(model.input, model.output, name=model.name)
        self.model.optimizer, self.model.stop_training = optimizer, False
        self.schedule, self.validation_loss = schedule, validation_loss
        self.sets_rate = any(isinstance(each, _SCHEDULERS) for each in callbacks)
        for each in callbacks:  # Keras finds the direction among the compiled metrics, which the score is not.
            if getattr(each, "mode", None) == "auto" and getattr(each, "monitor", None) == f"val_{spec.score}":
                each.mode = "max" if spec.higher_is_better else "min"
        steps = math.ceil(schedule.examples / schedule.settings.batch_size)
        self.all = keras.callbacks.CallbackList(
            list(callbacks), model=self.model, epochs=schedule.settings.epochs, steps=steps, verbose=0
        )
        self.epoch: int | None = None  # The one that is open.
        self._first_step, self._rate, self._logs = 0, self.rate, dict[str, Any]()

    @property
    def rate(self) -> float:
        """The learning rate as it stands."""
        return float(self.model.optimizer.learning_rate.numpy()) if self.model.optimizer else 0.0

    def before_step(self, step: int) -> None:
        """Begin the batch, and its epoch if that is new."""
        if self.epoch is None:
            self.epoch, self._first_step = math.floor(self.schedule.epoch(step)), step
            self.all.on_epoch_begin(self.epoch)
        self.all.on_train_batch_begin(step - self._first_step)
        self.sets_rate |= self.rate != self._rate

    def after_step(self, step: int, losses: Mapping[str, float]) -> None:
        """End the batch."""
        self._rate = self.rate
        self.all.on_train_batch_end(step - self._first_step, dict(losses))

    def end_epoch(self, row: Mapping[str, float | None]) -> None:
        """Pass on a row of the history, with `val_loss`."""
        logs = {name: math.nan if value is None else value for name, value in row.items()}
        self._logs = {name: logs[name] for name in logs if name not in ("epoch", "step", "seconds")}
        self._logs["val_loss"] = self.validation_loss()
        self.all.on_epoch_end(self.epoch, self._logs)
        self.epoch = None

    def end_training(self) -> list[np.ndarray] | None:
        """The weights that a callback puts back, as `EarlyStopping` may."""
        before = self.model.get_weights()
        self.all.on_train_end(self._logs)
        after = self.model.get_weights()
        return None if all(map(np.array_equal, before, after, strict=True)) else after


def write_summaries(writer: tf.summary.SummaryWriter, row: Mapping[str, Any], pictures: Iterable[np.ndarray]) -> None:
    """Add a row of the history, and RGB pictures, to TensorBoard's log. Writing it needs only TensorFlow."""
    summary = tf.compat.v1.Summary()
    for name in (name for name in row if row[name] is not None and name != "step"):
        summary.value.add(tag=name, simple_value=row[name])
    for number, picture in enumerate(pictures):
        image = summary.value.add(tag=f"validation/{number}").image
        image.height, image.width, image.colorspace = picture.shape
        image.encoded_image_string = tf.io.encode_png(picture).numpy()
    with writer.as_default():
        tf.summary.experimental.write_raw_pb(summary.SerializeToString(), step=row["step"])
    writer.flush()
