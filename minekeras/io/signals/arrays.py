"""Files of named arrays: MATLAB's and HDF5."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from minekeras.errors import UserError
from minekeras.io.limits import check_values
from minekeras.io.signals.clocks import is_signal, is_time_name, looks_like_time, time_scale, words
from minekeras.io.signals.sensor import Clock, Columns, numbered_channels

MAX_VALUES = 2**32  # A small HDF5 file may claim any size.
_RATE_NAMES = {"fs", "sr", "rate", "samplerate", "samplingrate", "samplingfrequency", "samplefrequency"}
_MATLAB_NUMBERS = ("double", "single", "int", "uint", "logical")

type Leaves = dict[PurePosixPath, np.ndarray]
"""Arrays and single numbers by their places in a file. An array's attributes lie below it."""


def joined(channels: list[Columns]) -> list[Columns]:
    """Join neighbouring single channels that share their timing."""
    groups: list[list[Columns]] = []
    for each in channels:
        first = groups[-1][0] if groups else None
        same = first and (first.rate, first.start, len(first.values)) == (each.rate, each.start, len(each.values))
        if first and same and np.array_equal(first.times, each.times):  # type: ignore[arg-type]
            groups[-1].append(each)
        else:
            groups.append([each])
    return [
        replace(
            group[0],
            channels=[name for each in group for name in each.channels],
            values=np.concatenate([each.values for each in group], axis=1, dtype=np.float32),
            units={name: unit for each in group for name, unit in each.units.items()},
        )
        for group in groups
    ]


