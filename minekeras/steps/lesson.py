"""What the trainer asks of a task's training half."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from minekeras.datasets.sample import Sample
from minekeras.io.cache import ArrayCache
from minekeras.networks import replicas
from minekeras.networks.training_layers import FusedAdam
from minekeras.runs.manifest import Manifest

Batch = tuple[Any, ...]


class Lesson[S: Sample](ABC):
    """The data and the update step for one model. The trainer owns the loop, the schedule and the files.

    The default step descends `loss` with one optimiser. A GAN adds to `optimizers` and `variables` and overrides
    `step`; a staged model reads `progress`; a model that is solved rather than descended does so in `settle`.
    """

    def __init__(self, model: keras.Model, manifest: Manifest, samples: Sequence[S], scratch: Path) -> None:
        self.model, self.manifest, self.samples = model, manifest, samples
        self.settings, self.scratch = manifest.settings, scratch
        self.opened = ExitStack()  # What `close` releases.
        self.optimizers = self.make_optimizers()

    @staticmethod
    def builder_arguments(manifest: Manifest) -> dict[str, Any]:
        """What the model's builder needs to know of the data."""
        return {"classes": len(manifest.classes)} if manifest.classes else {}

    @staticmethod
    def assemble(model: keras.Model, manifest: Manifest) -> keras.Model:
        """The run's whole model, given what the builder returned."""
        return model

    @staticmethod
    def borrowed(manifest: Manifest) -> dict[str, str]:
        """Layers of the model that are other trained models, each with the run whose weights it takes."""
        return {}

    @abstractmethod
    def make_batch(self, indices: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """One augmented batch of these examples. It may be called from several threads."""

    @abstractmethod
    def loss(self, batch: Batch) -> tf.Tensor:
        """The mean loss of a batch."""

    @property
    def examples(self) -> int:
        """How many examples make an epoch."""
        return len(self.samples)

    @property
    def variables(self) -> list[keras.Variable]:
        """All that a resumed run must get back."""
        return [*self.model.weights, *(variable for each in self.optimizers for variable in each.variables)]

    def make_optimizers(self) -> list[keras.Optimizer]:
        """The optimisers, built. The schedule scales the rate that each starts with."""
        return [self.adam(self.model.trainable_weights)]

    def adam(self, variables: list[keras.Variable], **options: Any) -> keras.Optimizer:
        """Adam at the run's rate, with decoupled weight decay on the kernels."""
        decay = self.settings.weight_decay or None
        optimizer = FusedAdam(self.settings.learning_rate, epsilon=1e-8, weight_decay=decay, **options)
        optimizer.exclude_from_weight_decay([variable for variable in variables if len(variable.shape) < 2])
        if any(layer.compute_dtype == "float16" for layer in self.model.layers):
            optimizer = keras.optimizers.LossScaleOptimizer(optimizer)
        optimizer.build(variables)
        return optimizer

    def cached(self, prepare: Callable[[int], Sequence[np.ndarray]]) -> ArrayCache:
        """Keep what `prepare` makes of each index on disk, until the lesson is closed."""
        return self.opened.enter_context(closing(ArrayCache(prepare, self.scratch)))

    def limit_passes(self, samples: int) -> None:
        """Take at most this many samples at once, to bound memory, unless the settings name a micro-batch."""
        self.settings = replace(self.settings, micro_batch=self.settings.micro_batch or max(1, samples))

    def step(self, batch: Batch, progress: tf.Tensor) -> dict[str, tf.Tensor]:
        """Update the weights on one replica, and return the losses by name. `progress` runs from 0 to 1."""
        return {"loss": self.descend(self.optimizers[0], self.model.trainable_weights, self.loss, batch)}

    def step_on_own_part(self, batch: Batch, progress: tf.Tensor) -> dict[str, tf.Tensor]:
        """`step` on this replica's part of a whole batch. The replicas' losses add up to the batch's."""
        if tf.distribute.get_strategy().num_replicas_in_sync == 1:
            return self.step(batch, progress)
        part = replicas.own_part(self.settings.batch_size)
        with tf.device("CPU:0"):
            batch = tuple(tensor[part.start : part.stop] for tensor in batch)
        with replicas.holding(part):
            return {name: loss * part.share for name, loss in self.step(batch, progress).items()}

    def settle(self) -> None:  # noqa: B027
        """Bring `model` up to date just before it is validated."""

    def conclude(self, model: keras.Model, validation: Sequence[S]) -> None:  # noqa: B027
        """Make last changes, such as calibration, to the `model` with the best weights."""

    def figures(
        self, model: keras.Model, validation: Sequence[S], scores: dict[str, Any]
    ) -> Iterable[tuple[np.ndarray, str]]:
        """More pictures of the finished `model` for the report, each with its caption."""
        return ()

    def close(self) -> None:
        """Release what the lesson holds."""
        self.opened.close()

    @staticmethod
    def drawn(cumulative: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """`count` random indices, each as likely as its weight. `cumulative` is the weights' running sum."""
        return cumulative.searchsorted(rng.random(count) * cumulative[-1])

    @staticmethod
    def cross_entropy(labels: tf.Tensor, logits: tf.Tensor, smoothing: float) -> tf.Tensor:
        """The mean loss of a classifier, with `smoothing` of each label spread over all classes."""
        truth = tf.one_hot(labels, logits.shape[-1]) * (1 - smoothing) + smoothing / logits.shape[-1]
        return tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(truth, tf.cast(logits, tf.float32)))

    def descend(
        self,
        optimizer: keras.Optimizer,
        variables: list[keras.Variable],
        loss_of: Callable[[Batch], tf.Tensor],
        batch: Batch,
    ) -> tf.Tensor:
        """One update down the gradient of `loss_of(batch)`, taken in micro-batches if the settings ask for it."""
        size, held = tf.shape(batch[0])[0], replicas.held()

        def measure(part: Batch) -> list[tf.Tensor]:
            with tf.GradientTape() as tape:
                loss = loss_of(part) * tf.cast(tf.shape(part[0])[0] / size, tf.float32)
                scaled = optimizer.scale_loss(loss * (held.share if held else 1))  # The replicas' gradients are summed.
            return [loss, *tape.gradient(scaled, variables, unconnected_gradients="zero")]

        micro = self.settings.micro_batch or self.settings.batch_size

        def accumulate(start: tf.Tensor, sums: list[tf.Tensor]) -> tuple[tf.Tensor, list[tf.Tensor]]:
            with replicas.holding(None):  # A pass is on its own, with or without other replicas.
                terms = measure(tuple(tensor[start : start + micro] for tensor in batch))
            return start + micro, [tf.ensure_shape(a + b, a.shape) for a, b in zip(sums, terms, strict=True)]

        if micro < self.settings.batch_size:
            zeros = [tf.zeros(()), *(tf.zeros(variable.shape) for variable in variables)]
            _, results = tf.while_loop(lambda start, _: start < size, accumulate, (0, zeros), parallel_iterations=1)
        else:
            results = measure(batch)
        if held and isinstance(optimizer, keras.optimizers.LossScaleOptimizer):
            # Each replica looks for an overflow in its own gradients alone, yet all must skip the same updates.
            results[1] += replicas.whole(tf.add_n([tf.reduce_sum(0 * gradient) for gradient in results[1:]]))
        optimizer.apply(results[1:], variables)
        return results[0]

    @contextmanager
    def feeding(self, first_step: int) -> Iterator[tf.data.Iterator]:
        """An iterator over `batches` that is run dry afterwards.

        Freeing one while it still prepares a batch deadlocks: it holds the GIL and waits for a thread that needs it.
        """
        with tf.device("CPU:0"):
            more = tf.Variable(True, trainable=False)
        iterator = iter(self.batches(first_step, more))
        try:
            yield iterator
        finally:
            more.assign(False)
            with suppress(tf.errors.OpError):
                deque(iterator, 0)

    def batches(self, first_step: int, more: tf.Variable | bool = True) -> tf.data.Dataset:
        """Batches while `more` holds. Each depends only on the seed and its step, so a resumed run sees the same."""
        seed, size, count = self.manifest.seed, self.settings.batch_size, self.examples

        @lru_cache(maxsize=4)
        def order(epoch: int) -> np.ndarray:
            return np.random.default_rng([seed, 0, epoch]).permutation(count)

        def positions(step: int) -> Iterator[int]:
            return (order(place // count)[place % count] for place in range(step * size, (step + 1) * size))

        def make(step: int) -> tuple[np.ndarray, ...]:
            return self.make_batch(np.fromiter(positions(int(step)), int), np.random.default_rng([seed, 1, int(step)]))

        sample = make(first_step)

        def load(step: tf.Tensor) -> Batch:
            tensors = tf.numpy_function(make, [step], [array.dtype for array in sample])
            return tuple(tf.ensure_shape(tensor, array.shape) for tensor, array in zip(tensors, sample, strict=True))

        as_written = tf.autograph.experimental.do_not_convert
        steps = tf.data.Dataset.counter(first_step).take_while(as_written(lambda _: tf.identity(more)))
        return steps.map(as_written(load), num_parallel_calls=2).prefetch(2)
