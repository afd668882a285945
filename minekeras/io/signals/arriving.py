"""A text table whose lines are still arriving. It is read by the rules of a file, but a bad line stops nothing."""

import io
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from minekeras.errors import UserError
from minekeras.io.signals.cells import HEAD_LINES, Group, find_groups, read_cells, take
from minekeras.io.signals.dialect import Dialect, sniff
from minekeras.io.signals.sensor import Columns, numbered_channels

MAX_LINE = 10_000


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
                return
            if len(self._lines) < self._head and not last:
                return
            try:
                dialect = sniff(self._lines[:HEAD_LINES], self._name)
            except UserError:
                if last or len(self._lines) >= HEAD_LINES:
                    raise
                self._head = min(2 * len(self._lines), HEAD_LINES)
                return
            self._dialect = dialect if any(dialect.names) else replace(dialect, names=self._header(dialect))
            del self._lines[: dialect.first_line]
        lines, self._lines = self._lines, []
        if lines:
            yield from self._body(lines, self._dialect)

    def _too_long(self) -> str:
        self._complain(f"{self._name}: a line is over the limit of {MAX_LINE:,} characters")
        return ""

    def _header(self, dialect: Dialect) -> list[str]:
        names = iter(self._header_for(dialect.kinds.count("number")))
        return [next(names) if kind == "number" else "" for kind in dialect.kinds]

    def _parse(self, lines: list[str], dialect: Dialect) -> list[Columns]:
        chunk = read_cells(io.StringIO("\n".join(lines) + "\n"), dialect)
        if not chunk.index.equals(pd.RangeIndex(len(lines))):  # pandas makes an index of a first line's extra cells.
            raise ValueError
        chunk.index += self._passed
        self._groups = self._groups or find_groups(chunk, dialect)
        groups = [replace(group, values=bytearray(), times=bytearray(), flaws={}) for group in self._groups]
        take(chunk, groups, dialect, self._name)
        found = []
        for group in groups:
            spare = numbered_channels(len(group.columns))
            names = [dialect.names[column] or other for column, other in zip(group.columns, spare, strict=True)]
            values = np.frombuffer(group.values, np.float32).reshape(-1, len(names))
            times = np.frombuffer(group.times) if group.text or group.scale else None
            flaws = {names[place]: text for place, text in group.flaws.items()}
            found.append(Columns(names, values, times, dialect.rate, clock=group.clock, flaws=flaws))
        return found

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
