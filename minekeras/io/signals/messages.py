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
_NEXT = re.compile(r"^[{\[]", re.MULTILINE)
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()


def is_json(text: str) -> bool:
    """Whether text starts as a JSON message does, and not as a table."""
    return bool(_START.match(text))


def messages(text: str, complain: Callable[[str], None]) -> Iterator[dict[str, Any]]:
    """Each message in `text`. A bare array is its `samples`. After bad JSON, the next line that starts one is tried."""
    place = 0
    while (space := _SPACE.match(text, place)) and (place := space.end()) < len(text):
        following = _NEXT.search(text, place + 1)
        part = text[place : following.start() if following else len(text)]
        try:
            message, length = _DECODER.raw_decode(part)
        except (ValueError, RecursionError):
            message = None
        if not isinstance(message, dict | list):
            complain(f"{part.strip()[:60]!r} is not a JSON object or array")
            place += len(part)
            continue
        place += length
        if isinstance(message, dict):
            yield message
        else:
            yield from message if message and all(isinstance(m, dict) for m in message) else [{"samples": message}]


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
    except (TypeError, ValueError, IndexError, OverflowError):
        raise UserError(f"{key} {str(message[key])[:40]} is not a number or an ISO 8601 time") from None
    scale, clock = time_scale(key, times) or (1.0, "own")
    return times * scale, clock
