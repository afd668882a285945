"""A text table whose lines are still arriving. It is read by the rules of a file, but a bad line stops nothing."""

import io
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from minekeras.errors import UserError
from minekeras.io.files import reading
from minekeras.io.signals.clocks import is_time_name
from minekeras.io.signals.columns import HEAD_LINES, MAX_LINE, Group, find_groups, read_cells, take
from minekeras.io.signals.dialect import Dialect, sniff, split_line
from minekeras.io.signals.sensor import Columns


def _cells(lines: list[str], dialect: Dialect) -> pd.DataFrame:
    chunk: pd.DataFrame = read_cells(io.StringIO("\n".join(lines) + "\n"), dialect)
    return chunk


class ArrivingTable:
    """Tells the dialect once `head` lines have come. `header_for` names the columns of a table without a header."""

    def __init__(
        self, name: str, head: int, header_for: Callable[[int], list[str]], complain: Callable[[str], None]
    ) -> None:
        self._name, self._header_for, self._complain = Path(name), header_for, complain
        self._head, self._lines = min(head, HEAD_LINES), list[str]()
        self._dialect: Dialect | None = None
        self._groups: list[Group] = []
        self._passed = 0  # Lines of the body.

    def read(self, lines: list[str], last: bool = False) -> Iterator[Columns]:
        """The samples in these lines, and in any that were held back. Raises if the first lines are no table."""
        self._lines += [line if len(line) <= MAX_LINE else self._too_long() for line in lines]
        if self._dialect is None:
            if not any(line.strip() for line in self._lines):
                self._lines.clear()
            elif len(self._lines) >= self._head or last:
                self._tell(patient=not last and len(self._lines) < HEAD_LINES)
                self._head = min(2 * len(self._lines), HEAD_LINES)
        if self._dialect and self._lines:
            lines, self._lines = self._lines, []
            yield from self._body(lines, self._dialect)

    def _tell(self, patient: bool) -> None:
        """Settle the dialect and the time columns. While `patient`, a doubt is left for more lines to clear up."""
        try:
            dialect = sniff(self._lines[:HEAD_LINES], self._name)
        except UserError:
            if patient:
                return
            raise
        dialect = dialect if any(dialect.names) else replace(dialect, names=self._header(dialect))
        body, width = self._lines[dialect.first_line :], len(dialect.kinds)
        sound = [line for line in body if not line.count('"') % 2 and len(split_line(line, dialect.separator)) <= width]
        if patient and len(sound) < 2:
            return
        with reading(self._name, "a table"):
            groups = find_groups(_cells(sound, dialect), dialect)
        used = {column for group in groups for column in (group.time, *group.columns)}
        numbers = (column for column, kind in enumerate(dialect.kinds) if kind == "number" and column not in used)
        if patient and any(is_time_name(dialect.names[column]) for column in numbers):  # It has yet to tick.
            return
        self._dialect, self._groups, self._lines = dialect, groups, body

    def _too_long(self) -> str:
        self._complain(f"{self._name}: a line is over the limit of {MAX_LINE:,} characters")
        return ""

    def _header(self, dialect: Dialect) -> list[str]:
        names = iter(self._header_for(dialect.kinds.count("number")))
        return [next(names) if kind == "number" else "" for kind in dialect.kinds]

    def _parse(self, lines: list[str], dialect: Dialect) -> list[Columns]:
        chunk = _cells(lines, dialect)
        if not chunk.index.equals(pd.RangeIndex(len(lines))):  # pandas makes an index of a first line's extra cells.
            raise ValueError
        chunk.index += self._passed
        groups = [replace(group, values=bytearray(), times=bytearray(), flaws={}) for group in self._groups]
        take(chunk, groups, dialect, self._name)
        return [group.taken(dialect) for group in groups]

    def _body(self, lines: list[str], dialect: Dialect) -> Iterator[Columns]:
        """Lines that fail together are halved, until the bad one is alone."""
        try:
            found = self._parse(lines, dialect)
        except (UserError, ValueError, IndexError) as error:
            if len(lines) > 1:
                yield from self._body(lines[: len(lines) // 2], dialect)
                yield from self._body(lines[len(lines) // 2 :], dialect)
                return
            place = f"{self._name}: line {dialect.first_line + self._passed + 1}"
            self._complain(str(error) if isinstance(error, UserError) else f"{place} does not fit the table")
            found = []
        self._passed += len(lines)
        yield from found
