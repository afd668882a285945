"""`--int8`: calibrate on training data, and judge on validation data."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from minekeras.console import counted, say
from minekeras.contracts.predictor import Predictor
from minekeras.contracts.scanning import scan, training_samples, training_splits
from minekeras.datasets.sample import Sample
from minekeras.deploy.exports.formats import write_tflite
from minekeras.deploy.exports.job import Feed, Job
from minekeras.deploy.exports.novelty import Refit, refit
from minekeras.deploy.exports.options import LEAST_GAIN
from minekeras.deploy.exports.quantise import quantise_onnx
from minekeras.errors import UserError
from minekeras.inference.evaluation import tally_all
from minekeras.inference.exported import open_network
from minekeras.inference.timing import timings
from minekeras.runs.graph import Engine, Wrapped
from minekeras.runs.manifest import NOVELTY

POINT = 0.01  # Of a score from 0 to 1. Of a larger one, such as decibels, it is this share.
CALIBRATION_SAMPLES, INPUTS_A_SAMPLE, CALIBRATION_VALUES = 64, 8, 2**26
TIMING_SECONDS, TURNS = 0.5, 5


def _shapes(feed: Feed) -> tuple[tuple[int, ...], ...]:
    return tuple(batch.shape[1:] for batch in feed)


def _spread(count: int, most: int) -> list[int]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


class Trial:
    """The data that calibrates and judges. `test/` is never opened."""

    def __init__(self, source: Predictor[Any], data: str) -> None:
        self.source, self.data, manifest = source, data, source.manifest
        dataset = scan(source.task, data, source.options, training_splits, manifest)
        self.scorer = source.task.validator(dataset, manifest)
        # A recording that was cut in two has one hash on both sides; `hold_out` cuts it in the same place again.
        seen = manifest.trained_on - set(manifest.split["val"].values())
        training = training_samples(dataset)
        used = seen | {sample.digest for sample in training}
        validation = [sample for sample in dataset.splits.get("val", []) if sample.digest not in used]
        if not validation:  # The run's own validation samples, if they are here.
            own = set(manifest.split["val"].values()) - manifest.trained_on
            validation = [sample for sample in training if sample.digest in own]
            rest = [sample for sample in training if sample.digest not in own]
            training, validation = (rest, validation) if rest else (training, [])
        if not validation:
            training, validation = source.task.hold_out(training, seen, manifest.settings)
        self.validation = [sample for sample in validation if sample.digest not in seen]
        if not self.validation:
            raise UserError(f"{data}: nothing can judge --int8, as the model was trained on every sample")
        self.feeds = self._record([training[i] for i in _spread(len(training), CALIBRATION_SAMPLES)])

    def _record(self, samples: Sequence[Sample]) -> list[Feed]:
        """Single inputs that the predictor gives the network for these samples, in bounded memory."""
        feeds: list[Feed] = []
        seen: list[Feed] = []

        def recording(*inputs: np.ndarray) -> list[np.ndarray]:
            seen.extend([batch[i : i + 1].copy() for batch in inputs] for i in _spread(len(inputs[0]), INPUTS_A_SAMPLE))
            del seen[INPUTS_A_SAMPLE:-INPUTS_A_SAMPLE:2]
            return self.source.network(*inputs)

        predictor = self.source.with_network(Wrapped(self.source.network, recording))
        for index in counted(np.random.default_rng(0).permutation(len(samples)), "calibrating", len(samples)):
            predictor.predict_sample(samples[index])
            feeds += [seen[i] for i in _spread(len(seen), INPUTS_A_SAMPLE)]
            seen.clear()
            if sum(batch.size for feed in feeds for batch in feed) > CALIBRATION_VALUES:
                break
        if not feeds:
            raise UserError(f"{self.data}: no training sample gives the network an input")
        return feeds

    def typical(self) -> Feed:
        """A recorded input of the commonest shape."""
        shapes = Counter(map(_shapes, self.feeds)).most_common(1)[0][0]
        return next(feed for feed in self.feeds if _shapes(feed) == shapes)

    def keep_to(self, feed: Feed) -> None:
        """Drop all that has another shape than `feed`, since a fixed graph would not be the one to run it."""

        def fits(sample: Sample) -> bool:
            with suppress(UserError):
                return _shapes(self.source.feed(self.source.task.source(sample))) == _shapes(feed)
            return False

        self.feeds = [each for each in self.feeds if _shapes(each) == _shapes(feed)]
        self.validation = list(filter(fits, self.validation))
        if not (self.feeds and self.validation):
            raise UserError(f"{self.data}: needs training and validation samples of the fixed shape {feed[0].shape}")

    def score(self, network: Engine) -> float:
        """The task's main score on the validation samples."""
        task = self.source.task
        tallies = tally_all(self.scorer, self.validation, self.source.with_network(network).predict_sample)
        score = self.scorer.summarise(tallies)[task.spec.score]
        if score is None:
            raise UserError(
                f"{self.data}: its validation samples give no {task.spec.score}, so --int8 cannot be judged"
            )
        return float(score)

    def refit(self, network: Engine) -> Refit | None:
        """The threshold of `novelty` for a graph in 8 bits, if it has that output."""
        if NOVELTY not in network.outputs:
            return None
        picked = [self.validation[i] for i in _spread(len(self.validation), CALIBRATION_SAMPLES)]
        images = [feed[0][0] for feed in (*self.feeds, *self._record(picked))]
        threshold = self.source.manifest.trust["novelty"]["threshold"]
        return refit(self.source.network, network, threshold, images)


