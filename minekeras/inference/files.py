"""`predict` on files and folders, which hands videos and live input on."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from minekeras.concurrency.parallel import WORKERS, attempt_each
from minekeras.console import counted, say
from minekeras.contracts.options import checked_options
from minekeras.contracts.predictor import Predictor
from minekeras.contracts.result import Row
from minekeras.errors import UserError
from minekeras.inference.live.follow import follow
from minekeras.inference.live.inputs import BROKERS, VIDEO_SUFFIXES, live_input
from minekeras.inference.live.options import LIVE_OPTIONS
from minekeras.inference.loading import for_workers, load
from minekeras.inference.sinks import RowSink
from minekeras.io.addresses import Address, is_address, without_secrets
from minekeras.io.files import PathLike, files_under
from minekeras.io.pictures import save_pictures
from minekeras.io.writing import check_output


@dataclass(frozen=True)
class Predictions:
    """What `predict` did."""

    results: Path  # The `results.jsonl` file.
    done: int
    errors: list[str]  # One message for each input that failed.


@dataclass(frozen=True)
class LivePredictions(Predictions):
    """What `predict` did, if there were videos or live inputs."""

    status: str  # "finished" or "interrupted"
    frames: int  # That were predicted.
    dropped: int  # Frames of cameras and streams that came while the model was busy.
    reconnects: int
    skipped: int  # Lines and messages of samples that could not be used.


def _texts(inputs: PathLike | Iterable[PathLike]) -> list[str]:
    listed = [inputs] if isinstance(inputs, str | int | os.PathLike) else inputs
    return [f"camera:{each}" if isinstance(each, int) else os.fspath(each) for each in listed]


def named_inputs(
    inputs: PathLike | Iterable[PathLike], contents: Callable[[Path], list[Path]], suffixes: Collection[str]
) -> list[tuple[Path, str]]:
    """Each file, and each folder's `contents`, with a name for its outputs that is unique in any letter case."""
    found: dict[Path, str] = {}
    repeats: dict[str, int] = {}
    for text in _texts(inputs):
        given = Path(text)
        if is_address(text):
            raise UserError(f"{without_secrets(text)}: is a URL, but only files and folders can be read")
        if not given.exists():
            raise UserError(f"{without_secrets(str(given))}: no such file or folder")
        sources = contents(given) if given.is_dir() else [given]
        if not sources:
            raise UserError(f"{given}: holds no file of these kinds: {' '.join(sorted(suffixes))}")
        for source in (source for source in sources if source.absolute() not in found):
            relative = Path(source.resolve().name) if source == given else source.relative_to(given)
            stem = name = (relative if source.is_dir() else relative.with_suffix("")).as_posix()
            while name.casefold() in repeats:
                repeats[stem.casefold()] += 1
                name = f"{stem}-{repeats[stem.casefold()]}"
            repeats[name.casefold()] = 1
            found[source.absolute()] = name
    return list(found.items())


def _predict_files(loaded: Predictor[Any], jobs: Sequence[tuple[Path, str]], output: RowSink) -> None:
    with for_workers(loaded) if len(jobs) > 2 * WORKERS else nullcontext(loaded) as predictor:

        def work(job: tuple[Path, str]) -> list[Row]:
            return list(predictor.predict_file(job[0], partial(save_pictures, output.folder, job[1])))

        outcomes = attempt_each(work, jobs)
        for (source, _), outcome in zip(jobs, counted(outcomes, "predicting", len(jobs)), strict=True):
            if isinstance(outcome, UserError):
                output.fail(source, outcome)
            else:
                output.write(source, outcome)


def _create(loaded: Predictor[Any], folder: Path) -> list[Row]:
    with for_workers(loaded) as predictor:
        return list(predictor.create(folder))


def _files(loaded: Predictor[Any], texts: Sequence[str]) -> tuple[list[tuple[Path, str]], list[tuple[Path, str]]]:
    """The files and the videos that these files and folders hold."""
    kinds = VIDEO_SUFFIXES if loaded.takes == "image" else frozenset()

    def contents(folder: Path) -> list[Path]:
        return [*loaded.inputs(folder), *(files_under(folder, kinds) if kinds else ())]

    jobs = named_inputs(texts, contents, {*loaded.task.suffixes, *kinds})
    videos = [job for job in jobs if job[0].suffix.lower() in kinds]
    return [job for job in jobs if job[0].suffix.lower() not in kinds], videos


def predict(
    model: PathLike,
    inputs: PathLike | Iterable[PathLike] = (),
    out: PathLike = "minekeras-results",
    force: bool = False,
    **options: Any,
) -> Predictions:
    """Predict files, then videos, then all live inputs at once, into `out`.

    An input that fails gets a row with its `error`, and the rest go on.
    """
    given = {option.name: options.pop(option.name, None) for option in LIVE_OPTIONS}
    how = checked_options(given, LIVE_OPTIONS, "predict")
    loaded = load(model, **options)
    if (texts := _texts(inputs)) and not loaded.task.suffixes:
        raise UserError(f"{model}: a {loaded.manifest.task} model takes no input. Give it --count N instead")
    found = {text: live_input(text, loaded) for text in texts}
    files, videos = _files(loaded, [text for text, live in found.items() if not live])
    lives = list(dict.fromkeys(live for live in found.values() if live))
    folder = check_output(out, force, (source for source, _ in (*files, *videos)))
    broker = Address.parse(how.pop("mqtt"), BROKERS) if "mqtt" in how else None
    created = [] if found else _create(loaded, folder)

    with closing(RowSink(folder, broker)) as output:
        if found:
            say(f"predicting with {loaded.manifest.task} {loaded.manifest.model} on {loaded.network.device}")
        output.write(None, created)
        _predict_files(loaded, files, output)
        done = len(created) + len(files) - len(output.errors)
        counts = follow(loaded, videos, lives, output, **how) if videos or lives else None
    if counts is None:
        return Predictions(output.path, done, output.errors)
    return LivePredictions(output.path, done + counts.pop("done"), output.errors, **counts)
