"""The registry of tasks. A new task is one folder and one line here."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from minekeras.contracts.spec import TaskSpec
from minekeras.errors import UserError
from minekeras.io.files import reading
from minekeras.runs.fields import require
from minekeras.runs.manifest import KIND, Manifest

if TYPE_CHECKING:
    from minekeras.contracts.predictor import Predictor
    from minekeras.runs.graph import Engine

TASKS = {
    "segment": "minekeras.tasks.segment.spec",
    "enhance": "minekeras.tasks.enhance.spec",
    "laser": "minekeras.tasks.laser.spec",
    "texture": "minekeras.tasks.texture.spec",
    "cutting": "minekeras.tasks.cutting.spec",
    "detect": "minekeras.tasks.detect.spec",
    "generate": "minekeras.tasks.generate.spec",
}


def task_spec(name: str) -> TaskSpec:
    """What a task offers. This is quick: it imports neither NumPy nor the task's code."""
    if name not in TASKS:
        raise UserError(f"unknown task {name!r}. The tasks are: {', '.join(TASKS)}")
    spec: TaskSpec = import_module(TASKS[name]).SPEC
    return spec


def list_models(task: str) -> list[str]:
    """The names of a task's models, for `create_model` and `train`.

    Args:
        task: Such as "segment".

    Returns:
        The names. The first, "lite", is the default.

    Example:
        >>> minekeras.list_models("detect")
        ['lite', 'yolov5']
    """
    return sorted(task_spec(task).models, key=lambda name: name != "lite")


def read_manifest(path: Path) -> Manifest:
    """A manifest, checked in all its fields: the task's own too."""
    manifest = Manifest.read(path)
    with reading(path, KIND):
        require(manifest.task in TASKS, "task", f"must be one of {', '.join(TASKS)}")
        task_spec(manifest.task).task().check_manifest(manifest)
    return manifest


def make_predictor(manifest: Manifest, network: Engine, options: Mapping[str, Any] | None = None) -> Predictor[Any]:
    """The predictor of the manifest's task around a network, with checked options of `predict`."""
    from minekeras.runs.graph import name_outputs

    task = task_spec(manifest.task).task()
    manifest.outputs = manifest.outputs or name_outputs(task.outputs, network.outputs)  # A new run's are named here.
    return task.predictor(task, manifest, network, options or {})
