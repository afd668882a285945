"""`evaluate`: score a model, or another tool's output, against labelled data."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from minekeras.concurrency.parallel import attempt_each
from minekeras.console import counted, say
from minekeras.contracts.options import checked_options
from minekeras.contracts.scanning import scan
from minekeras.contracts.task import Scorer
from minekeras.datasets.dataset import Dataset
from minekeras.datasets.sample import Sample
from minekeras.errors import UserError
from minekeras.inference.loading import load
from minekeras.io.files import PathLike
from minekeras.io.outputs import output_folder
from minekeras.runs.folder import find_run
from minekeras.runs.manifest import Manifest
from minekeras.scores.bootstrap import interval
from minekeras.tasks import task_spec


class Scored(NamedTuple):
    """What is kept of one sample's result."""

    tally: Any  # Of the network's answer, trusted or not.
    trusted_tally: Any | None
    trusted: int  # Of its `answers`, which are more than one only for a recording.
    answers: int
    reason: str | None


def _for_all[T](score: Callable[[Sample], T], samples: Sequence[Sample]) -> list[T]:
    """A sample that fails stops the scoring: leaving it out would flatter the score."""
    found = []
    for outcome in counted(attempt_each(score, samples), "scoring", len(samples)):
        if isinstance(outcome, UserError):
            raise outcome
        found.append(outcome)
    return found


def tally_all(scorer: Scorer[Any], samples: Sequence[Sample], result_of: Callable[[Sample], Any]) -> list[Any]:
    """The tally of the network's answer for each sample, trusted or not."""
    return _for_all(lambda sample: scorer.tally(sample, result_of(sample).raw), samples)


def score_all(scorer: Scorer[Any], samples: Sequence[Sample], result_of: Callable[[Sample], Any]) -> list[Scored]:
    """`tally_all`, with what was trusted."""

    def score(sample: Sample) -> Scored:
        result = result_of(sample)
        tally = scorer.tally(sample, result.raw)
        return Scored(tally, *scorer.trusted_part(sample, result, tally), result.reason)

    return _for_all(score, samples)


def trust_scores(scorer: Scorer[Any], scored: Sequence[Scored], score: str) -> dict[str, Any]:
    """The share of answers that are trusted, the main score on those, and how many samples each reason's code has."""
    kept = [each.trusted_tally for each in scored if each.trusted_tally is not None]
    return {
        "trusted_share": sum(each.trusted for each in scored) / max(1, sum(each.answers for each in scored)),
        f"trusted_{score}": scorer.summarise(kept)[score] if kept else None,
        "untrusted": dict(Counter(each.reason.partition(":")[0] for each in scored if each.reason).most_common()),
    }


def by_unit(scorer: Scorer[Any], samples: Sequence[Sample], tallies: Sequence[Any]) -> list[list[Any]]:
    """The samples' tallies, in the groups that the bootstrap draws whole."""
    units = defaultdict(list)
    for sample, tally in zip(samples, tallies, strict=True):
        units[scorer.unit(sample)].append(tally)
    return list(units.values())


def scores_with_interval(
    scorer: Scorer[Any], samples: Sequence[Sample], tallies: Sequence[Any], score: str
) -> dict[str, Any]:
    """All scores, and the bootstrap interval of the main one."""
    spread = interval(by_unit(scorer, samples, tallies), lambda drawn: scorer.summarise(list(chain(*drawn)))[score])
    return {**scorer.summarise(tallies), f"{score}_interval": spread}


def scored_split(present: Collection[str]) -> str:
    """The split that is scored, of those present."""
    return next(name for name in ("test", "val", "all", "train") if name in present)


