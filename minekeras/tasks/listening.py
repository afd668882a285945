"""What the shared parts ask of a pipeline that takes live samples as text."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

from minekeras.tasks.base import Pipeline


class Listener(ABC):
    """Turns the text of an endless input into result rows."""

    skipped = 0  # Lines that could not be used.

    @abstractmethod
    def hear(self, text: str, topic: str) -> Iterable[dict[str, Any]]:
        """The rows that these whole lines complete. `topic` says where they came from, or is empty."""

    @abstractmethod
    def close(self) -> Iterable[dict[str, Any]]:
        """The rows that were still waiting when the input ended."""


class ListeningPipeline(Pipeline):
    """Also takes its input from a pipe or a broker."""

    @abstractmethod
    def listener(self, name: str) -> Listener:
        """A new listener, whose messages call the input `name`."""
