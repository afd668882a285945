"""Plain descriptions of tasks, models and options, from which the command line and the tests are made."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from minekeras.errors import UserError
from minekeras.runs.manifest import Settings

if TYPE_CHECKING:
    from minekeras.tasks.base import Task


@dataclass(frozen=True)
class Option:
    """A keyword in Python and a flag on the command line. A `list` is of texts: "a,b", or {a: b} for "a=b"."""

    name: str
    kind: type
    help: str
    bounds: tuple[float, float] = (-math.inf, math.inf)
    choices: tuple[str, ...] = ()

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def checked(self, value: Any) -> Any:
        """`value` as plain data of this option's kind, or an error that says what is allowed."""
        if self.kind is list:
            if isinstance(value, Mapping):
                return [f"{name}={item}" for name, item in value.items()]
            items = str(value).split(",") if isinstance(value, str | Real) else value
            return [str(item).strip() for item in items]
        if self.kind in (int, float):
            low, high = self.bounds
            if not isinstance(value, Integral if self.kind is int else Real) or not low <= float(value) <= high:
                noun = "whole number" if self.kind is int else "number"
                raise UserError(f"{self.flag} must be a {noun} from {low:,} to {high:,}, not {value!r}")
        if self.kind is bool and value not in (True, False):
            raise UserError(f"{self.flag} is only on or off, and takes no value such as {value!r}")
        if self.choices and value not in self.choices:
            raise UserError(f"{self.flag} must be one of {', '.join(self.choices)}, not {value!r}")
        return self.kind(os.fspath(value) if isinstance(value, os.PathLike) else value)


COUNT = Option("count", int, "how many samples to make (default 100)", (1, 1_000_000))
WIDTH = Option("width", int, "channels of the first stage; the others scale with it", (4, 256))
CROP = Option("crop", int, "side of the training crops, in working pixels", (32, 4096))
SIZE = Option("size", int, "the longer side that frames are scaled to", (16, 4096))
SEED = Option("seed", int, "seed of all random choices (default 0)", (0, 2**31 - 1))


def checked_options(given: Mapping[str, Any], known: Iterable[Option], owner: str) -> dict[str, Any]:
    """The options that were given (are not None), each checked. One that `owner` lacks is an error."""
    options = {option.name: option for option in known}
    given = {name: value for name, value in given.items() if value is not None}
    for name in given.keys() - options.keys():
        flags = ", ".join(option.flag for option in options.values()) or "none"
        raise UserError(f"{owner} has no option --{name.replace('_', '-')}. Its options are: {flags}")
    return {name: options[name].checked(value) for name, value in given.items()}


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
