"""Validation data for `cutting`: whole recordings, or blocks of time where a class has too few."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from minekeras.datasets.splits import VALIDATION_SHARE
from minekeras.errors import UserError
from minekeras.tasks.cutting.data import LabelledRecording, Span

FEWEST_RECORDINGS = 3  # That a class needs in order to spare a whole one.
_BLOCK_SHARE = 0.2


def _labels(sample: LabelledRecording) -> set[str]:
    return {span.label for span in sample.spans}


def _seconds(sample: LabelledRecording, label: str) -> float:
    return sum(span.end - span.start for span in sample.spans if span.label == label)


def _whole_recordings(samples: Sequence[LabelledRecording], seen: Collection[str], window: float) -> set[str]:
    """Hashes of the recordings to hold out: for each class, a few of middling length."""
    distinct = list({sample.digest: sample for sample in samples}.values())
    left = Counter(label for sample in distinct for label in _labels(sample))
    chosen: dict[str, LabelledRecording] = {}
    for label, count in sorted(left.items()):
        having = sorted((s for s in distinct if _seconds(s, label) >= window), key=lambda s: _seconds(s, label))
        having = [sample for sample in having if sample.digest not in seen] or having
        wanted = max(1, round(count * VALIDATION_SHARE)) - sum(label in _labels(s) for s in chosen.values())
        for number in range(wanted if having else 0):
            sample = having[(2 * number + 1) * len(having) // (2 * wanted)]
            if sample.digest not in chosen and all(left[each] >= FEWEST_RECORDINGS for each in _labels(sample)):
                chosen[sample.digest] = sample
                left.subtract(_labels(sample))
    return set(chosen)


def _blocks(sample: LabelledRecording, labels: set[str], window: float) -> tuple[list[Span], list[Span]]:
    """Each span of these classes gives its end to validation, with a window's gap to all that trains."""
    training, validation = [], []
    for span, following in zip(sample.spans, [*sample.spans[1:], None], strict=True):
        end = span.end if following is None else min(span.end, following.start - window)
        cut = end - max(_BLOCK_SHARE * (span.end - span.start), 1.5 * window)
        if span.label in labels and cut - window - span.start >= 1.5 * window:
            training.append(span._replace(end=cut - window))
            validation.append(Span(cut, end, span.label))
        else:
            training.append(span)
    return training, validation


def hold_out(
    samples: Sequence[LabelledRecording], seen: Collection[str], window: float
) -> tuple[list[LabelledRecording], list[LabelledRecording]]:
    """Divide recordings into training and validation. No sample is on both sides."""
    held = _whole_recordings(samples, seen, window)
    validation = [sample for sample in samples if sample.digest in held]
    scarce = set().union(*map(_labels, samples)).difference(*map(_labels, validation))
    training = []
    for sample in (sample for sample in samples if sample.digest not in held):
        early, late = _blocks(sample, scarce, window)
        training.append(
            replace(sample, name=f"{sample.name} (starts of spans)", spans=tuple(early)) if late else sample
        )
        if late:
            validation.append(replace(sample, name=f"{sample.name} (ends of spans)", spans=tuple(late)))
    if not validation:
        raise UserError(
            f"too little data to validate on: a class needs {FEWEST_RECORDINGS} recordings, or {4 * window:g} s in one"
        )
    return training, validation
