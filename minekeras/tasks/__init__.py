"""The registry of tasks. A new task is one folder and one line here."""

from importlib import import_module

from minekeras.errors import UserError
from minekeras.tasks.spec import TaskSpec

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
