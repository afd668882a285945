"""How much of the budget is spent, and the learning rate that goes with it."""

import math
from dataclasses import dataclass

from minekeras.runs.manifest import Settings

WARM_UP = 0.03


@dataclass(frozen=True)
class Schedule:
    """A budget of epochs, minutes or steps, or of several."""

    settings: Settings
    examples: int

    def epoch(self, step: int) -> float:
        """Passes over the data after `step` updates."""
        return step * self.settings.batch_size / self.examples

    def progress(self, step: int, seconds: float, before: float = 0.0) -> float:
        """The share of the budget that is spent, from 0 to 1.

        The schedule fits into what is left after the seconds that went `before` the first step, or into half the time.
        """
        settings = self.settings
        left = settings.minutes and max(60 * settings.minutes - before, 30 * settings.minutes)
        spent = ((self.epoch(step), settings.epochs), (seconds - before, left), (step, settings.steps))
        return min(1.0, max(used / budget for used, budget in spent if budget))

    def rate_factor(self, step: int, progress: float) -> float:
        """What to multiply the learning rate by in update number `step`, counted from 0."""
        if self.settings.decay_per_epoch:
            return float(self.settings.decay_per_epoch ** math.floor(self.epoch(step)))
        warmth = min(1.0, max(progress / WARM_UP, (step + 1) / 200))
        return warmth * (1 + math.cos(math.pi * progress)) / 2
