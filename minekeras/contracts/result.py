"""What a predictor returns. A result makes its own rows and pictures."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from minekeras.imaging.overlays import Legend, add_legend
from minekeras.imaging.tags import mark_untrusted

Row = dict[str, Any]
Pictures = dict[str, np.ndarray]  # By their keys in a row.
Extent = Literal["none", "results", "saved", "all"]
"""Which pictures are wanted: none, those that are data, those worth a file, or also one that only repeats the row."""

UNKNOWN = "unknown"


def make_row(answer: Mapping[str, Any], reason: str | None, guess: Mapping[str, Any] | None) -> Row:
    """A row of `results.jsonl`, but for its source and its files. Every row of every interface is made here."""
    doubt = {} if reason is None else {"reason": reason, "guess": guess}
    return {**answer, "trusted": reason is None, **doubt}


class Result(ABC):
    """What was found in one input.

    If it is not `trusted`, it holds no answer to act on. Then `reason` says why, as "code: sentence", and `guess` is
    the result that the network gave.
    """

    reason: str | None
    guess: Self | None

    @property
    def trusted(self) -> bool:
        """Whether the input passed the trust check."""
        return self.reason is None

    @property
    def raw(self) -> Self:
        """The network's answer, trusted or not."""
        return self if self.guess is None else self.guess

    @property
    def legend(self) -> Legend:
        """What the colours in its pictures stand for."""
        return ()

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """The result as plain data: one row for an image, and one for each window of a recording."""

    @abstractmethod
    def pictures(self, source: Any, extent: Extent = "saved") -> Pictures:
        """The images that go with the rows. `source` is the decoded input, which a result does not keep."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ImageResult(Result):
    """The result for one image."""

    reason: str | None = None
    guess: Self | None = field(default=None, repr=False)

    @property
    def overlaid(self) -> bool:
        """Whether `draw` shows enough more than the row and the products to be saved."""
        return True

    @abstractmethod
    def answer(self) -> Row:
        """The task's own fields of the row."""

    @abstractmethod
    def _overlay(self, image: np.ndarray) -> np.ndarray:
        """What `draw` shows of the network's answer. If there is a `legend`, this must be a new array."""

    def _blanks(self) -> dict[str, Any]:
        """The fields that an untrusted result leaves without an answer, with the values that stand in."""
        return {}

    def withheld(self, reason: str) -> Self:
        """This result as an untrusted one."""
        return replace(self, reason=reason, guess=self.raw, **self._blanks())

    def rows(self) -> Iterator[Row]:
        yield make_row(self.answer(), self.reason, self.raw.answer() if self.reason else None)

    def products(self) -> Pictures:
        """The images that are data, such as a mask."""
        return {}

    def draw(self, image: np.ndarray) -> np.ndarray:
        """An RGB picture with a legend, marked if untrusted. Its size may differ from `image`'s, which is untouched."""
        picture = self.raw._overlay(image)
        return add_legend(mark_untrusted(picture, self.reason) if self.reason else picture, self.raw.legend)

    def pictures(self, source: np.ndarray, extent: Extent = "saved") -> Pictures:
        if extent == "none":
            return {}
        products = self.products()
        drawn = extent != "results" and (self.overlaid or (extent == "all" and not products))
        return products | ({"overlay": self.draw(source)} if drawn else {})
