"""A text table whose lines are still arriving. It is read by the rules of a file, but a bad line stops nothing."""

import csv
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from minekeras.errors import UserError
from minekeras.io.files import reading
from minekeras.io.signals.cells import read_cells
from minekeras.io.signals.columns import HEAD_LINES, MAX_LINE, Table
from minekeras.io.signals.dialect import Dialect, sniff, split_line
from minekeras.io.signals.sensor import Columns


class ArrivingTable:
    """Tells the dialect once `head` lines have come. `header_for` names the columns of a table without a header."""

    def __init__(
        self, name: str, head: int, header_for: Callable[[int], list[str]], complain: Callable[[str], None]
    ) -> None:
        self._name, self._header_for, self._complain = Path(name), header_for, complain
        self._head, self._lines = min(head, HEAD_LINES), list[str]()
        self._dialect: Dialect | None = None
        self._table: Table | None = None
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
        if self._dialect and self._table and self._lines:
            lines, self._lines = self._lines, []
            self._body(lines, self._dialect, self._table)
            yield from self._table.drain()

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
            table = Table(dialect, read_cells("\n".join(sound) + "\n", dialect), self._name)
        if table.is_settled or not patient:
            self._dialect, self._table, self._lines = dialect, table, body

    def _too_long(self) -> str:
        self._complain(f"{self._name}: a line is over the limit of {MAX_LINE:,} characters")
        return ""

    def _header(self, dialect: Dialect) -> list[str]:
        names = iter(self._header_for(dialect.kinds.count("number")))
        return [next(names) if kind == "number" else "" for kind in dialect.kinds]

    def _body(self, lines: list[str], dialect: Dialect, table: Table) -> None:
        """Lines that fail together are halved, until the bad one is alone."""
        try:
            cells = read_cells("\n".join(lines) + "\n", dialect)
            if len(cells[0]) != len(lines):  # A quote has joined lines.
                raise ValueError
            table.add(cells, dialect.first_line + self._passed)
        except (UserError, ValueError, csv.Error) as error:
            if len(lines) > 1:
                self._body(lines[: len(lines) // 2], dialect, table)
                self._body(lines[len(lines) // 2 :], dialect, table)
                return
            place = f"{self._name}: line {dialect.first_line + self._passed + 1}"
            self._complain(str(error) if isinstance(error, UserError) else f"{place} does not fit the table")
        self._passed += len(lines)
