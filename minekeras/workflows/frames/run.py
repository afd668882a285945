"""`frames`: from videos, streams and folders to the few frames that are worth labelling."""

import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from minekeras.concurrency.parallel import attempt_each
from minekeras.concurrency.stopping import Stop, stop_request
from minekeras.console import counted, say
from minekeras.contracts.images import ImagePredictor
from minekeras.contracts.options import checked_options
from minekeras.errors import UserError
from minekeras.imaging.scaling import shrink
from minekeras.imaging.tags import tag
from minekeras.inference.live.frames import open_frames
from minekeras.inference.loading import load
from minekeras.inference.sources import Source, find_sources
from minekeras.io.capture import Frame, Frames
from minekeras.io.files import PathLike
from minekeras.io.images import encode_image, read_image, write_image
from minekeras.io.outputs import output_folder
from minekeras.io.writing import SCRATCH, write_bytes
from minekeras.workflows.frames.looks import Look, look_at
from minekeras.workflows.frames.options import FRAMES_OPTIONS, UNLABELLED
from minekeras.workflows.frames.pool import Candidate, Pool, most_varied, sharp

LOOKS = 3600  # At most about this many frames of a video are looked at.
WHOLE_SECONDS = 600  # Of a longer video, only the key frames are decoded, unless they are over `KEY_SECONDS` apart.
KEY_SECONDS = 20
LIVE_SECONDS = 0.5  # Between the frames of a live input that are looked at.
_CELL, _COLUMNS = 300, 5  # Of the contact sheet.


@dataclass(frozen=True)
class Picked:
    """What `frames` wrote."""

    path: Path
    images: list[str]  # The names in `images/`, the most useful first.
    unlabelled: int
    looked_at: int
    passed_over: dict[str, int]  # Frames that nobody could label, by their flaw.
    errors: list[str]


class _View(NamedTuple):
    """A frame that is about to be looked at."""

    name: str
    source: Source
    time: float | None
    rgb: Callable[[], np.ndarray]


def _spaced(video: Frames, seconds: float) -> Iterator[Frame]:
    due = 0.0
    for frame in video:
        if frame.time >= due:
            due = frame.time + seconds
            yield frame


def _key_frames_suffice(source: Source, spacing: float) -> bool:
    assert source.place is not None
    with closing(open_frames(source.place)) as video:
        video.skim(spacing)
        times = [frame.time for frame, _ in zip(video, range(4), strict=False)]
    return len(times) == 4 and times[-1] <= 3 * max(KEY_SECONDS, 2 * spacing)


def _video_views(source: Source, stem: str, seconds: float, stop: Stop) -> Iterator[_View]:
    """A frame's name has its time in a video, and the time of day of a live input."""
    assert source.place is not None
    with closing(open_frames(source.place)) as video:
        length = min(seconds, video.length / float(video.rate))
        spacing = LIVE_SECONDS if video.endless or not length else length / LOOKS
        if length > WHOLE_SECONDS and _key_frames_suffice(source, spacing):
            video.skim(spacing)
            spacing = 0
        if video.endless:
            say(f"watching {source.name}. Ctrl-C stops, and picks from what was seen")
        for frame in _spaced(video, spacing):
            if stop.asked or frame.time >= seconds:
                return
            minutes, milliseconds = divmod(round(frame.time * 1000), 60_000)
            when = f"{minutes // 60:02}h{minutes % 60:02}m{milliseconds // 1000:02}s{milliseconds % 1000:03}"
            if video.endless:
                when = f"{datetime.now():%Y-%m-%d_%Hh%Mm%Ss%f}"[:-3]
            yield _View(f"{stem}_{when}", source, frame.time, frame.rgb)


def _views(sources: Sequence[Source], seconds: float, stop: Stop, errors: list[str]) -> Iterator[_View]:
    """All frames to look at. `images/` is flat, as labelling tools want it, so names take in their folders."""
    taken = Counter[str]()
    for source in counted((each for each in sources if not stop.asked), "reading", len(sources)):
        stem = re.sub(r"[^\w.-]+", "-", source.stem or source.name.rpartition("://")[2]).strip("-.")[-100:] or "frame"
        while taken[stem.casefold()]:
            taken[stem.casefold()] += 1
            stem = f"{stem}-{taken[stem.casefold()]}"
        taken[stem.casefold()] = 1
        try:
            if isinstance(source.place, Path) and source.kind == "file":
                yield _View(stem, source, None, partial(read_image, source.place))
            else:
                yield from _video_views(source, stem, seconds, stop)
        except UserError as error:
            errors.append(str(error))


def _keep(view: _View, image: np.ndarray, look: Look, scratch: Path, slot: int) -> Candidate:
    """A photograph that any labelling tool opens stays the file that it is."""
    place = view.source.place
    if view.time is None and isinstance(place, Path) and place.suffix.lower() in (".jpg", ".jpeg", ".png"):
        return Candidate(view.name + place.suffix.lower(), look, place)
    (file := scratch / f"{slot}.jpg").write_bytes(encode_image(image, ".jpg", 95))
    return Candidate(f"{view.name}.jpg", look, file)


