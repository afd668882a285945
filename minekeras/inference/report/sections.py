"""An `Assessment` as parts of a page."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.contracts.glossary import COMMON, Advice, Glossary
from minekeras.contracts.result import ImageResult
from minekeras.contracts.task import Scorer
from minekeras.datasets.sample import Sample
from minekeras.inference.report.assessment import FEW, Assessment
from minekeras.reports import pages

SHOWN, SMALL_SHOWN = 3, 10


def example(scorer: Scorer[Any], glossary: Glossary, sample: Sample, result: Any, title: str) -> str:
    """A result beside the truth, under a title and a legend."""
    image, caption = scorer.picture(sample, result.raw if isinstance(result, ImageResult) else result)
    if not glossary.panels:
        return pages.picture(image, f"{title}. {caption}")
    panels = zip(np.hsplit(image, len(glossary.panels)), glossary.panels, strict=True)
    return pages.heading(title, 4) + pages.swatches(result.raw.legend) + pages.gallery(panels)


def examples(found: Assessment, titled: Iterable[tuple[Sample, str]]) -> Iterator[str]:
    """Each sample's result, under its name and a remark."""
    if found.glossary.right_or_wrong:
        drawn = ((*found.scorer.picture(s, found.result_of(s).raw), s.name, remark) for s, remark in titled)
        yield pages.gallery(((image, f"{said} {name}{remark}") for image, said, name, remark in drawn), "small")
        return
    for sample, remark in titled:
        yield example(found.scorer, found.glossary, sample, found.result_of(sample), sample.name + remark)


def scored_examples(found: Assessment, title: str, ranked: Iterable[tuple[float, Sample]]) -> list[str]:
    """A heading, and then samples with their own scores."""
    titled = ((sample, f": {found.main.name} {pages.rounded(score)}") for score, sample in ranked)
    return [pages.heading(title, 3), *examples(found, titled)]


