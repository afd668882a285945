"""Writing files so that none is left half written, and none of the user's is overwritten."""

import csv
import io
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from minekeras.errors import UserError
from minekeras.io.files import PathLike

SCRATCH = ".minekeras-"  # Starts the names of files that a killed process may leave behind.
Place = Callable[[Path, Path], object]  # Moves a whole scratch file to its path.
_guards: dict[str, Place] = {}  # By the open output folders.


@contextmanager
def guarded(folder: Path, place: Place) -> Iterator[None]:
    """Have `place` put each file that is written below `folder`, so that no writer can forget to ask."""
    _guards[root := os.path.join(os.path.abspath(folder), "")] = place  # noqa: PTH100, PTH118
    try:
        yield
    finally:
        del _guards[root]


def _placer(path: Path) -> Place:
    """That of the nearest open folder. What lies in a scratch folder is nobody else's."""
    full, guards = os.path.abspath(path), _guards.copy()  # noqa: PTH100
    root = max(filter(full.startswith, guards), key=len, default=None)
    return guards[root] if root and SCRATCH not in full[len(root) :] else Path.replace


@contextmanager
def atomic(path: Path, durable: bool = True, recorded: bool = True) -> Iterator[Path]:
    """Give a scratch path to write, which becomes `path` only once it is whole and, if `durable`, on disk.

    A file that is not `recorded` goes past the output folder's guard, so its name must be new.
    """
    scratch = path.with_name(f"{SCRATCH}{zlib.crc32(os.fsencode(path.name)):08x}{path.suffix}")  # Never too long.
    try:
        yield scratch
        if durable:
            with scratch.open("r+b") as file:
                os.fsync(file.fileno())
        (_placer(path) if recorded else Path.replace)(scratch, path)
    except BaseException as error:
        with suppress(OSError):
            scratch.unlink()
        if isinstance(error, OSError) and error.errno and error.filename in (None, str(scratch)):
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
        raise


def write_bytes(path: Path, content: bytes, recorded: bool = True) -> None:
    """Write one of many files, making its folder. A full disk leaves no part of it, and spoils no earlier one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic(path, durable=False, recorded=recorded) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def write_csv(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """Write rows atomically, under every name that any of them has."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in rows for name in row}), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_text(path, text.getvalue())


def check_output(out: PathLike, force: bool = False, inputs: Iterable[Path] = ()) -> Path:
    """Refuse an output folder in which something of the user's could be overwritten. Creates nothing."""
    folder = Path(out)
    if not folder.exists():
        return folder
    if not folder.is_dir():
        raise UserError(f"{folder}: is a file, not a folder")
    if not force and any(not entry.name.startswith(SCRATCH) for entry in folder.iterdir()):
        raise UserError(f"{folder}: not empty. Name a new folder, or pass --force to write into this one")
    resolved = folder.resolve()
    for path in inputs:
        if path.resolve().is_relative_to(resolved):
            raise UserError(f"{folder}: holds the input {path}. Name a separate output folder")
    return folder
