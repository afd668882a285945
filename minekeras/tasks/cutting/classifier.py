"""From windows to states. Files and streams both go through here, which is why they agree."""

import math
from collections.abc import Sequence

import numpy as np

from minekeras.io.signals.sensor import Sensor
from minekeras.runs.graph import Engine
from minekeras.tasks.cutting.plan import Plan, in_batches
from minekeras.tasks.cutting.result import States
from minekeras.tasks.cutting.windows import SLACK


class Classifier:
    """Labels the windows of one recording, in order.

    With `smooth`, probabilities are averaged exponentially over the past. A gap or a fault clears that past.
    """

    def __init__(self, plan: Plan, classes: list[str], network: Engine, smooth: float) -> None:
        self.plan, self.classes, self.network = plan, classes, network
        self._memory = math.exp(-plan.step / smooth) if smooth else 0.0
        self._last_start, self._last_shares = -math.inf, np.zeros(len(classes))

    def classify(self, sensors: Sequence[Sensor | None], starts: np.ndarray) -> States:
        """The states of the windows that begin at `starts`."""
        shares = np.full((len(starts), len(self.classes)), 1 / len(self.classes))
        reasons: list[str | None] = [None] * len(starts)
        for batch in in_batches(np.arange(len(starts)), self.plan.window_values):
            raw, faults = self.plan.cut(sensors, starts[batch])
            for index, reason in faults.items():
                reasons[batch[index]] = reason
            if faults:
                sound = np.delete(np.arange(len(batch)), list(faults))
                batch, raw = batch[sound], [windows[sound] for windows in raw]
            if len(batch):
                logits = self.network(*self.plan.arrange(raw))[0]
                odds = np.exp(logits - logits.max(axis=1, keepdims=True), dtype=float)
                shares[batch] = odds / odds.sum(axis=1, keepdims=True)
        for index in (index for index, reason in enumerate(reasons) if self._memory and reason is None):
            if starts[index] - self._last_start < self.plan.step + SLACK:
                shares[index] += self._memory * (self._last_shares - shares[index])
            self._last_start, self._last_shares = starts[index], shares[index].copy()
        return States(self.classes, starts, starts + self.plan.window, shares, reasons)
