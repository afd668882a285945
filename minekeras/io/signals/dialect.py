"""How a text table is laid out, told from its first lines: separator, decimal mark, title rows and header."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, groupby

from minekeras.errors import UserError
from minekeras.io.signals.clocks import is_time_name
from minekeras.io.signals.headers import PROPERTY, find_header, stated_rates

SEPARATORS = ("\t", ";", "|", ",", " ")
MISSING = ("", "nan", "NaN", "NAN", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "-", "--", "inf", "-inf",
           "#NA", "<NA>", "-nan", "-NaN", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN")  # fmt: skip

GAP = "[ '\xa0\u202f]"
SPACED = rf"[-+]?\d{{1,3}}(?:{GAP}\d{{3}})+(?:[.,]\d+)?"  # Thousands, as in 1 234,5.

_NUMBER = re.compile(
    r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|[-+]?\d{1,3}(,\d{3})+\.\d+|[-+]?\d{1,3}(\.\d{3})+,\d+|" + SPACED
)
_ZEROS = str.maketrans("123456789", "0" * 9)
_DATE = r"(\d{1,4}[-/.年]\d{1,2}[-/.月]\d{1,4}日?|\d{1,2}[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d{1,2},? \d{4})"
_TIME = r"\d+:(\d\d?:\d\d?|\d\d)([.,:]\d+)?\s*([AaPp][Mm])?\s*(Z|UTC|[-+]\d\d(:?\d\d)?)?"
_KINDS = {"number": _NUMBER, "clock": re.compile(rf"(({_DATE}|\d{{8}})[T ,_]+)?{_TIME}"), "date": re.compile(_DATE)}


@dataclass(frozen=True)
class Dialect:
    """What is needed to read a table's body."""

    separator: str
    decimal: str
    thousands: str | None
    first_line: int  # Of the data, from 0.
    names: list[str]  # "" where there is none.
    units: list[str]
    kinds: list[str]  # Of each column: "number", "clock", "date", "text" or "empty".
    rates: list[float | None]  # Where the header states them.


def split_line(line: str, separator: str) -> list[str]:
    """A line's cells. Between spaces, a unit in brackets stays with its name."""
    if separator == " ":
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+(?: [\[(][^\])]*[\])])?', line)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


@lru_cache(maxsize=1024)
def _kind(cell: str) -> str:
    if cell in MISSING:
        return "empty"
    cell = cell.replace("\u2212", "-")
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(cell)), "text")


def text_kind(cells: Iterable[str]) -> str:
    """The commonest kind of these cells."""
    kinds = Counter(_kind(cell.strip().translate(_ZEROS)) for cell in cells)
    return max(kinds.keys() - {"empty"}, key=kinds.__getitem__, default="text")


@lru_cache(maxsize=1024)
def _cell_kinds(shape: str, separator: str) -> tuple[str, ...]:
    """The kinds of a line's cells. A shape is a line with its digits zeroed: a logger's files have only a few."""
    return tuple(map(_kind, split_line(shape, separator)))


def _separator(shapes: list[str]) -> str:
    """The one that leaves the fewest cells that are not numbers or times; of equals, one that does separate."""
    tail = Counter(shapes[-30:])

    def merit(separator: str) -> tuple[float, bool]:
        cells = filled = texts = 0
        for shape, count in tail.items():
            kinds = _cell_kinds(shape, separator)
            cells += count * len(kinds)
            filled += count * (len(kinds) - kinds.count("empty"))
            texts += count * kinds.count("text")
        return round((filled - texts) / max(1, filled), 1), cells > 1.5 * tail.total()

    def parts_words(shape: str, separator: str) -> bool:
        kinds = _cell_kinds(shape, separator)
        cells = zip(split_line(shape, separator), kinds, strict=True)
        is_row = kinds.count("number") + kinds.count("clock") > 1 and "text" in kinds
        return is_row and not any(kind == "text" and re.match(r"[-+.]?0[^A-Za-z]", cell) for cell, kind in cells)

    best = max((each for each in SEPARATORS if each == "\t" or any(each in shape for shape in tail)), key=merit)
    for strong in SEPARATORS[:3] if best in ", " else ():  # Among many words, "Pump 1" and "1,5" are single cells.
        if sum(n for shape, n in tail.items() if strong in shape and parts_words(shape, strong)) > 0.8 * tail.total():
            return strong
    texts = {shape for shape in set(shapes) if _kind(shape.strip()) == "text"}
    if best == "," and "," not in next(filter(texts.__contains__, reversed(shapes)), ","):
        # Under a header of one name, "1,5" is one number.
        return "\t" if sum(map(texts.__contains__, shapes)) < len(shapes) / 2 else best
    return best


def _marks(cells: list[str], separator: str, name: object) -> tuple[str, str | None]:
    """The decimal mark and the thousands mark."""
    unclear = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
    marked = [cell for cell in cells if "." in cell or "," in cell]
    votes = Counter(cell[max(cell.rfind("."), cell.rfind(","))] for cell in marked if not unclear.fullmatch(cell))
    if not votes and separator == "," and (cell := next((cell for cell in marked if "," in cell), None)):
        raise UserError(f"{name}: {cell} may have a decimal comma or a thousands comma. Save it with decimal points")
    decimal = votes.most_common(1)[0][0] if votes else "," if any("," in cell for cell in marked) else "."
    other = "," if decimal == "." else "."
    grouped = [cell for cell in marked if other in cell]
    return decimal, other if grouped and all(decimal in cell or unclear.fullmatch(cell) for cell in grouped) else None


