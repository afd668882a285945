"""Learning what sound windows are like, and how far those of a new recording may stray. It needs no network."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from minekeras.console import say
from minekeras.tasks.cutting.augment import GAIN, OFFSET
from minekeras.tasks.cutting.data import LabelledRecording
from minekeras.tasks.cutting.plan import Plan, in_batches
from minekeras.tasks.cutting.trust.check import Check
from minekeras.tasks.cutting.trust.features import MAINS, Features
from minekeras.tasks.cutting.trust.health import as_series
from minekeras.tasks.cutting.trust.scores import Scores, Statistics
from minekeras.tasks.cutting.windowing import labelled_windows
from minekeras.trust.mahalanobis import FOLDS, Gaussian, folds

MAX_CHANNELS = 64
FEWEST_WINDOWS = 20
_WINDOWS, _DISTURBED = 4000, 400  # At most about so many are measured, and so many also with interference.
_NOISE, _HUM = 0.4, 0.7  # Amplitudes, in standard deviations of the channel.
_ZERO_ERROR = 0.01  # Of a channel's level.
# The share of sound windows that each kind of score lets pass.
_PASSED = {"distance": 0.998, "channels": 0.998, "wiring": 0.995, "gains": 0.998, "noise": 0.99, "interference": 0.997}
_MOST_ROOM = 4
_LEAST_GAIN = 0.15  # In log squared distance, that a repair must bring.


def _disturbed(series: np.ndarray, window: float, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """With added noise, as noise alone, and with the hum of each mains."""
    size, noise = series.std(axis=2, keepdims=True), rng.standard_normal(series.shape, np.float32)
    yield series + _NOISE * size * noise
    yield series.mean(axis=2, keepdims=True) + size * noise
    times = np.linspace(0, window, series.shape[2], endpoint=False) + rng.random((len(series), 1, 1))
    for hertz in MAINS:
        yield series + _HUM * size * np.sin(2 * np.pi * hertz * times).astype(np.float32)


def _measure(
    plan: Plan, features: Features, sample: LabelledRecording, share: float, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """In batches, the features of healthy windows, and those of a few as they are and disturbed: (n, 5, features)."""
    found, check = labelled_windows(sample, plan.sensors, plan.window, plan.step), Check(plan, None)
    every = -(-len(found.starts) // max(4, round(share * _WINDOWS))) or 1
    for starts in in_batches(found.starts[::every], plan.window_values):
        raw = plan.cut(found.sensors, starts)
        faulty = list(check.reasons(raw))
        series = [np.delete(as_series(windows), faulty, axis=0) for windows in raw]
        if len(series[0]):
            few = [each[:: -(-len(found.starts) // every // max(2, round(share * _DISTURBED))) or 1] for each in series]
            kinds = zip(*(_disturbed(each, plan.window, rng) for each in few), strict=True)
            yield features.measure(series), np.stack([features.measure(each) for each in (few, *kinds)], axis=1)


def _floors(powers: np.ndarray) -> np.ndarray:
    """A hundredth of each power in the quiet windows, flat ones aside."""
    moving = (column[column > 1e-9 * column.mean() + 1e-24] for column in powers.T)
    return np.array([0.01 * np.quantile(column, 0.1) if len(column) else 1e-12 for column in moving])


def _other_sensors(logged: np.ndarray, features: Features, plan: Plan, rng: np.random.Generator) -> np.ndarray:
    """The windows as other sensors of the same make might give them: with the errors that training augments by."""
    spread = np.concatenate([sensor.spread for sensor in plan.sensors])
    levels, varied = logged[:, : features.count], logged.copy()
    error = np.hypot(OFFSET * spread, np.minimum(_ZERO_ERROR * np.abs(levels), spread / 2))
    varied[:, : features.count] += error * rng.standard_normal(levels.shape)
    varied[:, features.powers] += 2 * GAIN * rng.standard_normal(levels.shape)[:, features.first[features.powers]]
    return varied


def _gaussian(logged: np.ndarray, scale: np.ndarray) -> Gaussian:
    standard = Gaussian.of(logged / scale)
    return Gaussian(standard.mean * scale, standard.whitening / scale[:, None])


def _shifts(moved: np.ndarray, features: Features) -> np.ndarray:
    """Noise on all sensors, then each interference on each sensor alone. `moved` is (n, kinds, features)."""
    mean = moved.mean(axis=0)
    masks = features.sensor_of[features.first] == np.arange(len(features.rig))[:, None]
    return np.vstack([mean[:1], *(mean * mask for mask in masks)])


def _limits(held_out: np.ndarray, scores: Scores, recordings: int) -> np.ndarray:
    """A limit for each score, from those of windows that were left out of the fit.

    Scores of one kind share their allowance of false alarms. The fewer the recordings, the less they tell of the next
    one, and the more room is left.
    """
    middle = np.median(held_out, axis=0)
    unit = np.maximum(np.quantile(held_out, 0.9, axis=0) - middle, 0.05)
    excess, limits = (held_out - middle) / unit, np.empty(len(middle))
    room = min(1 + 1 / recordings + 25 / recordings**2 + 30 / len(held_out), _MOST_ROOM)
    noise = scores.interference.start
    kinds = {"distance": slice(1), "channels": scores.channels, "wiring": scores.wiring, "gains": scores.gains}
    kinds |= {"noise": slice(noise, noise + 1), "interference": slice(noise + 1, None)}
    for kind, columns in kinds.items():
        limits[columns] = np.quantile(excess[:, columns].max(axis=1), _PASSED[kind]) * room
    limits = middle + unit * limits
    limits[scores.wiring] = np.maximum(limits[scores.wiring], _LEAST_GAIN)
    return limits


def calibrate(plan: Plan, samples: Sequence[LabelledRecording]) -> dict[str, Any] | None:
    """The stored `Statistics` of these recordings, or None if they cannot be had."""
    if sum(len(sensor.channels) for sensor in plan.sensors) > MAX_CHANNELS:
        say(f"warning: with over {MAX_CHANNELS} channels, only missing, dead or saturated sensors are noticed")
        return None
    features, rng = Features(plan.sensors, plan.window), np.random.default_rng(0)
    parts = [(s.digest, *part) for s in samples for part in _measure(plan, features, s, 1 / len(samples), rng)]
    if sum(len(part[1]) for part in parts) < FEWEST_WINDOWS:
        say(f"warning: with under {FEWEST_WINDOWS} windows, only missing, dead or saturated sensors are noticed")
        return None
    digests, sound, disturbed = zip(*parts, strict=True)
    numbers = {digest: number for number, digest in enumerate(dict.fromkeys(digests))}
    floors = _floors(np.concatenate(sound)[:, features.powers])
    logged, tried = (features.logged(np.concatenate(each), floors) for each in (sound, disturbed))
    logged, shifts = _other_sensors(logged, features, plan, rng), _shifts(tried[:, 1:] - tried[:, :1], features)
    scale = np.maximum(logged.std(axis=0), np.where(np.arange(logged.shape[1]) < features.count, 1e-12, 0.05))

    # Recordings come sorted by class, so they are dealt out in turn. One or two are cut into stretches.
    groups = np.repeat([numbers[digest] for digest in digests], [len(each) for each in sound]) % FOLDS
    groups = groups if len(numbers) > 2 else np.arange(len(logged)) * 4 // len(logged)
    held_out = []
    for held in folds(groups):
        scores = Scores(features, _gaussian(logged[~held], scale), shifts)
        held_out += [scores(batch)[0] for batch in in_batches(logged[held], 10 * len(scale))]
    limits = _limits(np.concatenate(held_out), scores, len(numbers))
    return Statistics(floors, _gaussian(logged, scale), shifts, limits).stored()
