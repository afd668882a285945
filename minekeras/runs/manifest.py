"""The manifest: everything but the weights that is needed to use, score or continue a model."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from msgspec import Meta

from minekeras.errors import UserError
from minekeras.io.files import reading
from minekeras.io.writing import write_text
from minekeras.runs.fields import Count, Name, Positive, Side, checked, require
from minekeras.runs.migrations import MIGRATIONS
from minekeras.runs.trust import Trust

FORMAT_VERSION = 2
KIND = "a minekeras manifest"
Format = Literal["savedmodel", "onnx", "tflite", "jetson"]
FORMATS: tuple[Format, ...] = get_args(Format)
FIXED_FORMATS = ("tflite", "jetson")  # Their graphs take one sample of one shape.
Shapes = dict[str, list[int | None]]  # Tensors by name, in the network's order. None is a size that is left open.
NOVELTY = "novelty"  # Both the name of that output and of its tensor.


@dataclass(frozen=True)
class Settings:
    """How a model is trained. Training ends at `epochs`, `minutes` or `steps`, whichever is set and comes first."""

    batch_size: Count
    learning_rate: Positive
    epochs: Count | None = None
    minutes: Positive | None = None
    steps: Count | None = None
    size: Side | None = None
    micro_batch: Count | None = None  # Samples in one pass; a larger batch accumulates its gradient.
    weight_decay: Annotated[float, Meta(ge=0, le=1e38)] = 0.0
    decay_per_epoch: Positive | None = None  # None: warm up, then follow a cosine to the end of the budget.
    precision: Literal["auto", "float32", "mixed_bfloat16", "mixed_float16"] = "float32"
    recipe: str = "default"
    init: str | None = None
    switches: dict[str, Any] = field(default_factory=dict)  # Arguments of the model's builder.
    options: dict[str, Any] = field(default_factory=dict)  # The task's own options.


@dataclass(frozen=True)
class Export:
    """What an export's manifest says besides its run's."""

    format: Format
    inputs: Shapes
    outputs: Shapes
    version: Count = 1  # The folder that holds the SavedModel.
    fixed: Shapes = field(default_factory=dict)  # Of the inputs and the outputs, in the `FIXED_FORMATS`.
    int8: dict[str, Any] | None = None  # Scores and times, before and after.

    def __post_init__(self) -> None:
        if not (self.inputs and self.outputs):
            raise ValueError("must have `inputs` and `outputs`")

    @property
    def fixed_inputs(self) -> Shapes:
        return {name: self.fixed[name] for name in self.inputs}

    @property
    def is_whole(self) -> bool:
        """Whether `fixed` has the tensors that the format calls for."""
        return set(self.fixed) == ({*self.inputs, *self.outputs} if self.format in FIXED_FORMATS else set())


@dataclass
class Manifest:
    """The content of `manifest.json`; `docs/runs.md` describes each field."""

    task: Name
    model: Name
    classes: list[str]
    preprocessing: dict[str, Any]
    settings: Settings
    seed: Annotated[int, Meta(ge=0, le=2**32 - 1)] = 0
    labels: dict[str, Any] = field(default_factory=dict)
    split: dict[str, dict[str, str]] = field(default_factory=lambda: {"train": {}, "val": {}})
    inherited: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    status: str = "training"
    scores: dict[str, Any] = field(default_factory=dict)
    export: Export | None = None
    outputs: dict[str, str] = field(default_factory=dict)  # What the graph gives, such as `logits`: in which tensor.
    trust: Trust = field(default_factory=Trust)
    files: dict[str, str] = field(default_factory=dict)  # The hash of each model file, by its name.
    unlabelled: dict[str, str] = field(default_factory=dict)  # The hash of each unlabelled image used, by its name.

    @property
    def trained_on(self) -> set[str]:
        """Content hashes of all that shaped the weights, in this run or in those it started from."""
        return {*self.split.get("train", {}).values(), *self.inherited, *self.unlabelled.values()}

    def require_run(self, folder: Path) -> None:
        """Refuse an export where the Keras model is needed."""
        if self.export:
            raise UserError(f"{folder}: is an export, which has no Keras model. Name the run that it was made from")

    def by_name[T](self, tensors: Iterable[str], outputs: Iterable[T]) -> dict[str, T]:
        """A network's `outputs`, which are its `tensors`, under the names that the manifest gives them."""
        found = dict(zip(tensors, outputs, strict=True))
        return {name: found[tensor] for name, tensor in self.outputs.items() if tensor in found}

    def write(self, path: Path) -> None:
        """Save atomically. The JSON is ASCII, so no editor or locale can change its meaning."""
        write_text(path, json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=1) + "\n")

    @classmethod
    def read(cls, path: Path) -> Self:
        """Load a manifest of this format or an earlier one. `tasks.read_manifest` also checks the task's fields."""
        with reading(path, KIND):
            fields = checked(json.loads(path.read_bytes()), dict[str, Any])
            version = checked(fields.pop("format_version"), Count, "format_version")
            if version > FORMAT_VERSION:
                raise UserError(
                    f"{path}: has format version {version}, and this release reads up to {FORMAT_VERSION}. "
                    "Upgrade minekeras"
                )
            for earlier in range(version, FORMAT_VERSION):
                fields = MIGRATIONS[earlier](fields)
            manifest: Self = checked(fields, cls)
            require(len(set(manifest.classes)) == len(manifest.classes), "classes", "names a class twice")
            require(set(manifest.split) == {"train", "val"}, "split", "must have `train` and `val`")
            require(
                not manifest.export or manifest.export.is_whole, "export.fixed", "does not fit the format's tensors"
            )
            return manifest
