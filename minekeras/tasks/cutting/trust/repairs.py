"""Mistakes in wiring, mounting and units, each as the rewiring that would undo it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, permutations, product, zip_longest
from typing import NamedTuple

import numpy as np

from minekeras.tasks.cutting.trust.features import Features

_UNITS = (  # The ratio of two units, the larger one, and the smaller one.
    (9.81, "g", "m/s²"),
    (57.3, "rad/s", "degrees/s"),
    (102.0, "m/s²", "mg"),
    (1000.0, "V, A or g", "mV, mA or mg"),
)

Turn = tuple[tuple[int, ...], tuple[int, ...]]  # The order of three axes, and their signs.
ALL_TURNS = list(product(permutations(range(3)), product((1, -1), repeat=3)))[1:]  # Mirror images too.
ABOUT_ONE_AXIS = [
    (order, signs)
    for order, signs in ALL_TURNS
    if (0, 1) in zip(np.subtract(order, range(3)), signs, strict=True)
    and np.linalg.det(np.eye(3)[[*order]] * signs) > 0
]


class Repair(NamedTuple):
    """Channel `channels[i]` should be `gains[i]` times what `sources[i]` reads."""

    channels: Sequence[int]
    sources: Sequence[int]
    gains: Sequence[float]
    reason: str


def rewirings(features: Features, repairs: Sequence[Repair]) -> tuple[np.ndarray, np.ndarray]:
    """`Features.rewired` for each repair."""
    orders, gains = np.tile(np.arange(features.count), (len(repairs), 1)), np.ones((len(repairs), features.count))
    for order, gain, repair in zip(orders, gains, repairs, strict=True):
        order[list(repair.channels)], gain[list(repair.channels)] = repair.sources, repair.gains
    return features.rewired(orders, gains)


def triads(features: Features, bank: range) -> list[range]:
    """The bank's sets of three axes: neighbours whose names differ only as x, y and z do, or as 1, 2 and 3."""
    names = [name.casefold() for sensor in features.rig for name in sensor.channels]

    def differences(at: int) -> list[str]:
        return ["".join(sorted(three)) for three in zip_longest(*names[at : at + 3], fillvalue="") if len({*three}) > 1]

    found = [range(at, at + 3) for at in bank[:-2] if differences(at) in (["xyz"], ["123"])]
    return [axes for axes in found if not any(axes.start in other[1:] for other in found)]


def negated(features: Features, channel: int) -> str:
    """The reason for a channel of the wrong sign."""
    return f"negated: {features.name([channel])} has the opposite sign to training: check its wires and mounting"


def wiring(features: Features, bank: range) -> Iterator[Repair]:
    """One channel negated, or two swapped."""
    for channel in bank:
        yield Repair([channel], [channel], [-1], negated(features, channel))
    for pair in combinations(bank, 2):
        reason = f"swapped: {features.name(pair)} seem to have changed places: check the cables and the columns"
        yield Repair(pair, pair[::-1], [1, 1], reason)


def mounting(features: Features, bank: range, turns: Iterable[Turn] = ALL_TURNS) -> Iterator[Repair]:
    """All sets of axes turned together."""
    sets = triads(features, bank)
    channels = [channel for axes in sets for channel in axes]
    for order, signs in turns if sets else ():
        name = features.name(
            [axes[axis] for axes in sets for axis in range(3) if (order[axis], signs[axis]) != (axis, 1)]
        )
        reason = f"remounted: {name} point another way than in training: mount the sensor as it was"
        yield Repair(channels, [axes[axis] for axes in sets for axis in order], signs * len(sets), reason)


def units(features: Features, bank: range) -> Iterator[Repair]:
    """Another unit for one channel, three axes or the whole sensor."""
    whole = features.channels[features.sensor_of[bank.start]]
    groups = dict.fromkeys([*(range(channel, channel + 1) for channel in bank), *triads(features, bank), whole])
    for channels, (ratio, large, small) in product(groups, _UNITS):
        for gain, how, given, wanted in ((ratio, "low", large, small), (1 / ratio, "high", small, large)):
            reason = (
                f"units: values are about {ratio:g} times too {how} on {features.name(channels)}, as with {given} in"
                f" place of {wanted}: check the logger's units and gain"
            )
            yield Repair(channels, channels, [gain] * len(channels), reason)
