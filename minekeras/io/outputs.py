"""A command's output folder: it has one writer at a time, who replaces only what minekeras itself left there."""

import json
import os
import shutil
import tempfile
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count, takewhile
from pathlib import Path
from typing import BinaryIO

from minekeras.errors import UserError
from minekeras.io.files import PathLike
from minekeras.io.writing import SCRATCH, check_output, guarded, write_text

LOCK, RECORD = f"{SCRATCH}lock", f"{SCRATCH}written"
_GROWING = "growing"  # In place of the checksum of a file that was never finished.


def _checksum(path: Path) -> str:
    """By content, since a copy of a folder has other times."""
    crc = 0
    with path.open("rb", buffering=0) as file:
        while block := file.read(2**18):
            crc = zlib.crc32(block, crc)
        return f"{file.tell()}-{crc:08x}"


def _files(path: Path) -> list[Path]:
    """A file, or all files below a folder. A link counts as a file."""
    if path.is_dir(follow_symlinks=False):
        return sorted(parent / name for parent, _, names in path.walk() for name in names)
    return [path] if path.exists(follow_symlinks=False) else []


def _line(name: str, checksum: str) -> str:
    return f"\n{json.dumps([name, checksum])}"  # The break comes first, so a line that was cut off spoils no other.


def numbered(path: Path) -> Path:
    """The first of `name-000001.suffix`, `name-000002.suffix` and so on that comes after all that are there."""
    tails = (entry.stem.removeprefix(f"{path.stem}-") for entry in path.parent.iterdir() if entry.suffix == path.suffix)
    last = max((int(tail) for tail in tails if len(tail) == 6 and tail.isdecimal()), default=0)
    return next(free for number in count(last + 1) if not _files(free := path.with_stem(f"{path.stem}-{number:06}")))


class OutputFolder:
    """An open output folder, with its record of what minekeras wrote. Threads may share it.

    The record has a line for each write, made before the file takes its place. So after a kill the file is one of the
    last two versions on record, and any other content is the user's.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._root = path, os.path.join(os.path.abspath(path), "")  # noqa: PTH100, PTH118
        self._versions: dict[str, tuple[str, ...]] = {}
        self._record: BinaryIO | None = None
        self._lock = threading.Lock()
        self.has_record = (path / RECORD).exists()  # Release 0.3.0 kept none.
        lines = (path / RECORD).read_bytes().splitlines() if self.has_record else []
        for line in lines:
            with suppress(ValueError, TypeError):
                self._remember(*json.loads(line))
        if len(lines) > 4 * len(self._versions) + 100:
            write_text(
                path / RECORD, "".join(_line(name, each) for name, two in self._versions.items() for each in two)
            )

    def _name(self, path: Path) -> str:
        return os.path.abspath(path).removeprefix(self._root).replace(os.sep, "/")  # noqa: PTH100

    def _remember(self, name: str, checksum: str) -> None:
        self._versions[name] = (*self._versions.get(name, ())[-1:], checksum)

    def _note(self, path: Path, checksum: str) -> None:
        name = self._name(path)
        with self._lock:
            if self._versions.get(name, ())[-1:] != (checksum,):
                self._record = self._record or (self.path / RECORD).open("ab")
                self._record.write(_line(name, checksum).encode())
                self._record.flush()
                self._remember(name, checksum)

    def _is_growing(self, path: Path) -> bool:
        return self._versions.get(self._name(path), ())[-1:] == (_GROWING,)

    def is_ours(self, path: Path) -> bool:
        """Whether `path` is free, or minekeras wrote it and nobody has changed it since."""
        if not path.exists(follow_symlinks=False):
            return True
        versions = self._versions.get(self._name(path))
        if not versions or not path.is_file(follow_symlinks=False):
            return False
        return self._is_growing(path) or _checksum(path) in versions

    def _refusal(self, path: Path) -> UserError:
        known = self._name(path) in self._versions
        cause = "has been changed since minekeras wrote it" if known else "is not on record as written by minekeras"
        return UserError(f"{path}: {cause}, so it is not replaced. Move it away, or name another output folder")

    def check(self, *paths: Path) -> None:
        """Refuse now if one of these files, or a file below one of these folders, could not be replaced later."""
        for file in (file for path in paths for file in _files(path)):
            if not self.is_ours(file):
                raise self._refusal(file)

    def adopt(self, *paths: Path, growing: bool = False) -> None:
        """Record files, or all below folders, as minekeras's own as they are now."""
        for file in (file for path in paths for file in _files(path) if file.is_file(follow_symlinks=False)):
            self._note(file, _GROWING if growing else _checksum(file))

    def reserve(self, path: Path) -> None:
        """Record a file, which need not exist yet, as one that minekeras keeps changing."""
        self._note(path, _GROWING)

    def remove(self, *paths: Path) -> None:
        """Delete what is minekeras's own among these files and folders. The user's files stay."""
        for path in paths:
            for file in _files(path):
                if self.is_ours(file) and not self._is_growing(file):
                    file.unlink()
            for parent, _, _ in path.walk(top_down=False) if path.is_dir(follow_symlinks=False) else ():
                with suppress(OSError):
                    parent.rmdir()

    def _vacate(self, path: Path) -> None:
        """An unfinished file may hold live rows, or changes that no checksum can show. So it is kept."""
        if self._is_growing(path) and _files(path):
            path.rename(numbered(path))

    def _may_place(self, new: Path, path: Path) -> bool:
        """False if the user's file is the same as the new one, and so stays the user's."""
        if self.is_ours(path):
            return True
        if path.is_file() and path.read_bytes() == new.read_bytes():
            return False
        raise self._refusal(path)

    def place(self, new: Path, path: Path) -> None:
        """Move the whole file `new` to `path`, unless that would lose something of the user's."""
        if not self._may_place(new, path):
            new.unlink()
            return
        self._vacate(path)
        self._note(path, _checksum(new))
        new.replace(path)

    def create(self, path: Path, recorded: bool = True) -> BinaryIO:
        """Open a file that others may read while it grows. Until it is adopted, it is never replaced, only renamed.

        One that is not `recorded` must be new, and is kept like a user's. So an endless input's files cost no memory.
        """
        path.parent.mkdir(parents=True, exist_ok=True)
        if recorded:
            self.check(path)
            self._vacate(path)
            self._note(path, _GROWING)
            path.unlink(missing_ok=True)
        return path.open("xb", buffering=0)

    @contextmanager
    def staging(self, last: str = "", obsolete: Iterable[Path] = ()) -> Iterator[Path]:
        """Give a scratch folder whose files move in at the end, and only if the block succeeds and all of them can.

        The file named `last`, such as a manifest, is absent meanwhile, so no mix of old and new is taken for whole.
        Of `obsolete`, what is minekeras's own is deleted.
        """
        with tempfile.TemporaryDirectory(prefix=SCRATCH, dir=self.path) as name:
            try:
                yield (scratch := Path(name))
            except OSError as error:  # It should name no folder that is gone.
                error.filename = error.filename and str(error.filename).replace(name, str(self.path))
                raise
            files = sorted(_files(scratch), key=lambda file: file == scratch / last)
            moves = [(file, self.path / file.relative_to(scratch)) for file in files]
            for move in moves:
                self._may_place(*move)
            self.remove(*([self.path / last] if last else []), *obsolete)
            for file, target in moves:
                target.parent.mkdir(parents=True, exist_ok=True)
                self.place(file, target)

    def close(self) -> None:
        """Close the record."""
        if self._record:
            with suppress(OSError):  # A write that failed has been reported.
                self._record.close()


