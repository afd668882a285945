"""`predict` on files and folders."""

import json
import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from minekeras.console import counted, say
from minekeras.errors import UserError
from minekeras.inference.model import Model, load
from minekeras.io.files import PathLike, check_output, write_text
from minekeras.io.parallel import attempt_each
from minekeras.tasks.base import RESULTS


@dataclass(frozen=True)
class Predictions:
    """What `predict` did."""

    results: Path  # The `results.jsonl` file.
    done: int
    errors: list[str]  # One message for each input that failed.


def named_inputs(
    inputs: PathLike | Iterable[PathLike], contents: Callable[[Path], list[Path]], suffixes: Collection[str]
) -> list[tuple[Path, str]]:
    """Each file, and each folder's `contents`, with a name for its outputs that is unique in any letter case."""
    found: dict[Path, str] = {}
    repeats: dict[str, int] = {}
    for text in (os.fspath(each) for each in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)):
        given = Path(text)
        if "://" in text:  # The address is not repeated, as it may hold a password.
            raise UserError("an input is a URL, but only files and folders can be read")
        if not given.exists():
            raise UserError(f"{given}: no such file or folder")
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


def _create(loaded: Model, folder: Path) -> Predictions:
    rows = [json.dumps(row) + "\n" for row in loaded.pipeline.create(folder)]
    write_text(folder / RESULTS, "".join(rows))
    return Predictions(folder / RESULTS, len(rows), [])


def predict(
    model: PathLike,
    inputs: PathLike | Iterable[PathLike] = (),
    out: PathLike = "minekeras-results",
    force: bool = False,
    **options: Any,
) -> Predictions:
    """Predict files and folders into `out`. An input that fails gets a row with its `error`, and the rest go on."""
    loaded = load(model, **options)
    jobs = named_inputs(inputs, lambda folder: loaded.task.inputs(folder, loaded.manifest), loaded.task.suffixes)
    folder = check_output(out, force, (source for source, _ in jobs))
    if not jobs:
        return _create(loaded, folder)
    folder.mkdir(parents=True, exist_ok=True)
    say(f"predicting with {loaded.manifest.task} {loaded.manifest.model} on {loaded.network.device}")

    errors = []
    outcomes = attempt_each(lambda job: list(loaded.pipeline.write(job[0], folder, job[1])), jobs)
    with (folder / RESULTS).open("w", encoding="utf-8", newline="\n") as results:
        for (source, _), outcome in zip(jobs, counted(outcomes, "predicting", len(jobs)), strict=True):
            if isinstance(outcome, UserError):
                errors.append(str(outcome))
                say(f"error: {outcome}")
            for row in [{"error": str(outcome)}] if isinstance(outcome, UserError) else outcome:
                results.write(json.dumps({"source": str(source), **row}) + "\n")
            results.flush()
    return Predictions(folder / RESULTS, len(jobs) - len(errors), errors)
