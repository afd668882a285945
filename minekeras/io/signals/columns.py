"""The cells of a table, sorted into times, channels and owners. Files and live lines share this."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from minekeras.errors import UserError
from minekeras.io.signals.cells import Column, number, numbers
from minekeras.io.signals.clocks import ClockText, is_counter, is_signal, is_time_name, looks_like_time, time_scale
from minekeras.io.signals.dialect import Dialect
from minekeras.io.signals.owners import Key, Sorter, role_of
from minekeras.io.signals.sensor import Clock, Columns, numbered_channels

HEAD_LINES = 400  # From which a dialect is told.
MAX_LINE = 10_000  # Characters, in text from other people. Telling the dialect looks at each cell in Python.


@dataclass
class _Group:
    """A time column, if there is one, and the channels that it times."""

    time: int | None = None
    scale: float | None = None  # Seconds in a unit; None if they are text, or if the unit is unknown.
    text: ClockText | None = None
    clock: Clock = "own"
    columns: list[int] = field(default_factory=list)
    values: bytearray = field(default_factory=bytearray)  # These grow in place, where arrays would be copied.
    times: bytearray = field(default_factory=bytearray)
    codes: bytearray = field(default_factory=bytearray)
    flaws: dict[int, str] = field(default_factory=dict)  # By place in `columns`.


class Table:
    """Tells what each column is from the `first` rows. Then `add` takes rows, and `drain` gives them as sensors."""

    def __init__(self, dialect: Dialect, first: list[Column], name: object) -> None:
        self._dialect, self._name = dialect, name
        self._keys = {
            column: Key(title, kind == "number")
            for column, (title, kind) in enumerate(zip(dialect.names, dialect.kinds, strict=False))
            if kind == "text"
            or (kind == "number" and role_of(title) in ("id", "name", "vague"))
            or (kind in ("number", "empty") and role_of(title) in ("valid", "quality"))
        }
        self.is_settled = True  # False if more rows may show a time column, or how to read it.
        self._groups = [group for group in self._by_rate(self._find_groups(first)) if group.columns]
        if "value" in map(role_of, dialect.names):  # Tags show by coming again.
            vague = (first[column] for column, key in self._keys.items() if key.role == "vague" and not key.is_number)
            self.is_settled &= all(len(set(cells)) < len(cells) for cells in vague)
        self._sorters = [Sorter(list(self._keys.values()), name, HEAD_LINES) for _ in self._groups]

    def _clock_cells(self, cells: list[Column], column: int, rows: int | None = None) -> list[str]:
        if column and self._dialect.kinds[column - 1] == "date":
            return [f"{d.strip()} {t.strip()}" for d, t in zip(cells[column - 1][:rows], cells[column], strict=False)]
        return list(cells[column][:rows])

    def _health(self, cells: list[Column], group: _Group) -> int:
        """Of a time column: 0 if it stands still, 1 if it was never set or steps back, and otherwise 2."""
        if not group.text or group.time is None:
            return 2
        times = ClockText(head := self._clock_cells(cells, group.time, 5 * HEAD_LINES)).seconds(head)
        times = times[np.isfinite(times)]
        return 0 if len(set(times)) < 2 else 1 + (looks_like_time(times) and not group.text.is_unset)

    def _find_groups(self, cells: list[Column]) -> list[_Group]:
        """A time column times the channels after it, and the first also those before."""
        dialect, groups, spare = self._dialect, [_Group()], None
        shared = any(key.role in ("id", "name", "vague", "") for key in self._keys.values())
        is_long = shared and "value" in map(role_of, dialect.names)
        for column, (name, unit, kind) in enumerate(zip(dialect.names, dialect.units, dialect.kinds, strict=False)):
            timed, last = None, groups[-1]
            if kind == "clock":
                text = ClockText(self._clock_cells(cells, column, HEAD_LINES), in_order=not is_long)
                timed, self.is_settled = (
                    _Group(column, text=text, clock=text.clock),
                    self.is_settled and text.is_settled,
                )
            elif kind == "number" or (kind == "empty" and name):
                is_first = not groups[0].columns and groups[0].time is None
                may_time = is_time_name(name) if any(dialect.names) else is_first
                values = numbers(cells[column], dialect) if is_first or may_time else np.empty(0)
                values = values[np.isfinite(values)]
                if is_first and is_counter(name, values):
                    continue
                if may_time and len(values) > 1:
                    scale, clock = time_scale(f"{name} {unit}", values) or (None, "own")
                    # A column called "time" is one even if it jumps back, which is then an error and not a channel.
                    rises = looks_like_time(values)
                    mostly = rises or np.mean(np.diff(values) > 0) > 0.9
                    if rises or (is_first and mostly):
                        timed = _Group(column, scale, None, clock)
                    elif (
                        name
                        and np.ptp(values)
                        and ((mostly and len(name) > 2) or (shared and not is_signal(name, values)))
                    ):
                        spare = spare or _Group(column, scale, None, clock)
                if not timed and may_time and len(name) > 2 and is_first and not is_signal(name, values):
                    self.is_settled = False  # It has yet to tick.
                elif not timed:
                    last.columns.append(column)
            if timed and last.time is None:
                groups[-1] = replace(timed, columns=last.columns)
            elif timed and not (is_long and last.text and not last.columns):
                # Of two clocks for the same channels, as a computer's and a sensor's own, a sound one is taken.
                old, new = self._health(cells, last), self._health(cells, timed)
                if not old and new:
                    groups[-1] = replace(timed, columns=last.columns)
                elif new >= old or (new and last.columns):
                    groups.append(timed)
        if spare and groups[0].time is None:
            return [replace(spare, columns=[column for column in groups[0].columns if column != spare.time])]
        return groups

    def _by_rate(self, groups: list[_Group]) -> list[_Group]:
        """Where the header gives the columns different rates, those say which time column is a channel's."""
        rates = self._dialect.rates
        if len(set(rates) - {None}) < 2:
            return groups
        homes = {rates[group.time]: replace(group, columns=[]) for group in groups if group.time is not None}
        for group in groups:
            for column in group.columns:
                home = homes.setdefault(rates[column], _Group(group.time, group.scale, group.text, group.clock))
                home.columns.append(column)
        return list(homes.values())

    def add(self, cells: list[Column], line: int) -> None:
        """Add rows from this line on, or raise and add none. Those without any number, as remarks, are passed over."""
        dialect = self._dialect

        def flaw(row: int, column: int, cause: str) -> str:
            cell = cells[column][row]
            text = cell.strip() if isinstance(cell, str) else "" if np.isnan(cell) else f"{cell:g}"
            return f"{self._name}: line {line + row + 1}, column {column + 1}: {text!r} {cause}"

        def refuse(rows: np.ndarray, column: int, cause: str) -> None:
            if rows.any():
                raise UserError(flaw(int(rows.argmax()), column, cause))

        found = []
        for group in self._groups:
            with np.errstate(over="ignore"):
                values = np.array([numbers(cells[column], dialect) for column in group.columns], np.float32)
            values[lacking := ~np.isfinite(values)] = np.nan
            kept, times = ~lacking.all(axis=0), np.empty(0)
            if (time := group.time) is not None:
                text = group.text
                times = text.seconds(self._clock_cells(cells, time)) if text else numbers(cells[time], dialect)
                refuse(kept & np.isnan(times), time, "is not a time")
                times = times[kept := ~np.isnan(times)] * (group.scale or 1)
            for column, over in enumerate(cells[len(dialect.kinds) :], len(dialect.kinds)):
                filled = ~np.isnan(over) if isinstance(over, np.ndarray) else [bool(cell.strip()) for cell in over]
                refuse(kept & filled, column, "is past the last column")
            found.append((group, values, lacking, times, kept))

        for group, values, lacking, times, kept in found:
            for place, column in enumerate(group.columns):
                if not isinstance(written := cells[column], np.ndarray) and place not in group.flaws:
                    empty = np.flatnonzero(kept & lacking[place]).tolist()
                    if wrong := [row for row in empty if written[row] and number(written[row], dialect) is None]:
                        group.flaws[place] = flaw(wrong[0], column, "is not a number")
            group.values += (values if kept.all() else values[:, kept]).T.tobytes()
            group.times += times.tobytes()
            if codes := [key.encode(cells[column], dialect)[kept] for column, key in self._keys.items()]:
                group.codes += np.array(codes).T.tobytes()

    def drain(self) -> Iterator[Columns]:
        """The rows added since the last time."""
        dialect = self._dialect
        unread = tuple(key.name for key in self._keys.values() if key.name and not key.is_number)
        for group, sorter in zip(self._groups, self._sorters, strict=True):
            spare = numbered_channels(len(group.columns))
            names = [dialect.names[column] or other for column, other in zip(group.columns, spare, strict=True)]
            columns = Columns(
                names,
                np.frombuffer(group.values, np.float32).reshape(-1, len(names)),
                np.frombuffer(group.times) if group.text or group.scale else None,
                dialect.rates[group.columns[0]],
                clock=group.clock,
                doubt=Columns.doubt if group.time is None else "gives no unit of time, as in 'time [ms]'",
                flaws={names[place]: text for place, text in group.flaws.items()},
                units={name: dialect.units[i].strip("[]()") for name, i in zip(names, group.columns, strict=True)},
                unread=unread,
            )
            codes = np.frombuffer(group.codes, np.int16)
            group.values, group.times, group.codes, group.flaws = bytearray(), bytearray(), bytearray(), {}
            yield from sorter.sort(columns, codes.reshape(-1, len(self._keys))) if self._keys else [columns]
