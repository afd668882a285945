"""`reproduce`: settle what to run, run what is not yet done, and write the results after each table."""

from pathlib import Path
from typing import Any

from minekeras.contracts.options import checked_options
from minekeras.contracts.scanning import scan
from minekeras.errors import UserError
from minekeras.io.files import PathLike
from minekeras.io.outputs import output_folder
from minekeras.training.request import needing_tensorflow
from minekeras.workflows.reproduce.jobs import Data, Job, chosen, paper_jobs, with_data
from minekeras.workflows.reproduce.options import REPRODUCE_OPTIONS, given_of, papers, task_options
from minekeras.workflows.reproduce.record import NAME, Record
from minekeras.workflows.reproduce.tables import Reproduction, table_of, write_overview, write_table
from minekeras.workflows.reproduce.verdicts import SEEDS, judged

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
    """Run a paper's experiments, and write their verdicts, tables, plots and runs. What is done in `out` is kept.

    Args:
        paper: Such as "texture-clbp".
        out: The folder for the results.
        data: A data set's folder, or folders by task or by table. The default is simulated.
        resume: Go on with the reproduction that `out` holds, if it holds one.
        force: Begin in a folder that holds other files.
        **options: The command's other flags: `table`, `scale`, `seeds`, `count`, and a budget for each row in
            `steps`, `epochs` or `minutes`.

    Returns:
        The `tables` by name, and the `claims` with their verdicts.

    Example:
        >>> result = minekeras.reproduce("cutting-aci-gnn", "out", table="8", scale="smoke", count=8)
        >>> result.claims[0]["claim"], result.claims[0]["verdict"]
        ('Repeating the audio beats padding it', 'undecided')
    """
    own = [option for spec in papers().get(paper, []) for option in task_options(spec)]
    given: dict[str, Any] = {"scale": "cpu", **checked_options(options, [*REPRODUCE_OPTIONS, *own], paper)}
    given.setdefault("seeds", 1 if given["scale"] == "smoke" else SEEDS)
    every = paper_jobs(paper, given["scale"])
    jobs = with_data(chosen(every, given.get("table")), every, data)
    if not resume and Path(out, NAME).exists():
        raise UserError(f"{out}: holds a reproduction already. Name a new folder")
    folder = Path(out).resolve()
    _check_data(jobs, folder, given)

    with output_folder(folder, force or Path(out, NAME).exists()):
        runner = needing_tensorflow("workflows.reproduce.runner").FolderRunner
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
                    write_overview(folder, every, record, judged(every, record))
    tables = {job.name: table_of(job.name, record.tables[job.name], given["scale"]) for job in jobs}
    return Reproduction(Path(out), tables, judged(every, record))
