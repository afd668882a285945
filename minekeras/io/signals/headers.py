"""The rows above a table's data: which holds the names, which the units, and what rate they state."""

import re
from collections.abc import Sequence

from minekeras.io.signals.clocks import is_time_name, time_unit

_NAME_LABEL = re.compile(r"(channel|signal)? ?(name)?s?:?|通道名?称?|名称|测点名?称?", re.IGNORECASE)
_UNIT_LABEL = r"units?:?|einheit:?|(?:工程)?单位"
_UNIT = re.compile(
    r"[\[(].*[\])]|-|%|‰|[mk\u03bcu]?(s|sec|g|n|n[.·*]?m|v|a|pa|w|m|hz|bar|ε)|mm|kgf|lbf|psi|℃|db.?|rpm|deg ?[cf]?"
    rf"|rad|°.?|volts?|.*/(s.?.?|min|h|v|m)|{_UNIT_LABEL}"
)
_NUMBER = r"(\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)"
_RATE_LABEL = r"sampl\w*[ _]?(?:rate|freq\w*)|\bfs\b|采样频?率|abtastrate|messrate"
_STEP_LABEL = r"\bdt\b|delta[ _]?[tx]\b|sampl\w*[ _]?(?:interval|period)|time[ _]?step|(?:采样|时间)间隔"
_RATE = re.compile(rf"(?:{_RATE_LABEL})\W*(k?hz)?\W*?{_NUMBER}\W*(k?hz)?", re.IGNORECASE)
_SECONDS = r"([m\u03bcµun]?s(?:ec)?\b)"
_STEP = re.compile(rf"(?:{_STEP_LABEL})\W*{_SECONDS}?\W*?{_NUMBER}[^\w-]*{_SECONDS}?", re.IGNORECASE)

PROPERTY = re.compile(
    rf"{_RATE_LABEL}|{_STEP_LABEL}|(gain|offset|range|scale|scaling|sensitivity|samples|points|min|max)\b|量程|灵敏度",
    re.IGNORECASE,
)
"""The first cell of a header row that gives a number for each channel."""


def unit_in(name: str) -> str:
    """The unit in brackets at the end of a name, as in "Fx (kN)"."""
    return found[1].strip() if (found := re.search(r"[\[(\uff08]([^\[(]*)[\])\uff09]\s*$", name)) else ""


def _unit_share(row: list[str]) -> float:
    units = sum(bool(_UNIT.fullmatch(cell.casefold())) for cell in row if cell)
    is_labelled = units > 1 and re.fullmatch(_UNIT_LABEL, row[0].casefold()) and not any(map(is_time_name, row))
    return 1 if is_labelled else units / max(1, sum(map(bool, row)))


def _could_name(row: list[str], kinds: Sequence[str]) -> bool:
    """Whether cells are words that all differ, and not settings such as "dt = 5 ms" or "Zero: 0.1"."""
    heads = [re.split(": |=", cell)[0] for cell in row if cell]
    is_words = set(kinds) <= {"text", "empty"} and 2 * sum("=" in cell for cell in row) < len(heads)
    return is_words and len(set(heads)) == len(heads) and _unit_share(row) < 1


def find_header(rows: list[list[str]], kinds: Sequence[Sequence[str]], used: list[int]) -> tuple[list[str], list[str]]:
    """The names and the units among the rows above the data, whose `used` columns are filled. Either may be empty."""

    def is_full(row: list[str]) -> bool:
        is_setting = len(row) > 1 and PROPERTY.match(row[0]) and re.fullmatch(_NUMBER, row[1])
        is_title = is_setting or (len(row) == 1 < len(used) and _rate(row[0]))
        return sum(map(bool, row)) >= max(1, len(used) - 1) and not is_title

    if len(rows) < 2:
        return rows[0] if rows and is_full(rows[0]) else [], []
    best, header = (False,) * 4, (rows[-1] if is_full(rows[-1]) else [], list[str]())
    if is_full(rows[-2]) and _unit_share(rows[-1]) == 1:
        header = rows[-2], rows[-1]
    for index, row in enumerate(rows):
        if len(row) > used[-1] and is_full(row) and _could_name(row, kinds[index]):
            timed = any(is_time_name(cell) and not _UNIT.fullmatch(cell.casefold()) for cell in row)
            below = rows[index + 1 :]
            units = next((each for each in below[: 3 if timed else 1] if _unit_share(each) >= 1 - timed / 2), [])
            is_last = not below or (len(below) == 1 and bool(units))
            in_block = all(len(each) > used[-1] for each in below)
            merit = timed and (is_last or bool(units)), is_last, bool(units), in_block and timed
            if merit > best:
                best, header = merit, (row, units)
    names, units = header
    if units and re.fullmatch(_UNIT_LABEL, units[0].casefold()) and _NAME_LABEL.fullmatch(names[0]):
        return ["time", *names[1:]], ["", *units[1:]]  # The first column's header cells only label their rows.
    return header


def _rate(text: str) -> float | None:
    if (found := _RATE.search(text)) and not re.fullmatch(
        r"\d{1,3}[.,]\d{3}", found[2]
    ):  # 25,600 may be either of two.
        return float(found[2].replace(",", ".")) * (1000 if (found[1] or found[3] or "").lower() == "khz" else 1)
    if (found := _STEP.search(text)) and (unit := time_unit(found[1] or found[3] or "")):
        step = float(found[2].replace(",", ".")) * unit
        return float(f"{1 / step:.9g}") if step else None
    return None


def stated_rates(lines: list[str], rows: list[list[str]], width: int) -> list[float | None]:
    """Each column's rate: from its own cell in one of the header's `rows`, or else the first in its `lines`."""
    rates = [next(filter(None, map(_rate, lines)), None)] * width
    for row in rows if rates[0] else ():
        label = row[0] if row and PROPERTY.match(row[0]) and not _rate(row[0]) else ""
        own = [_rate(f"{label} {cell}") for cell in row[:width]]
        if len(set(own) - {None}) > 1:
            return own + [None] * (width - len(own))
    return rates
