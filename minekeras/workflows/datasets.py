"""The commands that need only a task and its files: `check` and `simulate`."""

from pathlib import Path
from typing import Any

from minekeras.contracts.options import COUNT, SEED, checked_options
from minekeras.contracts.scanning import check_report, scan
from minekeras.io.files import PathLike
from minekeras.io.outputs import output_folder
from minekeras.tasks import task_spec


def check(task: str, data: PathLike, **options: Any) -> dict[str, Any]:
    """Report what a data set or a single input holds and what is wrong with it. Nothing is changed.

    Args:
        task: Such as "segment".
        data: The data set's folder, or one recording.
        **options: The task's flags for reading files, such as `rate`.

    Returns:
        The layout, the classes, what each split holds, the problems, and the near-copies across splits.

    Example:
        >>> found = minekeras.check("segment", minekeras.simulate("segment", "faces", count=3))
        >>> found["classes"], found["splits"]["all"]["n"]
        (['rock', 'coal'], 3)
    """
    spec = task_spec(task)
    runtime, options = spec.task(), checked_options(options, spec.data_options, task)
    single = runtime.inspect(Path(data), options) if Path(data).exists() else None
    return single or check_report(runtime, scan(runtime, data, options), options)


def simulate(task: str, out: PathLike, count: int = 100, seed: int = 0, force: bool = False, **options: Any) -> Path:
    """Write a labelled synthetic data set that `train` reads.

    Args:
        task: Such as "segment".
        out: The folder to write.
        count: How many samples to make.
        seed: The same seed gives the same files.
        force: Write into a folder that is not empty. The user's own files are never replaced.
        **options: The flags of the task's simulator, such as `size` for `laser`.

    Returns:
        The data set's folder.

    Example:
        >>> folder = minekeras.simulate("texture", "patches", count=4)
        >>> len(list(folder.glob("*/*.png")))
        4
    """
    runtime, count, seed = task_spec(task).task(), COUNT.checked(count), SEED.checked(seed)
    options = checked_options(options, runtime.spec.simulate_options, task)
    with output_folder(out, force) as folder, folder.staging() as scratch:  # No image may part from its labels.
        runtime.simulate(scratch, count, seed, **options)
    return folder.path
