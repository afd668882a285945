"""`reproduce`: settle what to run, run what is not yet done, and write the results after each table."""

from pathlib import Path
from typing import Any

from minekeras.contracts.options import checked_options
from minekeras.contracts.scanning import scan
from minekeras.errors import UserError
from minekeras.io.files import PathLike
from minekeras.io.writing import check_output
from minekeras.runs.folder import RunFolder
from minekeras.training.run import needing_tensorflow
from minekeras.workflows.reproduce.jobs import Data, Job, chosen, paper_jobs, with_data
from minekeras.workflows.reproduce.options import REPRODUCE_OPTIONS, given_of, papers, task_options
from minekeras.workflows.reproduce.record import NAME, Record
from minekeras.workflows.reproduce.tables import Reproduction, table_of, write_overview, write_table

_FREE = ("table", "seeds", "micro_batch")  # These may change when a reproduction goes on.


def _check_data(jobs: list[Job], folder: Path, given: dict[str, Any]) -> None:
    """Refuse unusable data now, and not after the hours of the tables before it."""
    for job in {(job.spec.name, job.data): job for job in jobs}.values():
        if job.data:
            if folder.is_relative_to(job.data) or job.data.is_relative_to(folder):
                raise UserError(f"{folder}: holds or lies in the data {job.data}. Name a separate output folder")
            scan(job.spec.task(), job.data, given_of(given, job.spec.data_options))


def reproduce(
    paper: str, out: PathLike, *, data: Data = None, resume: bool = True, force: bool = False, **options: Any
) -> Reproduction:
    """Run a paper's experiments, and write their tables, plots and runs into `out`. What is done there is kept.

    `data` is a folder, or folders by task or by table; the default is simulated. `options` are the command's other
    flags: `table`, `scale`, `seeds`, `count`, and a budget for each row in `steps`, `epochs` or `minutes`.
    """
    own = [option for spec in papers().get(paper, []) for option in task_options(spec)]
    given: dict[str, Any] = {"scale": "cpu", "seeds": 1, **checked_options(options, [*REPRODUCE_OPTIONS, *own], paper)}
    every = paper_jobs(paper, given["scale"])
    jobs = with_data(chosen(every, given.get("table")), every, data)
    if not resume and Path(out, NAME).exists():
        raise UserError(f"{out}: holds a reproduction already. Name a new folder")
    folder = check_output(out, force or Path(out, NAME).exists()).resolve()
    _check_data(jobs, folder, given)

    runner = needing_tensorflow("workflows.reproduce.runner").FolderRunner
    with needing_tensorflow("training.fit").locked(RunFolder(folder)):
        record = Record.open(folder, {"paper": paper, **{key: given[key] for key in given if key not in _FREE}})
        entries = [record.entry(job) for job in jobs]
        record.write(folder)
        for seed in range(given["seeds"]):
            for job, entry in zip(jobs, entries, strict=True):
                new = seed == len(entry.outcomes)
                if new:
                    entry.outcomes.append(runner(job, folder, seed, given).run())
                    record.write(folder)
                if new or seed == 0:
                    write_table(folder, job.name, record)
                    write_overview(folder, job.paper.title, [each.name for each in every], record)
    return Reproduction(
        Path(out), {job.name: table_of(job.name, record.tables[job.name], given["scale"]) for job in jobs}
    )
