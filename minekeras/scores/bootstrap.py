"""How far a score may be trusted on a small test set."""

from collections.abc import Callable, Sequence

import numpy as np


def interval[T](items: Sequence[T], score: Callable[[list[T]], float | None], draws: int = 500) -> list[float] | None:
    """The 95% percentile-bootstrap interval of `score`, resampling whole items; None for a single item."""
    if len(items) < 2:
        return None
    rng = np.random.default_rng(0)
    scores = [score([items[i] for i in rng.integers(len(items), size=len(items))]) for _ in range(draws)]
    known = [value for value in scores if value is not None]
    return np.percentile(known, [2.5, 97.5]).tolist() if known else None
