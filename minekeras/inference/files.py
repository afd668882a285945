"""`predict`: from files, videos and live input to a folder of rows and pictures, and perhaps a broker."""

import math
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from minekeras.concurrency.stopping import stop_request
from minekeras.console import say
from minekeras.contracts.options import checked_options
from minekeras.contracts.predictor import Predictor
from minekeras.datasets.stored import RESULTS
from minekeras.errors import UserError
from minekeras.inference.live.options import LIVE_OPTIONS, Reading
from minekeras.inference.live.retention import Retention
from minekeras.inference.loading import for_workers, load
from minekeras.inference.options import LABELS
from minekeras.inference.readers import read_files, read_streams
from minekeras.inference.sinks import PictureFiles, Prediction, RowFile, Sinks, Summary
from minekeras.inference.sources import Source, as_texts, find_sources
from minekeras.inference.unrecorded import adopt_named_files
from minekeras.io.addresses import BROKERS, Address, is_address, without_secrets
from minekeras.io.files import PathLike
from minekeras.io.outputs import output_folder

KEEP_GB = 20


@dataclass(frozen=True)
class Predictions:
    """What `predict` did."""

    results: Path  # The `results.jsonl` file.
    done: int
    errors: list[str]  # One message for each input that failed.
    rows: int  # Without those of errors.
    untrusted: dict[str, int]  # Rows, by the code of their reason.


@dataclass(frozen=True)
class LivePredictions(Predictions):
    """What `predict` did, if there were videos or live inputs."""

    status: str  # "finished" or "interrupted"
    frames: int  # That were predicted.
    dropped: int  # Frames of cameras and streams that came while the model was busy.
    reconnects: int  # To cameras, streams and brokers.
    skipped: int  # Lines and messages of samples that could not be used.


def _name_lives(lives: Sequence[Source], sources: Sequence[Source], folder: Path) -> None:
    """Give each a stem that no file has or will have, so that nothing of an earlier start is written over."""
    names = [source.stem for source in sources] + [path.name for path in folder.glob("*/live*") if lives]
    last = max((int(found[1]) for name in names if (found := re.match(r"live([0-9]+)", name.lower()))), default=0)
    for number, source in enumerate(lives, last + 1):
        source.stem, source.session = f"live{number}", f"{folder.resolve()} {source.name}"


def _retentions(folder: Path, lives: int, keep: float | None) -> tuple[Retention, Retention]:
    """For live rows, and for live pictures and videos. Rows are the record, so only a user's `keep` deletes any."""
    room = keep * 1e9 / 2 if keep else min(KEEP_GB * 1e9, shutil.disk_usage(folder).free / 2)
    kept = f"the newest {keep:.3g} GB of output" if keep else f"all rows, and the newest {room / 1e9:.3g} GB of video"
    if lives:
        say(f"keeping {kept} (see --keep). Ctrl-C stops")
    return Retention(room if keep else math.inf), Retention(room, max(1, lives))


def _wants_video(asked: bool | None) -> bool:
    if asked is False or find_spec("av"):
        return asked is not False
    if asked:
        raise UserError("--video needs PyAV (the package av), which this install lacks")
    say("writing no annotated video, as this install lacks PyAV (the package av)")
    return False


def _advise(summary: Summary, predictor: Predictor[Any]) -> None:
    if (count := summary.untrusted.total()) > summary.rows / 2:
        own = "recordings" if predictor.takes == "recording" else "frames"
        say(
            f"warning: {count} of {summary.rows} rows are untrusted, so they give no answer; see each one's reason. "
            f"If the input is sound, train on your own {own}. For the network's raw answer, pass --no-trust-check"
        )


