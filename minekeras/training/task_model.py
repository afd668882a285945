"""A task's network as a Keras model that trains by the task's own step."""

import json
from dataclasses import asdict
from typing import Any, Self

import keras
import tensorflow as tf

from minekeras.errors import UserError
from minekeras.networks.layers import serializable
from minekeras.runs.manifest import Manifest, Settings
from minekeras.steps.pipeline import Batch
from minekeras.steps.step import Logs
from minekeras.tasks import task_spec
from minekeras.training.settings import without_folders


@serializable
class TaskModel(keras.Model):
    """A functional model that shares the layers of `network`. Compiling it makes its `step`, a `TrainStep`.

    `compile` takes the model's own optimiser, loss and metrics where none are given. A critic, and the copy that an
    average follows, belong to the step, so they are neither among the weights nor saved.
    """

    def __init__(self, network: keras.Model, manifest: Manifest, assembled: bool = False) -> None:
        super().__init__(network.input, network.output, name=network.name)
        self.manifest, self.solved = manifest, task_spec(manifest.task).model(manifest.model).solved
        self.assembled = assembled  # Whether it has what a run puts around its network.

    def compile(self, optimizer: Any = None, loss: Any = None, *, metrics: Any = None, **options: Any) -> None:
        network = keras.Model(self.input, self.output, name=self.name)
        step = task_spec(self.manifest.task).training_of(self.manifest.model).step(network, self.manifest, loss)
        if optimizer is not None and step.optimizers:
            step.optimizers[0] = keras.optimizers.get(optimizer)
        metrics = step.default_metrics() if metrics is None else metrics
        super().compile(next(iter(step.optimizers), None), step.loss, **{"jit_compile": False, **options})
        self.step, self.averaging, self.own_optimizer = step, True, optimizer is None
        self.trackers = [keras.metrics.Mean(name) for name in step.loss_names if name != "loss"]
        self.scores = [_metric(each) for each in keras.tree.flatten(metrics)]
        step.update_metrics = lambda y_true, y_pred: [each.update_state(y_true, y_pred) for each in self.scores]

    @property
    def metrics(self) -> list[keras.Metric]:
        return [self._loss_tracker, *self.trackers, *self.scores] if self.compiled else []

    def _checked(self, batch: Batch) -> Batch:
        if set(batch[1] if isinstance(batch[1], dict) else ()) != set(self.step.targets):
            raise UserError(f"these batches are not for {self.manifest.model}. Give `make_dataset` this model")
        return batch

    def _averaged(self, losses: Logs, batch: Batch) -> Logs:
        size = tf.shape(tf.nest.flatten(batch)[0])[0]
        trackers = [tracker for tracker in (self._loss_tracker, *self.trackers) if tracker.name in {"loss", *losses}]
        for tracker in trackers:
            tracker.update_state(losses.get(tracker.name, [*losses.values()][-1]), size)
        return {metric.name: metric.result() for metric in (*trackers, *self.scores)}

    def train_step(self, data: Batch) -> Logs:
        """One update. The trainer turns `averaging` off, and gets the batch's own losses."""
        losses = self.step.train_step(self._checked(data))
        if not self.averaging:
            return losses
        return self.test_step(data) if self.solved else self._averaged(losses, data)

    def test_step(self, data: Batch) -> Logs:
        return self._averaged({"loss": self.step.compute_loss(self._checked(data), training=False)}, data)

    def fit(self, x: Any = None, y: Any = None, *arguments: Any, **options: Any) -> keras.callbacks.History:
        """Keras's `fit`. An SVM is first solved on one pass over the data, and the epochs then only report."""
        if self.solved:
            self.step.solve(x.unbatch().as_numpy_iterator() if y is None else zip(x, y, strict=True))
        elif self.step.live is not self.step.model:  # The weights may have been loaded or frozen since `compile`.
            self.step.live.set_weights(self.get_weights())
            for copy, layer in zip(self.step.live.layers, self.layers, strict=True):
                copy.trainable = layer.trainable
        options.setdefault("shuffle", not isinstance(x, tf.data.Dataset))  # Or Keras warns that it cannot.
        return super().fit(x, y, *arguments, **options)

    def get_config(self) -> dict[str, Any]:
        network, manifest = keras.Model(self.input, self.output, name=self.name), self.manifest
        settings = without_folders(task_spec(manifest.task), manifest).settings
        facts = [manifest.task, manifest.model, manifest.classes, manifest.preprocessing]
        return {
            "network": network.get_config(),
            "manifest": json.dumps([*facts, asdict(settings), sorted(manifest.trained_on)]),
            "assembled": self.assembled,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        *facts, settings, seen = json.loads(config["manifest"])
        manifest = Manifest(*facts[:4], settings=Settings(**settings), inherited=seen)  # type: ignore[misc]
        return cls(keras.Model.from_config(config["network"], custom_objects), manifest, config["assembled"])

    def compile_from_config(self, config: dict[str, Any]) -> None:
        stored = keras.saving.deserialize_keras_object(config)
        self.compile(stored["optimizer"], stored["loss"])
        if self.optimizer:
            self.optimizer.build(self.step.live.trainable_weights)


def _metric(metric: Any) -> keras.Metric:
    """Of a metric, a function or a name. "accuracy" is of class indices, as all labels here are."""
    found = (
        keras.metrics.SparseCategoricalAccuracy(metric) if metric in ("accuracy", "acc") else keras.metrics.get(metric)
    )
    return found if isinstance(found, keras.Metric) else keras.metrics.MeanMetricWrapper(found, found.__name__)
