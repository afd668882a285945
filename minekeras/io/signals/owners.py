"""Columns that say whose sample a row is, or how good it is, and the sorting of rows by them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from minekeras.errors import UserError
from minekeras.io.classes import name_key
from minekeras.io.files import natural_key
from minekeras.io.signals.cells import Column, number
from minekeras.io.signals.clocks import is_time_name, words
from minekeras.io.signals.dialect import Dialect
from minekeras.io.signals.headers import unit_in
from minekeras.io.signals.sensor import Columns, Owner

MAX_OWNERS = 10_000
_MAX_GRADES = 64  # More quality codes than this are a measurement.
_BRIEF = 20  # Rows. Labels that change sooner take turns.
_FEW = 12  # More whole numbers than this that take turns are a packet counter.

_SOURCE = (
    "(device|dev|sensor|channel|chan|ch|node|station|machine|logger|imu|module|slave|asset|equipment|mac|port|serial"
    "|gerät|kanal|capteur|dispositivo|设备|传感器|通道|节点)"
)
_TAG = "(tag|var|variable|varname|signal|item|point|datapoint|metric|parameter|field|变量|测点|标签|位号|点)"
_ID = "(id|index|no|nr|num|number|numero|addr|address|编号|号|地址)"
_NAME = "(name|path|名称|名)"
_ROLES = {  # The first pattern that a column's name fits, in lower case and without spaces.
    "id": f"({_SOURCE}|{_TAG}){_ID}|{_ID}{_SOURCE}|valueid",  # These two always name an owner.
    "name": f"({_SOURCE}|{_TAG}){_NAME}|{_SOURCE}(type)?",
    "vague": f"{_TAG}|{_NAME}|{_ID}|source|topic|key|measurement",  # As likely a label or a counter.
    "valid": "(is)?(valid|validity|good)|gültig(keit)?|有效性?",
    "quality": "(opc|data)?(quality|qualität|status)(code|flag)?|(数据)?(质量|品质)(戳|码)?|状态",
    "unit": "(eng|engineering)?units?|uom|einheit|单位",
    "value": "(var|tag|real|float|raw|num|numeric)?(value|val|wert)|messwert|reading|(数|数据|测量|变量|监测)?值",
    "state": "state|label|class|event|comment|notes?|remarks?|message",
    "aside": "marker|flags?|millitm|msec|qualitydetail",
}
_MISWRITTEN = r"'\(?[\d.,]+[-)]' is not a number$"
_BAD = re.compile(
    r"bad|uncertain|invalid|false|err|fail|fault|timeout|question|stale|schlecht|坏|无效|异常|故障|^no$", re.I
)


@lru_cache(maxsize=1024)
def role_of(name: str) -> str:
    """Which of `_ROLES` a column's name suggests, or ""."""
    joined = "".join(words(name.replace(unit_in(name), "")))
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, joined)), "")


