import keras
import numpy as np
import pytest
import tensorflow as tf

from minekeras.runs.manifest import Manifest, Settings
from minekeras.steps.lesson import Lesson
from minekeras.tasks.segment.models import lite
from minekeras.training.hardware import training_copy
from minekeras.training.schedule import Schedule


class Line(Lesson):
    """Fits y = w x."""

    @staticmethod
    def builder_arguments(manifest):
        return {}

    def make_batch(self, indices, rng):
        return (indices[:, None].astype(np.float32),)

    def loss(self, batch):
        return tf.reduce_mean((self.model(batch[0]) - 2 * batch[0]) ** 2)


def line(**settings):
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, use_bias=False, kernel_initializer="ones")])
    return Line(model, Manifest("", "", [], {}, Settings(learning_rate=0.1, **settings)), range(10), None)


@pytest.mark.parametrize("micro_batch", [None, 1, 2])
def test_micro_batches_give_the_whole_batch_gradient(micro_batch):
    lesson = line(batch_size=3, micro_batch=micro_batch)
    loss = lesson.descend(
        keras.optimizers.SGD(0.1), lesson.model.weights, lesson.loss, (tf.constant([[1.0], [2], [3]]),)
    )
    assert float(loss) == pytest.approx(14 / 3)
    assert lesson.model.get_weights()[0].item() == pytest.approx(1 + 0.1 * 28 / 3)


def test_each_epoch_shows_each_example_once_wherever_it_starts():
    def seen(first, count):
        return np.concatenate([batch[0] for batch in line(batch_size=4).batches(first).take(count)]).ravel().tolist()

    whole = seen(0, 5)
    assert sorted(whole[:10]) == sorted(whole[10:]) == list(range(10))
    assert whole[:10] != whole[10:]
    assert seen(2, 3) == whole[8:]


def test_feeding_ends_with_no_batch_in_preparation():
    with line(batch_size=4).feeding(0) as batches:
        assert len([next(batches) for _ in range(20)][-1][0]) == 4
    assert next(batches, None) is None


def test_the_training_copy_computes_what_the_model_does():
    model = lite(width=8)
    copy = training_copy(model, "float32")
    images = np.random.default_rng(0).uniform(0, 255, (4, 96, 96, 3)).astype(np.float32)
    np.testing.assert_allclose(copy(images, training=True), model(images, training=True), atol=2e-3)
    for mine, theirs in zip(copy.get_weights(), model.get_weights(), strict=True):
        np.testing.assert_allclose(mine, theirs, rtol=0.01, atol=1e-4)


def test_the_schedule_follows_whichever_budget_runs_out_first():
    schedule = Schedule(Settings(batch_size=10, learning_rate=1, epochs=10, minutes=1), examples=100)
    assert [schedule.progress(*spent) for spent in [(50, 6), (10, 45), (500, 0)]] == [0.5, 0.75, 1]
    assert [schedule.rate_factor(1000, done) for done in (0.5, 1)] == pytest.approx([0.5, 0])
    assert schedule.rate_factor(0, 0) < 0.01
