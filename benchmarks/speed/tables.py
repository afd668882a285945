"""From what was measured to Markdown, and into the page between its markers."""

import os
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import minekeras
from benchmarks.speed.interfaces import Figure
from minekeras.deploy.exports.options import LEAST_GAIN

AIM = 2
FLOOR_SHARE = 1 / 3  # Of the quicker side's time. A smaller floor is not shown.


class Row(NamedTuple):
    """One job, as both sides did it."""

    task: str
    name: str
    ours: Figure
    peer: Figure
    floor: Figure | None = None

    @property
    def ratio(self) -> float:
        return self.peer.ms / self.ours.ms

    @property
    def bound(self) -> bool:
        """Whether the floor is much of both sides' time."""
        return bool(self.floor and self.floor.ms >= FLOOR_SHARE * min(self.ours.ms, self.peer.ms))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """In Markdown."""
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


def rounded(ms: float) -> str:
    """Three digits."""
    return f"{ms:,.0f}" if ms >= 100 else f"{ms:.1f}" if ms >= 10 else f"{ms:.2f}"


def against_peers(rows: Sequence[Row]) -> str:
    """The table of one interface."""
    floored = any(row.bound for row in rows)

    def cells(row: Row) -> list[str]:
        floor = [rounded(row.floor.ms) if row.floor and row.bound else ""] * floored
        times = rounded(row.ours.ms), rounded(row.peer.ms), f"{row.ratio:.2f}", *floor
        return [f"`{row.task}`", row.name, *times, *(f"{side.megabytes:,.0f}" for side in (row.ours, row.peer))]

    times = "ours, ms", "peer, ms", "times ahead", *["floor, ms"] * floored
    return table(("task", "job", *times, "ours, MB", "peer, MB"), map(cells, rows))


def video(rows: Sequence[Row]) -> str:
    """That of video, with what the annotated video costs."""
    pairs = zip(rows[::2], rows[1::2], strict=True)
    costs = (f"{drawn.ours.ms / plain.ours.ms:.2f} for `{plain.task}`" for plain, drawn in pairs)
    return f"{against_peers(rows)}\n\nOurs with the annotated video, as a multiple of ours without: {', '.join(costs)}."


def int8(rows: Sequence[Row]) -> str:
    """Each network in 8 bits."""

    def cells(row: Row) -> list[str]:
        times = rounded(row.peer.ms), rounded(row.ours.ms), f"{row.ratio:.2f}"
        return [f"`{row.task}`", row.name, *times, "yes" if row.ratio >= LEAST_GAIN else "no"]

    return table(("task", "input", "float32, ms", "INT8, ms", "times faster", "enough"), map(cells, rows))


def summary(rows: Sequence[Row]) -> str:
    """The computer, and how many rows reach the aim."""
    about = Path("/proc/cpuinfo").read_text()
    processor = (re.findall(r"model name\s*: (.*)", about) or ["an unnamed processor"])[0]
    widest = " with AVX-512" if "avx512f" in about else " with AVX2" if "avx2" in about else ""
    ahead, behind = sum(row.ratio >= AIM for row in rows), sum(row.ratio < 1 for row in rows)
    return (
        f"Release {minekeras.__version__}, on {time.strftime('%Y-%m-%d')}, on {os.process_cpu_count()} cores of "
        f"{processor}{widest}.\nOf {len(rows)} jobs, ours is at least {AIM} times as fast as the peer in {ahead}, "
        f"less far ahead in {len(rows) - ahead - behind}, and behind in {behind}."
    )


def write(page: Path, parts: Mapping[str, str]) -> None:
    """Put each part between the lines `<!-- NAME -->` and `<!-- /NAME -->`."""
    text = page.read_text(encoding="utf-8")
    for name, part in parts.items():
        start, end = f"<!-- {name} -->\n", f"<!-- /{name} -->"
        text = f"{text[: text.index(start)]}{start}\n{part}\n\n{text[text.index(end) :]}"
    page.write_text(text, encoding="utf-8")
