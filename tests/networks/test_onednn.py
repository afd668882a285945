from types import SimpleNamespace

import keras
import numpy as np
import pytest
import tensorflow as tf

from minekeras.networks import onednn
from minekeras.networks.calls import KerasNetwork, call_model
from minekeras.steps.step import TrainStep


@pytest.fixture
def slow_singles(monkeypatch):
    monkeypatch.setattr(onednn, "singles_are_slow", lambda: True)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_network_sees_no_single_and_answers_the_same(slow_singles, count):
    x, batch = keras.Input((2,)), np.arange(2 * count, dtype="f").reshape(count, 2)
    sizes = keras.layers.Lambda(lambda x: 0 * x + tf.cast(tf.shape(x)[0], tf.float32), (2,))(x)
    model = keras.Model(x, [2 * x, sizes])
    for doubled, seen in (KerasNetwork(model)(batch), call_model(model, [batch])):
        assert np.array_equal(doubled, 2 * batch)
        assert (np.asarray(seen) == max(count, 2)).all()


def test_a_last_pass_of_one_keeps_its_weight_in_the_update(slow_singles):
    step = SimpleNamespace(settings=SimpleNamespace(micro_batch=2))
    network = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")])
    optimizer, smallest = keras.optimizers.SGD(1.0), tf.Variable(9)
    optimizer.build(network.trainable_weights)

    def loss_of(batch):
        smallest.assign(tf.minimum(smallest, tf.shape(batch[0])[0]))
        return tf.reduce_mean(network(batch[0]))

    tf.function(lambda x: TrainStep.minimize(step, optimizer, network, loss_of, (x,)), autograph=False)(
        tf.constant([[1.0], [2.0], [6.0]])
    )
    assert network.get_weights()[0].item() == pytest.approx(-3)
    assert int(smallest) == 2
