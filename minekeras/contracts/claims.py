"""What a reproduction measures, and what a paper claims of it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from statistics import fmean
from typing import Any, Self

from minekeras.scores.bootstrap import resampled

DRAWS = 200
Scores = Mapping[str, float | None]


@dataclass(frozen=True)
class Measured:
    """Scores on a test set, and each number among them again on bootstrap draws of it.

    The draws depend only on the count of units, so they pair any two measurements of the same samples.
    """

    scores: dict[str, Any]
    draws: dict[str, list[float | None]] = field(default_factory=dict)
    units: int = 0

    @classmethod
    def of[T](cls, units: Sequence[Sequence[T]], summarise: Callable[[list[T]], dict[str, Any]]) -> Self:
        """From the tallies of each independent unit, such as a photograph or a recording."""
        scores = summarise(list(chain(*units)))
        drawn = resampled(units, lambda picked: summarise(list(chain(*picked))), DRAWS)
        numbers = (name for name, value in scores.items() if isinstance(value, float))
        return cls(scores, {name: [each.get(name) for each in drawn] for name in numbers}, len(units))


def means(tallies: Sequence[Mapping[str, float]]) -> dict[str, Any]:
    """The `summarise` of tallies that are scores themselves."""
    return {name: fmean(tally[name] for tally in tallies) for name in tallies[0]}


def _mean(values: Iterable[float | None]) -> float | None:
    known = [each for each in values if each is not None]
    return fmean(known) if known else None


@dataclass(frozen=True)
class Row:
    """One line of a table, for one seed. Its first score is the one that is plotted."""

    name: str
    scores: Scores
    paper: Scores = field(default_factory=dict)  # What the paper reports, in the same units.
    sweep: str = ""  # What is varied, if the row is a point on a curve.
    level: float | None = None
    draws: Mapping[str, Sequence[float | None]] = field(default_factory=dict)  # As in `Measured`.
    units: int = 0
    late_gains: Sequence[float | None] = ()  # `Trial.late_gain` of each model behind the row.
    obstacle: str = ""  # Why the row is no fair test of its model, if it is not.

    @classmethod
    def mean(cls, name: str, rows: Sequence[Row]) -> Self:
        """The mean of rows that were scored on the same samples."""
        first = rows[0]
        return cls(
            name,
            {score: _mean(row.scores[score] for row in rows) for score in first.scores},
            {score: _mean(row.paper.get(score) for row in rows) for score in first.paper},
            draws={key: [*map(_mean, zip(*(row.draws[key] for row in rows), strict=True))] for key in first.draws},
            units=first.units,
            late_gains=[gain for row in rows for gain in row.late_gains],
        )


@dataclass(frozen=True)
class Claim:
    """That the rows `better` beat the rows `worse` in `score`. Several rows count by their mean."""

    text: str
    better: tuple[str, ...]
    worse: tuple[str, ...]
    score: str
    effect: float | None  # By how much they do in the paper; None if it gives no figures.
    reduces: bool = False  # Lower is better, and effects are shares of the worse rows' score.
    margin: float = 0.0  # The claim is only that `better` trails by less than this, which is added to effects.

    @property
    def measure(self) -> str:
        """What its effects are of."""
        return f"share of {self.score} saved" if self.reduces else self.score

    def size(self, better: Any, worse: Any) -> Any:
        """The effect for these scores, which may be arrays. Above zero is as claimed."""
        return (1 - better / worse if self.reduces else better - worse) + self.margin

    @classmethod
    def of(
        cls,
        text: str,
        better: str | Iterable[str],
        worse: str | Iterable[str],
        score: str,
        figures: Mapping[str, float] | None,
        **kind: Any,
    ) -> Self:
        """A claim whose effect follows from the paper's `figures` for each row."""
        first, second = ((side,) if isinstance(side, str) else tuple(side) for side in (better, worse))
        effect = None
        if figures:
            sides = (fmean(figures[name] for name in side) for side in (first, second))
            effect = round(cls(text, first, second, score, None, **kind).size(*sides), 6)
        return cls(text, first, second, score, effect, **kind)
