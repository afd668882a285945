"""The commands that a task adds of its own."""

from collections.abc import Iterable
from contextlib import nullcontext
from functools import partial
from pkgutil import resolve_name
from typing import Any

from minekeras.contracts.options import checked_options
from minekeras.errors import UserError
from minekeras.inference.loading import load
from minekeras.inference.sources import named_inputs
from minekeras.io.files import PathLike, files_under
from minekeras.io.images import at_one_depth
from minekeras.io.outputs import output_folder
from minekeras.tasks import TASKS, task_spec


def tool(
    name: str,
    inputs: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    model: PathLike | None = None,
    force: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Run a command that a task adds of its own, such as "laser-filter".

    Args:
        name: The command.
        inputs: Files and folders.
        out: The folder to write into, if the command writes.
        model: A run or a starter, for a command that predicts.
        force: Write into a folder that is not empty.
        **options: The command's own flags, such as `resnet50`.

    Returns:
        What the command would print.

    Example:
        >>> frames = minekeras.simulate("laser", "data", count=2, size=128) / "images"
        >>> minekeras.tool("laser-enhance", frames, "red")["done"]
        2
    """
    owners = {command: task_spec(task) for task in TASKS for command in task_spec(task).tools}
    if name not in owners:
        raise UserError(f"unknown tool {name!r}. The tools are: {', '.join(owners)}")
    spec, chosen = owners[name], owners[name].tools[name]
    if chosen.needs_out and out is None:
        raise UserError(f"{name} needs a folder to write into")
    suffixes, extra = spec.task().suffixes, checked_options(options, chosen.options, name)
    bit_depth = None
    files = named_inputs(inputs, partial(files_under, suffixes=suffixes), suffixes)
    if chosen.starter:
        loaded = load(model or chosen.starter, trust_check=False)
        if loaded.manifest.task != spec.name:
            raise UserError(f"{model}: is a {loaded.manifest.task} model, and {name} needs a {spec.name} model")
        extra["predict"], bit_depth = loaded.predict, loaded.preprocessing.get("bit_depth")
    files = at_one_depth(files, bit_depth)
    with nullcontext() if out is None else output_folder(out, force, (path for path, _ in files)) as folder:
        result: dict[str, Any] = resolve_name(chosen.function)(files, folder and folder.path, **extra)
    return result
