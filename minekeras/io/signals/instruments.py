"""One reader for each file format. A binary format's library is imported only when it is needed."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.io.limits import check_values
from minekeras.io.signals.arrays import epoch, from_arrays, joined, read_hdf5, read_matlab
from minekeras.io.signals.sensor import Clock, Columns, numbered_channels
from minekeras.io.signals.tables import read_parquet, read_table
from minekeras.io.text import open_text, read_text

TEXTS = (".csv", ".tsv", ".txt", ".dat")
WORKBOOKS = (".xlsx", ".xls")


def _text(path: Path) -> list[Columns]:
    with open_text(path) as file:
        return read_table(file, path)


def sheet_texts(path: Path) -> Iterator[str]:
    """A workbook's only sheet, or each that holds numbers, as a tab-separated table."""
    from python_calamine import CalamineWorkbook

    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        for name in book.sheet_names:
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            numeric = sum(any(not isinstance(cell, str) for cell in row) for row in rows[:400])
            if len(book.sheet_names) == 1 or 2 * numeric >= len(rows[:400]) > 1:
                text = io.StringIO()
                csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
                yield text.getvalue()


def _workbook(path: Path) -> list[Columns]:
    return [columns for text in sheet_texts(path) for columns in read_table(io.StringIO(text), path)]


def _sound(path: Path) -> list[Columns]:
    import soundfile

    with path.open("rb") as file, soundfile.SoundFile(file) as sound:
        check_values(sound.frames * sound.channels, path)
        values, rate = sound.read(dtype="float32", always_2d=True), sound.samplerate
    return [Columns(numbered_channels(values.shape[1]), values, rate=float(rate))]


def _lvm_channels(segment: dict[str, Any], layout: str) -> Iterator[tuple[str, np.ndarray, np.ndarray, float]]:
    """Each channel's name, values, times and time step."""
    names, data = segment["Channel names"], segment["data"]
    steps, zeros = ([value for value in segment[key] if value == value] for key in ("Delta_X", "X0"))
    columns = [index for index, name in enumerate(names[: data.shape[1]]) if name not in ("X_Value", "Comment")]
    for column, step, zero in zip(columns, steps, zeros, strict=False):
        times = (
            zero + step * np.arange(len(data)) if layout == "No" else data[:, column - 1 if layout == "Multi" else 0]
        )
        count = len(np.trim_zeros(~np.isnan(data[:, column]), "b"))  # Slower channels end higher up.
        yield names[column], data[:count, column], times[:count], step


def _lvm(path: Path) -> list[Columns]:
    import lvm_read

    content = lvm_read.read_str(read_text(path))  # Its `read` would write and load a pickle beside the file.
    pieces: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {}
    for number in range(content["Segments"]):
        for name, values, times, step in _lvm_channels(content[number], content.get("X_Columns", "One")):
            earlier = pieces.setdefault(name, [])
            if earlier and times[0] <= earlier[-1][1][-1]:  # Each segment counts from zero: it follows the last.
                times = times - times[0] + earlier[-1][1][-1] + step
            earlier.append((values, times))
    whole = {name: np.concatenate(parts, axis=1) for name, parts in pieces.items()}
    stamp = re.fullmatch(r"(\d+):(\d+):([\d.]+)", content[0].get("Time", [""])[0].replace(",", "."))
    start = float(np.array(stamp.groups(), float) @ (3600, 60, 1)) if stamp else 0.0
    clock: Clock = "day" if stamp else "own"
    units = dict(zip(whole, filter(None, content[0].get("Y_Unit_Label", ())), strict=False))
    return joined([Columns([name], y[:, None], start + t, clock=clock, units=units) for name, (y, t) in whole.items()])


def _tdms(path: Path) -> list[Columns]:
    from nptdms import TdmsFile

    found = []
    with path.open("rb") as file, TdmsFile.open(file) as content:
        for group in content.groups():
            channels, vectors = [], {}
            for channel in (each for each in group.channels() if len(each) > 1 and each.dtype.kind in "fiuM"):
                if not (step := channel.properties.get("wf_increment")):
                    vectors[channel.name] = channel[:]
                    continue
                start = float(epoch(channel.properties.get("wf_start_time", np.datetime64(0, "s"))))
                clock: Clock = "epoch" if start > 0 else "own"  # LabVIEW writes 1904 for "no date".
                start = max(start, 0) + channel.properties.get("wf_start_offset", 0)
                values = channel[:].astype(np.float32)[:, None]
                rate, units = float(f"{1 / step:.9g}"), {channel.name: str(channel.properties.get("unit_string", ""))}
                channels.append(Columns([channel.name], values, None, rate, start, clock, units=units))
            found += joined(channels) + from_arrays(vectors)
    return found


Reader = Callable[[Path], list[Columns]]

READERS: dict[str, Reader] = {
    **dict.fromkeys(TEXTS, _text),
    **dict.fromkeys(WORKBOOKS, _workbook),
    **dict.fromkeys((".wav", ".flac"), _sound),
    **dict.fromkeys((".h5", ".hdf5"), read_hdf5),
    ".lvm": _lvm,
    ".tdms": _tdms,
    ".mat": read_matlab,
    ".parquet": read_parquet,
}
_SIGNATURES = {
    ".h5": rb"\x89HDF\r\n|MATLAB 7\.\d MAT-file",
    ".mat": rb"MATLAB 5\.0 MAT-file",
    ".parquet": rb"PAR1\x15",
    ".tdms": rb"TDSm.\0",
    ".wav": rb"(RIFF|RF64)....WAVE|fLaC[\0\x80]",
}


def format_of(path: Path) -> str | None:
    """A file's key in `READERS`: by its first bytes, or else by its suffix."""
    with path.open("rb", buffering=0) as file:
        start, suffix = file.read(32), path.suffix.lower()
    if suffix in WORKBOOKS and not start.startswith((b"PK", b"\xd0\xcf", b"\x09")):  # Loggers give text this name.
        return ".txt"
    signed = (key for key, pattern in _SIGNATURES.items() if re.match(pattern, start, re.DOTALL))
    return next(signed, suffix if suffix in READERS else None)
