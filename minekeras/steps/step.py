"""The training step, which both `Model.fit` and the trainer run."""

from collections.abc import Callable, Iterable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from minekeras.errors import UserError
from minekeras.networks import replicas
from minekeras.networks.calls import call_model
from minekeras.networks.layers import serializable
from minekeras.networks.onednn import paired
from minekeras.networks.training_layers import for_training
from minekeras.runs.manifest import Manifest
from minekeras.steps.pipeline import Batch

EMA_REACH = 20  # The average reaches back over about one in this many of the steps so far.
Logs = dict[str, tf.Tensor]
LossOf = Callable[[Batch], tf.Tensor]


@serializable
class InternalLoss(keras.losses.Loss):
    """Stands for a loss that needs more than `y_true` and `y_pred`, so that only its model's step can compute it."""

    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        raise UserError(f"the loss {self.name} is part of its own model's training step, and fits no other model")


class TrainStep:
    """Updates `model` on one batch. The default minimises `loss` of the first output with one optimiser.

    A GAN adds to `optimizers` and `variables`, and overrides `train_step`. A staged model overrides `compute_loss`,
    and may read its optimiser's `iterations`. A step reads sizes from the batch, as a model may be made without data.
    """

    loss_names: tuple[str, ...] = ("loss",)  # What `train_step` returns. The last is that of `compute_loss`.
    targets: tuple[str, ...] = ()  # The keys of `y`, if it is a dict.
    optimizer_class: type[keras.optimizers.Adam] = keras.optimizers.Adam

    def __init__(self, model: keras.Model, manifest: Manifest, loss: Any = None) -> None:
        self.model, self.manifest = model, manifest
        self.settings, self.options = manifest.settings, manifest.settings.options
        self.live = model  # The network whose weights get the gradients.
        self.update_metrics: Callable[[tf.Tensor, tf.Tensor], object] = lambda y_true, y_pred: None
        self.setup()
        self.loss = own = self.default_loss()
        if loss is not None:
            if not (isinstance(loss, str) or callable(loss)):
                raise UserError("give one loss, which is taken of the model's first output")
            given = keras.losses.get(loss)
            if isinstance(own, InternalLoss) != isinstance(given, InternalLoss):
                raise UserError(f"this {manifest.task} model cannot train with that loss. Its own is {own.name}")
            self.loss = given
        self.has_own_loss = self.loss is own
        self.optimizers = self.make_optimizers()

    def setup(self) -> None:
        """Build what else the step needs."""

    def default_loss(self) -> keras.Loss:
        """The model's own loss."""
        raise NotImplementedError

    def default_metrics(self) -> list[Any]:
        """What `Model.fit` shows besides the losses."""
        return []

    def make_optimizers(self) -> list[keras.Optimizer]:
        """The optimisers, built. The schedule scales the rate that each starts with."""
        return [self.adam(self.live.trainable_weights)]

    @property
    def variables(self) -> list[keras.Variable]:
        """All that a resumed run must get back, in the order of `resume.npz`."""
        copy = [] if self.live is self.model else self.live.weights
        return [*self.model.weights, *(variable for each in self.optimizers for variable in each.variables), *copy]

    def adam(self, variables: list[keras.Variable], **options: Any) -> keras.Optimizer:
        """Adam at the run's rate, with decoupled weight decay on the kernels."""
        decay = self.settings.weight_decay or None
        optimizer = self.optimizer_class(self.settings.learning_rate, epsilon=1e-8, weight_decay=decay, **options)
        optimizer.exclude_from_weight_decay([variable for variable in variables if len(variable.shape) < 2])
        if any(layer.compute_dtype == "float16" for layer in self.model._flatten_layers()):
            optimizer = keras.optimizers.LossScaleOptimizer(optimizer)
        optimizer.build(variables)
        return optimizer

    def forward(self, batch: Batch, training: bool) -> tf.Tensor:
        """`y_pred`: the first output, in float32."""
        inputs = [tf.cast(each, tf.float32) for each in tf.nest.flatten(batch[0])]
        return tf.cast(call_model(self.live if training else self.model, inputs, training)[0], tf.float32)

    def apply_loss(self, y_true: tf.Tensor, y_pred: tf.Tensor, *sample_weight: tf.Tensor) -> tf.Tensor:
        """The mean of `loss`. Calling a `keras.Loss` would also divide by the number of replicas."""
        self.update_metrics(y_true, y_pred)
        if sample_weight:
            return tf.reduce_mean(self.loss(y_true, y_pred, *sample_weight))
        return tf.reduce_mean(getattr(self.loss, "call", self.loss)(tf.cast(y_true, tf.float32), y_pred))

    def compute_loss(self, batch: Batch, training: bool = True) -> tf.Tensor:
        """The mean loss of a batch."""
        return self.apply_loss(batch[1], self.forward(batch, training), *batch[2:])

    def train_step(self, batch: Batch) -> Logs:
        """Update the weights on one replica, and return the losses by name."""
        return {"loss": self.minimize(self.optimizers[0], self.live, self.compute_loss, batch)}

    def solve(self, examples: Iterable[tuple[np.ndarray, int]]) -> None:
        """Fit a `solved` model in one go, to single examples."""
        raise NotImplementedError

    def micro_batch(self, batch: Batch) -> int | None:
        """The most samples in one pass, unless the settings name it. It bounds memory."""
        return None

    def minimize(self, optimizer: keras.Optimizer, network: keras.Model, loss_of: LossOf, batch: Batch) -> tf.Tensor:
        """One update of `network` down the gradient of `loss_of(batch)` and its own penalties, in micro-batches."""
        first, held, variables = tf.nest.flatten(batch)[0], replicas.held(), network.trainable_weights
        size, whole = tf.shape(first)[0], held.size if held else first.shape[0]
        share = held.share if held else 1 / tf.distribute.get_strategy().num_replicas_in_sync  # Gradients are summed.
        micro = self.settings.micro_batch or self.micro_batch(batch)

        def measure(part: Batch) -> list[tf.Tensor]:
            with tf.GradientTape() as tape:
                loss = loss_of(part if replicas.held() else paired(part))
                loss = sum((tf.cast(penalty, tf.float32) for penalty in network.losses), loss)
                loss *= tf.cast(tf.shape(tf.nest.flatten(part)[0])[0] / size, tf.float32)
                scaled = optimizer.scale_loss(loss * share)
            return [loss, *tape.gradient(scaled, variables, unconnected_gradients="zero")]

        def accumulate(start: tf.Tensor, sums: list[tf.Tensor]) -> tuple[tf.Tensor, list[tf.Tensor]]:
            with replicas.holding(None):  # A pass is on its own, with or without other replicas.
                terms = measure(tf.nest.map_structure(lambda tensor: tensor[start : start + micro], batch))
            return start + micro, [tf.ensure_shape(a + b, a.shape) for a, b in zip(sums, terms, strict=True)]

        if micro and (whole is None or micro < whole):
            zeros = [tf.zeros(()), *(tf.zeros(variable.shape) for variable in variables)]
            _, results = tf.while_loop(lambda start, _: start < size, accumulate, (0, zeros), parallel_iterations=1)
        else:
            results = measure(batch)
        if held and isinstance(optimizer, keras.optimizers.LossScaleOptimizer):
            # Each replica looks for an overflow in its own gradients alone, yet all must skip the same updates.
            results[1] += replicas.whole(tf.add_n([tf.reduce_sum(0 * gradient) for gradient in results[1:]]))
        optimizer.apply(results[1:], variables)
        return results[0]


class EmaStep(TrainStep):
    """Trains a copy, `live`. `model`, which is validated and saved, is an exponential moving average (EMA) of it.

    That smooths a GAN's oscillation, and the statistics of batch normalisation, which jump with each small batch.
    """

    def setup(self) -> None:
        self.live = for_training(self.model)

    def update_ema(self) -> None:
        """Move `model` towards `live`, or all the way without the option `average`."""
        steps = tf.cast(self.optimizers[0].iterations, tf.float32)
        share = tf.maximum(EMA_REACH / (steps + EMA_REACH - 1), 1e-3) if self.options.get("average", True) else 1.0
        for average, weight in zip(self.model.weights, self.live.weights, strict=True):
            average.assign(average + share * (weight - average))

    def train_step(self, batch: Batch) -> Logs:
        logs = super().train_step(batch)
        self.update_ema()
        return logs
