"""Runs one experiment for one seed, on the one trainer."""

import re
import shutil
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from minekeras.console import say
from minekeras.contracts.claims import Row
from minekeras.contracts.study import Runner
from minekeras.errors import UserError
from minekeras.io.images import write_image
from minekeras.io.writing import SCRATCH
from minekeras.reports import pages
from minekeras.runs.folder import RunFolder
from minekeras.runs.manifest import Manifest
from minekeras.tasks import task_spec
from minekeras.training.run import train
from minekeras.training.settings import NO_BUDGET
from minekeras.workflows.datasets import simulate
from minekeras.workflows.reproduce.jobs import Job
from minekeras.workflows.reproduce.options import TRAINER_OPTIONS, given_of
from minekeras.workflows.reproduce.record import Outcome
from minekeras.workflows.reproduce.trial import RunTrial, loaded

TEST_SEED = 1


def _made(folder: Path, fill: Callable[[Path], object]) -> Path:
    """`folder`, filled under another name first, so that one that exists is whole."""
    if not folder.exists():
        scratch = folder.with_name(SCRATCH + folder.name)
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        fill(scratch)
        scratch.rename(folder)
    return folder


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.casefold()).strip("-")


@contextmanager
def _eager(wanted: bool) -> Iterator[None]:
    """Run without tracing, which takes longer than the few steps of a smoke test."""
    before = tf.config.functions_run_eagerly()
    tf.config.run_functions_eagerly(wanted or before)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Even though the `tf.config.experimental_run_functions_eagerly`")
            yield
    finally:
        tf.config.run_functions_eagerly(before)


class FolderRunner(Runner):
    """Keeps data, runs and pictures under `out`. `given` are the user's checked options, with the `scale`."""

    def __init__(self, job: Job, out: Path, seed: int, given: Mapping[str, Any]) -> None:
        self.job, self.out, self.seed, self.given, self.scale = job, out, seed, given, job.scale
        self.options = given_of(given, job.paper.options)
        self.data = job.data or _made(out / "simulated" / job.spec.name, self._simulate)
        self.home = out / "runs" / f"{job.spec.name}-{job.fingerprint}" / f"seed-{seed}"
        self.outcome, self.trials = Outcome(), dict[str, RunTrial]()

    def _simulate(self, folder: Path) -> None:
        training, testing = self.scale.counts
        count = self.given.get("count", training)
        for split, seed, size in (("train", 0, count), ("test", TEST_SEED, max(2, count * testing // training))):
            simulate(self.job.spec.name, folder / split, size, seed, **self.scale.simulate)

    def train(self, name: str, task: str | None = None, data: Path | None = None, **options: Any) -> RunTrial:
        task, run = task or self.job.spec.name, RunFolder(self.home / _slug(name))
        reading = given_of(self.given, task_spec(task).data_options)
        options = {**self.scale.train[task], **options, **reading}
        if self.given.keys() & NO_BUDGET:
            options |= NO_BUDGET
        options |= given_of(self.given, TRAINER_OPTIONS)
        if not self._status(run):
            say(f"== {self.job.name}: {name}, seed {self.seed}")
            loaded.cache_clear()
            bare = self.given["scale"] != "paper"  # Beside a short run, the export would take much of the time.
            try:
                done = train(task, data or self.data, run.path, seed=self.seed, resume=True, bare=bare, **options)
                if done.status == "interrupted":
                    raise KeyboardInterrupt
            except UserError:
                if self._status(run) != "diverged":
                    raise
        if self._status(run) == "diverged":
            self.note(f"{name} diverged with seed {self.seed}; its row is of its best checkpoint before that.")
        return self.trials.setdefault(name, RunTrial(run, self.data, reading))

    @staticmethod
    def _status(run: RunFolder) -> str | None:
        """How the run ended, if it has left a model and cannot go on."""
        status = Manifest.read(run.manifest).status if run.keras.exists() else None
        return status if status in ("finished", "diverged") else None

    def folder(self, name: str, fill: Callable[[Path], object]) -> Path:
        return _made(self.home / "sets" / _slug(name), fill)

    def note(self, text: str) -> None:
        self.outcome.notes.append(text)

    def show(self, image: np.ndarray, caption: str) -> None:
        if self.seed == 0:
            path = self.out / "pictures" / f"{self.job.name}-{len(self.outcome.pictures)}.png"
            write_image(path, image)
            self._list(path, caption)

    def _list(self, path: Path, caption: str) -> None:
        self.outcome.pictures.append([path.relative_to(self.out).as_posix(), caption])

    def _show_training(self) -> None:
        """Each task's validation scores over its runs' steps."""
        for spec in {trial.task.spec.name: trial.task.spec for trial in self.trials.values()}.values():
            series = {
                name: (steps, trial.history(f"val_{spec.score}"))
                for name, trial in self.trials.items()
                if trial.task.spec is spec and len(steps := trial.history("step")) > 1
            }
            if series:
                self.show(pages.lines("step", spec.score, series), "Validation scores in training, first seed.")

    def _trimmed(self, row: Row) -> Row:
        """The row with only those draws that a claim needs."""
        needed = {claim.score for claim in self.job.experiment.claims if row.name in claim.better + claim.worse}
        return replace(row, draws={score: row.draws[score] for score in needed & row.draws.keys()})

    def run(self) -> Outcome:
        """Do the experiment."""
        with _eager(self.given["scale"] == "smoke"):
            self.outcome.rows = [self._trimmed(row) for row in self.job.experiment.run(self)]
        loaded.cache_clear()
        self._show_training()
        for name, trial in self.trials.items():
            if trial.example.exists():
                self._list(trial.example, f"{name}. {trial.plain.scores['legend']}")
        last = list(self.trials.values())[-1]
        self.outcome.samples = len(last.samples)
        if {sample.digest for sample in last.samples} & set(last.manifest.split["val"].values()):
            self.note("Scored samples also picked the checkpoints, which flatters the scores. Add a test/ to the data.")
        return self.outcome
