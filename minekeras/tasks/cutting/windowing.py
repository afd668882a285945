"""The labelled windows of a recording, and the plan that is learned from those of the training recordings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minekeras.errors import UserError
from minekeras.io.signals.sensor import Sensor
from minekeras.tasks.cutting.data import LabelledRecording
from minekeras.tasks.cutting.plan import Input, Plan, in_batches, locate
from minekeras.tasks.cutting.rig import Expected, select, window_samples
from minekeras.tasks.cutting.trust.health import Limits, Vitals, as_series, vitals
from minekeras.tasks.cutting.windows import WINDOW, resample, take, window_starts

MAX_WINDOW_VALUES = 4_000_000
MAX_JOINED_SAMPLES = 4096


@dataclass(frozen=True)
class LabelledWindows:
    """The windows of one recording that lie within a span and have every sample."""

    sensors: list[Sensor]
    starts: np.ndarray
    spans: np.ndarray  # Each window's index into the recording's spans.
    firsts: list[np.ndarray]  # By sensor.
    counts: list[int]  # By sensor.


def labelled_windows(sample: LabelledRecording, rig: Sequence[Expected], window: float, step: float) -> LabelledWindows:
    """Read a recording and find its labelled windows. It has none if it lacks a sensor."""
    sensors = [sensor for sensor in select(rig, sample.read().sensors, sample.path) if sensor]
    starts = window_starts([sensor.timeline for sensor in sensors], window, step)
    spans = sample.span_of(starts, starts + window)
    usable = (spans >= 0) & (len(sensors) == len(rig))
    located = [locate(sensor, starts, window, expected.rate) for sensor, expected in zip(sensors, rig, strict=False)]
    for sensor, (firsts, count) in zip(sensors, located, strict=True):
        holes = np.flatnonzero(~np.isfinite(sensor.values)) // sensor.values.shape[1]
        usable &= (firsts >= 0) & (holes.searchsorted(firsts) == holes.searchsorted(firsts + count))
    return LabelledWindows(
        sensors, starts[usable], spans[usable], [f[usable] for f, _ in located], [c for _, c in located]
    )


def make_plan(
    samples: Sequence[LabelledRecording], rig: list[Expected], joined: bool, options: Mapping[str, Any]
) -> Plan:
    """Measure what is normal in the training windows. `joined` is for models that read Algorithm 1's one array."""
    window = options.get("window", WINDOW)
    step, audio = options.get("step", window / 2), options.get("audio", "repeat")
    rig = [sensor for sensor in rig if audio != "drop" or len(sensor.channels) > 1]
    if not rig:
        raise UserError("--audio drop leaves no sensor")
    common = options.get("resample", min(sensor.rate for sensor in rig) if joined else None)
    if sum(max(s.rate, common or 0) * window * len(s.channels) for s in rig) > MAX_WINDOW_VALUES:
        raise UserError(f"a window holds over the limit of {MAX_WINDOW_VALUES:,} values. Use a shorter --window")
    if joined and common * window > MAX_JOINED_SAMPLES:
        raise UserError(
            f"the paper's models take at most {MAX_JOINED_SAMPLES} samples a window. Pass a lower --resample"
        )

    measured: list[list[Vitals]] = [[] for _ in rig]
    moments: list[list[np.ndarray]] = [[] for _ in rig]
    shown = set()
    lengths = [window_samples(window, common or sensor.rate) for sensor in rig]
    for sample in samples:
        found = labelled_windows(sample, rig, window, step)
        shown |= {sample.spans[index].label for index in found.spans}
        for index, (sensor, count) in enumerate(zip(found.sensors, found.counts, strict=True)):
            parts = []
            for firsts in in_batches(found.firsts[index], count * len(sensor.channels)):
                raw = take(sensor.values, firsts, count)
                parts.append(vitals(as_series(raw)))
                fed = resample(raw, lengths[index])
                moments[index].append(np.stack([fed.mean(axis=1, dtype=float), fed.var(axis=1, dtype=float)], axis=1))
            measured[index] += [Vitals.joined(parts)] if parts else []
    if lacking := sorted({span.label for sample in samples for span in sample.spans} - shown):
        raise UserError(
            f"no unbroken {window:g} s of training data is labelled {', '.join(lacking)}. Use a shorter --window"
        )
    if len(shown) < 2:
        raise UserError("the training data shows fewer than two classes, so nothing can be learned")

    sensors = []
    for expected, length, vital, moment in zip(rig, lengths, measured, moments, strict=True):
        means, variances = np.concatenate(moment).transpose(1, 0, 2)
        spread = np.sqrt(variances.mean(axis=0) + means.var(axis=0))
        scaling = means.mean(axis=0).tolist(), np.where(spread > 0, spread, 1).tolist()
        limits = Limits.learn(vital, window_samples(window, expected.rate))
        sensors.append(Input(expected.name, expected.channels, expected.rate, length, *scaling, limits))
    return Plan(window, step, sensors, audio if joined else None)
