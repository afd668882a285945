"""How unlike the training windows a window is, in several ways. The higher a score, the more suspect the window."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, Self, TypedDict

import numpy as np

from minekeras.tasks.cutting.trust.features import MAINS, Features
from minekeras.tasks.cutting.trust.repairs import ABOUT_ONE_AXIS, Repair, mounting, rewirings, wiring
from minekeras.trust.mahalanobis import Gaussian, packed, unpacked

_TINY = 1e-9
_BLATANT = 20  # Times the squared distance of a typical sound window.


class Stored(TypedDict):
    """`Statistics` in a manifest, as `packed` arrays."""

    mean: str
    whitening: str
    floors: str
    shifts: str
    limits: str


@dataclass(frozen=True, eq=False)
class Statistics:
    """What calibration learns. The manifest holds it."""

    floors: np.ndarray  # For `Features.logged`.
    gaussian: Gaussian  # Of the sound windows' logged features.
    shifts: np.ndarray  # (kinds of interference, features): how each moves the features, on average.
    limits: np.ndarray  # One for each score.

    def stored(self) -> dict[str, Any]:
        """Plain data."""
        return self.gaussian.stored() | {name: packed(getattr(self, name)) for name in ("floors", "shifts", "limits")}

    @classmethod
    def restored(cls, stored: Mapping[str, Any]) -> Self:
        """The statistics that gave `stored`."""
        gaussian = Gaussian.restored(stored)
        floors, shifts, limits = (unpacked(stored[name]).astype(float) for name in ("floors", "shifts", "limits"))
        return cls(floors, gaussian, shifts.reshape(-1, len(gaussian.mean)), limits)

    def fits(self, features: Features) -> bool:
        """Whether it is whole, and of the sizes that these features need."""
        size, kinds = len(features.slot), 1 + (2 + len(MAINS)) * len(features.rig)
        arrays = self.floors, self.gaussian.mean, self.gaussian.whitening, self.shifts, self.limits
        shapes = (features.powers.stop - features.count,), (size,), (size, size), (kinds, size)
        wanted = zip(arrays, [*shapes, (2 + 2 * features.count + kinds,)], strict=True)
        return all(array.shape == shape and np.isfinite(array).all() for array, shape in wanted)


class _Trial:
    """What some repairs would add to a squared distance. Each changes few features, so it is worked out from those."""

    def __init__(self, features: Features, repairs: list[Repair], precision: np.ndarray) -> None:
        sources, factors = rewirings(features, repairs)
        kept = (sources == np.arange(len(precision))) & (factors == 1)
        self._changed = at = np.argsort(kept, axis=1, kind="stable")[:, : (~kept).sum(axis=1).max()]
        self._sources = np.take_along_axis(sources, at, 1)
        self._factors = np.take_along_axis(factors, at, 1)[..., None].astype(np.float32)
        self._blocks = precision[at[:, :, None], at[:, None]].astype(np.float32)

    def __call__(self, logged: np.ndarray, pull: np.ndarray) -> np.ndarray:
        """(repairs, n), from (features, n) and twice the precision times their distance from the mean."""
        change = logged[self._sources] * self._factors - logged[self._changed]
        return np.asarray(np.einsum("rkn,rkn->rn", change, self._blocks @ change + pull[self._changed]))


class Scores:
    """Scores logged features. The columns are, in order:

    - the log of the squared Mahalanobis distance;
    - `channels`: the same for each channel's own features, given all the others;
    - `wiring`: how much the first falls when a channel is negated, two are swapped or the axes turned, at best;
    - `gains`: how many standard deviations each channel swings more or less than the others suggest;
    - `interference`: Fisher's discriminant between sound windows and those with each kind of interference.
    """

    def __init__(self, features: Features, gaussian: Gaussian, shifts: np.ndarray) -> None:
        whitening = gaussian.whitening.astype(float)
        self._mean, precision = gaussian.mean.astype(float), whitening @ whitening.T
        ends = accumulate([1, features.count, 1, features.count, len(shifts)])
        self.channels, self.wiring, self.gains, self.interference = (slice(*pair) for pair in pairwise(ends))

        # One product with `_weights` gives the pull to the mean, each channel's whitened residuals, and discriminants.
        own = [features.of_channel(channel) for channel in range(features.count)]
        blocks = [precision[:, at] @ _inverse_root(precision[np.ix_(at, at)]) for at in own]
        self._starts = np.array([0, *accumulate(map(len, own))])
        shifts = np.vstack([*(np.bincount(at[1:], minlength=len(precision)) for at in own), shifts]).T
        directions = precision @ shifts
        directions /= np.sqrt(np.maximum((directions * shifts).sum(axis=0), _TINY))
        self._weights = np.hstack([precision, *blocks, directions])

        def subtle(repairs: list[Repair]) -> list[Repair]:
            """Those that the distance might miss. Trying the others on every window would waste time."""
            sources, factors = rewirings(features, repairs)
            moved = gaussian.distance(self._mean[sources] * factors) ** 2 / len(self._mean)
            return [repair for repair, far in zip(repairs, moved, strict=True) if far < _BLATANT]

        rewired = [repair for bank in features.banks for repair in wiring(features, bank)]
        turned = subtle([repair for bank in features.banks for repair in mounting(features, bank, ABOUT_ONE_AXIS)])
        rewired = subtle(rewired) or rewired[:1]
        self._trials = [_Trial(features, repairs, precision) for repairs in (rewired, turned) if repairs]
        self._repaired = np.array([repair.channels[0] for repair in (*rewired, *turned)])

    def __call__(self, logged: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(n, scores), and a channel of each window's best repair."""
        centred = logged - self._mean
        projected, size, end = centred @ self._weights, len(self._mean), len(self._mean) + self._starts[-1]
        pull, columns = np.multiply(projected[:, :size].T, 2, order="C", dtype="f4"), logged.T.astype("f4", order="C")
        added = np.concatenate([trial(columns, pull) for trial in self._trials])
        scores = np.empty((len(logged), self.interference.stop))
        scores[:, 0] = squared = np.vecdot(centred, projected[:, :size])
        scores[:, self.channels] = np.add.reduceat(projected[:, size:end] ** 2, self._starts[:-1], axis=1)
        scores[:, self.wiring.start] = squared / np.maximum(squared + added.min(axis=0), _TINY)
        scores[:, : self.gains.start] = np.log(scores[:, : self.gains.start] + _TINY)
        scores[:, self.gains.start :] = projected[:, end:]
        scores[:, self.gains] = np.abs(scores[:, self.gains])
        return scores, self._repaired[added.argmin(axis=0)]


def _inverse_root(matrix: np.ndarray) -> np.ndarray:
    values, axes = np.linalg.eigh(matrix)
    return np.asarray(axes / np.sqrt(np.maximum(values, 1e-15 * values.max())))
