"""What the validation scores of a training run say of its progress."""

from collections.abc import Sequence

import numpy as np

STILL_LEARNING = 0.05  # A run whose `late_gain` is above this is far from converged.


def late_gain(steps: Sequence[float], scores: Sequence[float], higher_is_better: bool) -> float | None:
    """The share by which the last third of the steps improved the best validation score.

    None if no score from before then is known.
    """
    signed = np.array(scores) * (1 if higher_is_better else -1)
    early = signed[np.array(steps) <= steps[-1] * 2 / 3]
    if np.isnan(early).all():
        return None
    before, best = np.nanmax(early), np.nanmax(signed)
    return float((best - before) / max(abs(before), abs(best), 1e-12))


def rivals_the_best(
    score: float | None, earlier: Sequence[float | None], higher_is_better: bool, leeway: float = 0.0
) -> bool:
    """Whether a score equals or beats all earlier ones, or is behind the best by at most the share `leeway` of it."""
    sign = 1 if higher_is_better else -1
    if not (known := [sign * each for each in earlier if each is not None]):
        return True
    return score is not None and sign * score >= max(known) - leeway * abs(max(known))
