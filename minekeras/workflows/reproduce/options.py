"""The papers and the options of `reproduce`. The command line imports this, so it imports nothing heavy."""

from collections.abc import Iterable, Mapping
from typing import Any

from minekeras.contracts.options import Option
from minekeras.contracts.spec import TaskSpec
from minekeras.tasks import TASKS, task_spec
from minekeras.training.settings import BUDGET_OPTIONS, MICRO_BATCH

TRAINER_OPTIONS = (*BUDGET_OPTIONS, MICRO_BATCH)
REPRODUCE_OPTIONS = (
    Option("table", list, "the tables to run, by their numbers in the paper (default: all)"),
    Option(
        "scale",
        str,
        "smoke only shows that it runs; cpu (default) is narrow and small; paper is for a GPU",
        choices=("smoke", "cpu", "paper"),
    ),
    Option("seeds", int, "train each row this many times (default 3, the fewest for a verdict; 1 for smoke)", (1, 100)),
    Option("count", int, "simulated training samples, in place of the scale's", (8, 1_000_000)),
    *TRAINER_OPTIONS,
)


def given_of(given: Mapping[str, Any], options: Iterable[Option]) -> dict[str, Any]:
    """The values that were given for these options."""
    return {option.name: given[option.name] for option in options if option.name in given}


def papers() -> dict[str, list[TaskSpec]]:
    """The tasks of each paper, by its name."""
    found: dict[str, list[TaskSpec]] = {}
    for spec in map(task_spec, TASKS):
        if spec.paper:
            found.setdefault(spec.paper.name, []).append(spec)
    return found


def task_options(spec: TaskSpec) -> tuple[Option, ...]:
    """The options that a task adds to `reproduce`."""
    return (*spec.data_options, *spec.paper.options) if spec.paper else ()
