"""Time every task through every interface, beside its peer, and write the tables of docs/speed.md. Linux only.

Usage, from the project's root: python -m benchmarks.speed PEER_PYTHON DATA WORK [--prepare]

PEER_PYTHON has the packages in benchmarks/speed/peers.txt. DATA holds coal-gangue, lol and neu-det. WORK
keeps the inputs, the peers' models, and in runs/TASK a `lite` run of each task without a starter; what it lacks is made
first. A run of only some tasks or interfaces prints its tables, and leaves the page alone.
"""

import argparse
import compileall
import os
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.speed import tables
from benchmarks.speed.calls import CPU_TIME
from benchmarks.speed.cases import PLANS, Case
from benchmarks.speed.interfaces import Contest, Figure, Side, Worker
from minekeras.cli.main import use_onednn
from minekeras.console import say

PEERED = ("python", "cold", "folder", "http", "video", "monitor", "frames")
INTERFACES = (*PEERED, "int8", "training")
PAGE = Path("docs/speed.md")
MOST_ROUNDS, MOST_FLOOR_ROUNDS = 9, 3
TRIAL_FILES = 5


def take_turns(sides: Sequence[Side], until: float) -> list[Figure]:
    """Each side's median and last peak. They take turns for as long as another round fits, and at least once."""
    found: list[list[Figure]] = [[] for _ in sides]
    for number in range(MOST_ROUNDS):
        start = time.monotonic()
        for side, figures in zip(sides[: None if number < MOST_FLOOR_ROUNDS else 2], found, strict=False):
            figures.append(side())
        now = time.monotonic()
        if now + (now - start if number else 0) > until:  # The first round also starts the processes.
            break
    return [Figure(statistics.median(each.ms for each in figures), figures[-1].megabytes) for figures in found]


def prepare(contest: Contest, interfaces: Sequence[str]) -> dict[str, int]:
    """Make the inputs and the models, so that none of that is timed. Returns the number of rows of each interface."""
    case, rows = contest.case, {}
    with contest:
        for name in interfaces:
            rows[name] = len(list(getattr(contest, "cold" if name == "http" else name)()))  # No server need start.
        if not (done := case.work / f"{case.task}-peer.ready").exists():
            for _, (_, peer) in contest.python():  # It exports or fits its model for each size on first use.
                peer()
            for _, (_, peer, _) in contest.video():
                peer()
            done.touch()
    return rows


@contextmanager
def noting(failures: list[str], job: str) -> Iterator[None]:
    """A job that fails is told of, and costs only its own rows."""
    try:
        yield
    except (RuntimeError, OSError) as error:
        say(f"error: {job}: {error}")
        failures.append(job)


def training(case: Case) -> Sequence[object]:
    """A task's row in the table of training."""
    use_onednn()
    with ExitStack() as stack:
        command = [sys.executable, "-m", "benchmarks.speed.training", case.task, case.simulated]
        batch, rate, waiting, megabytes = Worker(stack, command).figures()
    return f"`{case.task}`", batch, f"{rate:,.0f}", f"{waiting:.1%}", f"{megabytes:,.0f}"


def measure(
    contests: Sequence[Contest], counts: dict[str, int], end: float, failures: list[str]
) -> dict[str, list[tables.Row]]:
    """Each interface's rows. Each row gets an equal share of the time that is left until `end`."""
    found: dict[str, list[tables.Row]] = {name: [] for name, count in counts.items() if count}
    left = sum(counts.values())
    for interface, rows in found.items():
        for contest in contests:
            with noting(failures, f"{interface}, {contest.case.task}"), contest:
                own = []
                for name, sides in getattr(contest, interface)():
                    until, left = time.monotonic() + (end - time.monotonic()) / left, left - 1
                    own.append(row := tables.Row(contest.case.task, name, *take_turns(sides, until)))
                    say(f"{interface}, {row.task}, {name}: {row.ours.ms:.2f} ms against {row.peer.ms:.2f}")
                rows += own
    return found


def main() -> None:
    """Prepare, and then measure."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peer_python")
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--prepare", action="store_true", help="only make what WORK lacks")
    parser.add_argument("--minutes", type=float, default=6.5, help="to fill with repeats (default: %(default)s)")
    parser.add_argument("--tasks", nargs="+", choices=PLANS, default=list(PLANS))
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    parser.add_argument("--trial", action="store_true", help="one round of few files, to see that it works")
    parser.add_argument("--cpu-time", action="store_true", help="count processor time, as on a busy computer")
    parser.add_argument("--page", type=Path, help=f"write the tables into this copy of {PAGE}")
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    os.environ.update({CPU_TIME: "1"} if given.cpu_time else {})
    for package in ("minekeras", "benchmarks/speed"):  # As pip does when it installs a package.
        compileall.compile_dir(package, quiet=1)
    cases = [Case(task, given.data.absolute(), given.work.absolute()) for task in given.tasks]
    contests = [Contest(case, given.peer_python, TRIAL_FILES if given.trial else sys.maxsize) for case in cases]
    interfaces = [name for name in given.interfaces if name != "training"]
    prepared = [prepare(contest, interfaces) for contest in contests]
    trained = [case for case in cases if "training" in given.interfaces and case.simulated]
    if given.prepare:
        return

    start, parts, steps, failures = time.monotonic(), {}, [], []
    for case in trained:
        with noting(failures, f"training, {case.task}"):
            steps.append(training(case))
    if steps:
        header = "task", "batch", "examples a second", "waiting for data", "MB"
        parts["training"] = tables.table(header, steps)
        say(parts["training"])
    counts = {name: sum(rows[name] for rows in prepared) for name in interfaces}
    found = measure(contests, counts, start + (0 if given.trial else 60 * given.minutes), failures)
    for name, rows in found.items():
        parts[name] = {"video": tables.video, "int8": tables.int8}.get(name, tables.against_peers)(rows)
    parts["summary"] = tables.summary([row for name in PEERED for row in found.get(name, [])])
    print(*(f"{name}\n\n{part}" for name, part in parts.items()), sep="\n\n")
    whole = (given.tasks, given.interfaces) == (list(PLANS), list(INTERFACES)) and not (given.trial or given.cpu_time)
    if page := given.page or (whole and PAGE):
        tables.write(page, parts)
    say(f"Measured in {time.monotonic() - start:.0f} s.")
    if failures:
        sys.exit(f"These failed, and have no rows: {'; '.join(failures)}")


if __name__ == "__main__":
    main()
