"""`compare`: several models of one task on the same samples, with what chance alone could explain."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import chain, combinations
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.console import say
from minekeras.contracts.predictor import Predictor
from minekeras.contracts.scanning import scan
from minekeras.contracts.task import Scorer
from minekeras.datasets.sample import Sample
from minekeras.errors import UserError
from minekeras.inference.evaluation import by_unit, scored_split, tally_all, unseen_samples
from minekeras.inference.loading import load
from minekeras.inference.report.assessment import FEW, baseline_scores
from minekeras.inference.report.sections import example
from minekeras.inference.timing import timings
from minekeras.io.files import PathLike
from minekeras.io.outputs import output_folder
from minekeras.reports import pages
from minekeras.scores.bootstrap import interval, paired_interval

MAX_MODELS, SHOWN = 20, 5
_ROUNDS = 3  # Of timing, in turns, so that a busy moment does not fall on one model.
_ADVICE = (
    ("Where the samples cannot tell two models apart, take the faster one, or label more samples.", ""),
    (
        "Intervals leave out the luck of a training run. To compare two designs, train each with several seeds.",
        "",
    ),
    ("See where the model of your choice fails:", "minekeras evaluate MODEL DATA --out scores"),
)


@dataclass(frozen=True)
class Comparison:
    """What `compare` found. A notebook shows it as tables."""

    task: str
    split: str
    n: int  # Samples that no model was trained on.
    score: str  # The task's main score.
    models: list[dict[str, Any]]  # For each: its scores, the main one's interval, its time and its size.
    differences: list[dict[str, Any]]  # For each pair: the later one's score less the earlier one's.
    samples: list[dict[str, Any]]  # Those on which the models' scores differ most.

    def _repr_html_(self) -> str:
        titles = f"{self.n} samples of {self.split}", f"Differences in {self.score}", "Where they differ most"
        tables = zip(titles, (self.models, self.differences, self.samples), strict=True)
        return "".join(pages.heading(title) + pages.grid(rows) for title, rows in tables if rows)


@dataclass(frozen=True)
class _Entry:
    """One model, scored."""

    name: str
    predictor: Predictor[Any]
    scorer: Scorer[Any]
    samples: Sequence[Sample]
    tallies: list[Any]

    def score(self, units: list[list[Any]]) -> float | None:
        value: float | None = self.scorer.summarise(list(chain(*units)))[self.predictor.task.spec.score]
        return value

    @property
    def units(self) -> list[list[Any]]:
        return by_unit(self.scorer, self.samples, self.tallies)


def _names(predictors: Sequence[Predictor[Any]]) -> list[str]:
    """The shortest endings of the models' paths that tell them apart."""
    paths = [predictor.run.path.resolve().parts for predictor in predictors]
    for length in range(1, max(map(len, paths)) + 1):
        if len(set(names := ["/".join(parts[-length:]) for parts in paths])) == len(paths):
            return names
    raise UserError("a model is named twice")


def _scored(predictors: Sequence[Predictor[Any]], data: PathLike) -> tuple[str, list[_Entry]]:
    """Each model reads the labels as its own classes, and all are scored on the samples that none has seen."""
    names, first = _names(predictors), predictors[0]
    for name, other in zip(names, predictors, strict=True):
        if (other.manifest.task, sorted(other.classes)) != (first.manifest.task, sorted(first.classes)):
            said = (f"{each.manifest.task} of {', '.join(each.classes) or 'images'}" for each in (first, other))
            raise UserError(f"{names[0]} and {name} cannot be compared: they are for {', and for '.join(said)}")
    sets = [scan(p.task, data, p.options, lambda present: [scored_split(present)], p.manifest) for p in predictors]
    for problem in dict.fromkeys(problem for dataset in sets for problem in dataset.problems):
        say(f"warning: {problem}")
    unseen = [unseen_samples(dataset, each.manifest) for dataset, each in zip(sets, predictors, strict=True)]
    if not (common := set.intersection(*({sample.name for sample in samples} for samples in unseen))):
        raise UserError(f"{data}: nothing to score, as each sample trained one of the models")
    entries = []
    for name, predictor, dataset, own in zip(names, predictors, sets, unseen, strict=True):
        samples = [sample for sample in own if sample.name in common]
        scorer = predictor.task.scorer(dataset, predictor.options, predictor.manifest)
        entries.append(_Entry(name, predictor, scorer, samples, tally_all(scorer, samples, predictor.predict_sample)))
    return scored_split(sets[0].splits), entries


