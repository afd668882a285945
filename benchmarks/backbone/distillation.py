"""Students learn to predict the teacher's features of a clean view from a degraded one."""

import itertools
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from benchmarks.backbone.views import STUDENT, TEACHER, Views
from minekeras.networks.dinov2 import PATCH, WIDTH, load_dinov2, standardised, vision_transformer
from minekeras.networks.layers import PixelShuffle, PixelUnshuffle

GRID = TEACHER // PATCH
TAPS = (5, 11)  # The middle block knows texture and edges, and the last one things.
BATCH, RATE, WEIGHT_DECAY, EPOCH = 128, 5e-3, 0.05, 50


class Student(NamedTuple):
    """A task's network, and the layers whose outputs must each tell the teacher's features."""

    model: keras.Model
    taps: Sequence[str]
    restores: bool = False  # Whether the last tap must also tell the clean pixels, so that it keeps fine detail.


def _with_heads(student: Student) -> keras.Model:
    maps, outputs = [student.model.get_layer(name).output for name in student.taps], []
    for x in maps:
        x = PixelUnshuffle(x.shape[1] // GRID)(x) if x.shape[1] > GRID else x
        outputs.append(layers.Dense(len(TAPS) * WIDTH)(layers.Dense(512, "relu")(x)))
    if student.restores:
        step = STUDENT // maps[-1].shape[1]
        outputs.append(PixelShuffle(step)(layers.Dense(3 * step**2)(maps[-1])))
    return keras.Model(student.model.input, outputs)


class Distillation(keras.Model):
    """From tiles' numbers to each student's loss. The students share the teacher's pass, which is the cost."""

    def __init__(self, tiles: np.ndarray, teacher: Mapping[str, np.ndarray], students: Mapping[str, Student]) -> None:
        super().__init__()
        image = keras.Input((TEACHER, TEACHER, 3))
        self.teacher = keras.Model(image, [each[0] for each in vision_transformer(standardised()(image), taps=TAPS)])
        load_dinov2(self.teacher, teacher)
        self.teacher.trainable = False
        self.views, self.students = Views(tiles), {name: _with_heads(each) for name, each in students.items()}
        self.built = True

    def call(self, numbers: KerasTensor, training: bool = False) -> dict[str, KerasTensor]:
        large, clean, degraded = self.views(numbers)
        features = ops.cast(ops.concatenate(self.teacher(large), -1), "float32")
        mean, variance = ops.moments(features, (0, 1, 2))
        features = ops.stop_gradient((features - mean) * ops.rsqrt(variance + 1e-6))

        def error(guess: KerasTensor) -> KerasTensor:
            step = GRID // guess.shape[1]
            truth = ops.average_pool(features, step, step) if step else clean / 64 - 2
            return ops.mean(ops.square(ops.cast(guess, "float32") - truth), (1, 2, 3))

        return {
            name: sum(map(error, keras.tree.flatten(student(degraded, training=training))))
            for name, student in self.students.items()
        }


class _Budget(keras.callbacks.Callback):
    """A cosine schedule by the clock, which starts after the first epoch has compiled the step."""

    def __init__(self, minutes: float) -> None:
        super().__init__()
        self.seconds, self.began = 60 * minutes, 0.0

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.began = self.began or time.monotonic()
        spent = min(1, (time.monotonic() - self.began) / self.seconds)
        self.model.optimizer.learning_rate = RATE * min(1, (epoch + 2) / 6) * (1 + math.cos(math.pi * spent)) / 2
        self.model.stop_training = spent == 1


def distil(
    tiles: np.ndarray, teacher: Mapping[str, np.ndarray], students: Mapping[str, Student], minutes: float
) -> int:
    """Train the students in place, and return the number of views that they saw."""
    model, rng = Distillation(tiles, teacher, students), np.random.default_rng(0)
    optimizer = keras.optimizers.AdamW(RATE / 6, WEIGHT_DECAY, beta_2=0.98, epsilon=1e-8)
    optimizer.exclude_from_weight_decay([each for each in model.trainable_weights if len(each.shape) < 2])
    model.compile(optimizer, dict.fromkeys(students, lambda _, loss: loss))

    def batches() -> Iterator[tuple[np.ndarray, dict[str, np.ndarray]]]:
        unused = dict.fromkeys(students, np.zeros(BATCH, np.float32))
        return ((rng.integers(len(tiles), size=BATCH, dtype=np.int32), unused) for _ in itertools.count())

    model.fit(batches(), epochs=10**6, steps_per_epoch=EPOCH, shuffle=False, verbose=2, callbacks=[_Budget(minutes)])
    return int(optimizer.iterations.numpy()) * BATCH
