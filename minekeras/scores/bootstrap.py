"""How far a score, or a difference of scores, may be trusted on a small test set."""

from collections.abc import Callable, Sequence

import numpy as np

type Score[T] = Callable[[list[T]], float | None]


def resampled[T, R](items: Sequence[T], score: Callable[[list[T]], R], draws: int = 500) -> list[R]:
    """`score` of each bootstrap resample. Sets of one length get the same draws. A single item gives none."""
    rng, count = np.random.default_rng(0), len(items)
    return [score([items[i] for i in rng.integers(count, size=count)]) for _ in range(draws if count > 1 else 0)]


def interval[T](items: Sequence[T], score: Score[T], draws: int = 500) -> list[float] | None:
    """The 95% percentile-bootstrap interval of `score`, resampling whole items; None for a single item."""
    known = [value for value in resampled(items, score, draws) if value is not None]
    return np.percentile(known, [2.5, 97.5]).tolist() if known else None


def paired_interval[T](
    first: Sequence[T], second: Sequence[T], score: Score[T], draws: int = 500
) -> list[float] | None:
    """The 95% interval of `score(second) - score(first)`, where item i of each is of the same sample.

    Each draw takes the same samples from both, so what makes a sample hard for both cancels out.
    """

    def difference(pairs: list[tuple[T, T]]) -> float | None:
        before, after = (score(list(side)) for side in zip(*pairs, strict=True))
        return None if before is None or after is None else after - before

    return interval(list(zip(first, second, strict=True)), difference, draws)