class Attempt(NamedTuple):
    """One graph in 8 bits. The best sorts first."""

    fails: bool
    lost: float
    plan: str
    score: float
    novelty: Refit | None
    content: bytes


def _refusal(best: Attempt, name: str, before: float, allowed: float) -> str:
    if best.lost > allowed or not best.novelty:
        return f"takes {name} from {before:.4f} to {best.score:.4f}, a loss of over a point ({allowed:.2g})"
    return (
        f"spoils the trust check, which would pass {best.novelty.still_trusted:.0%} of sound images and refuse "
        f"{best.novelty.still_refused:.0%} of spoiled ones"
    )


def _milliseconds(networks: Sequence[Engine], feed: Feed) -> list[float]:
    """Each network's time. They take turns, so that a busy spell slows them alike."""
    calls, seconds = [partial(network, *feed) for network in networks], TIMING_SECONDS / TURNS
    turns = [[np.median(timings(call, seconds, 2)) for call in calls] for _ in range(TURNS)]
    return list(np.min(turns, axis=0).tolist())


def quantise(job: Job, trial: Trial, keep: bool) -> Mapping[str, Any]:
    """Replace the job's graph by one in 8 bits: a bold one if that loses little enough, or else a cautious one."""
    spec, lite = job.source.task.spec, job.export.format == "tflite"
    file = job.folder.tflite if lite else job.folder.onnx
    before = trial.score(exact := open_network(job.folder, job.export))
    say(f"float32: {spec.score} {before:.4f} on {len(trial.validation)} samples")
    allowed, original, attempts = POINT * max(1, abs(before)), file.read_bytes(), []
    for bold, plan in ((True, "bold"), (False, "cautious")):
        if lite:
            write_tflite(job, trial.feeds, bold)
        elif content := quantise_onnx(original, trial.feeds, bold):
            file.write_bytes(content)
        else:
            continue
        network = open_network(job.folder, job.export)
        after, novelty = trial.score(network), trial.refit(network)
        say(f"int8, {plan}: {spec.score} {after:.4f}")
        if novelty:
            say(f"  still trusted: {novelty.still_trusted:.0%}; still refused: {novelty.still_refused:.0%}")
        lost = (before - after) * (1 if spec.higher_is_better else -1)
        fails = not (lost <= allowed and (novelty is None or novelty.holds))
        attempts.append(Attempt(fails, lost, plan, after, novelty, file.read_bytes()))
        if not fails:
            break
    if not attempts:
        raise UserError(f"{job.source.run.path}: has no convolution, so --int8 has nothing to speed up")
    best = min(attempts)
    if best.fails and not keep:
        raise UserError(
            f"{job.source.run.path}: nothing was exported, as --int8 "
            f"{_refusal(best, spec.score, before, allowed)}. Pass --keep to have it anyway"
        )
    file.write_bytes(best.content)
    slow, quick = _milliseconds([exact, open_network(job.folder, job.export)], job.sample)
    gain = f"takes the network from {slow:.2f} to {quick:.2f} ms on this computer"
    if slow < LEAST_GAIN * quick and not keep:
        raise UserError(
            f"{job.source.run.path}: nothing was exported, as --int8 {gain}, which is under {LEAST_GAIN} times as "
            "fast. Export without --int8, or pass --keep for a smaller file or for another computer"
        )
    say(f"int8 {gain}")
    return {
        "score": spec.score,
        "n": len(trial.validation),
        "plan": best.plan,
        "score_before": before,
        "score_after": best.score,
        "ms_before": slow,
        "ms_after": quick,
        **({"novelty": best.novelty._asdict()} if best.novelty else {}),
    }
