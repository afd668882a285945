"""A run's `report.html`: whether the model is good enough, where it fails and what to do next, then the details."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from minekeras.contracts.glossary import Advice
from minekeras.contracts.predictor import Predictor
from minekeras.contracts.spec import TaskSpec
from minekeras.contracts.task import Scorer
from minekeras.datasets.sample import Sample
from minekeras.inference.evaluation import score_all, scores_with_interval, trust_scores
from minekeras.inference.report.assessment import Assessment
from minekeras.inference.report.sections import lead, score_section
from minekeras.reports import pages
from minekeras.runs.manifest import Manifest
from minekeras.scores.progress import STILL_LEARNING, late_gain

History = Sequence[Mapping[str, Any]]
_PICKED = "These validation samples picked the checkpoint, so expect lower scores on new data."
_LONGER = "minekeras-train {task} DATA --out MODEL --resume --minutes M"


def _advice(spec: TaskSpec, manifest: Manifest, history: History) -> Iterator[Advice]:
    scores = np.array([row.get(f"val_{spec.score}") for row in history], float)
    gain = late_gain([row["step"] for row in history], scores.tolist(), spec.higher_is_better)
    if manifest.status == "interrupted":
        yield Advice("Training was interrupted. Finish it by running its command again with --resume.")
    elif gain is not None and gain > STILL_LEARNING:
        yield Advice(f"Train for longer: the last third of the steps still improved its score by {gain:.0%}.", _LONGER)
    elif gain == 0:
        yield Advice("The last third of the steps did not improve it, so better data should help more than time.")
    yield Advice("Score it on data that played no part in training:", "minekeras evaluate MODEL DATA --out scores")


def _curves(spec: TaskSpec, history: History) -> Iterator[tuple[np.ndarray, str]]:
    captions = {
        "loss": "What training lowers. It should fall, and then level off.",
        f"val_{spec.score}": f"{spec.glossary().meaning(spec.score).title} on validation. The best model was kept.",
    }
    epochs = [row["epoch"] for row in history]
    plotted = (name for name in history[-1] if name not in ("epoch", "step", "seconds"))
    for name in sorted(plotted, key=lambda name: name not in captions):
        yield pages.curves("epoch", epochs, {name: [row[name] for row in history]}), captions.get(name, "")


def write_report(
    model: Predictor[Any],
    manifest: Manifest,
    scorer: Scorer[Any],
    validation: Sequence[Sample],
    history: History,
    figures: Callable[[dict[str, Any]], Iterable[tuple[np.ndarray, str]]],
) -> dict[str, Any]:
    """Score the exported model on the validation samples, write the page, and return the scores."""
    spec = model.task.spec
    scored = score_all(scorer, validation, model.predict_sample)
    tallies = [each.tally for each in scored]
    scores = scores_with_interval(scorer, validation, tallies, spec.score)
    scores |= trust_scores(scorer, scored, spec.score) if model.takes else {}

    found = Assessment(spec, scorer, validation, scored, scores, model.predict_sample)
    facts = {"classes": manifest.classes, "training samples": len(manifest.split["train"]), "seed": manifest.seed}
    closer = [pages.picture(*figure) for figure in figures(scores)]
    parts = [
        *lead(found, [_PICKED], _advice(spec, manifest, history)),
        *score_section(found),
        *([pages.heading("A closer look"), *closer] if closer else []),
        pages.heading("Training"),
        pages.paragraph(f"{history[-1]['step']:,} steps in {history[-1]['seconds']:.0f} s; {manifest.status}."),
        pages.gallery(_curves(spec, history), "plots"),
        pages.folded("Settings", pages.table({**facts, **vars(manifest.settings), "versions": manifest.versions})),
    ]
    pages.write_page(model.run.report, f"{manifest.task}: {manifest.model}", parts)
    return scores
