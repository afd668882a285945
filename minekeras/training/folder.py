"""The folder that a run trains in. An old run there stays whole until the new one has finished."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from minekeras.console import say
from minekeras.errors import UserError
from minekeras.io.files import PathLike
from minekeras.io.outputs import OutputFolder, output_folder
from minekeras.runs.folder import RunFolder
from minekeras.runs.manifest import Manifest
from minekeras.training.job import CHECKPOINTS, TENSORBOARD

UNFINISHED = "unfinished"  # The folder inside an old run in which its replacement trains.


def _files(run: RunFolder) -> list[Path]:
    return [run.manifest, run.state, run.keras, run.onnx, run.history, run.report, run.frozen]


class TrainingFolder:
    """A locked output folder. `run` is where training goes on."""

    def __init__(self, folder: OutputFolder, resume: bool) -> None:
        self._folder, self._final, self._unfinished = (
            folder,
            RunFolder(folder.path),
            RunFolder(folder.path / UNFINISHED),
        )
        final, unfinished = self._final, self._unfinished
        self.resuming = resume and (final.manifest.exists() or unfinished.manifest.exists())
        replacing = unfinished.manifest.exists() if self.resuming else any(path.exists() for path in _files(final))
        self.run = unfinished if replacing else final

    def begin(self) -> RunFolder:
        """Refuse now what could not be written later. Call it once the request has passed its own checks."""
        folder, run = self._folder, self.run
        if not folder.has_record:  # Release 0.3.0 kept none.
            with suppress(UserError):
                Manifest.read(self._final.manifest)
                folder.adopt(*_files(self._final))
        if self.resuming:  # These are read, or made anew from what is.
            folder.adopt(run.manifest, run.state, run.onnx)
        folder.check(*_files(self._final), *_files(run))
        if run != self._final:
            say(f"training in {run.path}; the old run is replaced when this one has finished")
            if not self.resuming:
                folder.remove(run.path)
            run.path.mkdir(exist_ok=True)
        return run

    def end(self, status: str) -> Path:
        """Let a finished run replace the old one. Returns where the new run is."""
        folder, run, final = self._folder, self.run, self._final
        folder.adopt(*(run.path / TENSORBOARD).glob("events.out.tfevents.*"))
        if run != final and status == "finished":
            with folder.staging(
                final.manifest.name, [*_files(final), final.path / TENSORBOARD, final.path / CHECKPOINTS]
            ) as scratch:
                shutil.copytree(run.path, scratch, dirs_exist_ok=True)
        elif run != final and status == "interrupted":
            say(f"the old run is kept. The new one is in {run.path}; --resume goes on with it")
            return run.path
        if run != final:
            folder.remove(run.path)
        return final.path


@contextmanager
def training_folder(out: PathLike, force: bool, resume: bool, inputs: Sequence[Path]) -> Iterator[TrainingFolder]:
    """Lock `out` for a new run or, with `resume`, for the one that it holds."""
    going_on = resume and any(RunFolder(path).manifest.exists() for path in (Path(out), Path(out, UNFINISHED)))
    with output_folder(out, force or going_on, () if going_on else inputs) as folder:
        try:
            yield TrainingFolder(folder, resume)
        finally:
            with suppress(OSError):  # If it is empty.
                (folder.path / UNFINISHED).rmdir()
