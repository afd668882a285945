"""A historian's tags, which each have their own times, joined into the rows of one sensor."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from minekeras.io.signals.sensor import SAME_RATE, Columns

_REACH = 0.9  # Of a step: samples further apart belong to different scans.


class Scans:
    """Makes a row of each scan, in which every tag is read once. A tag that a scan lacks is NaN."""

    def __init__(self, channels: list[str], rate: float) -> None:
        self._channels, self._rate = channels, rate
        self._held = np.empty((0, 3))  # The time, channel and value of each sample in a scan that is not yet whole.
        self._like = Columns(channels, np.empty(0))

    def join(self, tags: Mapping[int, Columns], last: bool) -> Columns:
        """The whole scans in these tags, which are given by their channels' places. With `last`, all scans."""
        parts, width = (
            [self._held[self._held[:, 1] == place] for place in range(len(self._channels))],
            len(self._channels),
        )
        for place, tag in tags.items():
            stamps = np.zeros(len(tag.values)) if tag.times is None else tag.times
            parts[place] = np.r_[parts[place], np.c_[stamps, np.full(len(stamps), place), tag.values]]
            self._like = tag
        # Under a coarse clock, or none, the tags' first samples with one stamp belong together, and so on.
        turns = np.concatenate([np.arange(len(part)) - part[:, 0].searchsorted(part[:, 0]) for part in parts])
        samples = np.concatenate(parts)
        samples = samples[np.lexsort([turns, samples[:, 0]])]
        times, places = samples[:, 0], samples[:, 1].astype(int)
        reach = 1.5 if self._rate > 1.5 and not (times % 1).any() else _REACH / self._rate
        starts, seen, began = [], set[int](), -np.inf
        for index, (time, place) in enumerate(zip(times.tolist(), places.tolist(), strict=True)):
            if place in seen or time - began > reach:
                starts.append(index)
                seen, began = set(), time
            seen.add(place)
        end = len(samples) if last or len(seen) in (0, width) else starts.pop()
        self._held = samples[end:]
        values = np.full((len(starts), width), np.nan, np.float32)
        values[np.searchsorted(starts, np.arange(end), "right") - 1, places[:end]] = samples[:end, 2]
        begun = None if self._like.times is None else times[np.array(starts, int)]
        return replace(self._like, channels=self._channels, values=values, times=begun, owner=None)


def _rate(tag: Columns) -> float:
    """Rough, but the same for tags that are read together, whatever each has lost."""
    if tag.times is None:
        return len(tag.values)
    stamps, counts = np.unique(tag.times, return_counts=True)
    return float(np.median(counts) / np.median(np.diff(stamps))) if len(stamps) > 1 else 1.0


def join_tags(tags: Sequence[Columns], homes: Sequence[int | None]) -> Iterator[Columns]:
    """Sensors of the tags that have the same home: one of a model's sensors. Those without one go by their rates."""
    groups: list[tuple[int | None, float, list[Columns]]] = []
    for tag, home in zip(tags, homes, strict=True):
        rate = _rate(tag)
        alike = (g for h, r, g in groups if h == home and (home is not None or abs(rate / r - 1) < 5 * SAME_RATE))
        if tag.times is not None and (np.diff(tag.times) < 0).any():  # It stays as it is, to be refused if it is used.
            groups.append((-1, rate, [tag]))
        elif group := next(alike, None):
            group.append(tag)
        else:
            groups.append((home, rate, [tag]))
    for _, rate, group in groups:
        channels, units = [tag.channels[0] for tag in group], {k: v for tag in group for k, v in tag.units.items()}
        joined = group[0] if len(group) == 1 else Scans(channels, rate).join(dict(enumerate(group)), last=True)
        yield replace(joined, units=units)
