"""Telling a dead or saturated sensor from a quiet or busy one, by limits learned from the training windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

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


def vitals(windows: np.ndarray) -> Vitals:
    """Measure windows (n, samples, channels)."""
    series = np.ascontiguousarray(windows.transpose(0, 2, 1))
    low, high = series.min(axis=2), series.max(axis=2)
    pinned = ((series == low[..., None]) | (series == high[..., None])).sum(axis=2)
    return Vitals(low, high, pinned / series.shape[2])


def _least_pinned(samples: int) -> float:
    return max(_PINNED_SHARE, _PINNED_SAMPLES / samples)


@dataclass(frozen=True)
class Limits:
    """What is normal for each channel of a sensor.

    Some channels are flat by nature, such as a set speed or a coarsely logged current. They count as dead only when
    the whole sensor is flat, and as saturated only outside their training range.
    """

    least_swing: list[float]
    most_pinned: list[float]
    lowest: list[float]
    highest: list[float]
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

    def faults(self, windows: np.ndarray, sensor: str, channels: Sequence[str]) -> dict[int, str]:
        """The reason, by index, for each window that cannot be trusted."""
        low, high, pinned = vitals(windows)
        bottom, top = np.array((self.lowest, self.highest))
        with np.errstate(invalid="ignore"):
            swing = high - low
            beyond = np.maximum(bottom - low, high - top) / np.maximum(top - bottom, 0.01 * np.abs(top) + 1e-12)
        tests = {
            "missing": ~np.isfinite(swing),
            "dead": (swing < self.least_swing) | ((swing == 0).all(axis=1, keepdims=True) & (not self.rests)),
            "saturated": pinned > np.where(beyond > _OUTSIDE, _least_pinned(windows.shape[1]), self.most_pinned),
            "far outside its training range": beyond > _FAR,
        }
        reasons: dict[int, str] = {}
        for fault, failed in tests.items():
            for index in np.flatnonzero(failed.any(axis=1)).tolist() if failed.any() else ():
                names = "" if failed[index].all() else " " + ", ".join(np.array(channels)[failed[index]])
                reasons.setdefault(index, f"{sensor}{names}: {fault}")
        return reasons