def predict(
    model: PathLike,
    inputs: PathLike | Iterable[PathLike] = (),
    out: PathLike = "minekeras-results",
    force: bool = False,
    **options: Any,
) -> Predictions:
    """Predict files, then videos, then all live inputs at once, into `results.jsonl` and pictures.

    Args:
        model: A run folder, an export, or the name of a starter.
        inputs: Files, folders, videos, cameras and streams. One that fails gets a row with its `error`.
        out: The folder to write.
        force: Write into a folder that is not empty. The user's own files and live rows are never replaced.
        **options: The command's other flags, such as `seconds=60`, `labels="labelme"` or `trust_check=False`.

    Returns:
        The path of the rows, the errors, and how many rows were untrusted for each reason.

    Example:
        >>> faces = minekeras.simulate("segment", "new-faces", count=2)
        >>> done = minekeras.predict("segment", faces / "images", "results", trust_check=False)
        >>> done.results.name, done.rows, done.untrusted
        ('results.jsonl', 2, {})
    """
    given = {option.name: options.pop(option.name, None) for option in (*LIVE_OPTIONS, LABELS)}
    how = checked_options(given, (*LIVE_OPTIONS, LABELS), "predict")
    if is_address(os.fspath(model)):
        raise UserError(f"{without_secrets(os.fspath(model))}: is a URL. Name the model first, and then the inputs")
    loaded = load(model, **options)
    if (texts := as_texts(inputs)) and not loaded.task.suffixes:
        raise UserError(f"{model}: a {loaded.manifest.task} model takes no input. Give it --count N instead")
    sources = find_sources(texts, loaded)
    files, streams = (
        [each for each in sources if each.kind == "file"],
        [each for each in sources if each.kind != "file"],
    )
    if (labels := how.pop("labels", None)) and not loaded.proposes_labels:
        raise UserError(f"--labels: a {loaded.manifest.task} model gives no masks or boxes to correct")
    if labels and streams:
        raise UserError(f"{streams[0].name}: --labels takes images. Pick them from a video with `minekeras frames`")
    lives = [source for source in streams if not isinstance(source.place, Path)]
    address = Address.parse(how.pop("mqtt"), BROKERS) if "mqtt" in how else None
    keep, video = how.pop("keep", None), how.pop("video", None)
    video = any(source.kind == "frames" for source in streams) and _wants_video(video)
    paths = (source.place for source in sources if isinstance(source.place, Path))

    with output_folder(out, force, paths) as folder, Sinks() as sinks:
        adopt_named_files(folder)
        _name_lives(lives, sources, folder.path)
        for_rows, for_pictures = _retentions(folder.path, len(lives), keep)
        summary, broker = sinks.add(Summary()), None
        if labels:
            from minekeras.inference.proposals import Proposals

            sinks.add(Proposals(folder.path, labels, loaded.classes))
        sinks.add(PictureFiles(folder, for_pictures, loaded.classes))
        results = sinks.add(RowFile(folder, RESULTS, for_rows)).path
        if address:  # After the file, so that a row is on disk before it is published.
            from minekeras.inference.live.mqtt import Publisher

            broker = sinks.add(Publisher(address))
        if video:  # Last, so that no live row waits for its frame to be drawn. FFmpeg takes a while to load.
            from minekeras.inference.live.annotated import VideoFiles

            sinks.add(VideoFiles(folder, for_pictures))

        if sources:
            say(f"predicting with {loaded.manifest.task} {loaded.manifest.model} on {loaded.network.device}")
            read_files(loaded, files, sinks, "results" if labels else "saved")
        else:
            with for_workers(loaded) as predictor:
                for row in predictor.create(folder.path):
                    sinks.write(Prediction(None, [row]))
        done = len(files) if sources else summary.rows
        if streams:
            with stop_request() as stop:
                done += len(read_streams(loaded, streams, sinks, Reading(stop, **how)))
        done -= len(summary.errors)

    if broker and broker.loss:
        summary.fail(f"{broker.loss}. They are in {results}")
    if not labels:  # Proposals are there to be corrected, so distrust is no news.
        _advise(summary, loaded)
    facts = results, done, summary.errors, summary.rows, dict(summary.untrusted.most_common())
    if not streams:
        return Predictions(*facts)
    counts = sum((source.counts for source in streams), Counter(reconnects=broker.reconnects if broker else 0))
    status = "interrupted" if stop.asked else "finished"
    return LivePredictions(*facts, status, *(counts[name] for name in ("frames", "dropped", "reconnects", "skipped")))
