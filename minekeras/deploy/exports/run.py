"""`export`: write a run for another runtime. It appears in the output folder only after it has passed its checks."""

import re
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from minekeras.console import say
from minekeras.contracts.options import checked_options
from minekeras.contracts.predictor import Predictor
from minekeras.deploy.exports.options import EXPORT_OPTIONS
from minekeras.errors import UserError
from minekeras.inference.device import runner
from minekeras.inference.loading import load
from minekeras.io.files import PathLike
from minekeras.io.images import check_pixels
from minekeras.io.writing import SCRATCH, check_output
from minekeras.runs.folder import RunFolder, SavedModelFolder, find_run
from minekeras.runs.manifest import FIXED_FORMATS, Export, Manifest, Shapes
from minekeras.tasks import task_spec


@dataclass(frozen=True)
class Exported:
    """What `export` wrote. It is also a path, so `minekeras.load(exported)` works."""

    path: Path
    format: str
    inputs: Shapes  # As the exported graph takes them.
    outputs: Shapes
    difference: float  # Of the float32 graph from the Keras model, as a share of the largest output.
    int8: dict[str, Any] | None

    def __fspath__(self) -> str:
        return str(self.path)


def _check_together(options: Mapping[str, Any]) -> None:
    int8, format = options.get("int8"), options["format"]
    if int8 and format not in ("onnx", "tflite"):
        cause = ". A Jetson Nano has no 8-bit arithmetic" if format == "jetson" else ""
        raise UserError(f"--int8 is for --format onnx and tflite{cause}")
    if int8 and "data" not in options:
        raise UserError("--int8 needs --data, to calibrate on and to be judged on")
    if not int8 and ("data" in options or options.get("keep")):
        raise UserError("--data and --keep are for --int8")
    if "frame" in options and format not in FIXED_FORMATS:
        raise UserError(f"--frame is for --format {' and '.join(FIXED_FORMATS)}; {format} takes any size")


def _frame(text: str, source: Predictor[Any]) -> tuple[int, int]:
    if source.takes != "image":
        raise UserError(f"--frame is for models that take images, and {source.manifest.task} does not")
    if not (match := re.fullmatch(r"(\d{1,9})[xX](\d{1,9})", text.strip())):
        raise UserError(f"--frame must be WIDTHxHEIGHT, such as 1920x1080, not {text!r}")
    width, height = map(int, match.groups())
    check_pixels(width, height, "--frame")
    return width, height


def _publish(scratch: RunFolder, target: RunFolder, manifest: Manifest) -> None:
    """Move the files in. There is no manifest in between, so a folder that is part old and part new does not load."""
    names = {entry.name for entry in scratch.path.iterdir()}
    if target.manifest.exists():  # An earlier export: its graphs, and what a device built from them, are out of date.
        names |= {*runner.FILES.values(), target.tflite.name, target.any_size.name}
    for old in (target.manifest, *(target.path / name for name in names)):
        if old.is_dir() and not old.is_symlink():
            shutil.rmtree(old)
        else:
            old.unlink(missing_ok=True)
    for entry in list(scratch.path.iterdir()):
        entry.rename(target.path / entry.name)
    manifest.write(target.manifest)


def export(model: PathLike, out: PathLike, format: str = "onnx", force: bool = False, **options: Any) -> Exported:
    """Write a run or a starter as `savedmodel`, `onnx`, `tflite` or `jetson`, checked against its Keras model.

    `options` are `frame`, `int8`, `data` and `keep`, and the task's options for reading that data.
    """
    run = find_run(model)
    manifest = Manifest.read(run.manifest)
    manifest.require_run(run.path)
    spec = task_spec(manifest.task)
    options = checked_options({"format": format, **options}, (*EXPORT_OPTIONS, *spec.data_options), "export")
    _check_together(options)
    target = RunFolder(check_output(out, force, [run.path, *([Path(options["data"])] if "data" in options else [])]))
    if target.manifest.exists() and not Manifest.read(target.manifest).export:
        raise UserError(f"{target.path}: holds a run, which an export would overwrite. Name another folder")
    source = load(run.path, **{option.name: options.get(option.name) for option in spec.data_options})
    frame = _frame(options["frame"], source) if "frame" in options else None
    try:
        import_module("minekeras.networks")
        from minekeras.deploy.exports.make import make
    except ModuleNotFoundError as error:
        raise UserError(f"exporting needs {error.name}, which a prediction-only install lacks") from error

    say(f"exporting {manifest.task} {manifest.model} as {format}")
    is_new = not target.path.exists()
    target.path.mkdir(parents=True, exist_ok=True)
    numbers = [int(entry.name) for entry in target.path.iterdir() if entry.name.isdecimal()]
    made = Export(options["format"], source.network.inputs, source.network.outputs, max(numbers, default=0) + 1)
    try:
        with tempfile.TemporaryDirectory(prefix=SCRATCH, dir=target.path) as name:
            scratch = RunFolder(Path(name))
            made, difference = make(source, scratch, made, frame, options.get("data"), options.get("keep", False))
            manifest = replace(manifest, export=made, files=scratch.hashes(made))
            if format == "savedmodel":
                copy = SavedModelFolder(scratch.version(made.version)).manifest
                copy.parent.mkdir()
                manifest.write(copy)
            _publish(scratch, target, manifest)
    finally:
        if is_new:
            with suppress(OSError):  # It goes only if it is empty.
                target.path.rmdir()
    inputs, outputs = (
        {name: made.fixed.get(name, side[name]) for name in side} for side in (made.inputs, made.outputs)
    )
    return Exported(target.path, format, inputs, outputs, difference, made.int8)
