"""The processes that train one run. This module imports no TensorFlow, so mistakes show at once."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from minekeras.errors import UserError

_EXAMPLE = '{"cluster": {"worker": ["host1:2222", "host2:2222"]}, "task": {"type": "worker", "index": 0}}'


class Workers:
    """A process that trains alone. In a `Cluster`, all must make the same calls in the same order."""

    rank, size = 0, 1

    @property
    def chief(self) -> bool:
        """Whether this process decides and writes."""
        return self.rank == 0

    def gather(self, *values: float) -> np.ndarray:
        """Every process's values, a row each. The chief's is the first."""
        return np.array([values], float)

    def share(self, data: bytes, sender: int = 0) -> bytes:
        """The `data` of one process, by default the chief."""
        return data

    @contextmanager
    def together(self) -> Iterator[None]:
        """Wait for all at the end of this block. A `UserError` in one process then stops all, with its message."""
        yield


def cluster_members() -> tuple[list[str], int] | None:
    """The addresses in `TF_CONFIG`, the chief's first, and this process's place among them. None if it is alone."""
    try:
        config = json.loads(os.environ.get("TF_CONFIG", "").strip() or "{}")
        if not (jobs := config.get("cluster")):
            return None
        if others := jobs.keys() - {"chief", "worker"}:
            raise UserError(f"TF_CONFIG: has the job {min(others)!r}, but only 'chief' and 'worker' are used")
        chiefs, kind, index = jobs.get("chief", []), config["task"]["type"], config["task"]["index"]
        addresses = chiefs + jobs.get("worker", [])
        ports = [int(address.rpartition(":")[2]) for address in addresses if address.rpartition(":")[0]]
        if len(chiefs) > 1 or not len(ports) == len(set(addresses)) == len(addresses):
            raise ValueError
        if not (0 <= int(index) < len(jobs[kind]) and all(0 < port < 2**16 for port in ports)):
            raise ValueError
    except ValueError, TypeError, KeyError, AttributeError:
        raise UserError(f"TF_CONFIG: must list different HOST:PORT addresses and name one, as in {_EXAMPLE}") from None
    return (addresses, int(index) + len(chiefs) * (kind == "worker")) if len(addresses) > 1 else None
