"""Telling a dead or saturated sensor from a quiet or busy one, by limits learned from the training windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

_QUIET_QUANTILE = 0.02
_QUIET_FACTOR = 0.1  # Of the swing of the quiet training windows; below it a channel is dead.
_PINNED_SHARE, _PINNED_SAMPLES = 0.03, 6  # The least that counts as clipping.
_FAR = 10  # Times the training range.


class Vitals(NamedTuple):
    """Of each window and channel."""

    low: np.ndarray
    high: np.ndarray
    pinned: np.ndarray  # The share of samples that equal the window's highest or lowest.


def vitals(windows: np.ndarray) -> Vitals:
    """Measure windows (n, samples, channels)."""
    series = np.ascontiguousarray(windows.transpose(0, 2, 1))
    low, high = series.min(axis=2), series.max(axis=2)
    pinned = ((series == low[..., None]) | (series == high[..., None])).sum(axis=2)
    return Vitals(low, high, pinned / series.shape[2])


@dataclass(frozen=True)
class Limits:
    """What is normal for each channel of a sensor.

    A channel that is often flat in training, such as a set speed, is never called dead or saturated on its own.
    """

    least_swing: list[float]
    most_pinned: list[float]
    lowest: list[float]
    highest: list[float]

    @classmethod
    def learn(cls, measured: Sequence[Vitals], samples: int) -> Self:
        """From the vitals of the training windows, each of `samples` samples."""
        low, high, pinned = (np.concatenate(parts) for parts in zip(*measured, strict=True))
        quiet = np.quantile(high - low, _QUIET_QUANTILE, axis=0)
        usual = np.quantile(pinned, 1 - _QUIET_QUANTILE, axis=0)
        most = np.maximum(3 * usual, max(_PINNED_SHARE, _PINNED_SAMPLES / samples))
        bottom, top = low.min(axis=0), high.max(axis=0)
        reach = _FAR * np.maximum(top - bottom, 0.01 * np.abs(top) + 1e-12)
        return cls((_QUIET_FACTOR * quiet).tolist(), most.tolist(), (bottom - reach).tolist(), (top + reach).tolist())

    def faults(self, windows: np.ndarray, sensor: str, channels: Sequence[str]) -> dict[int, str]:
        """The reason, by index, for each window that cannot be trusted."""
        low, high, pinned = vitals(windows)
        with np.errstate(invalid="ignore"):
            swing = high - low
        tests = {
            "missing": ~np.isfinite(swing),
            "dead": swing < self.least_swing,
            "saturated": pinned > self.most_pinned,
            "far outside its training range": (low < self.lowest) | (high > self.highest),
        }
        reasons: dict[int, str] = {}
        for fault, failed in tests.items():
            for index in np.flatnonzero(failed.any(axis=1)).tolist() if failed.any() else ():
                names = "" if failed[index].all() else " " + ", ".join(np.array(channels)[failed[index]])
                reasons.setdefault(index, f"{sensor}{names}: {fault}")
        return reasons
