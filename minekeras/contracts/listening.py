"""What the shared parts ask of a predictor that takes live samples as text."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any


class Listener(ABC):
    """Turns the text of an endless input into result rows."""

    skipped = 0  # Lines that could not be used.

    @abstractmethod
    def hear(self, text: str, topic: str) -> Iterable[dict[str, Any]]:
        """The rows that these whole lines complete. `topic` says where they came from, or is empty."""

    @abstractmethod
    def close(self) -> Iterable[dict[str, Any]]:
        """The rows that were still waiting when the input ended."""
