"""Where things lie in a run folder, and how a model's name leads to one."""

from dataclasses import dataclass
from pathlib import Path

from minekeras.errors import UserError
from minekeras.io.files import PathLike, children, digest
from minekeras.runs.manifest import Export, Manifest

STARTERS = Path(__file__).parents[1] / "starters"
_GRAPH = "saved_model.pb"  # Its weights are constants, so this one file is the whole of a SavedModel.


@dataclass(frozen=True)
class RunFolder:
    """The files of one trained model, or of its export. A starter is a run folder inside the package."""

    path: Path

    @property
    def manifest(self) -> Path:
        return self.path / "manifest.json"

    @property
    def keras(self) -> Path:
        return self.path / "model.keras"

    @property
    def onnx(self) -> Path:
        return self.path / "model.onnx"

    @property
    def frozen(self) -> Path:
        """A user's own model as a TensorFlow graph."""
        return self.path / "frozen.pb"

    @property
    def tflite(self) -> Path:
        return self.path / "model.tflite"

    @property
    def any_size(self) -> Path:
        """The flexible ONNX graph beside a fixed one. Its suffix keeps the two from being confused."""
        return self.path / "any-size.pb"

    def version(self, number: int) -> Path:
        """The folder of a SavedModel."""
        return self.path / str(number)

    @property
    def state(self) -> Path:
        return self.path / "resume.npz"

    @property
    def history(self) -> Path:
        return self.path / "history.csv"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    def require(self, file: Path) -> Path:
        """Return one of this folder's model files, or say why it may be missing."""
        if not file.is_file():
            raise UserError(f"{file}: missing. If training was cut off, run its command again with --resume")
        return file

    def model_files(self, export: Export | None) -> list[Path]:
        """The files that hold the model, as far as they are there."""
        files = [self.keras, self.onnx, self.frozen]
        if export:
            files = {
                "onnx": [self.onnx],
                "savedmodel": [self.version(export.version) / _GRAPH],
                "tflite": [self.tflite, self.any_size],
                "jetson": [self.onnx, self.any_size, self.path / "saved_model" / _GRAPH, self.path / "sample.npz"],
            }[export.format]
        return [file for file in files if file.is_file()]

    def hashes(self, export: Export | None = None) -> dict[str, str]:
        """A manifest's `files` for the model files as they are now."""
        return {file.name: digest(file) for file in self.model_files(export)}

    def verify(self, manifest: Manifest, *only: Path) -> None:
        """Refuse model files, all or `only` some, that are not the manifest's. One of format 1 has no hashes."""
        for file in self.model_files(manifest.export) if manifest.files else ():
            if (not only or file in only) and digest(file) != manifest.files.get(file.name):
                raise UserError(f"{file}: {self._mismatch(manifest, file)}")

    def _mismatch(self, manifest: Manifest, file: Path) -> str:
        fault = "is not the file that manifest.json records"
        if manifest.export:
            return f"{fault}. Copy the whole export again, or export its run again into a new folder"
        if manifest.status == "training":
            return "is newer than model.onnx, as training has not ended. If it was cut off, go on with --resume"
        if file != self.keras:
            return f"{fault}. Put the run's own back, or make it anew: run the training command again with --resume"
        return (
            f"{fault}, so model.onnx and the scores are not of this model. Put the run's own back, "
            f"or make a new run of this one: train with --init {self.path}"
        )


class SavedModelFolder(RunFolder):
    """One numbered SavedModel of an export. It stands alone, as it has a copy of the manifest."""

    @property
    def manifest(self) -> Path:
        return self.path / "assets.extra" / "manifest.json"

    def version(self, number: int) -> Path:
        return self.path


def starter_names() -> list[str]:
    """The models shipped in the package."""
    return [folder.name for folder in children(STARTERS)] if STARTERS.is_dir() else []


def find_run(model: PathLike) -> RunFolder:
    """The run or export that `model` names: the folder, one of its model files, or else a starter."""
    path = Path(model)
    beside = RunFolder(path.parent)
    for run in [RunFolder(path), *([beside] if path in (beside.onnx, beside.keras, beside.tflite) else [])]:
        if run.manifest.is_file():
            return run
    if SavedModelFolder(path).manifest.is_file():
        return SavedModelFolder(path)
    if str(model) in starter_names():
        return RunFolder(STARTERS / path)
    cause = "no manifest.json, so it is not a run folder" if path.exists() else "no such run folder"
    raise UserError(f"{model}: {cause}. The starter models are: {', '.join(starter_names())}")
