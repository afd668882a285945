"""Tables of labelled time spans."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from minekeras.errors import UserError
from minekeras.io.files import reading
from minekeras.io.signals.clocks import ClockText, time_unit
from minekeras.io.signals.dialect import SEPARATORS, split_line, ungrouped
from minekeras.io.signals.instruments import WORKBOOKS, sheet_texts
from minekeras.io.signals.recording import Recording
from minekeras.io.signals.sensor import DAY
from minekeras.io.text import read_text

_HEADERS = {
    "recording": ("recording", "file", "filename", "run", "source"),
    "start": ("start", "begin", "from"),
    "end": ("end", "stop", "to"),
    "label": ("label", "class", "state"),
}


@dataclass(frozen=True)
class SpanRow:
    """One row of a table, as it is written."""

    place: str  # File and line, for messages.
    recording: str  # "" if the table has no such column.
    start: str
    end: str
    label: str
    unit: float  # Seconds in one unit of a plain number.

    def seconds(self, recording: Recording) -> tuple[float, float]:
        """Start and end on the recording's time axis. They may be numbers, or times on the recording's clock."""
        start, end = (self._moment(text, recording) for text in (self.start, self.end))
        if not start < end:
            raise UserError(f"{self.place}: {self.start!r} to {self.end!r} is not a span of time")
        return start, end

    def _moment(self, text: str, recording: Recording) -> float:
        if re.fullmatch(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?", text):
            value = float(text.replace(",", ".")) * self.unit
            return value - recording.origin if recording.clock == "epoch" and value > recording.origin / 2 else value
        if text.count(":") == 1 and recording.clock != "own":
            raise UserError(f"{self.place}: {text} may be hours and minutes, or minutes and seconds. Write HH:MM:SS")
        reader = ClockText([text])
        value = float(reader.seconds([text])[0]) - recording.origin
        if recording.clock == "own" or reader.clock == recording.clock == "epoch":
            return value
        return (value + DAY / 24) % DAY - DAY / 24  # A time of day, from an hour before the recording starts.


def _header(cells: list[str]) -> dict[str, int]:
    firsts = [next(iter(re.findall("[a-z]+", cell.casefold())), "") for cell in cells]
    places = {field: [firsts.index(name) for name in names if name in firsts] for field, names in _HEADERS.items()}
    return {field: found[0] for field, found in places.items() if found}


def read_spans(path: Path) -> list[SpanRow]:
    """The rows of a table with the columns start, end and label, and perhaps recording."""
    with reading(path, "a table of spans"):
        lines = (next(sheet_texts(path), "") if path.suffix.lower() in WORKBOOKS else read_text(path)).splitlines()
    tries = ((number, mark, split_line(line, mark)) for number, line in enumerate(lines[:50]) for mark in SEPARATORS)
    found = next((each for each in tries if _header(each[2]).keys() >= {"start", "end", "label"}), None)
    if found is None:
        raise UserError(f"{path}: has no header with the columns start, end and label")
    top, separator, names = found
    columns = _header(names)
    unit = time_unit(names[columns["start"]]) or time_unit(names[columns["end"]]) or 1.0
    rows = []
    for number, line in enumerate(lines[top + 1 :], top + 2):
        cells = split_line(line, separator)
        if any(cells) and cells != names and not line.startswith("#"):
            fields = {field: cells[index] if index < len(cells) else "" for field, index in columns.items()}
            if not all(fields.values()) or any(cells[len(names) :]):
                raise UserError(f"{path}: line {number} does not have one value for each of {', '.join(columns)}")
            rows.append(SpanRow(f"{path}: line {number}", unit=unit, **{"recording": "", **fields}))
    times = ungrouped([time for row in rows for time in (row.start, row.end)], separator, path)
    return [replace(row, start=start, end=end) for row, start, end in zip(rows, times[::2], times[1::2], strict=True)]
