"""Tighter limits for files that come from other people. Readers look them up, so no caller has to pass them on."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from minekeras.errors import UserError


class TooLarge(UserError):
    """An input that is past a limit on its size."""


@dataclass(frozen=True)
class Ceiling:
    """The most that a file may hold once it is decoded."""

    pixels: int
    values: int  # Of all channels of a recording.


CEILING: ContextVar[Ceiling | None] = ContextVar("ceiling", default=None)


@contextmanager
def limited(ceiling: Ceiling) -> Iterator[None]:
    """Within this block and this thread, readers refuse what is past `ceiling`."""
    token = CEILING.set(ceiling)
    try:
        yield
    finally:
        CEILING.reset(token)


def check_values(count: int, name: object) -> None:
    """Refuse a recording of `count` numbers, if that is past the ceiling in force."""
    if (ceiling := CEILING.get()) and count > ceiling.values:
        raise TooLarge(f"{name}: holds more than the limit of {ceiling.values:,} numbers")
