"""What all tasks' samples have in common."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Sample:
    """One labelled input. A task adds the fields that it needs."""

    name: str  # Unique in its data set.
    digest: str  # Content hash.
    scene: str  # Samples of one scene stay on one side of a split; "" if unknown.
    signature: np.ndarray | None = field(compare=False, repr=False)  # Unit vector, alike for near-copies.
