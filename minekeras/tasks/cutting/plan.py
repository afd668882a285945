"""The preprocessing that a manifest records for `cutting`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from msgspec import Meta

from minekeras.io.signals.sensor import Sensor
from minekeras.runs.fields import Count, Finite, Positive
from minekeras.tasks.cutting.rig import Expected, window_samples
from minekeras.tasks.cutting.trust.health import Limits
from minekeras.tasks.cutting.windows import resample, sample_count, synchronise, take

_BATCH_VALUES = 1_000_000


@dataclass(frozen=True)
class Input(Expected):
    """A sensor as the network takes it."""

    samples: Count  # In a window, after any resampling.
    mean: list[Finite]  # Of each channel in those windows.
    spread: list[Positive]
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

    window: Annotated[float, Meta(ge=0.001, le=600)]
    step: Annotated[float, Meta(ge=0.0005, le=600)]
    sensors: Annotated[list[Input], Meta(min_length=1)]
    # None: one input for each sensor. Otherwise Algorithm 1 joins them, treating audio so.
    audio: Literal["repeat", "pad", "drop"] | None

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

    def cut(self, sensors: Sequence[Sensor | None], starts: np.ndarray) -> list[np.ndarray]:
        """Each sensor's raw windows. Those that it does not cover are NaN."""
        return [
            take(sensor.values, *locate(sensor, starts, self.window, expected.rate))
            if sensor
            else np.full((len(starts), 1, len(expected.channels)), np.nan, np.float32)
            for expected, sensor in zip(self.sensors, sensors, strict=True)
        ]

    def arrange(self, raw: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Raw windows as the network's inputs."""
        if self.audio is not None:
            return [synchronise(raw, self.sensors[0].samples, self.audio)]
        return [resample(windows, sensor.samples) for windows, sensor in zip(raw, self.sensors, strict=True)]