def _graph_bytes(predictor: Predictor[Any]) -> int:
    """The size of the file, or of the SavedModel, that holds the network."""
    run, export = predictor.run, predictor.manifest.export
    if export and export.format == "savedmodel":
        return sum(path.stat().st_size for path in run.version(export.version).rglob("*") if path.is_file())
    return (run.tflite if export and export.format == "tflite" else run.onnx).stat().st_size


def _models(entries: Sequence[_Entry]) -> list[dict[str, Any]]:
    calls = [partial(entry.predictor.predict_sample, entry.samples[0]) for entry in entries]
    times = np.median([[np.median(timings(call, 0.1, 1)) for call in calls] for _ in range(_ROUNDS)], axis=0)
    rows = []
    for entry, ms in zip(entries, times.tolist(), strict=True):
        manifest, score = entry.predictor.manifest, entry.predictor.task.spec.score
        scores, validated = entry.scorer.summarise(entry.tallies), set(manifest.split["val"].values())
        rows.append(
            {
                "name": entry.name,
                "model": manifest.model,
                score: scores[score],
                "interval": interval(entry.units, entry.score),
                **{name: value for name, value in scores.items() if isinstance(value, float)},
                "ms": ms,
                "megabytes": _graph_bytes(entry.predictor) / 1e6,
                "used_to_pick_checkpoint": sum(sample.digest in validated for sample in entry.samples),
            }
        )
    return rows


def _difference(first: _Entry, second: _Entry) -> dict[str, Any]:
    before, after = first.score(first.units), second.score(second.units)
    # Each side keeps its own scorer, since two models may order their classes differently.
    old, new = ([(entry, unit) for unit in entry.units] for entry in (first, second))
    spread = paired_interval(old, new, lambda drawn: drawn[0][0].score([unit for _, unit in drawn]))
    better = None
    if spread and not spread[0] <= 0 <= spread[1]:
        better = second.name if (spread[0] > 0) == first.predictor.task.spec.higher_is_better else first.name
    return {
        "of": second.name,
        "against": first.name,
        "difference": None if before is None or after is None else after - before,
        "interval": spread,
        "better": better or "undecided",
    }


def _widest_gaps(entries: Sequence[_Entry]) -> dict[int, list[float]]:
    """Each model's score on the samples where those lie furthest apart, by the sample's place."""
    scores = np.array([[entry.score([[tally]]) for tally in entry.tallies] for entry in entries], float)
    gaps = np.nan_to_num(np.ptp(scores, axis=0))
    return {int(i): scores[:, i].tolist() for i in np.argsort(-gaps, kind="stable")[:SHOWN] if gaps[i] > 0}


def _finding(found: Comparison, best: str, title: str) -> tuple[str, list[str]]:
    """Whether the model with the best score is better than chance could explain, and how it stands to each other."""
    lines, level = [], []
    for pair in (pair for pair in found.differences if best in (pair["of"], pair["against"])):
        other, spread = pair["against" if pair["of"] == best else "of"], pair["interval"]
        level += [other] * (pair["better"] != best)
        if pair["difference"] == 0:
            lines.append(f"{best} and {other} have the same {title}.")
        elif pair["difference"] is not None:
            said = f"{best} leads {other} by {pages.rounded(abs(pair['difference']))} in {title}"
            sign = -1 if pair["difference"] < 0 else 1
            ends = " to ".join(map(pages.rounded, sorted(sign * end + 0.0 for end in spread or ())))
            lines.append(f"{said} (95% interval: {ends})." if ends else f"{said}.")
    if level:
        return f"These samples cannot tell {best} from {', '.join(level)}.", lines
    return f"{best} is the {'best' if found.models[2:] else 'better one'} on these samples.", lines