class Key:
    """A column of labels, each of which has a code."""

    def __init__(self, name: str, is_number: bool) -> None:
        self.name, self.role, self.is_number = name, role_of(name), is_number
        self.labels, self._codes = [""], {"": 0}  # As each was first spelled, by code; and the codes by `name_key`.
        self.is_spent = False  # It has too many labels to name anything, or fractions.

    def _code(self, cell: str | float, dialect: Dialect) -> int:
        value = cell if isinstance(cell, float) else number(cell, dialect) if self.is_number else None
        label = str(cell).strip(' "\0') if value is None else "" if np.isnan(value) else f"{value:.17g}"
        if (code := self._codes.setdefault(name_key(label), len(self.labels))) == len(self.labels):
            self.labels.append(label)
        self.is_spent |= (
            code > (_MAX_GRADES if self.role in ("valid", "quality") and self.is_number else MAX_OWNERS)
            or (value or 0) % 1 > 0
        )
        return code

    def encode(self, column: Column, dialect: Dialect) -> np.ndarray:
        """The cells' codes."""
        if not self.is_spent:
            cells = column.tolist() if isinstance(column, np.ndarray) else column
            codes = {cell: self._code(cell, dialect) for cell in dict.fromkeys(cells) if not self.is_spent}
            if not self.is_spent:
                return np.fromiter(map(codes.__getitem__, cells), np.int16, len(cells))
        return np.zeros(len(column), np.int16)

    def is_owner(self, codes: np.ndarray, times: np.ndarray | None, is_long: bool) -> bool:
        """Whether rows with different labels are different signals, and not one signal in different states."""
        counts = np.bincount(codes)
        distinct = np.count_nonzero(counts[1:])
        if self.is_spent or distinct < 2 or self.role not in ("id", "name", "vague", ""):
            return False
        if self.role == "id" or (self.role == "name" and not self.is_number):
            return True
        if self.role and not self.is_number:  # A state lasts, and time goes on when it changes.
            changes = np.flatnonzero(np.diff(codes))
            brief = np.count_nonzero(np.diff(changes) < _BRIEF)
            restarts = times is not None and (np.diff(times)[changes] < 0).any()
            if is_long and not counts[0] and distinct < len(codes) and (brief or restarts or len(codes) < _BRIEF):
                return True
            if brief > 2 and 2 * distinct <= len(codes) and 10 * counts[0] < len(codes):
                return True
        if 2 * distinct > len(codes) or 10 * counts[0] > len(codes) or (self.is_number and distinct > _FEW):
            return False
        if times is not None:  # Time stalls or steps back, but not within one label's rows.
            order = np.argsort(codes, kind="stable")
            steps, own = np.diff(times), np.diff(times[order])[np.diff(codes[order]) == 0]
            if (steps.min() < 0 <= own.min()) or (steps.max() > 0 >= own.max()):
                return steps.min() < 0 or np.mean(steps == 0) > 0.2
            if np.mean(steps == 0) > 0.2 and own.all():
                return True
        turns = np.diff(np.flatnonzero(codes == np.argsort(counts)[-2]))  # Does the second commonest come regularly?
        return len(turns) > 7 and np.median(turns) > 1 and bool(np.mean(abs(turns / np.median(turns) - 1) < 0.2) > 0.8)

    def is_bad(self, codes: np.ndarray, recent: np.ndarray) -> np.ndarray:
        """Which rows a column of quality marks as bad. `recent` codes show which scale it is on."""
        numeric = (re.fullmatch(r"0x[\da-f]+|-?\d+", label.lower()) for label in self.labels)
        marks = np.array([int(each[0], 16 if "x" in each[0] else 10) if each else np.nan for each in numeric], float)
        if self.role == "valid":
            good = abs(marks) == 1
        elif (opc := (marks >= 128) & (marks < 256)).any():  # OPC DA and WinCC.
            good = opc
        elif 100 in marks:  # Per cent.
            good = marks == 100
        else:  # OPC UA and PI say 0 for good, and others 1.
            zeros, ones = (np.count_nonzero(marks[recent] == mark) for mark in (0, 1))
            good = marks == (ones > zeros) if zeros or ones else abs(marks) < 2**30
        bad = np.where(np.isnan(marks), [bool(_BAD.search(label)) for label in self.labels], ~good)
        return np.asarray(bad[codes])


def _in_order(rows: np.ndarray, times: np.ndarray) -> np.ndarray:
    """A tag's rows from the oldest, where a historian wrote the newest first, or into a ring buffer."""
    steps = np.diff(times[rows])
    if not len(steps) or times[rows[-1]] >= times[rows[0]]:
        return rows
    if steps.max() <= 0:
        return rows[::-1]
    return np.roll(rows, -1 - steps.argmin()) if np.count_nonzero(steps < 0) == 1 else rows