def epoch(stamps: Any) -> Any:
    return (stamps - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def from_arrays(arrays: dict[str, np.ndarray], rate: float | None = None) -> list[Columns]:
    """Named arrays as sensors. A time vector times those of its length; a matrix may have time as its first column."""

    def as_time(name: str, values: np.ndarray) -> tuple[np.ndarray, Clock] | None:
        if values.dtype.kind == "M":
            return epoch(values), "epoch"
        values = values.astype(float)
        scale = time_scale(name, values) if looks_like_time(values) else None
        return (values * scale[0], scale[1]) if scale else None

    vectors = {name: array for name, array in arrays.items() if array.ndim == 1}
    timelike = (n for n, a in vectors.items() if a.dtype.kind == "M" or (is_time_name(n) and not is_signal(n, a)))
    clocks = {name: as_time(name, vectors[name]) for name in timelike}
    by_length = {len(timed[0]): timed for timed in clocks.values() if timed}
    found = []
    for name, array in ((name, array) for name, array in arrays.items() if name not in clocks):
        values = array[:, None] if array.ndim == 1 else array.T if array.shape[0] < array.shape[1] else array
        timed = by_length.get(len(values))
        if not timed and array.ndim == 2 and (timed := as_time("", values[:, 0])):
            values = values[:, 1:]
        # A matrix's columns are numbered; its own name is added only if other arrays need telling apart.
        prefix = f"{name}." if len(arrays) - len(clocks) > 1 else ""
        names = [name] if array.ndim == 1 else [prefix + each for each in numbered_channels(values.shape[1])]
        times, clock = timed or (None, "own")
        found.append(Columns(names, values, times, rate, clock=clock))
    return joined(found)


def _is_rate(name: str) -> bool:
    return "".join(words(name)).removesuffix("hz") in _RATE_NAMES


def _from_leaves(leaves: Leaves, units: dict[PurePosixPath, str]) -> list[Columns]:
    """Where groups repeat a name or differ in rate, each is read alone, with the nearest rate above it."""
    rates: dict[PurePosixPath, float] = {}
    for place in (place for place, leaf in leaves.items() if not leaf.ndim and _is_rate(place.name)):
        rates.setdefault(place.parent, float(leaves[place]))
    arrays = {place: leaf for place, leaf in leaves.items() if leaf.ndim in (1, 2) and leaf.size > 1}
    uses = Counter(place.name for place in arrays)
    is_flat = len(uses) == len(arrays) and len(set(rates.values())) < 2
    groups: dict[tuple[object, float | None], dict[str, np.ndarray]] = defaultdict(dict)
    named_units = {}
    for place, array in arrays.items():
        rate = next((rates[at] for at in (rates if is_flat else (place, *place.parents)) if at in rates), None)
        name = place.name if uses[place.name] == 1 or is_time_name(place.name) else ".".join(place.parts)
        if place in units and is_time_name(name) and not is_signal(name, array):
            name = f"{name} {units[place]}"
        groups[is_flat or place.parent, rate][name], named_units[name] = array, units.get(place, "")
    found = [columns for (_, rate), group in groups.items() for columns in from_arrays(group, rate)]
    return [replace(each, units={name: named_units.get(name, "") for name in each.channels}) for each in found]


def read_matlab(path: Path) -> list[Columns]:
    """The sensors in a MAT file from before version 7.3."""
    from scipy.io import loadmat

    def leaves(tree: dict[str, Any], place: PurePosixPath) -> Iterator[tuple[PurePosixPath, np.ndarray]]:
        for name, value in tree.items():
            if isinstance(value, dict):
                yield from leaves(value, place / name)
            elif not name.startswith("__") and np.asarray(value).dtype.kind in "fiu":
                yield place / name, np.asarray(value)

    with path.open("rb") as file:
        return _from_leaves(dict(leaves(loadmat(file, simplify_cells=True), PurePosixPath())), {})


def _text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else value if isinstance(value, str) else ""


def read_hdf5(path: Path) -> list[Columns]:
    """The sensors in an HDF5 file, which a MAT file of version 7.3 is too. No other file is ever opened."""
    import h5py

    leaves: Leaves = {}
    units: dict[PurePosixPath, str] = {}
    with path.open("rb") as file, h5py.File(file) as content:
        links: dict[str, Any] = {}
        content.visititems_links(links.__setitem__)
        # A soft link is a second name, and may lead through an external one.
        items = {name: content[name] for name, link in links.items() if isinstance(link, h5py.HardLink)}
        sets = {name: item for name, item in items.items() if isinstance(item, h5py.Dataset) and name[0] != "#"}
        outside = [name for name, link in links.items() if isinstance(link, h5py.ExternalLink)]
        if outside := outside + [name for name, item in sets.items() if item.external or item.is_virtual]:
            raise UserError(f"{path}: keeps {outside[0]} in another file, which is not read. Save it all in one file")
        if any("pandas_type" in item.attrs for item in items.values()):
            raise UserError(f"{path}: is in pandas' own layout. Save it with to_parquet or to_csv")
        sets = {name: item for name, item in sets.items() if item.size}
        check_values(count := sum(item.size * max(1, len(item.dtype)) for item in sets.values()), path)
        if count > MAX_VALUES:
            raise UserError(f"{path}: holds more than the limit of {MAX_VALUES:,} numbers")
        for name, item in {"": content, **items}.items():
            place = PurePosixPath(name)
            for key in filter(_is_rate, item.attrs):
                leaves[place / key] = np.squeeze(item.attrs[key])
            if unit := next((_text(item.attrs[key]) for key in item.attrs if key.lower() in ("unit", "units")), ""):
                units[place] = unit
            made_by = _text(item.attrs.get("MATLAB_class"))
            is_other = "MATLAB_empty" in item.attrs or "MATLAB_sparse" in item.parent.attrs
            if name not in sets or is_other or (made_by and not made_by.startswith(_MATLAB_NUMBERS)):
                continue
            if item.dtype.kind in "fiu":  # MATLAB writes column by column.
                leaves[place] = np.squeeze(item[()].T if made_by else item[()])
            elif not made_by:
                fields = (field for field in item.dtype.names or () if item.dtype[field].kind in "fiu")
                leaves |= {place / field: np.squeeze(item[field]) for field in fields}
    return _from_leaves({place: leaf for place, leaf in leaves.items() if leaf.dtype.kind in "fiu"}, units)
