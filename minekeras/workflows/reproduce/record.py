"""`reproduction.json`: what a folder's reproduction began with, and what it has finished."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from minekeras.contracts.claims import Row
from minekeras.errors import UserError
from minekeras.io.files import reading
from minekeras.io.writing import write_text
from minekeras.workflows.reproduce.jobs import Job

NAME = "reproduction.json"
SIMULATED = "simulated data"
DESIGN = 2  # Rises when the experiments change, so that old rows are never set beside new ones.


@dataclass
class Outcome:
    """What one experiment gave for one seed."""

    rows: list[Row] = field(default_factory=list)
    samples: int | None = None  # How many were scored.
    notes: list[str] = field(default_factory=list)
    pictures: list[list[str]] = field(default_factory=list)  # Each a path below the folder, and a caption.

    @classmethod
    def read(cls, stored: dict[str, Any]) -> Self:
        """From its JSON."""
        return cls(**{**stored, "rows": [Row(**row) for row in stored["rows"]]})


@dataclass
class Entry:
    """One table so far."""

    title: str
    data: str
    fingerprint: str
    outcomes: list[Outcome]  # By seed.


@dataclass
class Record:
    """The content of `reproduction.json`."""

    settings: dict[str, Any]
    tables: dict[str, Entry] = field(default_factory=dict)
    design: int = DESIGN

    @classmethod
    def open(cls, out: Path, settings: dict[str, Any]) -> Self:
        """The folder's record, which must have begun with these settings, or a new one."""
        if not (path := out / NAME).exists():
            return cls(settings)
        with reading(path, "a reproduction's record"):
            stored = json.loads(path.read_bytes())
            tables = {
                name: Entry(**{**entry, "outcomes": [Outcome.read(each) for each in entry["outcomes"]]})
                for name, entry in stored["tables"].items()
            }
            record = cls(dict(stored["settings"]), tables)
        if stored.get("design") != DESIGN:
            raise UserError(f"{out}: was begun by a release with other experiments. Name a new folder")
        for name in {**settings, **record.settings}:
            if settings.get(name) != (before := record.settings.get(name)):
                raise UserError(f"{out}: was begun with {name} {before or 'at its default'}. Name a new folder")
        return record

    def entry(self, job: Job) -> Entry:
        """A job's table, which must have begun on the same data if it has any result."""
        entry = self.tables.get(job.name)
        if entry and entry.outcomes and entry.fingerprint != job.fingerprint:
            now = "which has changed since" if entry.data == str(job.data) else f"not {job.data or SIMULATED}"
            raise UserError(f"table {job.name} was begun on {entry.data}, {now}. Name a new --out folder")
        data = str(job.data or SIMULATED)
        self.tables[job.name] = Entry(job.experiment.title, data, job.fingerprint, entry.outcomes if entry else [])
        return self.tables[job.name]

    def write(self, out: Path) -> None:
        """Save atomically."""
        write_text(out / NAME, json.dumps(asdict(self), indent=1) + "\n")
