"""`export`: write a run for another runtime. It appears in the output folder only after it has passed its checks."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from minekeras.console import say
from minekeras.contracts.options import checked_options
from minekeras.contracts.predictor import Predictor
from minekeras.deploy.exports.options import EXPORT_OPTIONS
from minekeras.deploy.exports.private import without_folders
from minekeras.errors import UserError
from minekeras.inference.device import runner
from minekeras.inference.loading import load
from minekeras.io.files import PathLike, digest
from minekeras.io.images import check_pixels
from minekeras.io.outputs import OutputFolder, output_folder
from minekeras.io.writing import write_bytes
from minekeras.runs.folder import RunFolder, SavedModelFolder, find_run
from minekeras.runs.manifest import FIXED_FORMATS, Export, Manifest, Shapes
from minekeras.tasks import task_spec

# What a Jetson bundle has besides its model files, or comes to have on the device.
_BUNDLE = ("runner.py", "convert_tftrt.py", "build_engine.sh", "README.txt", "model.engine", "tftrt", "saved_model")


@dataclass(frozen=True)
class Exported:
    """What `export` wrote. It is also a path, so `minekeras.load(exported)` works."""

    path: Path
    format: str
    inputs: Shapes  # As the exported graph takes them.
    outputs: Shapes
    difference: float  # Of the float32 graph from the Keras model, in the worst value.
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


def _claim_earlier(folder: OutputFolder) -> list[Path]:
    """Refuse a folder that holds a run. Returns what an earlier export has left that is now out of date."""
    target = RunFolder(folder.path)
    if not target.manifest.exists():
        return []
    earlier = Manifest.read(target.manifest)
    if not earlier.export:
        raise UserError(f"{target.path}: holds a run, which an export would overwrite. Name another folder")
    graphs = [] if earlier.export.format == "savedmodel" else target.model_files(earlier.export)  # Versions stay.
    if earlier.export.format == "jetson":
        folder.adopt(*(target.path / runner.FILES[name] for name in ("tensorrt", "tf-trt")))  # Its scripts built them.
    rest = [target.path / name for name in _BUNDLE if earlier.export.format == "jetson"]
    if not folder.has_record:  # It is of format 1, or was copied without its hidden files.
        whole = [file for file in graphs if earlier.files.get(file.name) in (None, digest(file))]
        folder.adopt(target.manifest, *whole, *rest)
    return graphs + rest


def export(model: PathLike, out: PathLike, format: str = "onnx", force: bool = False, **options: Any) -> Exported:
    """Write a model for another runtime, checked against its Keras model. This needs TensorFlow.

    Args:
        model: A run folder, or the name of a starter.
        out: The folder to write.
        format: `onnx`, `savedmodel`, `tflite` or `jetson`.
        force: Write into a folder that is not empty. Only an earlier export's own files are replaced.
        **options: `frame`, `int8`, `data` and `keep`, and the task's options for reading that data.

    Returns:
        What was written, with its tensors' shapes and its `difference` from the Keras model. `load` takes it.

    Example:
        >>> exported = minekeras.export("texture", "texture-onnx")
        >>> exported.outputs["output_0"], minekeras.load(exported).classes
        ([None, 2], ['coal', 'gangue'])
    """
    run = find_run(model)
    manifest = Manifest.read(run.manifest)
    manifest.require_run(run.path)
    spec = task_spec(manifest.task)
    options = checked_options({"format": format, **options}, (*EXPORT_OPTIONS, *spec.data_options), "export")
    _check_together(options)
    reading = {option.name: options.get(option.name) for option in spec.data_options}
    source = load(run.path, trust_check=False, **reading)
    frame = _frame(options["frame"], source) if "frame" in options else None
    with output_folder(out, force, [run.path, *([Path(options["data"])] if "data" in options else [])]) as folder:
        target, obsolete = RunFolder(folder.path), _claim_earlier(folder)
        folder.check(target.manifest)
        try:
            import_module("minekeras.networks")
            from minekeras.deploy.exports.make import make
        except ModuleNotFoundError as error:
            raise UserError(f"exporting needs {error.name}, which a prediction-only install lacks") from error

        say(f"exporting {manifest.task} {manifest.model} as {format}")
        numbers = [int(entry.name) for entry in target.path.iterdir() if entry.name.isdecimal()]
        made = Export(options["format"], source.network.inputs, source.network.outputs, max(numbers, default=0) + 1)
        with folder.staging(target.manifest.name, obsolete) as path:
            scratch = RunFolder(path)
            made, difference = make(source, scratch, made, frame, options.get("data"), options.get("keep", False))
            manifest = replace(without_folders(source.manifest, spec), export=made, files=scratch.hashes(made))
            if made.int8 and "novelty" in made.int8:
                manifest.trust["novelty"]["threshold"] = made.int8["novelty"]["threshold"]
            manifest.write(scratch.manifest)
            if format == "savedmodel":
                write_bytes(SavedModelFolder(scratch.version(made.version)).manifest, scratch.manifest.read_bytes())
    inputs, outputs = (
        {name: made.fixed.get(name, side[name]) for name in side} for side in (made.inputs, made.outputs)
    )
    return Exported(target.path, format, inputs, outputs, difference, made.int8)
