"""Precision, recall and mean average precision of a data set's boxes."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from minekeras.contracts.task import Scorer
from minekeras.datasets.stored import StoredRows, class_finder
from minekeras.imaging.scaling import side_by_side
from minekeras.io.images import read_image
from minekeras.scores.boxes import FALSE, HIT, IGNORED, match, precision_curve
from minekeras.tasks.detect.data import BoxedImage
from minekeras.tasks.detect.drawing import draw_boxes
from minekeras.tasks.detect.result import Detections, as_detections

FAINTEST = 0.001  # Average precision looks at boxes down to this score.
MOST = 100  # COCO scores this many boxes of a class in an image.


class Tally(NamedTuple):
    """What is kept of some images: a row for each found box, and the count of true boxes in each class."""

    scores: np.ndarray
    indices: np.ndarray
    outcomes: np.ndarray
    truths: np.ndarray
    verdicts: np.ndarray  # The outcome at an IoU of 0.5 among the boxes that are given. A runner-up is ignored.


def pooled(tallies: Sequence[Tally]) -> Tally:
    """The tallies as one, in order of falling score."""
    scores, indices, outcomes, truths, verdicts = zip(*tallies, strict=True)
    order = np.argsort(-np.concatenate(scores), kind="stable")
    columns = [np.concatenate(parts)[order] for parts in (scores, indices, outcomes, verdicts)]
    return Tally(columns[0], columns[1], columns[2], np.sum(truths, axis=0), columns[3])


def curves(tally: Tally) -> dict[int, np.ndarray]:
    """For each class that has true boxes, its precision at each IoU threshold and recall."""
    return {
        index: np.array([precision_curve(column, count) for column in tally.outcomes[tally.indices == index].T])
        for index, count in enumerate(tally.truths)
        if count
    }


def best_threshold(tally: Tally) -> float | None:
    """The score at which F1 is highest, halfway between two found boxes. None if no box is right."""
    hits, wrong = (np.cumsum(tally.verdicts == outcome) for outcome in (HIT, FALSE))
    if not hits.any():
        return None
    best = np.argmax(hits / (hits + wrong + tally.truths.sum()))
    return float(np.append(tally.scores, 0)[best : best + 2].mean())


class DetectScorer(Scorer[BoxedImage]):
    """COCO's mAP. Precision and recall are over all boxes that score at least `threshold`, at an IoU of 0.5.

    Average precision ranks each class on its own, so it also looks at an object's runners-up.
    """

    def __init__(self, classes: list[str], threshold: Callable[[], float]) -> None:
        self.classes, self.threshold = classes, threshold

    def tally(self, sample: BoxedImage, result: Detections) -> Tally:
        found = result.down_to(min(FAINTEST, self.threshold())) if result.down_to else result
        boxes = np.vstack([np.c_[found.xyxy, found.indices, found.scores], found.runners_up])
        most = MOST if len(sample.boxes) <= MOST else len(boxes)  # Or a crowded belt could never be recalled.
        order, indices = np.argsort(-boxes[:, 5], kind="stable"), boxes[:, 4].astype(int)
        ranks = np.cumsum(indices[order, None] == np.arange(len(self.classes)), axis=0)
        order = order[ranks[np.arange(len(order)), indices[order]] <= most]
        truth = sample.boxes, sample.crowds, sample.difficult
        outcomes, given = match(boxes[order], *truth), order < len(found)
        verdicts = np.full(len(order), IGNORED, np.int8)
        verdicts[given] = match(boxes[order[given]], *truth)[:, 0]
        truths = np.bincount(np.delete(sample.boxes[:, 4], sample.difficult).astype(int), minlength=len(self.classes))
        return Tally(boxes[order, 5], indices[order], outcomes, truths, verdicts)

    def summarise(self, tallies: Sequence[Tally]) -> dict[str, Any]:
        tally = pooled(tallies)
        by_class, sure = curves(tally), tally.verdicts[tally.scores >= self.threshold()]
        hits, wrong, truths = int((sure == HIT).sum()), int((sure == FALSE).sum()), int(tally.truths.sum())
        every = np.array(list(by_class.values()))
        return {
            "map50": float(every[:, 0].mean()) if truths else None,
            "map50_95": float(every.mean()) if truths else None,
            "precision": hits / max(1, hits + wrong),
            "recall": hits / truths if truths else None,
            "threshold": self.threshold(),
            "ap50": {self.classes[index]: float(curve[0].mean()) for index, curve in by_class.items()},
        }

    def baseline(self, samples: Sequence[BoxedImage], tallies: Sequence[Tally]) -> list[Tally] | None:
        half = len(samples) // 2  # Neighbours may be frames of one scene.
        others = (as_detections(other.boxes, self.classes) for other in (*samples[half:], *samples[:half]))
        return [*map(self.tally, samples, others, strict=True)] if half else None

    def stored_results(self, folder: Path) -> Callable[[BoxedImage], Detections]:
        index_of = class_finder(self.classes)

        def table(boxes: list[dict[str, Any]]) -> np.ndarray:
            values = [[*box["xyxy"], index_of(box["label"]), box["score"]] for box in boxes]
            if not np.isfinite(numbers := np.array(values, float).reshape(len(values), 6)).all():
                raise ValueError("a number is not finite")
            return numbers

        def parse(row: dict[str, Any]) -> Detections:
            given, others = table(row["boxes"]), table(row.get("runners_up", []))
            return Detections(given[:, :4], given[:, 5], given[:, 4].astype(int), self.classes, runners_up=others)

        rows = StoredRows(folder, parse, "and boxes that each have label, score and xyxy")
        return lambda sample: rows.one(sample.name, sample.image)

    def picture(self, sample: BoxedImage, result: Detections) -> tuple[np.ndarray, str]:
        image = read_image(sample.image)
        truth = draw_boxes(image, as_detections(sample.boxes, self.classes), scores=False)
        return side_by_side(truth, draw_boxes(image, result)), "Truth, and prediction."
