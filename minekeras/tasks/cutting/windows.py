"""Cutting recordings into windows, and shaping those for a network. Training and prediction both use this."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from minekeras.errors import UserError
from minekeras.io.signals.sensor import SAME_RATE, Timeline
from minekeras.tasks.cutting.rig import Expected, window_samples

WINDOW = 2.56
MAX_WINDOWS = 5_000_000
SLACK = 1e-6  # Seconds, for rounding.


def as_samples(given: Any, sensor: Expected) -> np.ndarray:
    """A user's array as float32 (samples, channels) for this sensor."""
    try:
        values = np.asarray(given, np.float32)
    except TypeError, ValueError:
        raise UserError(f"{sensor.name}: its samples must be an array of numbers") from None
    if values.ndim == 1 and (len(sensor.channels) == 1 or not len(values)):
        values = values.reshape(-1, len(sensor.channels))
    if values.ndim != 2 or values.shape[1] != len(sensor.channels):
        raise UserError(f"{sensor.name}: needs an array of (samples, {len(sensor.channels)}), not {values.shape}")
    return values


def grid_starts(timelines: Sequence[Timeline], window: float, step: float, first: float, horizon: float) -> np.ndarray:
    """Start times every `step` seconds from `first`, wherever any sensor has a whole window before `horizon`."""
    ranges = [
        range(
            math.ceil((max(start, first) - first - SLACK) / step),
            math.floor((min(end, horizon) - window - first + SLACK) / step) + 1,
        )
        for timeline in timelines
        for start, end in timeline.stretches()
    ]
    if sum(map(len, ranges)) > MAX_WINDOWS * len(timelines):
        raise UserError(f"the recording has over the limit of {MAX_WINDOWS:,} windows. Use a longer --step")
    return first + step * np.array(sorted(set().union(*ranges)), float)


def window_starts(timelines: Sequence[Timeline], window: float, step: float) -> np.ndarray:
    """The start times of a whole recording's windows, from when all sensors are on."""
    first = max(timeline.start for timeline in timelines)
    return grid_starts(timelines, window, step, first, common_end([timeline.end for timeline in timelines], window))


def common_end(ends: Sequence[float], window: float) -> float:
    """Sensors that stop within a window of each other have stopped together; one that stops sooner has failed."""
    return min(end for end in ends if end >= max(ends) - window)


def sample_count(window: float, rate: float, expected: float) -> int:
    """Samples to take for a window from a sensor at `rate`, where the model was trained at `expected`."""
    return window_samples(window, expected if abs(rate / expected - 1) < SAME_RATE else rate)


def take(values: np.ndarray, firsts: np.ndarray, count: int) -> np.ndarray:
    """Windows (len(firsts), count, channels) of `values`. One whose first index is -1 is all NaN."""
    windows = np.empty((len(firsts), count, values.shape[1]), np.float32)
    for window, first in zip(windows, firsts.tolist(), strict=True):
        window[:] = np.nan if first < 0 else values[first : first + count]
    return windows


def resample(signal: np.ndarray, count: int) -> np.ndarray:
    """Low-pass filter (..., samples, channels) at half the lower rate, and resample it to `count` samples."""
    if signal.shape[-2] == count:
        return signal
    from scipy.signal import resample_poly

    mean = signal.mean(axis=-2, keepdims=True)
    # Beyond its ends, a slow signal is best continued by its last value, and a fast one by its mean.
    padding = "edge" if count > signal.shape[-2] else "constant"
    return np.asarray(
        resample_poly(signal - mean, count, signal.shape[-2], axis=-2, padtype=padding) + mean, np.float32
    )


def synchronise(signals: Sequence[np.ndarray], count: int | None = None, audio: str = "repeat") -> np.ndarray:
    """The paper's Algorithm 1, on signals (..., samples, channels) that cover the same time.

    Each is low-pass filtered and resampled to `count` samples (by default the slowest's), and all are joined.
    A one-channel signal becomes three channels: by `"repeat"`, or by `"pad"` with zeros (Table 8).
    """
    count = count or min(signal.shape[-2] for signal in signals)
    widen = np.array([1, 1, 1] if audio == "repeat" else [1, 0, 0], np.float32)
    resampled = (resample(signal, count) for signal in signals)
    return np.concatenate([each * widen if each.shape[-1] == 1 else each for each in resampled], axis=-1)
