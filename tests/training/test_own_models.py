"""A user's own model, loss and callbacks."""

import csv
import json

import keras
import numpy as np
import pytest
import tensorflow as tf
from commands import released
from helpers import scene

import minekeras
from minekeras import UserError
from minekeras.tasks.detect.models.decode import detector
from minekeras.tasks.laser.losses import StructLoss
from minekeras.training.state import State

BUILDER = """
import keras

class Gain(keras.Layer):
    def __init__(self, start):
        super().__init__()
        self.start = start

    def build(self, shape):
        self.gain = self.add_weight((), keras.initializers.Constant(self.start))

    def call(self, x):
        return x * self.gain

def build(classes):
    image = keras.Input((None, None, 3))
    x = Gain(1.5)(keras.layers.Lambda(lambda x: x / 64 - 2)(image))
    fine = keras.layers.Conv2D(8, 3, padding="same", activation="relu")(x)
    coarse = keras.layers.UpSampling2D()(keras.layers.MaxPool2D()(fine))
    return keras.Model(image, keras.layers.Conv2D(classes, 1)(fine + coarse))
"""
QUICK = {"batch_size": 7, "crop": 32, "dark": False, "learning_rate": 0.03}


def convolution(channels=3, shape=(None, None, 3), **options):
    return keras.Sequential(
        [keras.Input(shape), keras.layers.Rescaling(1 / 64, -2), keras.layers.Conv2D(channels, 1, **options)]
    )


def test_a_run_with_unregistered_layers_predicts_exports_and_resumes(scenes, tmp_path):
    (file := tmp_path / "my.py").write_text(BUILDER)
    out, image = tmp_path / "run", scene(0, size=(61, 47))[0]
    run = minekeras.train("segment", scenes, out, model=f"{file}:build", steps=60, tensorboard=True, **QUICK)
    assert run.scores["miou"] > 0.8
    assert str(tmp_path) not in (out / "manifest.json").read_text()
    predictor = minekeras.load(run)
    assert predictor.predict(image).raw.mask.shape == (47, 61)
    minekeras.export(run, tmp_path / "served", format="savedmodel")
    exported, feed = minekeras.load(tmp_path / "served"), predictor.feed(image)
    np.testing.assert_allclose(exported.network(*feed)[0], predictor.network(*feed)[0], rtol=1e-3, atol=1e-3)
    with pytest.raises(UserError, match="give the model again"):
        minekeras.train("segment", scenes, out, resume=True, steps=61)
    assert minekeras.load(run).manifest.status == "finished"

    events = (e for path in (out / "tensorboard").iterdir() for e in tf.compat.v1.train.summary_iterator(str(path)))
    assert {"loss", "val_miou", "validation/0"} <= {value.tag for event in events for value in event.summary.value}
    minekeras.train("segment", scenes, out, model=f"{file}:build", resume=True, steps=62, bare=True)
    assert State.load(out / "resume.npz").step == 62


class Pooled(keras.Model):
    def __init__(self, classes):
        super().__init__()
        self.classes, self.dense = classes, keras.layers.Dense(classes)

    def call(self, x):
        return self.dense(keras.ops.mean(x, axis=tuple(range(1, len(x.shape) - 1))) / 255)


def sensors(classes, inputs):
    raw = [keras.Input((each.samples, each.channels)) for each in inputs]
    means = keras.layers.Concatenate()([keras.layers.GlobalAveragePooling1D()(each) for each in raw])
    return keras.Model(raw, keras.layers.Dense(classes)(means))


def boxes(classes):
    return detector(
        lambda x: [keras.layers.AvgPool2D(n)(x) for n in (8, 16, 32)], [-4] * classes, (None, None, 3), "own"
    )


def painter(classes):
    inputs = [keras.Input(shape) for shape in ((None, None, 1), (None, None, classes + 3), (classes + 12,))]
    style = keras.layers.Reshape((1, 1, 3))(keras.layers.Dense(3)(inputs[2]))
    return keras.Model(inputs, keras.layers.Conv2D(3, 1)(keras.layers.Concatenate()(inputs[:2])) + style)


