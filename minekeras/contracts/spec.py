"""Plain descriptions of tasks, models and options, from which the command line and the tests are made."""

from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from minekeras.contracts.glossary import Glossary
from minekeras.contracts.options import WIDTH, Option
from minekeras.errors import UserError
from minekeras.runs.manifest import Settings

if TYPE_CHECKING:
    from minekeras.contracts.task import Task
    from minekeras.steps.training import Training

CUSTOM = "custom"  # The name of a user's own model.
NETWORK = "network"  # The key in `Settings.options` that says what code of the user's made the model, if any did.
RANDOM = "random"  # `--init` for a model that starts from nothing.
BACKBONE = "(backbone)"  # `Settings.init` of one that started from the package's pretrained weights.


@dataclass(frozen=True)
class ModelSpec:
    """One model of a task. Code is named as "module:function", so that listing models imports none."""

    builder: str
    settings: Settings  # The default recipe.
    switches: tuple[Option, ...] = ()
    paper: str | None = None  # Title of the paper that defines the architecture.
    training: str | None = None  # If not the task's.
    solved: bool = False  # It is fitted in one go, so a budget means nothing to it.
    pretrained: dict[str, str] = field(default_factory=dict)  # `--init NAME`: the function that loads those weights.
    # The switches at which the package has first weights for it. They are the default, unless others are given.
    backbone: dict[str, Any] = field(default_factory=dict)

    def fits_backbone(self, settings: Settings) -> bool:
        """Whether a model with these settings has the shape of the package's first weights."""
        return bool(self.backbone) and self.backbone == settings.switches


@dataclass(frozen=True)
class Tool:
    """A command of a task's own. Its function takes named input files and an output folder, and returns plain data."""

    function: str
    help: str
    needs_out: bool = True
    starter: str | None = None  # If set, the function also gets `predict`: of `--model`, or else of this starter.
    options: tuple[Option, ...] = ()  # The function gets those that are given, as keywords.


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
    training: str  # The `Training` of a model that names none, such as a user's own: Keras.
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

    def model(self, name: str) -> ModelSpec:
        """The model of this name. A user's own takes `lite`'s recipe."""
        if name == CUSTOM:
            return replace(
                self.models["lite"], builder="", switches=(WIDTH,), training=None, pretrained={}, backbone={}
            )
        if name not in self.models:
            raise UserError(f"{self.name} has no model {name!r}. Its models are: {', '.join(self.models)}")
        return self.models[name]

    def training_of(self, model: str) -> Training:
        """Import the training half for this model."""
        training: Training = resolve_name(self.model(model).training or self.training)
        return training

    def glossary(self) -> Glossary:
        """What its scores mean, from the `glossary.py` beside its runtime half if there is one."""
        module = f"{self.runtime.partition(':')[0].rpartition('.')[0]}.glossary"
        return resolve_name(f"{module}:GLOSSARY") if find_spec(module) else Glossary()

    def task(self) -> Task[Any]:
        """Import the task's runtime half."""
        task: Task[Any] = resolve_name(self.runtime)(self)
        return task
