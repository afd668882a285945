"""From what a user names to inputs: files, videos, cameras, streams and live samples."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from minekeras.console import say
from minekeras.contracts.predictor import Predictor
from minekeras.errors import UserError
from minekeras.io.addresses import BROKERS, STREAMS, Address, is_address, without_secrets
from minekeras.io.files import PathLike, files_under, passed_over
from minekeras.io.images import IMAGE_SUFFIXES, at_one_depth

VIDEO_SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".dav", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf"}
    | {".ogv", ".ts", ".webm", ".wmv", ".264", ".265", ".h264", ".h265", ".hevc", ".mjpeg", ".mjpg"}
)
_CAMERA = re.compile(r"(camera:|/dev/video|)([0-9]{1,2})")


@dataclass(eq=False)
class Source:
    """One input."""

    kind: Literal["file", "frames", "samples"]
    place: Path | Address | int | None  # A number is a camera, and None is standard input.
    name: str  # For rows and messages.
    stem: str = ""  # Of the files that are made of it.
    session: str = ""  # What a broker knows this input by, from one start to the next.
    # Its reader fills in the rest.
    live: bool = False  # Whether what it gives can never be read again.
    rate: float = 0.0  # Frames a second.
    counts: Counter[str] = field(default_factory=Counter)  # frames, dropped, reconnects, skipped


def as_texts(inputs: PathLike | Iterable[PathLike]) -> list[str]:
    """One input or several, each once."""
    listed = [inputs] if isinstance(inputs, str | int | os.PathLike) else inputs
    return list(dict.fromkeys(f"camera:{each}" if isinstance(each, int) else os.fspath(each) for each in listed))


def _name_the_rest(given: Path, sources: Collection[Path]) -> None:
    for note in passed_over(given, lambda path: path in sources or path.parent in sources):
        say(f"warning: {note}")


def named_inputs(
    inputs: PathLike | Iterable[PathLike], contents: Callable[[Path], list[Path]], suffixes: Collection[str]
) -> list[tuple[Path, str]]:
    """Each file, and each folder's `contents`, with a name for its outputs that is unique in any letter case."""
    found: dict[Path, str] = {}
    repeats: dict[str, int] = {}
    for text in as_texts(inputs):
        given = Path(text)
        if is_address(text):
            raise UserError(f"{without_secrets(text)}: is a URL, but only files and folders can be read")
        if not given.exists():
            raise UserError(f"{without_secrets(text)}: no such file or folder")
        sources = contents(given) if given.is_dir() else [given]
        _name_the_rest(given, set(sources))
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


def live_source(text: str, predictor: Predictor[Any] | None, name: str) -> Source | None:
    """The camera, stream or samples that `text` names, if it does. A URL that has no name of its own gets `name`."""
    takes = predictor.takes if predictor else "image"
    sees, listens = takes == "image", takes == "recording"
    camera = _CAMERA.fullmatch(text)
    if camera and (camera[1] or (sees and not Path(text).exists())):
        source = Source("frames", int(camera[2]), f"camera:{int(camera[2])}")
    elif text == "-":
        source = Source("samples", None, "stdin")
    elif is_address(text):
        address = Address.parse(text, STREAMS + BROKERS, name)
        source = Source("samples" if address.scheme in BROKERS else "frames", address, str(address))
    else:
        return None
    if not (sees if source.kind == "frames" else listens):
        others = ", videos, cameras and video streams" if sees else ", standard input (-) and MQTT" if listens else ""
        reader = f"a {predictor.manifest.task} model" if predictor else "this command"
        raise UserError(f"{source.name}: {reader} cannot read this. It takes files{others}")
    return source


def find_sources(inputs: PathLike | Iterable[PathLike], predictor: Predictor[Any] | None) -> list[Source]:
    """All that these inputs hold for the predictor, or without one all images and video. Nothing is opened."""
    lives: dict[str, Source] = {}
    paths, streams = [], 0
    for text in as_texts(inputs):
        streams += is_address(text)
        if (source := live_source(text, predictor, f"stream {streams}")) is None:
            paths.append(text)
        elif lives.setdefault(source.name, source).place != source.place:
            raise UserError(f"{source.name}: two inputs have this name")
    videos = frozenset() if predictor and predictor.takes != "image" else VIDEO_SUFFIXES
    suffixes = predictor.task.suffixes if predictor else IMAGE_SUFFIXES

    def contents(folder: Path) -> list[Path]:
        files = predictor.inputs(folder) if predictor else files_under(folder, suffixes)
        return [*files, *(files_under(folder, videos) if videos else ())]

    named = named_inputs(paths, contents, {*suffixes, *videos})
    if videos:  # The paths carry the depth from here on.
        named = at_one_depth(named, predictor.preprocessing.get("bit_depth") if predictor else None)
    files = (
        Source("frames" if path.suffix.lower() in videos else "file", path, str(path), stem) for path, stem in named
    )
    return [*files, *lives.values()]
