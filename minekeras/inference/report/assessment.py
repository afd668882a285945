"""A model's scores on some samples, and what may be concluded from them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from minekeras.contracts.glossary import Glossary, Meaning
from minekeras.contracts.spec import TaskSpec
from minekeras.contracts.task import Scorer
from minekeras.datasets.sample import Sample
from minekeras.reports.pages import counted, rounded

if TYPE_CHECKING:
    from minekeras.inference.evaluation import Scored

FEW = 10  # Fewer independent samples than this give no verdict, as their interval is itself a guess.
_NEAR, _FAR = 0.1, 0.5  # Of the way from the baseline to a perfect score, the share that remains.
_FAILING, _APART = 0.25, 0.03  # A class's score, and the least gap to the best class's that is worth a word.


class Verdict(NamedTuple):
    """The answer to "is it good enough?", as far as scores can give one."""

    headline: str
    good: bool | None


def baseline_scores(scorer: Scorer[Any], samples: Sequence[Sample], tallies: Sequence[Any]) -> dict[str, Any]:
    """What an answer that needs no model scores on these samples. Empty if the task has none."""
    return scorer.summarise(found) if (found := scorer.baseline(samples, tallies)) else {}


@dataclass(frozen=True)
class Assessment:
    """`scores` are those of all the samples together, with the main one's interval."""

    spec: TaskSpec
    scorer: Scorer[Any]
    samples: Sequence[Sample]
    scored: Sequence[Scored]
    scores: Mapping[str, Any]
    result_of: Callable[[Sample], Any]

    @cached_property
    def glossary(self) -> Glossary:
        return self.spec.glossary()

    @property
    def main(self) -> Meaning:
        return self.glossary.meaning(self.spec.score)

    @property
    def interval(self) -> list[float] | None:
        return self.scores.get(f"{self.spec.score}_interval")

    @cached_property
    def baseline(self) -> dict[str, Any]:
        return baseline_scores(self.scorer, self.samples, [each.tally for each in self.scored])

    @cached_property
    def units(self) -> int:
        """How many samples are independent, as patches of one photograph are not."""
        return len(set(map(self.scorer.unit, self.samples)))

    @cached_property
    def ranked(self) -> list[tuple[float, Sample]]:
        """The samples that have a score of their own, the weakest first."""
        own = (self.scorer.summarise([each.tally])[self.spec.score] for each in self.scored)
        known = (pair for pair in zip(own, self.samples, strict=True) if pair[0] is not None)
        return sorted(known, key=lambda pair: pair[0], reverse=not self.spec.higher_is_better)

    @property
    def classes(self) -> list[tuple[float, str]]:
        """The classes that have a score, the weakest first."""
        scores = self.scores.get(self.glossary.by_class) or {}
        return sorted((score, name) for name, score in scores.items() if score is not None)

    @property
    def is_few(self) -> bool:
        """Whether there are too few samples. Where only a whole set has a score, they make one unit on purpose."""
        return (self.units if self.ranked else len(self.samples)) < FEW

    def _beats(self, score: float, other: float) -> bool:
        return score > other if self.spec.higher_is_better else score < other

    @property
    def verdict(self) -> Verdict:
        score, base = self.scores[self.spec.score], self.baseline.get(self.spec.score)
        perfect = self.main.perfect
        if score is None:
            return Verdict("Unknown: these samples give no score.", None)
        if base is not None and base == perfect:
            return Verdict("Unknown: even the baseline is perfect on these samples.", None)
        if base is not None and not self._beats(score, base):
            return Verdict("No: it does not beat the baseline.", False)
        if self.scores.get("trusted_share", 1) < 0.5:
            return Verdict("Not on data like this: it withholds most of its answers.", False)
        if self.is_few:
            return Verdict("Too few samples to tell.", None)
        if base is None:
            return Verdict("There is no baseline to judge it by.", None)
        if not all(self._beats(end, base) for end in self.interval or ()):
            return Verdict("Not shown yet: its lead over the baseline may be chance.", None)
        if self.classes and self.classes[0][0] < _FAILING:  # A mean can hide that.
            return Verdict(f"Not for every class: it fails on {self.classes[0][1]}.", False)
        if perfect is None:
            return Verdict("It beats the baseline. Check its pictures against what you need.", True)
        remaining = (perfect - score) / (perfect - base)
        if remaining > _FAR:
            return Verdict("It beats the baseline, but is far from perfect.", None)
        if remaining > _NEAR:
            return Verdict("It is far better than the baseline, and still makes mistakes.", True)
        return Verdict(f"Its {self.main.name} is {'nearly ' * (remaining > 0)}perfect on these samples.", True)

    def _filled(self, templates: Iterable[str]) -> Iterator[str]:
        for template in templates:
            with suppress(KeyError, TypeError):  # A score is missing, or None.
                yield template.format_map(self.scores)

    def sentences(self) -> Iterator[str]:
        """What the model does in the job's terms, its main score beside the baseline's, and what limits that."""
        yield from self._filled(self.glossary.practice)
        if (score := self.scores[self.spec.score]) is not None:
            spread = "" if self.is_few or not self.interval else " to ".join(map(rounded, self.interval))
            said = f"Its {self.main.name} is {rounded(score)} on {counted(len(self.samples), 'sample')}"
            said += f" (95% interval: {spread})." if spread else "."
            if (base := self.baseline.get(self.spec.score)) is not None:
                said += f" The baseline, which {self.glossary.baseline}, gets {rounded(base)}."
            yield said + ("" if self.main.perfect is None else f" Perfect is {self.main.perfect}.")
        if self.classes and self.classes[-1][0] - self.classes[0][0] > _APART:
            (lowest, name), meaning = self.classes[0], self.glossary.meaning(self.glossary.by_class)
            yield f"Its weakest class is {name}, whose {meaning.name} is {rounded(lowest)}."
        if self.ranked and self.units < len(self.samples):
            yield f"The samples come from {counted(self.units, 'independent source')}."
        if (trusted := self.scores.get("trusted_share", 1)) < 1:
            yield f"In use, the trust check would withhold {1 - trusted:.1%} of these answers."
        yield from self._filled(text for name, text in self.glossary.cautions.items() if self.scores.get(name))