def _write_page(path: Path, found: Comparison, entries: Sequence[_Entry], gaps: Mapping[int, Sequence[float]]) -> None:
    first, spec = entries[0], entries[0].predictor.task.spec
    glossary, base = spec.glossary(), baseline_scores(first.scorer, first.samples, first.tallies)
    title, sign = glossary.meaning(spec.score).name, 1 if spec.higher_is_better else -1
    best = max(found.models, key=lambda row: -np.inf if row[spec.score] is None else sign * row[spec.score])
    headline, lines = _finding(found, best["name"], title)
    lines.append(f"All were scored on the same {pages.counted(found.n, 'sample')}, on which none was trained.")
    if (floor := base.get(spec.score)) is not None and best[spec.score] is not None:
        own = f"{best['name']} gets {pages.rounded(best[spec.score])}"
        lines.append(f"{own}. The baseline, which {glossary.baseline}, gets {pages.rounded(floor)}.")
    if 1 < len(first.units) < FEW:
        headline = "Too few samples to tell."
    if picked := [row["name"] for row in found.models if row["used_to_pick_checkpoint"]]:
        lines.append(f"Some of the samples picked the checkpoint of {', '.join(picked)}, which flatters its score.")

    columns = {name: glossary.meaning(name) for name, value in found.models[0].items() if isinstance(value, float)}
    rows = (
        (meaning.title, meaning.sentence, [*(row.get(name) for row in found.models), base.get(name)])
        for name, meaning in columns.items()
    )
    parts = [
        pages.heading("Which is better?"),
        pages.box(headline, lines),
        pages.score_table(["Score", *(entry.name for entry in entries), "Baseline"], rows),
        pages.folded("Each pair's difference", pages.grid(found.differences)),
        pages.heading("What next?"),
        pages.steps(_ADVICE),
        *[pages.heading("Where do they differ most?")] * bool(gaps),
    ]
    for place, scores in gaps.items():
        parts.append(pages.heading(first.samples[place].name, 3))
        for entry, score in zip(entries, scores, strict=True):
            sample, said = entry.samples[place], f"{entry.name}: {title} {pages.rounded(score)}"
            parts.append(example(entry.scorer, glossary, sample, entry.predictor.predict_sample(sample), said))
    pages.write_page(path, f"{found.task}: comparison", parts)


def compare(
    models: Iterable[PathLike], data: PathLike, out: PathLike | None = None, force: bool = False, **options: Any
) -> Comparison:
    """Score models of one task side by side, on the samples of `data` that none of them was trained on.

    Args:
        models: Two or more run folders, exports or starters.
        data: A labelled data set. Its `test/` is scored, else its `val/`, else all of it.
        out: A folder for `index.html`, with the verdict and the samples on which the models differ most.
        force: Write into `out` even if it is not empty.
        **options: The flags of `evaluate`, for all models.

    Returns:
        The scores, times and sizes; each pair's difference with a paired 95% bootstrap interval; and those samples.
        An interval covers the choice of samples, and not the luck of a training run.

    Example:
        >>> data = minekeras.simulate("enhance", "dark", count=4)
        >>> run = minekeras.train("enhance", data, "curve", model="gamma", steps=2)
        >>> new = minekeras.simulate("enhance", "new", count=4, seed=1)
        >>> minekeras.compare([run, "enhance"], new).differences[0]["better"]
        'enhance'
    """
    listed = [models] if isinstance(models, str | os.PathLike) else list(models)
    if not 2 <= len(listed) <= MAX_MODELS:
        raise UserError(f"name from 2 to {MAX_MODELS} models to compare, and then the data")
    predictors = [load(model, **options) for model in listed]
    inputs = [Path(data), *(each.run.path for each in predictors)]
    with nullcontext() if out is None else output_folder(out, force, inputs):
        split, entries = _scored(predictors, data)
        first, gaps = entries[0], _widest_gaps(entries)
        names, spec = [entry.name for entry in entries], first.predictor.task.spec
        samples = [{"sample": first.samples[i].name, **dict(zip(names, own, strict=True))} for i, own in gaps.items()]
        differences = [_difference(*pair) for pair in combinations(entries, 2)]
        found = Comparison(spec.name, split, len(first.samples), spec.score, _models(entries), differences, samples)
        if out is not None:
            _write_page(Path(out, "index.html"), found, entries, gaps)
    return found
