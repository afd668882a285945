"""The novelty score of an image's features: how far they lie outside every region of sound input.

There is a region for each condition that the model is right in, such as lit and dark, since one around them all would
hold much else. It is an ellipsoid, flattened on the sides where harmful faults lie.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from minekeras.errors import UserError
from minekeras.trust.mahalanobis import FEWEST_GROUPS, Gaussian, folds, unpacked

LIT, DARK = "lit", "dark"
ODDEST = 2.5  # Times a common distance. One odd training image must not open the region to other scenes.
ROOM = 1.25  # Over each term's 99th percentile, since the terms add up. Fewer photographs get more.


class Seen(NamedTuple):
    """The features of images in one condition, and the number of the photograph that each was made from."""

    features: np.ndarray
    groups: np.ndarray

    def without(self, groups: np.ndarray) -> np.ndarray:
        """The features of the other photographs."""
        return np.asarray(self.features[~np.isin(self.groups, groups)])

    def nothing(self) -> Seen:
        """No image, with features of the same size."""
        return Seen(self.features[:0], self.groups[:0])


def _terms(region: np.ndarray, features: np.ndarray) -> np.ndarray:
    """For each row, the distance and then each alarm."""
    projected, size = features @ region[:-1] + region[-1], len(region) - 1
    return np.column_stack([np.linalg.norm(projected[:, :size], axis=1), np.maximum(projected[:, size:], 0)])


def score(regions: Sequence[np.ndarray], features: np.ndarray) -> np.ndarray:
    """The novelty of each row: the least, over the regions, of the length of its terms."""
    return np.asarray(np.min([np.linalg.norm(_terms(region, features), axis=1) for region in regions], axis=0))


def _region(sound: np.ndarray, faulty: Sequence[np.ndarray]) -> np.ndarray:
    """An affine map, with its offset as the last row: the whitened features, and Fisher's direction for each fault."""
    fit = Gaussian.of(sound)
    columns = [fit.whitening]
    for each in faulty:
        if len(each):
            pooled = Gaussian.of(np.vstack([sound - fit.mean, each - each.mean(axis=0)])).whitening
            direction = pooled @ (pooled.T @ (each.mean(axis=0) - fit.mean))
        else:
            direction = np.zeros_like(fit.mean)
        columns.append(direction[:, None] / (np.std(sound @ direction) + 1e-9))
    matrix = np.hstack(columns)
    return np.vstack([matrix, -fit.mean @ matrix])


def fit_region(sound: Seen, faults: Sequence[Seen]) -> np.ndarray | None:
    """A region whose `score` is over 1 for about one sound image in a hundred. None if there are too few to tell.

    Its scales are cross-fitted: they come from photographs that were left out.
    """
    if len(np.unique(sound.groups)) < FEWEST_GROUPS:
        return None
    terms = np.empty((len(sound.groups), 1 + len(faults)))
    for held in folds(sound.groups):
        region = _region(sound.features[~held], [fault.without(sound.groups[held]) for fault in faults])
        terms[held] = _terms(region, sound.features[held])
    scales = np.quantile(terms, 0.99, axis=0)
    scales[0] = min(scales[0], ODDEST * np.quantile(terms[:, 0], 0.85))
    scales[1:] = np.maximum(scales[1:], 2.3)  # What a normal variable gives.
    scales *= ROOM + 7 / len(np.unique(sound.groups))
    if not np.all(scales > 1e-6):  # The features do not vary, or are not finite.
        return None
    size = sound.features.shape[1]
    region = _region(sound.features, [fault.features for fault in faults])
    return np.asarray(region / np.r_[np.full(size, scales[0]), scales[1:]])


def fit_regions(sound: Mapping[str, Seen], faults: Mapping[str, Seen], unseen: Seen) -> list[np.ndarray]:
    """The regions of the conditions in `sound`. Without one for `LIT` there are none.

    That one is widened if they would refuse over one in twenty of the `unseen` sound photographs.
    """
    if not all(np.isfinite(each.features).all() for each in (unseen, *sound.values(), *faults.values())):
        return []
    found = {}
    for name, seen in sound.items():
        # A dark region is wide, as its images differ in more ways. That must not let well-lit scenes in.
        others = {**faults, DARK: sound[LIT]} if name.startswith(DARK) else {DARK: seen.nothing(), **faults}
        if (region := fit_region(seen, [others[key] for key in sorted(others)])) is not None:
            found[name] = region
    if LIT not in found:
        return []
    scores = score([*found.values()], unseen.features)
    by_photograph = [np.quantile(scores[unseen.groups == group], 0.8) for group in np.unique(unseen.groups)]
    widening = np.clip(1.1 * np.quantile(by_photograph, 0.95, method="higher"), 1, 2)
    return [region / (widening if name == LIT else 1) for name, region in found.items()]


def unpacked_regions(stored: Sequence[str], size: int) -> np.ndarray:
    """The manifest's regions for features of this size, as (regions, size + 1, size + alarms)."""
    try:
        regions = np.stack([unpacked(text).reshape(size + 1, -1) for text in stored])
    except ValueError:
        regions = np.empty((0, 0, 0))
    if regions.shape[2] < size or not np.isfinite(regions).all():
        raise UserError("the manifest's trust.novelty.regions are damaged, or belong to another model")
    return regions