def _doubts(model: ImagePredictor[Any], image: np.ndarray) -> tuple[bool, float]:
    """Whether the model distrusts a frame, and how unsure of it it is."""
    outputs = model.forward(prepared := model.preprocess(image))
    reason = model.doubt(model.view(image, prepared), outputs, model.postprocess(outputs, image))
    return reason is not None, model.uncertainty(outputs)


def _weights(candidates: Sequence[Candidate], model: ImagePredictor[Any] | None) -> list[float]:
    """Dim frames count less. One counts up to nine times more if the model distrusts it and is unsure of it.

    Sharpness has no say here. Between different views it would favour glossy coal over smooth rock.
    """
    light = np.array([each.look.light for each in candidates])
    weights = np.minimum(light / np.median(light), 1)
    if model:
        untrusted, unsure = np.array([_doubts(model, read_image(each.file)) for each in candidates], float).T
        weights *= (1 + 2 * untrusted) * (1 + 2 * unsure / max(unsure.max(), 1e-6))
    return list(weights)


def _contact_sheet(picked: Sequence[Candidate]) -> np.ndarray:
    """The frames in their order, each under its name."""
    columns = max(min(_COLUMNS, len(picked)), round(len(picked) ** 0.5))
    small = [shrink(read_image(each.file), _CELL) for each in picked]
    height, top = max(map(len, small)) + 22, 18
    sheet = np.full((-(-len(picked) // columns) * height, columns * (_CELL + 4), 3), 40, np.uint8)
    for row, cells in enumerate(batched(zip(picked, small, strict=True), columns, strict=False)):
        for column, (candidate, image) in enumerate(cells):
            cell = sheet[row * height : (row + 1) * height, column * (_CELL + 4) :][:, :_CELL]
            cell[top : top + len(image), : image.shape[1]] = image
            cell[:top] = tag(cell[:top].copy(), candidate.name[-44:], (0, 0), np.full(3, 40))
    return sheet


def frames(
    inputs: PathLike | Iterable[PathLike],
    out: PathLike,
    count: int = 20,
    model: PathLike | None = None,
    unlabelled: int = UNLABELLED,
    seconds: float | None = None,
    force: bool = False,
) -> Picked:
    """Pick the frames that are worth labelling: varied, sharp, lit, and without near-copies.

    Args:
        inputs: Videos, streams, cameras, images and folders.
        out: The folder for `images/`, `unlabelled/` and `contact-sheet.jpg`.
        count: How many frames go to `images/`. Fewer do if the inputs show fewer different views.
        model: A model of images. Frames that it distrusts or is unsure of are then preferred.
        unlabelled: How many of the other views go to `unlabelled/`.
        seconds: Read only this much of each video or live input. Without it, Ctrl-C ends a live one.
        force: Write into a folder that is not empty. The user's own files are never replaced.

    Returns:
        The names of the picked frames, and counts of the others.

    Example:
        >>> faces = minekeras.simulate("segment", "faces", count=8)
        >>> picked = minekeras.frames(faces / "images", "to-label", count=3)
        >>> len(picked.images), picked.unlabelled
        (3, 5)
    """
    checked_options({"count": count, "unlabelled": unlabelled, "seconds": seconds}, FRAMES_OPTIONS, "frames")
    judge = None if model is None else load(model)
    if judge is not None and not isinstance(judge, ImagePredictor):
        raise UserError(f"--model {model}: is a {judge.manifest.task} model, which takes no images")
    if not (sources := find_sources(inputs, None)):
        raise UserError("name at least one video, stream or folder")
    paths = [source.place for source in sources if isinstance(source.place, Path)]
    pool, flaws, errors, seen = Pool(count + max(unlabelled, 2 * count, 100)), Counter[str](), list[str](), 0

    def described(view: _View) -> tuple[_View, np.ndarray, Look]:
        return view, (image := view.rgb()), look_at(image)

    with output_folder(out, force, paths) as folder, tempfile.TemporaryDirectory("", SCRATCH, folder.path) as scratch:
        with stop_request() as stop:
            for outcome in attempt_each(described, _views(sources, seconds or np.inf, stop, errors)):
                if isinstance(outcome, UserError):
                    errors.append(str(outcome))
                    continue
                seen, look = seen + 1, outcome[2]
                if look.flaw:
                    flaws[look.flaw] += 1
                else:
                    pool.offer(look, partial(_keep, *outcome, Path(scratch)))
        for error in errors:
            say(f"error: {error}")
        if not (clear := sharp(pool.candidates)):
            raise UserError(f"none of {seen} frames can be labelled" + "".join(f"; {n} {k}" for k, n in flaws.items()))
        order = most_varied(clear, _weights(clear, judge), count + unlabelled)
        parts = {"images": order[:count], "unlabelled": order[count:]}
        for part, candidates in parts.items():
            for candidate in candidates:
                write_bytes(folder.path / part / candidate.name, candidate.file.read_bytes())
        write_image(folder.path / "contact-sheet.jpg", _contact_sheet(parts["images"]))
    if len(order) < count:
        say(f"note: the inputs show only {len(order)} different views, and near-copies are not worth labelling")
    flaws.update(blurred=len(pool.candidates) - len(clear))
    return Picked(
        Path(out), [each.name for each in parts["images"]], len(parts["unlabelled"]), seen, dict(+flaws), errors
    )
