"""The trust check of a batch of windows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from minekeras.tasks.cutting.plan import Plan
from minekeras.tasks.cutting.trust.causes import Causes
from minekeras.tasks.cutting.trust.features import Features
from minekeras.tasks.cutting.trust.health import FAULTS, as_series, vitals
from minekeras.tasks.cutting.trust.repairs import negated
from minekeras.tasks.cutting.trust.scores import Scores, Statistics

_PAST_ZERO = 0.2  # Of a channel's spread. Less may be an error of its zero.
_EXPLAINED_BY = {"saturated": ("tone",), "range": ("tone", "hum", "noise", "remounted")}


class Check:
    """Judges each window by itself, so that files and streams agree, and a refusal ends when its cause does.

    Without `stored` statistics it checks only the sensors' health.
    """

    def __init__(self, plan: Plan, stored: Mapping[str, Any] | None) -> None:
        self._plan, self._statistics = plan, None if stored is None else Statistics.restored(stored)
        if self._statistics:
            self._features = Features(plan.sensors, plan.window)
            self._scores = Scores(self._features, self._statistics.gaussian, self._statistics.shifts)
            self._causes = Causes(self._features, self._statistics, self._scores)
            # A Gaussian does not know that a motor's current, say, is never negative.
            signs = [
                np.greater_equal(s.limits.lowest, 0) * 1 - np.less_equal(s.limits.highest, 0) for s in plan.sensors
            ]
            self._one_sided = np.concatenate(signs) / np.concatenate([sensor.spread for sensor in plan.sensors])

    def _unhealthy(self, series: Sequence[np.ndarray]) -> dict[int, str]:
        """Each window's gravest fault, with every channel that has it."""
        found = [
            s.limits.faults(vitals(each), each.shape[2]) for s, each in zip(self._plan.sensors, series, strict=True)
        ]
        reasons: dict[int, str] = {}
        for code, sentence in FAULTS.items() if any(found) else ():
            names: dict[int, list[str]] = {}
            for sensor, faults in zip(self._plan.sensors, found, strict=True):
                for index in np.flatnonzero(faults[code].any(axis=1)).tolist() if code in faults else ():
                    names.setdefault(index, []).append(sensor.spelled(np.flatnonzero(faults[code][index]).tolist()))
            reasons = {
                index: f"{code}: {sentence.format(' and '.join(each))}" for index, each in names.items()
            } | reasons
        return reasons

    def reasons(self, raw: Sequence[np.ndarray]) -> dict[int, str]:
        """The reason, by index, for each window that cannot be trusted. `raw` is what `Plan.cut` gives."""
        series = [as_series(windows) for windows in raw]
        with np.errstate(all="ignore"):
            reasons = self._unhealthy(series)
            if not self._statistics:
                return reasons
            measured = self._features.measure(series)
            logged = self._features.logged(measured, self._statistics.floors)
            scores, miswired = self._scores(logged)
            passed = scores <= self._statistics.limits
            crossed = measured[:, : self._features.count] * self._one_sided < -_PAST_ZERO
            if passed.all() and not crossed.any():
                return reasons
            for at in np.flatnonzero(crossed.any(axis=1) & passed.all(axis=1)).tolist():
                reasons.setdefault(at, negated(self._features, crossed[at].argmax()))
            # Numbers that are missing or that overflow have no scores. Their health has refused them.
            refused = np.flatnonzero(~passed.all(axis=1) & np.isfinite(scores).all(axis=1))
            suspects = self._causes.suspects(scores, miswired)
            repairable = self._causes.repairable(measured[refused], scores[refused], suspects[refused])
            for row, at in enumerate(refused.tolist()):
                health = reasons.get(at, "").partition(":")[0]
                if row in repairable:  # Other units can look like a dead or a wild channel.
                    reasons[at] = repairable[row]
                elif health != "dead":
                    cause = self._causes.other([each[at] for each in series], logged[at], scores[at], suspects[at])
                    if not health or cause.startswith(_EXPLAINED_BY.get(health, ())):
                        reasons[at] = cause
        return reasons
