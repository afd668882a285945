"""Telling a dead or saturated sensor from a quiet or busy one, by limits learned from the training windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from minekeras.runs.fields import Finite

FAULTS = {  # The gravest first.
    "missing": "samples are lacking from {}: check the cable and the logger",
    "dead": "little or no signal from {}: check the sensor's power and cable",
    "saturated": "values are pinned on {}: check for a frozen logger, or set a wider range",
    "range": "values are far outside the training range on {}: check the logger's units and zero",
}
_RARE = 0.02  # A share of the training windows.
_QUIET_FACTOR = 0.1  # Of the swing of the quiet training windows; below it a channel is dead.
_PINNED_SHARE, _PINNED_SAMPLES = 0.03, 6  # The least that counts as clipping.
_OUTSIDE, _FAR = 0.25, 10  # Distances from the training range, in such ranges.


class Vitals(NamedTuple):
    """Of each window and channel."""

    low: np.ndarray
    high: np.ndarray
    pinned: np.ndarray  # The share of samples that equal the window's highest or lowest.

    @classmethod
    def joined(cls, parts: Sequence[Vitals]) -> Vitals:
        """The windows of all parts."""
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def as_series(windows: np.ndarray) -> np.ndarray:
    """Windows (n, samples, channels) as (n, channels, samples), which is much quicker to measure."""
    return np.ascontiguousarray(windows.transpose(0, 2, 1))


def vitals(series: np.ndarray) -> Vitals:
    """Measure what `as_series` gives."""
    low, high = series.min(axis=2), series.max(axis=2)
    pinned = ((series == low[..., None]) | (series == high[..., None])).view(np.uint8).sum(axis=2, dtype=np.uint32)
    return Vitals(low, high, pinned / series.shape[2])


def _least_pinned(samples: int) -> float:
    return max(_PINNED_SHARE, _PINNED_SAMPLES / samples)


@dataclass(frozen=True)
class Limits:
    """What is normal for each channel of a sensor.

    Some channels are flat by nature, such as a set speed or a coarsely logged current. They count as dead only when
    the whole sensor is flat, and as saturated only outside their training range.
    """

    least_swing: list[Finite]
    most_pinned: list[Finite]
    lowest: list[Finite]
    highest: list[Finite]
    rests: bool  # Whether all channels are often flat at once.

    @classmethod
    def learn(cls, recordings: Sequence[Vitals], samples: int) -> Self:
        """From the vitals of each training recording's windows, which hold `samples` samples."""
        low, high, pinned = Vitals.joined(recordings)
        quiet = np.quantile(high - low, _RARE, axis=0)
        if len(recordings) > 2:  # However rare, what two recordings show is no accident.
            quiet = np.minimum(quiet, np.sort([(each.high - each.low).min(axis=0) for each in recordings], axis=0)[1])
        most = np.maximum(3 * np.quantile(pinned, 1 - _RARE, axis=0), _least_pinned(samples))
        rests = bool((high == low).all(axis=1).mean() > _RARE)
        return cls((_QUIET_FACTOR * quiet).tolist(), most.tolist(), low.min(0).tolist(), high.max(0).tolist(), rests)

    @cached_property
    def _arrays(self) -> np.ndarray:
        bottom, top = np.array((self.lowest, self.highest))
        span = np.maximum(top - bottom, 0.01 * np.abs(top) + 1e-12)
        return np.array([self.least_swing, self.most_pinned, bottom, top, span])

    def faults(self, measured: Vitals, samples: int) -> dict[str, np.ndarray]:
        """For each code of `FAULTS` that is found, the windows and channels that have it."""
        (low, high, pinned), (least_swing, most_pinned, bottom, top, span) = measured, self._arrays
        swing, beyond = high - low, np.maximum(bottom - low, high - top) / span
        if ((swing > least_swing) & (beyond <= _OUTSIDE) & (pinned <= most_pinned)).all():
            return {}
        tests = {
            "missing": ~(np.isfinite(low) & np.isfinite(high)),
            "dead": (swing < least_swing) | ((swing == 0).all(axis=1, keepdims=True) & (not self.rests)),
            "saturated": pinned > np.where(beyond > _OUTSIDE, _least_pinned(samples), most_pinned),
            "range": beyond > _FAR,
        }
        return {code: failed for code, failed in tests.items() if failed.any()}
