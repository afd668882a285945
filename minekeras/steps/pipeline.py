"""From a task's samples to batches of `(x, y)`."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from minekeras.datasets.sample import Sample
from minekeras.datasets.unlabelled import UnlabelledImage
from minekeras.io.cache import ArrayCache
from minekeras.runs.graph import Engine
from minekeras.runs.manifest import Manifest
from minekeras.steps.teacher import Teacher

Batch = tuple[Any, ...]  # x and y, each an array or a tuple or dict of arrays.
_as_written = tf.autograph.experimental.do_not_convert


def stacked(examples: Sequence[Batch]) -> Batch:
    """Examples of one structure as a batch."""
    return tuple(keras.tree.map_structure(lambda *arrays: np.stack(arrays), *examples))


def weighted_indices(cumulative: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` random indices, each as likely as its weight. `cumulative` is the weights' running sum."""
    return cumulative.searchsorted(rng.random(count) * cumulative[-1])


class Pipeline[S: Sample](ABC):
    """Makes one model's batches. What it prepares is kept in unnamed files in `scratch`.

    Without `training`, nothing is augmented. With `coarse`, a map of labels may be smaller than the model's output,
    where that makes the step quicker. Only the trainer gives `unlabelled` images.
    """

    teacher_taps: tuple[int, ...] = (2, 5, 8, 11)  # The blocks of a teacher that `consult` gets.

    def __init__(
        self,
        model: keras.Model,
        manifest: Manifest,
        samples: Sequence[S],
        scratch: Path,
        *,
        training: bool = True,
        coarse: bool = False,
        unlabelled: Sequence[UnlabelledImage] = (),
    ) -> None:
        self.model, self.manifest, self.samples, self.scratch = model, manifest, samples, scratch
        self.settings, self.options = manifest.settings, manifest.settings.options
        self.training, self.coarse, self.unlabelled = training, coarse, unlabelled
        self.opened = ExitStack()
        self.setup()

    @abstractmethod
    def setup(self) -> None:
        """Prepare what the batches are made from."""

    @abstractmethod
    def make_batch(self, indices: np.ndarray, rng: np.random.Generator) -> Batch:
        """One batch of these examples. It may be called from several threads."""

    @property
    def examples(self) -> int:
        """How many examples make an epoch."""
        return len(self.samples)

    def singles(self) -> Iterator[tuple[np.ndarray, int]]:
        """The examples that the trainer fits a `solved` model to."""
        raise NotImplementedError

    def consult(self, teacher: Teacher, deadline: float) -> None:
        """Before any batch: keep what a teacher makes of the images, until `time.monotonic` passes `deadline`."""
        raise NotImplementedError

    def round_at(self, step: int, progress: float) -> int:
        """Which round of pseudo-labels is due. In round 0 there are none."""
        return 0

    def relabel(self, network: Engine, number: int, deadline: float) -> None:
        """Have `network` label the unlabelled images for a round. No batch is being made meanwhile."""
        raise NotImplementedError

    def cached(self, prepare: Callable[[int], Sequence[np.ndarray]]) -> ArrayCache:
        """Keep what `prepare` makes of each index on disk, until the pipeline is closed."""
        return self.opened.enter_context(closing(ArrayCache(prepare, self.scratch)))

    def close(self) -> None:
        """Give the disk space back."""
        self.opened.close()

    def __del__(self) -> None:  # A user's data set has no other end.
        self.close()

    def _order(self, epoch: int) -> np.ndarray:
        return np.random.default_rng([self.manifest.seed, 0, epoch]).permutation(self.examples)

    def _loader(self, make: Callable[[int], Batch], first: int, size: int | None) -> Callable[[tf.Tensor], Batch]:
        """`make` as a function for `Dataset.map`."""
        sample = make(first)
        arrays = tf.nest.flatten(sample)

        def load(step: tf.Tensor) -> Batch:
            made = tf.numpy_function(lambda n: tf.nest.flatten(make(int(n))), [step], [a.dtype for a in arrays])
            shaped = [tf.ensure_shape(tensor, (size, *a.shape[1:])) for tensor, a in zip(made, arrays, strict=True)]
            return tuple(tf.nest.pack_sequence_as(sample, shaped))

        return _as_written(load)

    def epoch(self) -> tf.data.Dataset:
        """Each example once. In training, every pass has an order and augmentations of its own.

        It prepares nothing ahead, so that an iterator may be dropped at any time; see `feeding`.
        """
        seed, size, order = self.manifest.seed, self.settings.batch_size, lru_cache(2)(self._order)
        steps = -(-self.examples // size)

        def make(step: int) -> Batch:
            indices = order(step // steps) if self.training else np.arange(self.examples)
            return self.make_batch(indices[step % steps * size :][:size], np.random.default_rng([seed, 1, step]))

        numbers = tf.data.Dataset.range(steps)
        if self.training:
            drawn = tf.data.Dataset.random(seed, rerandomize_each_iteration=True).take(1)
            numbers = drawn.flat_map(_as_written(lambda n: tf.data.Dataset.range(n * steps, (n + 1) * steps)))
        options = tf.data.Options()
        options.autotune.enabled = False
        batches = numbers.map(self._loader(make, 0, None)).with_options(options)
        return batches.apply(tf.data.experimental.assert_cardinality(steps))

    def batches(self, first_step: int, more: tf.Variable | bool = True) -> tf.data.Dataset:
        """Batches while `more` holds. Each depends only on the seed and its step, so a resumed run sees the same."""
        seed, size, count, order = (
            self.manifest.seed,
            self.settings.batch_size,
            self.examples,
            lru_cache(4)(self._order),
        )

        def make(step: int) -> Batch:
            indices = [order(place // count)[place % count] for place in range(step * size, (step + 1) * size)]
            return self.make_batch(np.array(indices), np.random.default_rng([seed, 1, step]))

        steps = tf.data.Dataset.counter(first_step).take_while(_as_written(lambda _: tf.identity(more)))
        return steps.map(self._loader(make, first_step, size), num_parallel_calls=2).prefetch(2)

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
