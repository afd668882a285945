"""A folder of `predict` that has no record of what was written, as release 0.3.0 left them."""

import json
from pathlib import Path, PurePosixPath, PureWindowsPath

from minekeras.datasets.stored import RESULTS
from minekeras.io.outputs import OutputFolder

_FOLDERS = {"mask": "masks", "image": "images", "overlay": "overlays", "labels": "labels", "video": "videos"}
_CLOSING = 5  # Seconds by which a video may be newer than its last row.
_SLOWEST = 600  # Seconds by which a picture may be older than one that was named before it or with it.


def _named_files(results: Path) -> list[list[str]] | None:
    """The files that each row names, up to the first live row. None if `predict` did not write these rows."""
    named = []
    with results.open("rb") as lines:
        for line in lines:
            try:
                row = json.loads(line)
                if "clock" in row:
                    break
                absolute = any(kind(row.get("source", "")).is_absolute() for kind in (PurePosixPath, PureWindowsPath))
                if not (absolute or "error" in row or "frame" in row or "labels" in row):
                    return None
                named.append([row[key] for key, top in _FOLDERS.items() if str(row.get(key)).startswith(f"{top}/")])
            except ValueError, TypeError, AttributeError:
                return None
    return named


def adopt_named_files(folder: OutputFolder) -> None:
    """Record the files that the rows name, if their times fit. The rows may have been edited, so they will be kept."""
    results = folder.path / RESULTS
    if folder.has_record or not results.is_file() or (named := _named_files(results)) is None:
        return
    end, latest, own = results.stat().st_mtime, 0.0, dict[Path, None]()
    for names in named:
        paths = (folder.path / name for name in names if ".." not in name.split("/"))
        times = {path: path.stat().st_mtime for path in paths if path.is_file()}
        latest = max([latest, *(time for path, time in times.items() if time <= end and path.suffix != ".mp4")])
        for path, time in times.items():
            if latest - _SLOWEST <= time <= end + _CLOSING * (path.suffix == ".mp4"):
                own[path] = None
    folder.adopt(*own)
    folder.adopt(results, growing=True)
