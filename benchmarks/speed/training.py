"""One task's training steps, as the trainer takes them: `python -m benchmarks.speed.training TASK DATA`."""

import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import tensorflow as tf

from benchmarks.speed.calls import report
from minekeras.runs.manifest import Manifest
from minekeras.steps.lesson import Batch, Lesson
from minekeras.tasks import task_spec
from minekeras.training.data import read_data
from minekeras.training.hardware import choose_precision, training_copy
from minekeras.training.models import build_model
from minekeras.training.settings import new_settings

WARM_UP, ROUNDS, SECONDS = 4, 2, 0.6


def measure(lesson: Lesson) -> None:
    """Report examples a second, the share of a step spent waiting for its batch, and the share that data costs.

    Batches are made on the cores that train, so they cost time even if no step waits. That cost is found by also
    stepping on one batch again and again.
    """
    step = tf.function(lambda batch: lesson.step(batch, tf.constant(0.5)), autograph=False)

    def steps(batch: Callable[[], Batch], seconds: float, least: int = 1) -> tuple[int, float, float]:
        count, waited, start = 0, 0.0, time.perf_counter()
        while (now := time.perf_counter()) < start + seconds or count < least:
            taken = batch()
            waited += time.perf_counter() - now
            [float(loss) for loss in step(taken).values()]
            count += 1
        return count, now - start, waited

    with lesson.feeding(0) as batches:
        one = next(batches)
        steps(batches.get_next, 0, WARM_UP)
        rounds = [(*steps(batches.get_next, 2 * SECONDS), *steps(lambda: one, SECONDS)) for _ in range(ROUNDS)]
    count, seconds, waited, unfed_count, unfed_seconds, _ = map(sum, zip(*rounds, strict=True))
    cost = 1 - (unfed_seconds / unfed_count) / (seconds / count)
    report(lesson.settings.batch_size, count * lesson.settings.batch_size / seconds, waited / seconds, max(0, cost))


if __name__ == "__main__":
    spec = task_spec(sys.argv[1])
    manifest = Manifest(spec.name, "lite", [], {}, new_settings(spec, "lite", {}, None, None), 0)
    samples = read_data(spec, sys.argv[2], manifest, None).training
    model = training_copy(build_model(manifest), choose_precision(manifest.settings.precision))
    with (
        TemporaryDirectory() as scratch,
        closing(spec.lesson_class("lite")(model, manifest, samples, Path(scratch))) as made,
    ):
        measure(made)
