"""From lines of a table to its columns of cells, and from cells to numbers."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from itertools import zip_longest
from typing import Any

import numpy as np

from minekeras.io.signals.dialect import GAP, MISSING, SPACED, Dialect, split_line

type Column = np.ndarray | Sequence[str]
"""Numbers, or cells as they are written."""

HAS_ARROW = bool(find_spec("pyarrow"))  # It has no build for the Jetson Nano.
_SHORT = 2000  # Characters that the csv module reads before a quicker reader has started.


def _floats(array: Any) -> np.ndarray:
    """Arrow's own `to_numpy` imports pandas where that is installed, which takes longer than most files do."""
    filled, values = array.buffers()
    values = np.frombuffer(values, float, len(array))
    if not array.null_count:
        return values
    return np.where(np.unpackbits(np.frombuffer(filled, np.uint8), count=len(array), bitorder="little"), values, np.nan)


def _regular(text: str, dialect: Dialect) -> list[Column]:
    """Arrow is quick and lets other threads run. It raises `ValueError` for any row or number that is irregular."""
    import pyarrow as pa
    from pyarrow import csv as arrow

    kinds = dialect.kinds + ["empty"] * 2
    kinds = kinds[: len(split_line(text[: text.find("\n")], dialect.separator))]
    types = {str(i): pa.float64() if kind in ("number", "empty") else pa.string() for i, kind in enumerate(kinds)}
    table = arrow.read_csv(
        pa.py_buffer(text.encode()),
        arrow.ReadOptions(use_threads=False, block_size=4 * len(text) + 1, column_names=list(types)),
        arrow.ParseOptions(delimiter=dialect.separator, ignore_empty_lines=False),
        arrow.ConvertOptions(column_types=types, null_values=MISSING, decimal_point=dialect.decimal),
    )
    if '"' in text and table.num_rows != text.count("\n"):
        raise ValueError
    return [_floats(*each.chunks) if each.type == pa.float64() else each.to_pylist() for each in table.columns]


def _all_numbers(text: str, dialect: Dialect) -> list[Column]:
    """For cells between spaces, which Arrow cannot split, and where it is lacking."""
    if set(dialect.kinds) != {"number"} or text.isspace():
        raise ValueError
    lines = text.replace(dialect.decimal, ".").removesuffix("\n").split("\n")
    rows = np.loadtxt(lines, delimiter=None if dialect.separator == " " else dialect.separator, comments=None, ndmin=2)
    if len(rows) < len(lines):  # It passes over empty lines, which the line numbers in messages must count.
        raise ValueError
    return list(rows.T)


def _irregular(text: str, dialect: Dialect) -> list[Column]:
    lines = text.removesuffix("\n").split("\n")
    if dialect.separator == " ":
        rows = [split_line(line, " ") if '"' in line else line.split() for line in lines]
    else:
        rows = list(csv.reader((f"{line}\n" for line in lines), delimiter=dialect.separator, skipinitialspace=True))
        if text.count('"') % 2 and any("\n" in cell for cell in rows[-1]):
            raise ValueError("a quote is never closed")
    most = len(dialect.kinds)
    rows = [row if len(row) <= most + 1 else [*row[:most], "".join(row[most:])] for row in rows]
    return list(zip_longest(*rows, fillvalue="")) or [[""] * len(rows)]


def read_cells(text: str, dialect: Dialect) -> list[Column]:
    """The columns of these lines: those of the dialect, and more if rows run over."""
    columns: list[Column] = []
    if len(text) > _SHORT and not dialect.thousands:
        with suppress(ValueError):
            columns = (_regular if HAS_ARROW and dialect.separator != " " else _all_numbers)(text, dialect)
    columns = columns or _irregular(text, dialect)
    return columns + [[""] * len(columns[0])] * (len(dialect.kinds) - len(columns))


def number(cell: str, dialect: Dialect) -> float | None:
    """A cell's number: NaN if it is missing, and None if it is something else."""
    cell = cell.strip()
    if cell in MISSING:
        return np.nan
    cell = cell.replace(dialect.thousands or "", "").replace("\u2212", "-")
    try:
        return float((re.sub(GAP, "", cell) if re.fullmatch(SPACED, cell) else cell).replace(dialect.decimal, "."))
    except ValueError:
        return None


def numbers(cells: Column, dialect: Dialect) -> np.ndarray:
    """A column's numbers, with NaN for its other cells."""
    if isinstance(cells, np.ndarray):
        return cells
    plain = [cell.replace(dialect.thousands, "") for cell in cells] if dialect.thousands else cells
    with suppress(ValueError):
        return np.array([cell.replace(dialect.decimal, ".") or "nan" for cell in plain], float)
    return np.array(list(map(partial(number, dialect=dialect), cells)), float)