def _clear_scratch(folder: Path, deep: bool) -> None:
    """Delete what a killed command left. A folder below that has a lock of its own is another command's."""
    for parent, folders, names in folder.walk():
        if parent != folder and LOCK in names:
            folders.clear()
            continue
        for name in names:
            if name.startswith(SCRATCH) and name not in (LOCK, RECORD):
                (parent / name).unlink(missing_ok=True)
        for name in folders:
            if name.startswith(SCRATCH):
                shutil.rmtree(parent / name, ignore_errors=True)
        if not deep:
            return


def _remove_empty(folders: Iterable[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()


def _unlink(lock: Path) -> None:
    with suppress(OSError):  # On Windows, releasing the lock deletes it.
        lock.unlink()


@contextmanager
def output_folder(out: PathLike, force: bool = False, inputs: Iterable[Path] = ()) -> Iterator[OutputFolder]:
    """Make and lock a command's folder. Meanwhile, all that `io.writing` writes below it goes through its `place`.

    Without `force` the folder must be empty, and it may never hold one of the `inputs`. A command that fails before
    it has written anything leaves no folder.
    """
    from filelock import FileLock, Timeout

    path = check_output(out, True, inputs)
    lock, new = path / LOCK, list(takewhile(lambda each: not each.exists(), (path, *path.parents)))
    if not (killed := lock.exists()):  # Or else it is in use.
        check_output(path, force)
    with ExitStack() as stack:
        path.mkdir(parents=True, exist_ok=True)
        stack.push(lambda failed, *_: _remove_empty(new if failed else ()))
        try:
            stack.enter_context(FileLock(lock, timeout=0))
        except Timeout:
            raise UserError(f"{path}: another process is writing into this folder") from None
        _clear_scratch(path, deep=killed)
        stack.callback(_unlink, lock)
        check_output(path, force)
        folder = OutputFolder(path)
        stack.callback(folder.close)
        with guarded(path, folder.place):
            yield folder
