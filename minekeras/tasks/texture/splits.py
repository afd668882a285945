"""A validation split that has every class, and cuts through no photograph."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from minekeras.errors import UserError
from minekeras.tasks.splits import STRETCHES, VALIDATION_SHARE, groups
from minekeras.tasks.texture.data import Patch

MAX_VALIDATION = 2000


def hold_out(patches: Sequence[Patch], seen: Collection[str]) -> tuple[list[Patch], list[Patch]]:
    """About 15% of each class, the rarest first, in runs of neighbouring groups. No class gives up over half."""
    totals, share = Counter(patch.label for patch in patches), min(VALIDATION_SHARE, MAX_VALIDATION / len(patches))
    found = groups(patches, scenes=True)
    found = [group for group in found if all(patches[index].digest not in seen for index in group)] or found
    counts = [Counter(patches[index].label for index in group) for group in found]
    taken: Counter[str] = Counter()
    chosen: set[int] = set()
    for label in sorted(totals, key=totals.__getitem__):
        holders = [number for number, count in enumerate(counts) if count[label]]
        for turn, run in enumerate(np.array_split(holders, STRETCHES), 1):
            for number in run[::-1]:
                fits = all(2 * (taken[name] + count) <= totals[name] for name, count in counts[number].items())
                if taken[label] < totals[label] * share * turn / STRETCHES and fits and found[number][0] not in chosen:
                    chosen.update(found[number])
                    taken += counts[number]
    if not chosen:
        raise UserError(
            "nothing can validate, as each class has one image or is cut from one photograph. Add more, give a val/ "
            "folder, or say with --group which files belong together"
        )
    return [patch for i, patch in enumerate(patches) if i not in chosen], [patches[i] for i in sorted(chosen)]
