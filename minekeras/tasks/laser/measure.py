"""The default fit: measure a beam's cross-sections at full resolution, and fit a line to their centres of symmetry.

An odd filter gives zero at the centre of any symmetric profile, whether it is Gaussian, flat or saturated. Each
cross-section is filtered at three scales in three colours. The covariance of those nine responses along the beam tells
which mixture the background and the noise disturb least, and a Student-t fit discounts sections that clutter spoils.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from minekeras.geometry.lines import Line
from minekeras.tasks.laser.find import Track
from minekeras.tasks.laser.strips import strip

_WIDTHS = np.array(
    [1.2, 2, 3.3, 5.5, 9, 15, 25]
)  # Filter scales in pixels, for frames up to four times the guide's size.
_STATIONS, _FEWEST = 96, 8
_FREEDOM = 3  # Of the Student-t distribution.
_OPTIMISM = 2.5  # On simulated frames, true errors are this many times what the sections' scatter suggests.
_DOUBTFUL = 0.6  # An uncertainty, in the network's pixels, from which finer scales are tried too.
_SETTLED = 0.01  # Pixels.
_CLEARANCE = 2.2  # Filter scales that a section keeps from the frame's edge and from other beams.


def _sections(image: np.ndarray, line: Line, count: int, depth: int, reach: int) -> np.ndarray:
    """(count, 2 reach + 1, 3): cross-sections at even steps along the line, each the mean of `depth` rows."""
    rows = strip(image, line, count * depth, reach)
    return rows.reshape(count, depth, -1, 3).sum(axis=1, dtype=np.uint16).astype(np.float32) / depth


def _stations(track: Track, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Where the sections lie, as shares of the line, and at which of them the beam is seen."""
    count = int(np.clip(track.line.length / 4, _FEWEST, most))
    shares = (np.arange(count) + 0.5) / count
    return shares, track.seen[(shares * len(track.seen)).astype(int)]


def _lock_on(image: np.ndarray, track: Track, zoom: float, widths: np.ndarray) -> tuple[Track, float]:
    """Move a rough line onto the ridge beside it, to within a pixel, and find which of the scales is the ridge's."""
    shifts = np.linspace(-1, 1, 17) * max(2.5, 2 * zoom)
    reach = int(3 * widths[-1] + shifts[-1])
    shares, seen = _stations(track, 32)
    if not seen.any():
        return track, float(widths[:2].max())
    sections = _sections(image, track.line, len(shares), 6, reach)[seen]
    squares = ((np.arange(-reach, reach + 1) - shifts[:, None]) / widths[:, None, None]) ** 2
    hats = (1 - squares) * np.exp(-np.minimum(squares, 60) / 2) / widths[:, None, None]
    hats = (hats - hats.mean(axis=2, keepdims=True)).astype(np.float32).reshape(-1, 2 * reach + 1)
    responses = hats @ sections  # (stations, widths x shifts, colours)

    # Brightness is halved against colour: backgrounds vary mostly in brightness.
    colours = responses.mean(axis=0) @ (np.eye(3, dtype=np.float32) - 1 / 6)
    colour = colours[colours.max(axis=1).argmax()] @ (np.eye(3, dtype=np.float32) - 1 / 6)
    strength = (responses @ colour).reshape(len(sections), len(widths), len(shifts))
    strength = np.sign(strength) * np.sqrt(np.abs(strength))  # A lamp must not outvote the rest of the beam.

    first, last = np.indices((len(shifts), len(shifts))).reshape(2, -1, 1)
    paths = np.round(first + (last - first) * shares[seen]).astype(int)
    totals = strength[np.arange(len(sections)), :, paths].sum(axis=1)
    path, width = np.unravel_index(totals.argmax(), totals.shape)
    return Track(track.line.shifted(shifts[[first[path, 0], last[path, 0]]]), track.seen), float(widths[width])


