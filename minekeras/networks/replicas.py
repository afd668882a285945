"""One batch divided among the replicas of a strategy, computed as if it were whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import tensorflow as tf


@dataclass(frozen=True)
class Part:
    """The samples of a batch of `size` that one replica has."""

    start: int
    stop: int
    size: int

    @property
    def share(self) -> float:
        return (self.stop - self.start) / self.size


_part: ContextVar[Part | None] = ContextVar("part", default=None)  # Each replica is traced in a thread of its own.


def own_part(size: int) -> Part:
    """This replica's part of a batch. Parts differ by at most one sample."""
    context = tf.distribute.get_replica_context()
    index, count = int(tf.get_static_value(context.replica_id_in_sync_group)), context.num_replicas_in_sync
    return Part(index * size // count, (index + 1) * size // count, size)


@contextmanager
def holding(part: Part | None) -> Iterator[None]:
    """Within this block, layers and losses see `part` of a batch and consult the other replicas. None: they do not."""
    token = _part.set(part if part and part.share < 1 else None)
    try:
        yield
    finally:
        _part.reset(token)


def held() -> Part | None:
    """The part in hand, if other replicas have the rest."""
    return _part.get()


def whole(partial_sum: Any) -> Any:
    """A sum over this replica's samples, made the sum over the whole batch. Gradients pass through."""
    return tf.distribute.get_replica_context().all_reduce("SUM", partial_sum) if held() else partial_sum
