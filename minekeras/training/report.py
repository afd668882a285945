"""A run's `report.html`: scores, curves, and its best, worst and untrusted validation predictions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from minekeras.contracts.predictor import Predictor
from minekeras.contracts.task import Scorer
from minekeras.datasets.sample import Sample
from minekeras.imaging.tags import mark_untrusted
from minekeras.inference.evaluation import score_all, scores_with_interval, trust_scores
from minekeras.reports import pages
from minekeras.runs.manifest import Manifest

SHOWN, UNTRUSTED_SHOWN = 3, 6


def write_report(
    model: Predictor[Any],
    manifest: Manifest,
    scorer: Scorer[Any],
    validation: Sequence[Sample],
    history: Sequence[Mapping[str, Any]],
    figures: Callable[[dict[str, Any]], Iterable[tuple[np.ndarray, str]]],
) -> dict[str, Any]:
    """Score the exported model on the validation samples, write the page, and return the scores."""
    spec = model.task.spec
    scored = score_all(scorer, validation, model.predict_sample)
    tallies = [each.tally for each in scored]
    scores = scores_with_interval(scorer, validation, tallies, spec.score)
    scores |= trust_scores(scorer, scored, spec.score) if model.takes else {}

    plotted = [name for name in history[-1] if name not in ("epoch", "step", "seconds")]
    curves = pages.curves("epoch", [row["epoch"] for row in history], {n: [row[n] for row in history] for n in plotted})
    parts = [
        pages.heading("Validation scores"),
        pages.paragraph("These samples picked the checkpoint, so expect lower scores on new data."),
        pages.table({"samples": len(validation), **scores}),
        *(pages.picture(*figure) for figure in figures(scores)),
        pages.heading("Training"),
        pages.picture(curves, f"{history[-1]['step']:,} steps in {history[-1]['seconds']:.0f} s; {manifest.status}."),
    ]

    own = [(scorer.summarise([tally])[spec.score], sample) for tally, sample in zip(tallies, validation, strict=True)]
    ranked = sorted((pair for pair in own if pair[0] is not None), key=lambda p: p[0], reverse=spec.higher_is_better)
    best = ranked[: min(SHOWN, (len(ranked) + 1) // 2)]
    for title, group in (("Best predictions", best), ("Worst predictions", ranked[len(best) :][::-1][:SHOWN])):
        parts += [pages.heading(title)] if group else []
        for score, sample in group:
            image, legend = scorer.picture(sample, model.predict_sample(sample).raw)
            parts.append(pages.picture(image, f"{sample.name}: {spec.score} {score:.3f}. {legend}"))

    if untrusted := [(sample, each.reason) for sample, each in zip(validation, scored, strict=True) if each.reason]:
        parts += [
            pages.heading("Not trusted"),
            pages.paragraph(f"The trust check withholds answers for {len(untrusted)} of {len(validation)} samples."),
        ]
    for sample, reason in untrusted[:UNTRUSTED_SHOWN]:
        result = model.predict_sample(sample)
        image, legend = scorer.picture(sample, result.raw if model.takes == "image" else result)
        parts.append(pages.picture(mark_untrusted(image, reason), f"{sample.name}: {reason}. {legend}"))

    facts = {"classes": manifest.classes, "training samples": len(manifest.split["train"]), "seed": manifest.seed}
    parts += [
        pages.heading("Settings"),
        pages.table({**facts, **vars(manifest.settings), "versions": manifest.versions}),
    ]
    pages.write_page(model.run.report, f"{manifest.task}: {manifest.model}", parts)
    return scores