def _odd_filters(scales: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(scales, places). Each is blind to a background that is level or slopes evenly."""
    t = places / scales[:, None]
    return np.asarray(t * (np.exp(-(t**2) / 2) - np.exp(-((t / 1.7) ** 2) / 2) / 1.7**3) / scales[:, None])


def _robust_step(odd: np.ndarray, gain: np.ndarray, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Solve odd = gain x (basis @ offsets) + clutter for the two ends' offsets. Returns them and their covariance."""
    count, features = odd.shape
    offsets, weights = np.zeros(2), np.ones(count)
    for _ in range(3):
        residual = odd - gain * (basis @ offsets)[:, None]
        scatter = (residual.T * weights) @ residual / count
        precision = np.linalg.inv(scatter + np.diag(scatter.diagonal() * 0.3 / count + 1e-4))
        weights = (_FREEDOM + features) / (_FREEDOM + ((residual @ precision) * residual).sum(axis=1))
        mixture = gain @ precision * weights[:, None]
        inverse = np.linalg.inv((basis.T * (mixture * gain).sum(axis=1)) @ basis + 1e-9 * np.eye(2))
        offsets = inverse @ (basis.T @ (mixture * odd).sum(axis=1))
    # Neighbouring sections share their clutter, so they are pooled before the spread is taken.
    pulls = basis * (mixture * (odd - gain * (basis @ offsets)[:, None])).sum(axis=1, keepdims=True)
    pulls = np.add.reduceat(pulls, np.arange(0, count, max(1, count // 12)))
    return offsets, inverse @ pulls.T @ pulls @ inverse * count / max(1, count - features - 2)


def _centre(image: np.ndarray, track: Track, width: float, others: Sequence[tuple[Track, float]]) -> Line:
    line, (shares, seen) = track.line, _stations(track, _STATIONS)
    places = line.at(shares)
    clear = seen & (np.minimum(places, np.array(image.shape[1::-1]) - 1 - places).min(axis=1) > _CLEARANCE * width)
    for other, other_width in others:
        clear &= np.abs(other.line.offsets(places)) > _CLEARANCE * (width + other_width)
    used = next(choice for choice in (clear, seen, np.ones_like(seen)) if choice.sum() >= _FEWEST)

    reach, scales = int(6 * width) + 2, np.maximum(width * np.array([0.3, 0.55, 1]), (0.7, 0.9, 0))
    sections = _sections(image, line, len(shares), int(np.clip(line.length / len(shares), 1, 32)), reach)
    across = np.arange(-reach, reach + 1.0)
    slopes = (_odd_filters(scales, across + 0.01) - _odd_filters(scales, across - 0.01)) / 0.02
    filters = np.vstack([_odd_filters(scales, across), slopes - slopes.mean(axis=1, keepdims=True)]).astype(np.float32)
    basis, offsets = np.column_stack([1 - shares, shares])[used], np.zeros(2)
    for _ in range(8):
        tilt = (offsets[1] - offsets[0]) / len(shares)
        shear = np.array([[1, tilt, offsets[0] + tilt / 2], [0, 1, 0]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        centred = cv2.warpAffine(sections, shear, sections.shape[1::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)
        odd, gain = (filters @ centred[used]).reshape(len(basis), 2, -1).astype(float).transpose(1, 0, 2)
        step, covariance = _robust_step(odd, cv2.blur(np.ascontiguousarray(gain), (1, 7)), basis)
        offsets += np.clip(step, -width, width)
        if np.abs(step).max() < _SETTLED:
            break
    return line.shifted(offsets, _OPTIMISM * float(np.sqrt(max(0, covariance.trace()) / 2)))


def fit_profiles(image: np.ndarray, tracks: Sequence[Track], zoom: float) -> list[Line]:
    """The centre lines of roughly known beams, in an RGB frame `zoom` times the size at which they were found."""
    widths = _WIDTHS * max(1, zoom / 4)
    distinct: list[tuple[Track, float]] = []
    rough = []
    for track in tracks:  # The two flanks of a wide beam may have been taken for two beams.
        locked, width = _lock_on(image, track, zoom, widths)
        if all(np.abs(kept.line.offsets(locked.line.ends)).max() > max(3, size) for kept, size in distinct):
            distinct.append((locked, width))
            rough.append(track)
    lines = []
    for track, each in zip(rough, distinct, strict=True):
        others = [other for other in distinct if other is not each]
        fits = [_centre(image, *each, others)]
        # A faint beam may run along something broad and bright, which was then measured in its place.
        if fits[0].uncertainty > _DOUBTFUL * max(1, zoom) and len(finer := widths[widths < each[1] / 2]):
            fits.append(_centre(image, *_lock_on(image, track, zoom, finer), others))
        lines.append(min(fits, key=lambda line: line.uncertainty))
    return lines
