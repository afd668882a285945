"""From the user's words to the experiments to run, each with its data."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

from minekeras.contracts.spec import Paper, TaskSpec
from minekeras.contracts.study import Experiment, Scale, Study
from minekeras.errors import UserError
from minekeras.io.files import PathLike, children, digest
from minekeras.workflows.reproduce.options import papers

Data = PathLike | Iterable[PathLike] | Mapping[str | int, PathLike] | None


@dataclass(frozen=True)
class Job:
    """One experiment to run."""

    spec: TaskSpec
    paper: Paper
    experiment: Experiment
    scale: Scale
    data: Path | None = None  # None: simulated.
    fingerprint: str = "simulated"

    @property
    def name(self) -> str:
        return self.experiment.name


def paper_jobs(paper: str, scale: str) -> list[Job]:
    """All experiments of a paper, in its order."""
    if paper not in papers():
        raise UserError(f"unknown paper {paper!r}. The papers are: {', '.join(papers())}")
    jobs = []
    for spec in papers()[paper]:
        assert spec.paper
        study: Study = resolve_name(spec.paper.study)
        jobs += [Job(spec, spec.paper, experiment, study.scales[scale]) for experiment in study.experiments]
    return sorted(jobs, key=lambda job: (not job.name.isdigit(), job.experiment.by_name, job.name))


def chosen(jobs: Sequence[Job], tables: Sequence[str] | None) -> list[Job]:
    """The jobs that `--table` names, or else the paper's own."""
    if not tables:
        return [job for job in jobs if not job.experiment.by_name]
    wanted = {name.casefold() for name in tables}
    for name in wanted - {job.name for job in jobs}:
        known = "; ".join(f"{job.name}: {job.experiment.title}" for job in jobs)
        raise UserError(f"{jobs[0].paper.name} has no table {name!r} to run. It has {known}")
    return [job for job in jobs if job.name in wanted]


def fingerprint(data: Path) -> str:
    """A hash of the names and contents of a data set's files."""
    total, seen = hashlib.sha256(), set()

    def add(path: Path) -> None:
        if path.is_file():
            total.update(os.fsencode(path.relative_to(data).as_posix()) + digest(path).encode())
        elif path.is_dir() and path.resolve() not in seen:
            seen.add(path.resolve())
            for entry in children(path):
                add(entry)

    add(data)
    return total.hexdigest()[:8]


def _by_owner(data: Data, owners: Sequence[str]) -> dict[str, Path]:
    """The folders by the table or task that each is for; "" stands for all."""
    if isinstance(data, Mapping):
        pairs = [(str(owner), path) for owner, path in data.items()]
    else:
        texts = [os.fspath(data)] if isinstance(data, str | os.PathLike) else [os.fspath(each) for each in data or []]
        pairs = [("", text) if "=" not in text or Path(text).exists() else text.partition("=")[::2] for text in texts]
    found: dict[str, Path] = {}
    for owner, path in pairs:
        if owner and owner not in owners:
            raise UserError(f"--data {owner}={path}: {owner!r} is none of {', '.join(owners)}")
        if owner in found:
            raise UserError(f"--data names two folders for {owner or 'all tables'}. Write TABLE=DIR or TASK=DIR")
        if not Path(path).exists():
            raise UserError(f"{path}: no such file or folder")
        found[owner] = Path(path).resolve()
    return found


def with_data(jobs: Sequence[Job], every: Sequence[Job], data: Data) -> list[Job]:
    """The jobs, each with the data that is named for its table, else for its task, else for all."""
    folders = _by_owner(data, [*dict.fromkeys(job.spec.name for job in every), *(job.name for job in every)])
    sharing = {job.spec.name: None for job in jobs if not folders.keys() & {job.name, job.spec.name}}
    if "" in folders and len(sharing) > 1:
        example = " ".join(f"--data {task}=DIR" for task in sharing)
        raise UserError(f"--data {folders['']}: these tables need different data. Pick a --table, or write {example}")
    hashed, given = cache(fingerprint), []
    for job in jobs:
        folder = folders.get(job.name) or folders.get(job.spec.name) or folders.get("")
        given.append(replace(job, data=folder, fingerprint=hashed(folder)) if folder else job)
    return given
