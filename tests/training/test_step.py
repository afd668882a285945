import keras
import numpy as np
import pytest
import tensorflow as tf

from minekeras.runs.manifest import Manifest, Settings
from minekeras.steps.pipeline import Pipeline
from minekeras.steps.step import TrainStep
from minekeras.tasks.segment.models import lite
from minekeras.training.hardware import training_copy
from minekeras.training.schedule import Schedule


class Line(Pipeline):
    """Points on y = 2 x."""

    def setup(self):
        pass

    def make_batch(self, indices, rng):
        return (x := indices[:, None].astype(np.float32)), 2 * x


class LeastSquares(TrainStep):
    def default_loss(self):
        return keras.losses.MeanSquaredError()


def manifest(**settings):
    return Manifest("", "", [], {}, Settings(learning_rate=0.1, **settings))


def line(**settings):
    return Line(None, manifest(**settings), range(10), None)


@pytest.mark.parametrize("micro_batch", [None, 1, 2])
def test_micro_batches_give_the_whole_batch_gradient_with_its_penalty(micro_batch):
    dense = keras.layers.Dense(
        1, use_bias=False, kernel_initializer="ones", kernel_regularizer=keras.regularizers.L2(2)
    )
    model, x = keras.Model(x := keras.Input((1,)), dense(x)), tf.constant([[1.0], [2], [3]])
    step = LeastSquares(model, manifest(batch_size=3, micro_batch=micro_batch))
    loss = step.minimize(keras.optimizers.SGD(0.1), model, step.compute_loss, (x, 2 * x))
    assert float(loss) == pytest.approx(14 / 3 + 2)
    assert model.get_weights()[0].item() == pytest.approx(1 + 0.1 * (28 / 3 - 4))


def test_a_data_set_is_one_epoch_in_a_new_order_each_time():
    data = line(batch_size=4).epoch()
    first, second = (np.concatenate([x for x, _ in data]).ravel().tolist() for _ in range(2))
    assert (len(data), sorted(first), sorted(second)) == (3, list(range(10)), list(range(10)))
    assert first != second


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
