"""The two steps of section 3.3 of RCEAU-Net's paper that come before labelling. Neither changes or deletes a file."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from minekeras.concurrency.parallel import survey
from minekeras.console import say
from minekeras.datasets.splits import NEAR_COPY, image_signature
from minekeras.errors import UserError
from minekeras.geometry.lines import Line, line_error
from minekeras.imaging.scaling import resize
from minekeras.io.images import is_grey, read_image, write_image
from minekeras.io.writing import write_bytes
from minekeras.tasks.laser.paper import enhance_red
from minekeras.tasks.laser.result import Beams

Named = Sequence[tuple[Path, str]]  # Each file, with a name for its output that no other has.
Signature = Callable[[np.ndarray], np.ndarray]  # From a frame to a unit vector, which is near those of frames like it.
BLOCKED = 0.4  # A frame is blocked if it shows detail in less than this share of the typical frame's area.
MOVED = 0.005  # A beam has moved if it did so by this share of the frame's longer side.
WIDEST = 0.04  # Of a white beam, as a share of the same.
CONTRAST = 25  # Levels by which it is brighter than its surroundings, at the least.
GLARING = 200  # The level from which a white line stands out as light.
FEW = 0.25  # If fewer of the frames show a beam, the beams may be faint and white.


def _each[T](work: Callable[[Path, str], T], files: Named) -> tuple[list[T], list[str]]:
    """What `work` gives for the frames that can be read, and the errors of the others, which are also printed."""
    errors: list[str] = []
    done = survey(lambda job: work(*job), files, errors)
    for error in errors:
        say(f"error: {error}")
    return done, errors


def enhance_frames(files: Named, out: Path) -> dict[str, Any]:
    """Write each frame with `enhance_red` applied. Sizes are kept, so labels drawn on them fit the originals."""
    done, errors = _each(lambda path, name: write_image(out / f"{name}.png", enhance_red(read_image(path))), files)
    return {"done": len(done), "errors": errors}


class _Look(NamedTuple):
    path: Path
    name: str
    signature: np.ndarray
    detail: float  # The share of the frame's cells that have any.
    lines: list[Line]
    side: int


def _views(image: np.ndarray, faint: bool) -> Iterator[np.ndarray]:
    """The frame, and then versions in which other beams are red, as a model may know no others.

    A white line may also be a pipe or an edge. In a colour frame it counts only if it glares, or with `faint`.
    """
    yield image
    red, green, blue = cv2.split(image)
    high, low = cv2.max(cv2.max(red, green), blue), cv2.min(cv2.min(red, green), blue)
    yield cv2.merge([high, low, low])
    side = max(3, round(max(image.shape) * WIDEST) | 1)
    behind = cv2.morphologyEx(high, cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
    lit = (high - behind >= CONTRAST) & (high >= (0 if faint or is_grey(image) else GLARING))
    behind = np.where(lit, behind, high)
    yield cv2.merge([high, behind, behind])


def _look(path: Path, name: str, predict: Callable[[np.ndarray], Beams], sign: Signature, faint: bool) -> _Look:
    image = read_image(path)
    grey = np.log(cv2.cvtColor(resize(image, 128, 128), cv2.COLOR_RGB2GRAY) + np.float32(20))
    edges = np.abs(cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 2.5))
    detail = float(np.mean(edges.reshape(16, 8, 16, 8).mean(axis=(1, 3)) > 0.004))
    lines = next(filter(None, (predict(view).raw.lines for view in _views(image, faint))), [])
    return _Look(path, name, sign(image), detail, lines, max(image.shape))


def _same_beams(first: _Look, second: _Look) -> bool:
    pairs = zip(first.lines, second.lines, strict=False)
    return len(first.lines) == len(second.lines) and all(line_error(*pair) < MOVED * first.side for pair in pairs)


def _resnet_signature() -> Signature:
    try:
        from minekeras.networks.pretrained import hub_weights
        from minekeras.tasks.laser.resnet import RESNET50, resnet_signature
    except ModuleNotFoundError as error:
        raise UserError(f"--resnet50 needs {error.name}, which a prediction-only install lacks") from error
    return resnet_signature(hub_weights(RESNET50, "leave out --resnet50"))


def filter_frames(
    files: Named, out: Path | None, predict: Callable[[np.ndarray], Beams], resnet50: bool = False
) -> dict[str, Any]:
    """Sort out blocked views, frames without a beam, and near-copies of earlier frames whose beams lie the same."""
    sign = _resnet_signature() if resnet50 else image_signature
    looks, errors = _each(lambda path, name: _look(path, name, predict, sign, False), files)
    if sum(bool(look.lines) for look in looks) < FEW * len(looks):
        looks = [look if look.lines else _look(look.path, look.name, predict, sign, True) for look in looks]
    typical = np.median([look.detail for look in looks] or [0])
    kept: list[_Look] = []
    signatures, dropped = np.array([look.signature for look in looks], np.float32), []
    for look in looks:
        alike = (kept[index] for index in np.flatnonzero(signatures[: len(kept)] @ look.signature >= NEAR_COPY))
        if look.detail < BLOCKED * typical:
            reason = "blocked view"
        elif not look.lines:
            reason = "no beam"
        elif original := next((other for other in alike if _same_beams(other, look)), None):
            reason = f"near-copy of {original.path}"
        else:
            signatures[len(kept)] = look.signature
            kept.append(look)
            continue
        dropped.append({"source": str(look.path), "reason": reason})
    for look in kept if out else []:
        write_bytes(Path(f"{out}/{look.name}{look.path.suffix}"), look.path.read_bytes())
    return {"keep": [str(look.path) for look in kept], "drop": dropped, "errors": errors}
