"""Naming the channel and the likely cause, for windows that are refused."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from minekeras.tasks.cutting.plan import in_batches
from minekeras.tasks.cutting.trust import repairs
from minekeras.tasks.cutting.trust.features import MAINS, Features
from minekeras.tasks.cutting.trust.repairs import Repair
from minekeras.tasks.cutting.trust.scores import Scores, Statistics

_SIMPLER = 0.05  # The share of the distance by which turning all axes must beat a simpler repair.
_SHARPER = 1.0  # In log power.
_PROMINENT = 15  # Times the power around it, for a line in the spectrum.
_TILT = 15  # Degrees.
_GRAVITY = (1, 9.81, 1000)  # In g, m/s² and mg.
_NOISE = "noise: {} is noisier than in training: check its cable, connector and power supply"
_UNFAMILIAR = "unfamiliar: {} is unlike the training recordings: check the sensor, or train on this machine and work"


def _around(power: np.ndarray, place: int, reach: int) -> np.ndarray:
    return power[max(0, place - reach) : place + reach + 1]


class Causes:
    """A cause is likely if undoing it makes the window sound, or if the spectrum shows it."""

    def __init__(self, features: Features, statistics: Statistics, scores: Scores) -> None:
        self._features, self._statistics, self._scores = features, statistics, scores
        self._usual, self._repairs = statistics.gaussian.mean, cache(self._list_repairs)
        self._triads = [axes for bank in features.banks for axes in repairs.triads(features, bank)]

    def _list_repairs(self, bank: range) -> tuple[list[Repair], np.ndarray, np.ndarray, np.ndarray]:
        simple = [*repairs.wiring(self._features, bank), *repairs.units(self._features, bank)]
        found = [*simple, *repairs.mounting(self._features, bank)]
        sources, factors = repairs.rewirings(self._features, found)
        return found, sources, factors.astype(np.float32), 1 + _SIMPLER * (np.arange(len(found)) >= len(simple))

    def suspects(self, scores: np.ndarray, miswired: np.ndarray) -> np.ndarray:
        """The channel most to blame in each window, from what `Scores` gave."""
        over, where, features = scores - self._statistics.limits, self._scores, self._features
        channels, gains = over[:, where.channels], over[:, where.gains]
        by_sensor = over[:, where.interference][:, 1:].reshape(len(over), len(features.rig), -1).max(axis=2)
        disturbed = np.where(features.sensor_of == by_sensor.argmax(axis=1)[:, None], channels, -np.inf)
        failed = [(each > 0).any(axis=1) for each in (channels, over[:, where.wiring], gains)]
        return np.select(failed, [channels.argmax(axis=1), miswired, gains.argmax(axis=1)], disturbed.argmax(axis=1))

    def repairable(self, measured: np.ndarray, scores: np.ndarray, suspects: np.ndarray) -> dict[int, str]:
        """The reasons, by index, for windows that a change of wiring, mounting or units would make sound."""
        gaussian, limits, reasons = self._statistics.gaussian, self._statistics.limits, dict[int, str]()
        measured, floors = measured.astype(np.float32), self._statistics.floors.astype(np.float32)
        for bank in self._features.banks:
            if not len(indices := np.flatnonzero((suspects >= bank.start) & (suspects < bank.stop))):
                continue
            found, sources, factors, penalties = self._repairs(bank)
            for batch in in_batches(indices, sources.size):
                tried = self._features.logged(measured[batch].take(sources, axis=1) * factors, floors)
                distances = gaussian.distance(tried.reshape(-1, tried.shape[2])).reshape(len(batch), -1)
                best = (distances * penalties).argmin(axis=1)
                after, _ = self._scores(tried[np.arange(len(batch)), best])
                mended = (after <= limits).all(axis=1) & (scores[batch, 0] - after[:, 0] > limits[self._scores.wiring])
                reasons |= {int(batch[row]): found[best[row]].reason for row in np.flatnonzero(mended)}
        return reasons

    def _tilt(self, levels: np.ndarray) -> str | None:
        """Gravity keeps its size when a sensor is tilted, and changes its direction."""
        for axes in self._triads:
            now, usual = levels[axes.start : axes.stop], self._usual[axes.start : axes.stop]
            size, usual_size = math.hypot(*now), math.hypot(*usual)
            if any(abs(usual_size / each - 1) < 0.1 for each in _GRAVITY) and abs(size / usual_size - 1) < 0.1:
                angle = math.degrees(math.acos(np.clip(now @ usual / size / usual_size, -1, 1)))
                if angle > _TILT:
                    return (
                        f"remounted: {self._features.name(axes)} are tilted by about {round(angle, -1):.0f} degrees"
                        " from training: mount the sensor as it was"
                    )
        return None

    def other(self, series: Sequence[np.ndarray], logged: np.ndarray, scores: np.ndarray, channel: int) -> str:
        """The reason for one window that no repair mends. `series` is (channels, samples) by sensor."""
        features, number = self._features, self._features.sensor_of[channel]
        part, name, at = features.parts[number], features.name([channel]), features.of_channel(channel)[1:]
        failed = scores > self._statistics.limits
        interference = failed[self._scores.interference]
        added_noise, only_noise = interference[1:].reshape(len(features.rig), -1)[number, :2]
        now, usual = logged[at], self._usual[at]
        # How the powers at the mains, if there are bands for it, and at the peak have risen against the whole spectrum.
        *at_mains, at_peak = (now - usual)[part.broad :] - np.median((now - usual)[: part.broad]) > _SHARPER
        if any(at_mains) or at_peak:
            samples = series[number][None, None, channel - features.channels[number].start]
            power = np.abs(part.spectrum(samples, samples.mean(axis=2))[0, 0]) ** 2
            pure = at_peak and _around(power, peak := int(power.argmax()), 1).sum() > 0.9 * power.sum()
            for hertz, risen, place in zip(MAINS, at_mains, part.mains, strict=False):
                line = risen and _around(power, place, 1).max() > _PROMINENT * np.median(_around(power, place, 12))
                if line and not (pure and abs(peak - place) > 1):
                    return f"hum: {name} carries {hertz} Hz from the mains: check its shield and earthing"
            if pure:
                tone = (peak + 1) * features.rig[number].rate / part.samples
                return f"tone: {name} is one tone of about {tone:.3g} Hz: check for a test signal or a loose input"
        # Noise makes a spectrum flatter.
        noisy, flatter = (
            interference[0] or added_noise or only_noise,
            now[: part.broad].std() / usual[: part.broad].std(),
        )
        if flatter < 0.3:
            return _NOISE.format(name)
        return self._tilt(logged) or (_NOISE if noisy and (flatter < 1 or not failed[0]) else _UNFAMILIAR).format(name)
