"""Samples in JSON messages."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np

from minekeras.errors import UserError
from minekeras.io.signals.clocks import is_time_name, time_scale
from minekeras.io.signals.recording import fold
from minekeras.io.signals.sensor import Clock

_START = re.compile(r"\s*(\{|\[\s*[-\[{0-9]|\[\s*\Z)")
_NEXT = re.compile(r"^(?=[{\[])", re.MULTILINE)
_VISIBLE = re.compile(r"\S")
_DECODER = json.JSONDecoder()


def is_json(text: str) -> bool:
    """Whether text starts as a JSON message does, and not as a table."""
    return bool(_START.match(text))


def _values(part: str, complain: Callable[[str], None]) -> Iterator[dict[str, Any] | list[Any]]:
    """The objects and arrays in `part`, up to the first thing that is neither."""
    place = 0
    while start := _VISIBLE.search(part, place):
        try:
            value, place = _DECODER.raw_decode(part, start.start())
        except ValueError, RecursionError:
            value = None
        if not isinstance(value, dict | list):
            complain(f"{part[start.start() :].strip()[:60]!r} is not a JSON object or array")
            return
        yield value


def messages(text: str, complain: Callable[[str], None]) -> Iterator[dict[str, Any]]:
    """Each message in `text`. A bare array is its `samples`. After bad JSON, the next line that starts one is tried."""
    for value in (value for part in _NEXT.split(text) for value in _values(part, complain)):
        if isinstance(value, dict):
            yield value
        else:
            yield from value if value and all(isinstance(each, dict) for each in value) else [{"samples": value}]


def message_times(message: dict[str, Any], channels: Collection[str]) -> tuple[np.ndarray | None, Clock]:
    """The one or many times that a message states, in seconds. `channels` are folded names that are no times."""
    key = next((key for key in message if fold(key) not in channels and is_time_name(key)), None)
    if key is None or message[key] is None:
        return None, "own"
    given = message[key] if isinstance(message[key], list) else [message[key]]
    try:
        if isinstance(given[0], str) and ":" in given[0]:
            stamps = (datetime.fromisoformat(each) for each in given)
            return np.array([each.replace(tzinfo=each.tzinfo or UTC).timestamp() for each in stamps]), "epoch"
        times = np.array([float(each) for each in given])
        if not np.isfinite(times).all():
            raise ValueError
    except TypeError, ValueError, IndexError, OverflowError:
        raise UserError(f"{key} {str(message[key])[:40]} is not a number or an ISO 8601 time") from None
    scale, clock = time_scale(key, times) or (1.0, "own")
    return times * scale, clock
