"""The preprocessing that a manifest records for `cutting`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from minekeras.io.signals.sensor import Sensor
from minekeras.tasks.cutting.health import Limits
from minekeras.tasks.cutting.rig import Expected, window_samples
from minekeras.tasks.cutting.windows import resample, sample_count, synchronise, take

_BATCH_VALUES = 1_000_000


@dataclass(frozen=True)
class Input(Expected):
    """A sensor as the network takes it."""

    samples: int  # In a window, after any resampling.
    mean: list[float]  # Of each channel in those windows.
    spread: list[float]
    limits: Limits


def locate(sensor: Sensor, starts: np.ndarray, window: float, rate: float) -> tuple[np.ndarray, int]:
    """Each window's first sample (-1 if it is not whole) and its length, for a model trained at `rate`."""
    count = sample_count(window, sensor.timeline.rate, rate)
    return sensor.timeline.locate(starts, count), count


def in_batches(items: np.ndarray, values_each: int) -> list[np.ndarray]:
    """`items` in pieces small enough that their windows take little memory."""
    size = max(1, _BATCH_VALUES // values_each)
    return [items[start : start + size] for start in range(0, len(items), size)]


@dataclass(frozen=True)
class Plan:
    """How windows are cut and fed."""

    window: float
    step: float
    sensors: list[Input]
    audio: str | None  # None: one input for each sensor. Otherwise Algorithm 1 joins them, treating audio so.

    @classmethod
    def read(cls, stored: Mapping[str, Any]) -> Self:
        """From a manifest's `preprocessing`."""
        sensors = [Input(**{**sensor, "limits": Limits(**sensor["limits"])}) for sensor in stored["sensors"]]
        return cls(**{**stored, "sensors": sensors})

    @property
    def raw_samples(self) -> list[int]:
        """Each sensor's samples in a window, before any resampling."""
        return [window_samples(self.window, sensor.rate) for sensor in self.sensors]

    @property
    def window_values(self) -> int:
        """How many numbers one raw window of all sensors holds."""
        return sum(count * len(sensor.channels) for count, sensor in zip(self.raw_samples, self.sensors, strict=True))

    def cut(self, sensors: Sequence[Sensor | None], starts: np.ndarray) -> tuple[list[np.ndarray], dict[int, str]]:
        """Each sensor's raw windows, and the reasons, by index, for windows that cannot be trusted."""
        raw, reasons = [], dict[int, str]()
        for expected, sensor in zip(self.sensors, sensors, strict=True):
            if sensor is None:
                raw.append(np.full((len(starts), 1, len(expected.channels)), np.nan, np.float32))
            else:
                raw.append(take(sensor.values, *locate(sensor, starts, self.window, expected.rate)))
            for index, reason in expected.limits.faults(raw[-1], expected.name, expected.channels).items():
                reasons[index] = f"{reasons[index]}; {reason}" if index in reasons else reason
        return raw, reasons

    def arrange(self, raw: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Raw windows as the network's inputs."""
        if self.audio is not None:
            return [synchronise(raw, self.sensors[0].samples, self.audio)]
        return [resample(windows, sensor.samples) for windows, sensor in zip(raw, self.sensors, strict=True)]
