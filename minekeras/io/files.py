"""Finding and hashing files, and naming the one that cannot be read."""

import hashlib
import io
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath

from minekeras.errors import NO_MEMORY, UserError, out_of_memory

PathLike = str | os.PathLike[str]
_LONGEST_CAUSE = 300
_OF_THE_SYSTEM = ("thumbs.db", "desktop.ini")


def natural_key(text: object) -> list[str | int]:
    """Sort key that puts frame 2 before frame 10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", str(text).casefold()))]


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "~$")) and name != "__MACOSX"


def children(folder: Path) -> list[Path]:
    """A folder's entries in natural order, without hidden ones."""
    return sorted((entry for entry in folder.iterdir() if _is_visible(entry.name)), key=natural_key)


def child(folder: Path, *names: str) -> Path | None:
    """The entry of `folder` with the first of `names` that is there, in any letter case."""
    entries = {name.casefold(): name for name in sorted(os.listdir(folder))} if folder.is_dir() else {}  # noqa: PTH208
    return next((folder / entries[name.casefold()] for name in names if name.casefold() in entries), None)


def files_under(folder: Path, suffixes: Collection[str] | None = None) -> list[Path]:
    """Every visible file below `folder`, or those with `suffixes`, in natural order. Links are followed once."""
    found: list[Path] = []
    visited: set[str] = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(filter(_is_visible, folders))
        paths = (Path(parent, name) for name in names if _is_visible(name))
        found += [path for path in paths if suffixes is None or path.suffix.lower() in suffixes]
    return sorted(found, key=natural_key)


def some_of(paths: Sequence[Path], folder: Path, most: int = 10) -> str:
    """The first of these files, as they are called within `folder`."""
    names = ", ".join(path.relative_to(folder).as_posix() for path in paths[:most])
    return f"{names} and {len(paths) - most} more" if len(paths) > most else names


def passed_over(folder: Path, taken: Callable[[Path], bool]) -> list[str]:
    """Notes that count and name the files below `folder` that are not `taken`: one for each suffix."""
    found = defaultdict(list)
    for path in files_under(folder):
        if not taken(path) and path.name.casefold() not in _OF_THE_SYSTEM:
            found[path.suffix.lower() or "suffixless"].append(path)
    return [
        f"{folder}: passed over {len(paths)} {kind} file{'s' * (len(paths) > 1)}: {some_of(paths, folder)}"
        for kind, paths in found.items()
    ]


def key_of(relative: PurePath) -> str:
    """What a file and its partner in another folder have in common: the path without its suffix, in any letter case."""
    return relative.with_suffix("").as_posix().casefold()


def by_key(folder: Path, suffixes: Iterable[str]) -> dict[str, list[Path]]:
    """The files below `folder`, by `key_of`."""
    found = defaultdict(list)
    for path in files_under(folder, set(suffixes)):
        found[key_of(path.relative_to(folder))].append(path)
    return dict(found)


def only(paths: list[Path]) -> Path:
    """The one file that has a key."""
    if len(paths) > 1:
        raise UserError(f"{paths[0]}: has the same name as {paths[1].name}, so the pair is unclear")
    return paths[0]


def _one_line(error: Exception) -> str:
    """A library's message, which may run over many lines, or quote a whole file."""
    text = " ".join(str(error).split()) or type(error).__name__
    return text if len(text) <= _LONGEST_CAUSE else f"{text[:_LONGEST_CAUSE]}..."


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a decoder raises on a bad file into one message that names the file."""
    try:
        yield
    except UserError:
        raise
    except OSError as error:
        raise UserError(f"{path}: cannot be read as {kind} ({error.strerror or error})") from error
    except KeyError as error:
        raise UserError(f"{path}: cannot be read as {kind} (missing: {error})") from error
    except Exception as error:  # Decoders raise nearly every built-in type on damaged input.
        if out_of_memory(error):
            raise MemoryError(NO_MEMORY) from None
        raise UserError(f"{path}: cannot be read as {kind} ({_one_line(error)})") from error


def digest(path: Path, content: bytes | None = None) -> str:
    """The first 128 bits of the SHA-256 of a file, or of the `content` that stands in for it."""
    with reading(path, "a file"), path.open("rb") if content is None else io.BytesIO(content) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