class Sorter:
    """Sorts rows by their owners. Live rows come a few at a time, so it keeps the last and what they showed."""

    def __init__(self, keys: Sequence[Key], name: object, memory: int) -> None:
        self._keys, self._name, self._memory = keys, name, memory
        self._owners: list[int] = []
        self._codes, self._times = np.empty((0, len(keys)), np.int16), np.empty(0)

    def _find_owners(self, times: np.ndarray | None, is_long: bool) -> None:
        """Add each key that tells rows apart further than those before: a tag's description does not."""
        ranks = ["name", "vague", "id", ""]
        able = [place for place, key in enumerate(self._keys) if key.role in ranks and place not in self._owners]
        for place in sorted(able, key=lambda place: ranks.index(self._keys[place].role)):
            key = self._keys[place]
            if key.is_spent and key.role in ("id", "name") and not key.is_number:
                raise UserError(f"{self._name}: {key.name} has more than the limit of {MAX_OWNERS:,} names")
            if key.is_owner(self._codes[:, place], times, is_long):
                before, after = (len(self._split(self._codes, each)) for each in (self._owners, [*self._owners, place]))
                self._owners += [place] * (after > before)

    @staticmethod
    def _split(codes: np.ndarray, places: list[int]) -> list[np.ndarray]:
        if not places:
            return [np.arange(len(codes))]
        order = np.lexsort(codes[:, places].T)
        return np.split(order, np.flatnonzero(np.diff(codes[order][:, places], axis=0).any(axis=1)) + 1)

    def sort(self, columns: Columns, codes: np.ndarray) -> Iterator[Columns]:
        """One `Columns` for each owner, with NaN for bad samples. `codes` has a column for each key."""
        if not len(codes):
            return
        self._codes = np.concatenate([self._codes[-self._memory :], codes])
        if columns.times is not None:
            self._times = np.concatenate([self._times[-self._memory :], columns.times])
        roles = [role_of(name) for name in columns.channels]
        self._find_owners(None if columns.times is None else self._times, "value" in roles)
        named = [i for i, key in enumerate(self._keys) if key.role in ("id", "name", "vague") and not key.is_number]
        alone = [i for i in named if np.ptp(self._codes[:, i]) == 0 < codes[0, i]][:1]
        if not (places := sorted(self._owners) or alone):
            yield columns
            return

        asides = {"aside", "valid", "quality", *(("id", "name", "vague") if self._owners else ())}
        signals = {key.name for key in self._keys if key.is_spent}
        rest = [
            index
            for index, (name, role) in enumerate(zip(columns.channels, roles, strict=True))
            if (role not in asides or name in signals) and not is_time_name(name)
        ]
        is_tag = len(rest) == 1 and (
            roles[rest[0]] == "value" or bool(re.fullmatch(r"ch\d+", columns.channels[rest[0]]))
        )
        if not self._owners and not is_tag:  # One device's log is an ordinary table.
            yield replace(columns, owner=Owner(self._keys[places[0]].labels[codes[0, places[0]]], False, True))
            return
        grades = [i for i, key in enumerate(self._keys) if key.role in ("valid", "quality") and not key.is_spent]
        grades = [i for i in grades if is_tag or not (self._keys[i].is_number and "stat" in self._keys[i].name.lower())]
        units = [i for i, key in enumerate(self._keys) if key.role == "unit" and is_tag]
        spent = {self._keys[place].name for place in (*places, *grades, *units)}
        kept = rest if is_tag else [i for i, name in enumerate(columns.channels) if name not in spent]
        values, channels = columns.values[:, kept], [columns.channels[i] for i in kept]
        for place in grades:
            values[self._keys[place].is_bad(codes[:, place], self._codes[:, place])] = np.nan
        unread = tuple(name for name in (*columns.unread, *columns.channels) if name not in {*spent, *channels})
        labels, is_graded = [key.labels for key in self._keys], any(self._keys[place].is_number for place in grades)
        parts = {".".join(labels[i][codes[rows[0], i]] for i in places): rows for rows in self._split(codes, places)}
        # Historians write "I/O Timeout" for a missing value. "(1.5)" is a number that was not understood.
        flaws = {name: flaw for name, flaw in columns.flaws.items() if not is_tag or re.search(_MISWRITTEN, flaw)}
        for name in sorted(parts, key=natural_key):
            if name.startswith("$RT_"):  # WinCC's notes on its own running.
                continue
            times = columns.times
            rows = _in_order(parts[name], times) if is_tag and times is not None else parts[name]
            yield replace(
                columns,
                channels=channels,
                values=values[rows],
                times=None if times is None else times[rows],
                flaws=flaws,
                units={channels[0]: labels[units[0]][codes[rows[0], units[0]]]} if units else columns.units,
                owner=Owner(name or "unnamed", is_tag, not self._owners, is_graded),
                unread=unread,
            )
