"""A reproduction's results as tables, CSV files, plots and a page.

The only text of the user's in the CSV files is a path that starts at the root or with a dot, which no spreadsheet
takes for a formula.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np

from minekeras.contracts.claims import Row
from minekeras.io.images import read_image, write_image
from minekeras.io.writing import write_csv
from minekeras.reports import pages
from minekeras.reports.forest import forest
from minekeras.workflows.reproduce.jobs import Job
from minekeras.workflows.reproduce.page import claim_sections, column_notes
from minekeras.workflows.reproduce.record import SIMULATED, Entry, Record
from minekeras.workflows.reproduce.verdicts import RULE

CAUTIONS = {
    "smoke": "Smoke scale: each model took one step, so the figures mean nothing.",
    "cpu": "CPU scale: narrow models and short training show what learns quickly, not what full size reaches.",
}


@dataclass(frozen=True)
class Table:
    """One experiment. A row has each score's mean over the seeds, its deviation `_sd`, and the `paper_` figure."""

    title: str
    data: str
    samples: int | None
    seeds: int
    rows: list[dict[str, Any]]
    notes: list[str]

    def _repr_html_(self) -> str:
        facts = f"On {self.data}. Samples scored: {pages.plain(self.samples)}. Seeds: {self.seeds}."
        texts = map(pages.paragraph, [facts, *self.notes])
        return "\n".join([pages.heading(self.title), pages.grid(self.rows), *texts])


@dataclass(frozen=True)
class Reproduction:
    """Where the results lie, the tables that were asked for by name, and the rows of `claims.csv`.

    A notebook shows them all.
    """

    path: Path
    tables: dict[str, Table]
    claims: list[dict[str, Any]]

    def _repr_html_(self) -> str:
        return "\n".join([*(table._repr_html_() for table in self.tables.values()), *_claim_parts(self.claims)])


def _claim_parts(claims: Sequence[Mapping[str, Any]]) -> list[str]:
    return [pages.heading("The claims at a glance"), pages.picture(forest(claims), RULE)] if claims else []


def _summary(seeds: Sequence[Row]) -> dict[str, Any]:
    """One row, from its versions for each seed."""
    first = seeds[0]
    row: dict[str, Any] = {"row": first.name, **({"sweep": first.sweep, "level": first.level} if first.sweep else {})}
    for name in first.scores:
        values = [value for each in seeds if (value := each.scores.get(name)) is not None]
        row[name] = (values[0] if len(set(values)) == 1 else fmean(values)) if values else None
        if len(seeds) > 1:
            row[f"{name}_sd"] = stdev(values) if len(values) > 1 else None
    return row | {f"paper_{name}": value for name, value in first.paper.items() if value is not None}


def table_of(name: str, entry: Entry, scale: str) -> Table:
    """A table over all the seeds that are finished."""
    rows = [_summary(seeds) for seeds in zip(*(outcome.rows for outcome in entry.outcomes), strict=True)]
    notes = [note for outcome in entry.outcomes for note in outcome.notes]
    if scale != "smoke" and any(column.startswith("paper_") for row in rows for column in row):
        notes.append("The paper's figures are on its private data: compare the order of the rows, not their values.")
    label = f"Table {name}" if name.isdigit() else name.replace("fig", "Figure ")
    notes = [*dict.fromkeys(notes), *([CAUTIONS[scale]] if scale in CAUTIONS else [])]
    return Table(f"{label}: {entry.title}", entry.data, entry.outcomes[0].samples, len(entry.outcomes), rows, notes)


def _plots(rows: Sequence[Mapping[str, Any]], score: str, origin: str) -> Iterator[np.ndarray]:
    """Curves for each sweep, and dots for the other rows."""
    sweeps: dict[str, dict[str, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    for row in (row for row in rows if "sweep" in row):
        sweeps[row["sweep"]][row["row"]].append((row["level"], row[score]))
    for sweep, curves in sweeps.items():
        lines = {name: tuple(np.array(points, float).T) for name, points in curves.items()}
        yield pages.lines(sweep, score, lines, origin)
    if plain := [row for row in rows if "sweep" not in row]:
        sides = {origin: score, "the paper": f"paper_{score}"}
        series = {
            side: ([row.get(column) for row in plain], [row.get(f"{column}_sd") for row in plain])
            for side, column in sides.items()
            if any(column in row for row in plain)
        }
        yield pages.dots(score, [row["row"] for row in plain], series)


def write_table(out: Path, name: str, record: Record) -> None:
    """Write one table's CSV file and plots."""
    entry, scale = record.tables[name], record.settings["scale"]
    if rows := (table := table_of(name, entry, scale)).rows:
        facts = {"seeds": table.seeds, "scale": scale, "data": table.data}
        write_csv(out / f"table-{name}.csv", [row | facts for row in rows])
        origin = f"{scale} scale, {'simulated' if entry.data == SIMULATED else 'given'} data"
        plots = list(_plots(rows, next(iter(entry.outcomes[0].rows[0].scores)), origin))
        widest = max(plot.shape[1] for plot in plots)
        padded = [np.pad(plot, [(0, 0), (0, widest - plot.shape[1]), (0, 0)], constant_values=255) for plot in plots]
        write_image(out / f"table-{name}.png", np.vstack(padded))


def write_overview(out: Path, jobs: Sequence[Job], record: Record, claims: list[dict[str, Any]]) -> None:
    """Write `index.html`, `results.csv` and the claims, with every table that the folder holds."""
    caution = CAUTIONS.get(record.settings["scale"])
    parts, values = [*claim_sections(claims, record, [caution] if caution else []), *_claim_parts(claims)], []
    if claims:
        write_csv(out / "claims.csv", claims)
        write_image(out / "claims.png", forest(claims))
    for job in (job for job in jobs if job.name in record.tables):
        name, entry = job.name, record.tables[job.name]
        if not entry.outcomes:
            continue
        table = table_of(name, entry, record.settings["scale"])
        parts += [table._repr_html_(), column_notes(table.rows, [job.spec, *(each.spec for each in jobs)])]
        pictures = [[f"table-{name}.png", entry.title], *entry.outcomes[0].pictures]
        parts += [pages.picture(read_image(out / file), text) for file, text in pictures if (out / file).exists()]
        values += [
            {"table": name, "row": row.name, "sweep": row.sweep, "level": row.level, "seed": seed}
            | {"score": score, "value": value, "paper": row.paper.get(score), "data": entry.data}
            for seed, outcome in enumerate(entry.outcomes)
            for row in outcome.rows
            for score, value in row.scores.items()
        ]
    write_csv(out / "results.csv", values)
    parts.append(pages.folded("Settings", pages.table(record.settings)))
    pages.write_page(out / "index.html", jobs[0].paper.title, parts)
