"""How far an effect may be trusted when both the training seeds and the test samples are few."""

import numpy as np
from scipy.special import stdtrit


def seed_interval(effects: np.ndarray, resampled: np.ndarray, units: int) -> tuple[float, float] | None:
    """The 95% interval of the mean of `effects`, which has one value for each seed.

    `resampled` is (seeds, draws): the same effect on bootstrap draws of the test set's `units` independent parts, with
    the same draws for every seed. The variances over seeds and over draws are added, and Student's t takes Welch and
    Satterthwaite's degrees of freedom. Percentiles would not do: three seeds agree in sign a quarter of the time.

    None with one seed or one unit, or if nothing varies, as when two models get the very same samples right.
    """
    seeds, draws = len(effects), resampled.mean(axis=0)
    draws = draws[np.isfinite(draws)]
    if min(seeds, units, len(draws)) < 2:
        return None
    between, within = effects.var(ddof=1) / seeds, draws.var(ddof=1) * units / (units - 1)
    if not between + within > 1e-20:
        return None
    freedom = (between + within) ** 2 / (between**2 / (seeds - 1) + within**2 / (units - 1))
    reach = stdtrit(freedom, 0.975) * np.sqrt(between + within)
    return float(effects.mean() - reach), float(effects.mean() + reach)
