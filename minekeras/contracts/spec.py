"""Plain descriptions of tasks, models and options, from which the command line and the tests are made."""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from minekeras.contracts.options import Option
from minekeras.errors import UserError
from minekeras.runs.manifest import Settings

if TYPE_CHECKING:
    from minekeras.contracts.task import Task


@dataclass(frozen=True)
class ModelSpec:
    """One model of a task. Code is named as "module:function", so that listing models imports none."""

    builder: str
    settings: Settings  # The default recipe.
    switches: tuple[Option, ...] = ()
    tiny: dict[str, Any] = field(default_factory=dict)  # Switches that make it small enough for tests.
    paper: str | None = None  # Title of the paper that defines the architecture.
    lesson: str | None = None  # If not the task's.
    solved: bool = False  # It is fitted in one go, so a budget means nothing to it.
    pretrained: dict[str, str] = field(default_factory=dict)  # `--init NAME`: the function that loads those weights.


@dataclass(frozen=True)
class Tool:
    """A command of a task's own. Its function takes named input files and an output folder, and returns plain data."""

    function: str
    help: str
    needs_out: bool = True
    starter: str | None = None  # If set, the function also gets `predict`: of `--model`, or else of this starter.


@dataclass(frozen=True)
class Paper:
    """A task's part in `reproduce`."""

    name: str
    title: str
    study: str  # A `Study`, as "module:name".
    options: tuple[Option, ...] = ()  # That its experiments read.


@dataclass(frozen=True)
class TaskSpec:
    """One task, as far as it can be known without importing it."""

    name: str
    summary: str
    runtime: str  # The `Task` class: NumPy and OpenCV.
    lesson: str  # The `Lesson` class: Keras.
    score: str  # The validation score that picks the best checkpoint.
    models: dict[str, ModelSpec]
    paper_settings: Settings
    paper: Paper | None = None
    higher_is_better: bool = True
    data_options: tuple[Option, ...] = ()  # How to read the files: taken by every command that does.
    train_options: tuple[Option, ...] = ()
    predict_options: tuple[Option, ...] = ()  # Taken by `predict`, `evaluate` and `load`.
    simulate_options: tuple[Option, ...] = ()
    tools: dict[str, Tool] = field(default_factory=dict)
    small: dict[str, Any] = field(default_factory=dict)  # Options of `simulate` for data that is quick to train on.
    demo: dict[str, Any] = field(default_factory=dict)  # Arguments of `train` for a run of a few seconds.
    tiny: dict[str, Any] = field(default_factory=dict)  # Like `demo`, for the shortest run in which any model learns.

    def model(self, name: str) -> ModelSpec:
        """The model of this name."""
        if name not in self.models:
            raise UserError(f"{self.name} has no model {name!r}. Its models are: {', '.join(self.models)}")
        return self.models[name]

    def lesson_class(self, model: str) -> Any:
        """Import the training half for this model."""
        return resolve_name(self.model(model).lesson or self.lesson)

    def task(self) -> Task[Any]:
        """Import the task's runtime half."""
        task: Task[Any] = resolve_name(self.runtime)(self)
        return task