@pytest.mark.parametrize(
    ("task", "model", "options"),
    [
        ("texture", Pooled, {}),
        ("cutting", sensors, {"window": 0.32}),
        ("detect", boxes, {}),
        ("generate", painter, {"crop": 32, "inception": "none"}),
        ("enhance", lambda: convolution(), {"crop": 32}),
        ("laser", lambda: convolution(2), {"crop": 32}),
        ("texture", lambda classes: minekeras.create_model("texture", classes=classes, width=4), {}),
    ],
)
def test_each_kind_of_builder_trains_and_resumes(task, model, options, tmp_path):
    minekeras.train(task, released(task)[1], tmp_path, model=model, steps=2, batch_size=2, bare=True, **options)
    minekeras.train(task, released(task)[1], tmp_path, model=model, resume=True, bare=True)
    row = State.load(tmp_path / "resume.npz").history[-1]
    assert np.isfinite(row["generator_loss" if task == "generate" else "loss"])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda: convolution(5), r"give \(batch, height, width, 3\)"),
        (lambda: convolution(strides=2), r"it gives \(2, 48, 64, 3\)"),
        (lambda: convolution(activation="softmax"), "logits are needed"),
        (lambda: convolution(shape=(64, 64, 3)), "as None"),
        (lambda depth: None, "may take: input_shape, classes"),
        (lambda: 3, "must return a keras.Model"),
        ("absent.py:build", "no file absent.py"),
    ],
)
def test_a_model_that_does_not_fit_is_told_why(model, message, scenes, tmp_path):
    with pytest.raises(UserError, match=message):
        minekeras.train("segment", scenes, tmp_path / "run", model=model)
    assert not (tmp_path / "run").exists()


def test_a_loss_refuses_a_model_that_it_does_not_fit():
    with pytest.raises(UserError, match="labels of its own"):
        StructLoss()(np.zeros((1, 8, 8)), np.zeros((1, 8, 8, 3)))
    with pytest.raises(UserError, match="cannot train with that loss"):
        minekeras.create_model("enhance", "gamma").compile(loss="mse")


def test_keras_callbacks_see_epochs_set_the_rate_and_stop(scenes, tmp_path):
    model, batches, made = convolution(), [], keras.callbacks
    callbacks = [
        made.LearningRateScheduler(lambda epoch: 0.02 / (epoch + 1)),
        made.EarlyStopping("val_miou", min_delta=2, patience=2, restore_best_weights=True),
        made.CSVLogger(tmp_path / "log.csv"),
        made.ModelCheckpoint(tmp_path / "{epoch}.keras"),
        made.LambdaCallback(on_train_batch_end=lambda batch, logs: batches.append(batch)),
    ]
    out = tmp_path / "run"
    options = QUICK | {"crop": 64, "keep_checkpoints": True, "bare": True}
    run = minekeras.train("segment", scenes, out, model=model, epochs=50, callbacks=callbacks, **options)
    rows = list(csv.DictReader((tmp_path / "log.csv").read_text().splitlines()))
    assert (run.status, batches, len(list((out / "checkpoints").iterdir()))) == ("finished", [0, 1] * 3, 3)
    assert [float(row["learning_rate"]) for row in rows] == pytest.approx([0.02, 0.01, 0.02 / 3])
    assert float(rows[-1]["val_loss"]) < float(rows[0]["val_loss"])
    first = keras.saving.load_model(tmp_path / "1.keras").get_weights()
    np.testing.assert_equal(minekeras.load_keras(run).get_weights(), first)
    np.testing.assert_equal(model.get_weights(), first)


def test_a_plateau_lowers_the_rate_for_good_and_a_compiled_loss_is_kept(scenes, tmp_path):
    model = convolution()
    model.compile(loss=lambda y_true, y_pred: 0 * y_pred + 7)
    plateau = keras.callbacks.ReduceLROnPlateau(factor=0.5, patience=1)
    minekeras.train("segment", scenes, tmp_path, model=model, epochs=4, callbacks=[plateau], bare=True, **QUICK)
    history = State.load(tmp_path / "resume.npz").history
    assert [row["learning_rate"] for row in history] == pytest.approx([0.03, 0.03, 0.015, 0.0075])
    assert history[0]["loss"] == pytest.approx(7)
    assert json.loads((tmp_path / "manifest.json").read_text())["model"] == "custom"
    with pytest.raises(UserError, match="Give that again"):
        minekeras.train("segment", scenes, tmp_path, resume=True)
