"""Several processes that train one run, joined through `TF_CONFIG`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import tensorflow as tf

from minekeras.console import muted_stderr, say
from minekeras.errors import UserError
from minekeras.training.workers import Workers

_GROUP = 1_000_000  # Of our own collective operations. A strategy numbers its groups from 1.
_WORD = 8
_LOST = (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError, tf.errors.DeadlineExceededError)


class Cluster(Workers):
    """All processes of `TF_CONFIG`. They talk over TensorFlow's own connections."""

    def __init__(self, addresses: tuple[str, ...], rank: int) -> None:
        self.addresses, self.rank, self.size = addresses, rank, len(addresses)
        self._keys: dict[tuple[int, ...], int] = {}
        say(f"waiting for the other workers of {', '.join(addresses)}")
        try:
            with muted_stderr():
                self.strategy = tf.distribute.MultiWorkerMirroredStrategy()
        except RuntimeError:
            raise UserError(
                "TF_CONFIG: this process has already used TensorFlow. Train first, or in a new one"
            ) from None
        except tf.errors.OpError as error:
            raise UserError(f"TF_CONFIG: cannot join as {addresses[rank]} ({error.message.splitlines()[0]})") from None

    def _sum(self, array: np.ndarray) -> np.ndarray:
        """Exact, as all but one process give zeros. TensorFlow keeps a record of each key, so keys are used again."""
        key = self._keys.setdefault(array.shape, len(self._keys) + 1)
        with tf.device("CPU:0"):
            total = tf.raw_ops.CollectiveReduceV2(
                input=array,
                group_size=self.size,
                group_key=_GROUP,
                instance_key=key,
                ordering_token=[],
                merge_op="Add",
                final_op="Id",
            )
        return np.asarray(total)

    def gather(self, *values: float) -> np.ndarray:
        table = np.zeros((self.size, len(values)))
        table[self.rank] = values
        return self._sum(table)

    def share(self, data: bytes, sender: int = 0) -> bytes:
        length = int(self.gather(len(data))[sender, 0])
        words = np.zeros(length // _WORD + 1, np.int64)
        if self.rank == sender:
            words.view(np.uint8)[:length] = np.frombuffer(data, np.uint8)
        return self._sum(words).tobytes()[:length]

    @contextmanager
    def together(self) -> Iterator[None]:
        message = ""
        try:
            yield
        except (UserError, OSError) as error:
            message = str(error)
        if (failed := np.flatnonzero(self.gather(bool(message))[:, 0])).size:
            first = self.share(message.encode(errors="replace"), int(failed[0])).decode()
            raise UserError(message or f"worker {self.addresses[failed[0]]}: {first}")


@cache
def _join(addresses: tuple[str, ...], rank: int) -> Cluster:
    """A process can join only once."""
    return Cluster(addresses, rank)


@contextmanager
def joined(addresses: list[str], rank: int) -> Iterator[Cluster]:
    """The cluster. Within this block, the loss of a worker becomes one message."""
    cluster = _join(tuple(addresses), rank)
    try:
        yield cluster
    except _LOST as error:
        raise UserError(
            "lost contact with another worker; its own log may say why. Start all again with --resume"
        ) from error
