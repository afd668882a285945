"""Tables of samples in files, read a block at a time so that memory holds little more than the numbers."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from minekeras.errors import UserError
from minekeras.io.limits import CEILING, TooLarge, check_values
from minekeras.io.signals.cells import HAS_ARROW, Column, read_cells
from minekeras.io.signals.columns import HEAD_LINES, MAX_LINE, Table
from minekeras.io.signals.dialect import Dialect, sniff, split_line, text_kind
from minekeras.io.signals.sensor import Columns
from minekeras.io.text import open_text

_BLOCK = 2**22  # Characters.
_FIXED_LINES = 20  # So many lines with the same decimals show that a logger always writes them.
_FEWEST_ROWS = 8  # That make a table of a file with any name.


def _is_cut(line: str, usual: list[str], separator: str) -> bool:
    """Whether a last line was cut off, as when a logger loses power. Read as it is, -1059 may be -10."""

    def extent(line: str) -> tuple[int, int]:
        """How many cells a line has, and the last one's length from its decimal mark on."""
        cells = split_line(line, separator) or [""]
        return len(cells), len(re.sub("^[^.,]*", "", cells[-1]))

    if "\0" in line or line.count('"') % 2:
        return True
    extents, (cells, decimals) = {extent(each) for each in usual if each.strip()}, extent(line)
    is_fixed = len(extents) == 1 and len(usual) >= _FIXED_LINES
    return bool(extents) and ((cells, decimals) < min(extents) if is_fixed else cells < min(extents)[0])


def _blocks(file: TextIO, head: list[str], dialect: Dialect) -> Iterator[str]:
    """Whole lines of the body. `head` has been read, and its lines have their ends."""
    body = head[dialect.first_line :]
    text = "".join(body)
    while text := text + file.read(_BLOCK) + file.readline():
        if '"' in text and text.count('"') % 2:  # A cell may hold line ends.
            for line in islice(iter(file.readline, ""), HEAD_LINES):
                text += line
                if line.count('"') % 2:
                    break
        last = text[text.rfind("\n") + 1 :]
        usual = [line.rstrip("\n") for line in body[:-1]] if last else []
        yield text.removesuffix(last) if last and _is_cut(last, usual, dialect.separator) else text
        text = ""


def _by_rate(columns: Columns) -> Iterator[Columns]:
    """Drop channels without any number, and separate those filled only in every few rows: they are slower sensors."""
    if not np.isnan(columns.values.min(initial=0)) or (
        columns.owner and columns.owner.is_tag and not columns.owner.is_alone
    ):
        yield columns
        return
    patterns: dict[bytes, list[int]] = {}
    for index in range(len(columns.channels)):
        rows = np.flatnonzero(~np.isnan(columns.values[:10_000, index]))
        if not len(rows) and np.isnan(columns.values[:, index]).all():
            continue
        slow = columns.times is not None and len(rows) > 2 and np.median(np.diff(rows)) > 1
        patterns.setdefault(rows.tobytes() if slow else b"", []).append(index)
    for pattern, indices in patterns.items():
        part = columns
        if len(indices) < len(columns.channels):
            part = replace(columns, channels=[columns.channels[i] for i in indices], values=columns.values[:, indices])
        if pattern and part.times is not None:
            filled = ~np.isnan(part.values).all(axis=1)
            part = replace(part, values=part.values[filled], times=part.times[filled])
        yield part


def _sensors(chunks: Iterable[list[Column]], dialect: Dialect, path: Path) -> list[Columns]:
    table, rows = None, 0
    for cells in chunks:
        check_values((rows + len(cells[0])) * len(dialect.kinds), path)
        table = table or Table(dialect, cells, path)
        table.add(cells, dialect.first_line + rows)
        rows += len(cells[0])
    return [part for columns in (table.drain() if table else ()) for part in _by_rate(columns)]


def read_table(file: TextIO, path: Path) -> list[Columns]:
    """The sensors in an open text table."""
    head = list(islice(file, HEAD_LINES))
    if CEILING.get() and max(map(len, head), default=0) > MAX_LINE + 1:
        raise TooLarge(f"{path}: has a line longer than the limit of {MAX_LINE:,} characters")
    dialect = sniff("".join(head).split("\n"), path)
    return _sensors((read_cells(text, dialect) for text in _blocks(file, head, dialect)), dialect, path)


def holds_table(path: Path) -> bool:
    """Whether a file starts as a table of samples does, and not as prose or a program's log."""
    try:
        with open_text(path) as file:
            head = [line for line in file.read(2**16).split("\n")[:HEAD_LINES] if len(line) <= MAX_LINE]
        dialect = sniff(head, path)
    except UserError, OSError, ValueError, csv.Error:
        return False
    widths = [len(split_line(line, dialect.separator)) for line in head[dialect.first_line :] if line.strip()]
    filled = len(dialect.kinds) - dialect.kinds.count("empty")
    is_wordy = not any(dialect.names) and 2 * dialect.kinds.count("text") >= filled
    return not is_wordy and widths.count(widths[0]) >= max(_FEWEST_ROWS, 0.9 * len(widths))


def read_parquet(path: Path) -> list[Columns]:
    """The sensors in a Parquet file, whose columns are understood as a text table's are."""
    if not HAS_ARROW:
        raise UserError(f"{path}: Parquet needs the package pyarrow, which this install lacks. Save it as CSV")
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    def kind(field: Any) -> str:
        if pa.types.is_timestamp(field.type) or pa.types.is_time(field.type):
            return "clock"
        tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_duration)
        return "number" if any(test(field.type) for test in tests) else "text"

    def cells(array: Any, kind: str) -> Column:
        if kind != "number":
            return list(array.cast(pa.string()).fill_null("").to_pylist())
        array = array.cast(pa.int64()) if pa.types.is_duration(array.type) else array
        return np.asarray(array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))

    with path.open("rb") as file, ParquetFile(file) as content:
        check_values(content.metadata.num_rows * content.metadata.num_columns, path)
        flat = (field for field in content.schema_arrow if not pa.types.is_nested(field.type))
        fields = [field for field in flat if "__index_level_" not in field.name or pa.types.is_temporal(field.type)]
        names, kinds = [field.name for field in fields], list(map(kind, fields))
        for place, column in enumerate(next(content.iter_batches(HEAD_LINES, columns=names), pa.table({})).columns):
            if kinds[place] == "text":  # Times are often saved as text.
                kinds[place] = text_kind(cells(column, "text"))
        units = [field.type.unit if pa.types.is_duration(field.type) else "" for field in fields]
        titles = [
            "time" if unit and "__index_level_" in name else name for name, unit in zip(names, units, strict=True)
        ]
        dialect = Dialect(",", ".", None, 0, titles, units, kinds, [None] * len(names))
        batches = content.iter_batches(columns=names)
        return _sensors(
            (list(map(cells, batch.columns, map(kind, fields), strict=True)) for batch in batches), dialect, path
        )