def _samples(found: Assessment) -> Iterator[str]:
    """The weakest samples, which are called so only if others did better, and a typical one."""
    ranked, count = found.ranked, pages.counted(len(found.ranked), "sample")
    short = [pair for pair in ranked if pair[0] != found.main.perfect]
    if not ranked:
        yield pages.paragraph("A single sample has no score, so judge by eye.")
        yield from examples(found, ((sample, "") for sample in found.samples[:2]))
    elif not short:
        yield pages.paragraph(f"No sample falls short of a perfect {found.main.name}. Others may: this is {count}.")
        yield from examples(found, [(ranked[0][1], "")])
    elif found.glossary.right_or_wrong:
        shown = short[:: -(-len(short) // SMALL_SHOWN)]
        title = f"Wrong: {len(short):,} of {count}" + f", such as these {len(shown)}" * (len(shown) < len(short))
        yield from (pages.heading(title, 3), *examples(found, ((sample, "") for _, sample in shown)))
    elif len(ranked) <= SHOWN + 1:
        yield from scored_examples(found, f"All {count}, the weakest first" if ranked[1:] else "The only one", ranked)
    elif ranked[0][0] == ranked[-1][0]:
        yield from scored_examples(found, f"All {count} have the same score", ranked[:1])
    else:
        weakest = [pair for pair in short[:SHOWN] if pair[0] != ranked[-1][0]]
        yield from scored_examples(found, f"The weakest {len(weakest)} of {count}", weakest)
        yield from scored_examples(found, "A typical one", [ranked[max(len(weakest), len(ranked) // 2)]])


def _commonest_mistake(confusion: Mapping[str, Sequence[int]]) -> Iterator[str]:
    names, wrong = list(confusion), np.array(list(confusion.values())) * (1 - np.eye(len(confusion), dtype=int))
    if wrong.any():
        truth, guess = divmod(int(wrong.argmax()), len(names))
        times = f"{wrong.max():,} of {sum(confusion[names[truth]]):,} times"
        yield pages.paragraph(f"Its commonest mistake is to take {names[truth]} for {names[guess]}: {times}.")


def _classes(found: Assessment) -> Iterator[str]:
    scores, meaning = found.scores.get(found.glossary.by_class) or {}, found.glossary.meaning(found.glossary.by_class)
    if len(found.classes) > 1:
        base = found.baseline.get(found.glossary.by_class) or {}
        rows = ((name, "", [score, base.get(name)]) for score, name in found.classes)
        yield pages.score_table(["Class", meaning.title, "Baseline"], rows)
        yield pages.paragraph(f"{meaning.title}: {meaning.sentence}")
    if absent := [name for name, score in scores.items() if score is None]:
        yield pages.paragraph(f"Nothing is known of these classes, which no sample has: {', '.join(absent)}.")
    yield from _commonest_mistake(found.scores.get("confusion", {}))


def _untrusted(found: Assessment) -> Iterator[str]:
    refused = [(sample, each.reason) for sample, each in zip(found.samples, found.scored, strict=True) if each.reason]
    if refused and "untrusted" in found.scores:
        yield pages.heading(f"Not trusted: {len(refused):,} of {pages.counted(len(found.samples), 'sample')}", 3)
        yield pages.paragraph("In use, what is not trusted gets a reason and no answer. The scores include its guess.")
        yield pages.table(found.scores["untrusted"])
        kinds = {reason.partition(":")[0]: (sample, f". Not trusted ({reason})") for sample, reason in refused[::-1]}
        yield from examples(found, list(kinds.values())[-SHOWN:][::-1])


def _advice(found: Assessment, given: Iterable[Advice]) -> Iterator[Advice]:
    if found.is_few:
        yield Advice(f"Score it on more samples: at least {FEW}, and each of another scene or recording.")
    if found.scores.get("trusted_share", 1) < 0.9:
        yield Advice("Mend what the trust check names. If such input is normal at your site, train on some of it.")
    yield from given
    if found.scores[found.spec.score] != found.main.perfect:
        yield from found.glossary.advice


def lead(found: Assessment, cautions: Iterable[str], advice: Iterable[Advice] = ()) -> Iterator[str]:
    """Whether the model is good enough, where it fails, and what to do next."""
    yield pages.heading("Is it good enough?")
    yield pages.box(found.verdict.headline, [*found.sentences(), *cautions], found.verdict.good)
    yield pages.link("#next", "Skip to what to do next")
    yield from (pages.heading("Where does it fail?"), *_classes(found), *_samples(found), *_untrusted(found))
    yield '<h2 id="next">What next?</h2>'
    todo = [(text, command.format(task=found.spec.name)) for text, command in _advice(found, advice)]
    yield pages.steps(todo or [("Try it on data of another day or place.", "")])
    if any("MODEL" in command for _, command in todo):
        yield pages.paragraph("MODEL stands for this model's folder, and DATA for a data set's.")


def score_section(found: Assessment) -> Iterator[str]:
    """Each score with its sentence, beside the baseline's and a perfect one."""
    named = {found.spec.score: found.main, **found.glossary.scores, **COMMON}
    rows = {
        name: (meaning.title, meaning.sentence, [found.scores[name], found.baseline.get(name), meaning.perfect])
        for name, meaning in named.items()
        if isinstance(found.scores.get(name), float)
    }
    yield pages.heading("Scores")
    yield pages.score_table(["Score", "Model", "Baseline", "Perfect"], rows.values())
    yield pages.folded("All figures, by their names in JSON", pages.table(found.scores))


def write_evaluation(path: Path, title: str, found: Assessment) -> None:
    """`evaluate`'s page."""
    notes = {
        "used_to_pick_checkpoint": "Samples that picked the checkpoint, and so flatter it",
        "left_out_as_trained_on": "Samples left out, as it was trained on them",
    }
    cautions = [f"{text}: {found.scores[name]:,}." for name, text in notes.items() if found.scores[name]]
    if problems := found.scores["problems"]:
        cautions.append(f"Problems in the data: {len(problems):,}. They are listed under all figures, below.")
    pages.write_page(path, title, [*lead(found, cautions), *score_section(found)])
