"""A validation split that has every class, and cuts through no photograph."""

from collections import Counter
from collections.abc import Collection, Sequence

from minekeras.datasets.splits import VALIDATION_SHARE, divided, groups, stretches, unseen
from minekeras.errors import UserError
from minekeras.tasks.texture.data import Patch

MAX_VALIDATION = 2000


def hold_out(patches: Sequence[Patch], seen: Collection[str]) -> tuple[list[Patch], list[Patch]]:
    """About 15% of each class, the rarest first, in runs of neighbouring groups. No class gives up over half."""
    totals, share = Counter(patch.label for patch in patches), min(VALIDATION_SHARE, MAX_VALIDATION / len(patches))
    found = unseen(groups(patches, scenes=True), patches, seen)
    counts = {group[0]: Counter(patches[index].label for index in group) for group in found}
    taken: Counter[str] = Counter()
    chosen: set[int] = set()
    for label in sorted(totals, key=totals.__getitem__):
        for group, quota in stretches([group for group in found if counts[group[0]][label]], totals[label] * share):
            fits = all(2 * (taken[name] + count) <= totals[name] for name, count in counts[group[0]].items())
            if taken[label] < quota and fits and group[0] not in chosen:
                chosen.update(group)
                taken += counts[group[0]]
    if not chosen:
        raise UserError(
            "nothing can validate, as each class has one image or is cut from one photograph. Add more, give a val/ "
            "folder, or say with --group which files belong together"
        )
    return divided(patches, chosen)
