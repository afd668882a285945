"""From windows to states. Files and streams both go through here, which is why they agree."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from minekeras.io.signals.sensor import Sensor
from minekeras.runs.graph import Engine
from minekeras.tasks.cutting.plan import Plan, in_batches
from minekeras.tasks.cutting.result import States
from minekeras.tasks.cutting.trust.check import Check
from minekeras.tasks.cutting.windows import SLACK

_OVERFLOW = "range: the samples are too large for the network: check the logger's units"


class _Smoother:
    """Averages probabilities exponentially over about `seconds`. A gap or a refused window clears that past."""

    def __init__(self, step: float, seconds: float) -> None:
        self._step, self._memory = step, math.exp(-step / seconds) if seconds else 0.0
        self._last_start, self._last_shares = -math.inf, np.zeros(0)

    def __call__(self, states: States) -> States:
        if not self._memory:
            return states
        shares = states.probabilities.copy()
        for index in (index for index, reason in enumerate(states.reasons) if reason is None):
            if states.start[index] - self._last_start < self._step + SLACK:
                shares[index] += self._memory * (self._last_shares - shares[index])
            self._last_start, self._last_shares = states.start[index], shares[index].copy()
        return replace(states, probabilities=shares)


class Classifier:
    """Labels the windows of one recording, in order. Without a `check`, it answers wherever the network can."""

    def __init__(self, plan: Plan, classes: list[str], network: Engine, check: Check | None, smooth: float) -> None:
        self.plan, self.classes, self.network, self.check = plan, classes, network, check
        self._smooth_answers, self._smooth_guesses = _Smoother(plan.step, smooth), _Smoother(plan.step, smooth)

    def _shares(self, raw: list[np.ndarray]) -> np.ndarray:
        """The network's probabilities. They are NaN for a window that it cannot take."""
        whole = np.logical_and.reduce([np.isfinite(windows).all(axis=(1, 2)) for windows in raw])
        shares = np.full((len(whole), len(self.classes)), np.nan)
        if whole.any():
            with np.errstate(all="ignore"):
                logits = self.network(*self.plan.arrange(raw if whole.all() else [each[whole] for each in raw]))[0]
                odds = np.exp(logits - logits.max(axis=1, keepdims=True), dtype=float)
                shares[whole] = odds / odds.sum(axis=1, keepdims=True)
        return shares

    def _states(self, starts: np.ndarray, shares: np.ndarray, reasons: dict[int, str]) -> States:
        if reasons:
            shares = shares.copy()
            shares[list(reasons)] = 1 / len(self.classes)
        return States(self.classes, starts, starts + self.plan.window, shares, [*map(reasons.get, range(len(starts)))])

    def classify(self, sensors: Sequence[Sensor | None], starts: np.ndarray) -> States:
        """The states of the windows that begin at `starts`."""
        shares, reasons = np.empty((len(starts), len(self.classes))), dict[int, str]()
        for batch in in_batches(np.arange(len(starts)), self.plan.window_values):
            raw = self.plan.cut(sensors, starts[batch])
            shares[batch] = self._shares(raw)
            if self.check or np.isnan(shares[batch]).any():
                found = (self.check or Check(self.plan, None)).reasons(raw)
                reasons |= {int(batch[index]): reason for index, reason in found.items()}
        unanswered = {index: reasons.get(index, _OVERFLOW) for index in np.flatnonzero(np.isnan(shares[:, 0])).tolist()}
        guess = self._smooth_guesses(self._states(starts, shares, unanswered))
        if not self.check:
            return guess
        return replace(self._smooth_answers(self._states(starts, shares, reasons | unanswered)), guess=guess)
