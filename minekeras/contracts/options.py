"""Options: each is a keyword in Python and a flag on the command line."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from minekeras.errors import UserError


@dataclass(frozen=True)
class Option:
    """A keyword in Python and a flag on the command line. A `list` is of texts: "a,b", or {a: b} for "a=b"."""

    name: str
    kind: type
    help: str
    bounds: tuple[float, float] = (-math.inf, math.inf)
    choices: tuple[str, ...] = ()
    is_path: bool = False  # It may name a folder of the user's, so a manifest keeps only its last part.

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
BIT_DEPTH = Option(
    "bit_depth", int, "how many bits the camera uses in 16-bit files (default: the run's, or what fits all)", (9, 16)
)
UNLABELLED = Option("unlabelled", bool, "also learn from the images in DATA/unlabelled/ (default on)")
TEACHER = Option("teacher", str, "distil this large model into lite, within the same budget", choices=("dinov2",))
WEIGHTS = Option("weights", str, "DINOv2's model.safetensors or its folder (default: from Hugging Face)", is_path=True)
SEED = Option("seed", int, "seed of all random choices (default 0)", (0, 2**31 - 1))


def checked_options(given: Mapping[str, Any], known: Iterable[Option], owner: str) -> dict[str, Any]:
    """The options that were given (are not None), each checked. One that `owner` lacks is an error."""
    options = {option.name: option for option in known}
    given = {name: value for name, value in given.items() if value is not None}
    for name in given.keys() - options.keys():
        flags = ", ".join(option.flag for option in options.values()) or "none"
        raise UserError(f"{owner} has no option --{name.replace('_', '-')}. Its options are: {flags}")
    return {name: options[name].checked(value) for name, value in given.items()}


def check_teacher(model: str, options: Mapping[str, Any]) -> None:
    """Refuse `TEACHER` and `WEIGHTS` where they would do nothing."""
    if (teacher := options.get(TEACHER.name)) and model != "lite":
        raise UserError(f"--teacher {teacher} teaches only lite, not {model}")
    if WEIGHTS.name in options and not (teacher or model == "dinov2"):
        raise UserError("--weights is for --model dinov2 and --teacher dinov2. To start from a run, use --init")
