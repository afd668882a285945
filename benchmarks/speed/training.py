"""One task's training steps, as the trainer takes them: `python -m benchmarks.speed.training TASK DATA`."""

import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import tensorflow as tf

from benchmarks.speed.calls import report
from minekeras.steps.pipeline import Pipeline
from minekeras.steps.step import TrainStep
from minekeras.tasks import task_spec
from minekeras.training.data import read_data
from minekeras.training.hardware import choose_precision, training_copy
from minekeras.training.models import build_model
from minekeras.training.settings import new_manifest

WARM_UP, FEWEST, SECONDS = 2, 3, 1.5


def measure(pipeline: Pipeline, training_step: TrainStep) -> None:
    """Report examples a second, and the share of a step spent waiting for its batch."""
    step = tf.function(training_step.train_step, autograph=False)
    with pipeline.feeding(0) as batches:

        def steps(least: int, seconds: float) -> tuple[int, float, float]:
            count, waited, start = 0, 0.0, time.perf_counter()
            while (now := time.perf_counter()) < start + seconds or count < least:
                taken = batches.get_next()
                waited += time.perf_counter() - now
                [float(loss) for loss in step(taken).values()]
                count += 1
            return count, now - start, waited

        steps(WARM_UP, 0)
        count, seconds, waited = steps(FEWEST, SECONDS)
    report(pipeline.settings.batch_size, count * pipeline.settings.batch_size / seconds, waited / seconds)


if __name__ == "__main__":
    spec = task_spec(sys.argv[1])
    manifest = new_manifest(spec, "lite", {})
    samples = read_data(spec, sys.argv[2], manifest, None).training
    model = training_copy(build_model(manifest), choose_precision(manifest.settings.precision))
    training = spec.training_of("lite")
    step = training.step(model, manifest)
    with (
        TemporaryDirectory() as scratch,
        closing(training.pipeline(model, manifest, samples, Path(scratch), coarse=True)) as made,
    ):
        measure(made, step)
