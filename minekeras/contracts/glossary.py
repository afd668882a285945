"""What a task's scores mean, as plain data. Pages explain a model with it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Meaning(NamedTuple):
    """One score, for a reader who does not know it."""

    title: str
    sentence: str
    perfect: float | None = None  # If there is a best value.

    @property
    def name(self) -> str:
        """The title within a sentence."""
        return self.title[0].lower() + self.title[1:] if self.title.split()[0].istitle() else self.title


class Advice(NamedTuple):
    """Something to do next."""

    text: str
    command: str = ""


@dataclass(frozen=True)
class Glossary:
    """A task's words. Templates are filled from its scores, and left out if one of those is missing."""

    scores: Mapping[str, Meaning] = field(default_factory=dict)
    baseline: str = ""  # What `Scorer.baseline` does, to follow "The baseline".
    practice: tuple[str, ...] = ()  # Templates that say what the scores mean for the job.
    cautions: Mapping[str, str] = field(default_factory=dict)  # Templates, each shown if its score is above zero.
    by_class: str = ""  # The score that has a value for each class.
    panels: tuple[str, ...] = ()  # What the equal parts of `Scorer.picture` show, from the left.
    right_or_wrong: bool = False  # Whether a single sample has no score in between.
    advice: tuple[Advice, ...] = ()

    def meaning(self, score: str) -> Meaning:
        """A score's meaning, or just its name."""
        return self.scores.get(score) or COMMON.get(score) or Meaning(score, "")


COMMON = {
    "trusted_share": Meaning("Trusted", "The share of answers that pass the trust check. The rest are withheld.", 1),
    "ms": Meaning("Time (ms)", "What one prediction takes on this computer."),
    "cpu_ms": Meaning("CPU time (ms)", "What one prediction takes, summed over all cores."),
    "epoch_seconds": Meaning("Epoch (s)", "What one pass over the training data takes."),
    "megabytes": Meaning("Size (MB)", "The size of the network's file."),
    "parameters": Meaning("Parameters", "How many weights the network has."),
}
LABEL_SCORES = {
    "accuracy": Meaning("Accuracy", "The share of labels that are right. A common class can inflate it.", 1),
    "macro_f1": Meaning("Macro F1", "Balances misses and false alarms, and counts every class equally.", 1),
    "recall": Meaning("Mean recall", "The share of each class that is found, averaged over the classes.", 1),
    "weighted_f1": Meaning("Weighted F1", "As macro F1, but common classes count for more.", 1),
    "class_recall": Meaning("Recall", "The share of the class that is found.", 1),
}
COMMONEST_CLASS = "always answers with the commonest class"
CHECK_LABELS = Advice(
    "Where the model looks right and the label wrong, correct the label. This lists the likeliest cases:",
    "minekeras check {task} DATA --model MODEL",
)
LABEL_MORE = Advice(
    "Label more frames like those that it fails on. This picks them from new video:",
    "minekeras frames VIDEO --count 20 --model MODEL --out picked",
)