def unseen_samples(dataset: Dataset[Any], manifest: Manifest | None) -> list[Sample]:
    """The samples to score: those of the scored split that the model was not trained on."""
    split, trained_on = scored_split(dataset.splits), manifest.trained_on if manifest else set()
    uncorrected = set(dataset.uncorrected)
    if uncorrected and all(sample.name in uncorrected for sample in dataset.splits[split]):
        raise UserError(f"{dataset.root}: nothing to score, as no label of the model's has been corrected")
    samples = [each for each in dataset.splits[split] if each.digest not in trained_on and each.name not in uncorrected]
    if not samples:
        cause = "the model was trained on every sample" if dataset.splits[split] else f"{split} has no usable sample"
        raise UserError(f"{dataset.root}: nothing to score, as {cause}")
    return samples


def evaluate(
    model: PathLike,
    data: PathLike,
    predictions: PathLike | None = None,
    out: PathLike | None = None,
    force: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Score on `test/`, else `val/`, else all of `data`, leaving out whatever the model was trained on.

    Args:
        model: A run folder, an export, or the name of a starter. With `predictions`, the name of a task.
        data: A labelled data set.
        predictions: A folder of results, from `predict` or another tool, to score in place of a model.
        out: A folder for `index.html`, which explains the scores and shows the samples on which it fails.
        force: Write into `out` even if it is not empty.
        **options: The flags of `predict` that belong to the task or the engine, such as `trust_check=False`.

    Returns:
        The task's scores of the network's answer on every sample, trusted or not, with a 95% interval for the main
        one. For a model, also `trusted_share`, the main score on the trusted samples (such as `trusted_miou`), and
        the number of `untrusted` samples for each reason.

    Example:
        >>> pairs = minekeras.simulate("enhance", "pairs", count=2)
        >>> scores = minekeras.evaluate("enhance", pairs)
        >>> scores["n"], scores["psnr"] > 10
        (2, True)
    """
    if out is None:
        return _evaluate(model, data, predictions, None, options)
    with output_folder(out, force, [Path(data), find_run(model).path if predictions is None else Path(predictions)]):
        return _evaluate(model, data, predictions, Path(out, "index.html"), options)


def _evaluate(
    model: PathLike, data: PathLike, predictions: PathLike | None, page: Path | None, options: dict[str, Any]
) -> dict[str, Any]:
    manifest = None
    if predictions is None:
        loaded = load(model, **options)
        task, manifest, options = loaded.task, loaded.manifest, dict(loaded.options)
        dataset = scan(task, data, options, lambda present: [scored_split(present)], manifest)
    else:
        spec = task_spec(str(model))
        task, options = spec.task(), checked_options(options, (*spec.data_options, *spec.predict_options), spec.name)
        if not Path(predictions).is_dir():
            raise UserError(f"{predictions}: no such folder")
        dataset = scan(task, data, options)  # Every split, so that classes get the indices they have in training.
    for problem in dataset.problems:
        say(f"warning: {problem}")

    split, samples = scored_split(dataset.splits), unseen_samples(dataset, manifest)
    validated_on = set(manifest.split["val"].values()) if manifest else set()
    scorer = task.scorer(dataset, options, manifest)
    result_of = loaded.predict_sample if predictions is None else scorer.stored_results(Path(predictions))
    scored, score = score_all(scorer, samples, result_of), task.spec.score
    scores = {
        "task": task.spec.name,
        "split": split,
        "n": len(samples),
        "left_out_as_trained_on": len(dataset.splits[split]) - len(samples),
        "used_to_pick_checkpoint": sum(sample.digest in validated_on for sample in samples),
        **scores_with_interval(scorer, samples, [each.tally for each in scored], score),
        **(trust_scores(scorer, scored, score) if manifest and loaded.takes and loaded.checks_trust else {}),
        "problems": dataset.problems,
    }
    if page:
        from minekeras.inference.report.assessment import Assessment
        from minekeras.inference.report.sections import write_evaluation

        found = Assessment(task.spec, scorer, samples, scored, scores, result_of)
        write_evaluation(page, f"{Path(predictions or model).resolve().name} on {dataset.root.resolve().name}", found)
    return scores