def ungrouped(cells: list[str], separator: str, name: object) -> list[str]:
    """Cells of one table, with no marks between the thousands of those that are numbers."""
    thousands = _marks([cell for cell in cells if _kind(cell) == "number"], separator, name)[1]
    return [re.sub(GAP, "", cell).replace(thousands or "", "") if _kind(cell) == "number" else cell for cell in cells]


def _is_damaged_data(rows: list[list[str]], used: int) -> bool:
    """Whether the last of these rows is data with a damaged cell, and not the header of `used` columns."""

    def sound(row: list[str]) -> int:
        return sum(_kind(cell) not in ("text", "empty") for cell in row)

    *above, row = rows
    if is_time_name(row[0]) or PROPERTY.match(row[0]) or 2 * sound(row) < used:
        return False
    # Half of a header can be numbers, as in "x-axis,1". Then what stands above it decides, or how its cells start.
    follows = any(sound(each) == used or (not sound(each) and any(map(is_time_name, each))) for each in above)
    return 2 * sound(row) > used or follows or all(re.match(r"[-+]?\d", cell) for cell in row)


def _first_data(rows: list[tuple[str, ...]], name: object) -> tuple[int, list[str], int]:
    """Of rows given by their cells' kinds: the first that is data, each column's kind, and the usual width."""
    body = Counter([row for row in rows if "number" in row][-200:])
    if not body:
        raise UserError(f"{name}: has no rows of numbers")
    widths, seen = Counter[int](), [Counter[str]() for _ in range(max(map(len, body)))]
    for row, count in body.items():
        widths[len(row)] += count
        for column, kind in enumerate(row):
            if kind != "empty":
                seen[column][kind] += count
    width = widths.most_common(1)[0][0]
    # A column with some numbers is a channel, so that its other cells are reported and not passed over.
    kinds = ["number" if 5 * n["number"] > n.total() else n.most_common(1)[0][0] if n else "empty" for n in seen]
    # Rows of data are known by the first column that is nearly always filled.
    counts = [0 if kind == "text" else n[kind] for kind, n in zip(kinds, seen, strict=True)]
    lead = next(index for index, count in enumerate(counts) if count >= 0.9 * max(counts))
    data = {row for row in set(rows) if len(row) >= max(lead + 1, width - 1) and row[lead] == kinds[lead]}
    start = 0
    for is_data, group in groupby(rows, {row for row in data if "number" in row}.__contains__):
        run = list(group)
        after = rows[start + len(run) :]
        # A list of events may stand above the header. Its rows have words where the data has numbers.
        is_list = (
            after and "number" not in after[0] and all(("text", "number") in zip(r, kinds, strict=False) for r in run)
        )
        if is_data and not is_list and (len(run) > 2 or not after):
            return start, kinds, width
        start += len(run)
    raise UserError(f"{name}: has no rows of numbers in the same columns")


def sniff(head: list[str], name: object) -> Dialect:
    """The dialect of the table that starts with these lines."""
    every = "\n".join(head).translate(_ZEROS).split("\n")
    blank = {shape for shape in set(every) if not shape.strip(' \t,;|"\r')}
    numbers = [number for number, shape in enumerate(every) if shape not in blank]
    shapes = [every[number] for number in numbers]
    separator = _separator(shapes)
    kinds_of = {shape: _cell_kinds(shape, separator) for shape in set(shapes)}
    row_kinds = [kinds_of[shape] for shape in shapes]
    first, kinds, width = _first_data(row_kinds, name)
    # Without a comma in any cell the decimal mark is a point, and the data need not be looked at.
    quoted = (shape for shape in kinds_of if separator != "," or '"' in shape)
    commas = any("," in "".join(split_line(shape, separator)) for shape in quoted)
    rows = [split_line(head[number], separator) for number in (numbers if commas else numbers[:first])]
    used = [column for column, kind in enumerate(kinds) if kind != "empty"]
    while first and _is_damaged_data(rows[max(0, first - 3) : first], len(used)):
        first -= 1
    above = [[cell for cell in row if cell not in "#%"] for row in rows[:first]] if separator == " " else rows[:first]
    names, units = find_header(above, row_kinds[:first], used)
    if separator == " ":  # Words that do not line up with the columns are a title.
        names, units = (row if len(row) == width else [] for row in (names, units))
    if names and len(names) <= used[-1]:
        raise UserError(f"{name}: the header in line {numbers[first - 1] + 1} has fewer names than there are columns")
    kinds += ["empty"] * (len(names) - len(kinds))
    names, units = ([cell.lstrip("#% ") for cell in row] + [""] * (len(kinds) - len(row)) for row in (names, units))
    typed = zip(chain(*rows[first:]), chain(*row_kinds[first : len(rows)]), strict=True)
    marks = _marks([cell for cell, kind in typed if kind == "number"], separator, name)
    rates = stated_rates(head[: numbers[first]], above, len(kinds))
    return Dialect(separator, *marks, numbers[first], names, units, kinds, rates)
