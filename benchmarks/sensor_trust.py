"""How often `cutting` refuses sound windows and faulty ones, and what the check costs.

    python benchmarks/sensor_trust.py RUN DATA [--plot noise.png]      on DATA/test, with the run's statistics
    python benchmarks/sensor_trust.py RUN DATA --folds 5               on DATA/train, refitted without each fold
    python benchmarks/sensor_trust.py RUN DATA --recordings 5          on DATA/train, refitted on so few recordings
    python benchmarks/sensor_trust.py RUN DATA --time

With --folds, the network has seen most of the windows, so only the refusals mean anything.
"""

import argparse
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

import minekeras
from minekeras.scores.bootstrap import interval
from minekeras.tasks.cutting.plan import Plan
from minekeras.tasks.cutting.simulator import cutting_run
from minekeras.tasks.cutting.trust.calibration import calibrate
from minekeras.tasks.cutting.trust.check import Check
from minekeras.tasks.cutting.trust.features import Features
from minekeras.tasks.cutting.trust.repairs import triads
from minekeras.tasks.cutting.windowing import labelled_windows

Change = Callable[[np.ndarray], np.ndarray]  # Of one sensor's windows (n, samples, channels).
Case = tuple[str, str, dict[int, Change]]  # The kind, where it is, and the change by sensor.
SNRS = (30, 20, 15, 12, 10, 8, 5, 0, -5)
rng = np.random.default_rng(0)


def size(windows: np.ndarray) -> np.ndarray:
    return np.asarray(windows.std(axis=1, keepdims=True))


def like(windows: np.ndarray, other: np.ndarray) -> np.ndarray:
    """`other` with each window's own level and spread, which is the hardest case to notice."""
    return np.asarray(
        windows.mean(1, keepdims=True) + (other - other.mean(1, keepdims=True)) * size(windows) / size(other)
    )


def wave(windows: np.ndarray, cycles: float) -> np.ndarray:
    """A sine of unit power, with so many cycles a sample."""
    phases = rng.random((len(windows), 1, 1)) + cycles * np.arange(windows.shape[1])[:, None]
    return np.asarray(2**0.5 * np.sin(2 * np.pi * phases))


def foreign(windows: np.ndarray) -> np.ndarray:
    """The simulated rig's vibration and sound, at the wrong speed."""
    run = cutting_run(rng, "rock", 30)
    signal = np.tile(np.c_[run.vibration, run.audio], windows.shape[2])[::3, : windows.shape[2]]
    firsts = rng.integers(len(signal) - windows.shape[1], size=len(windows))
    return np.stack([signal[first : first + windows.shape[1]] for first in firsts])


def mixed(count: int, groups: list[list[int]], matrix: Any) -> Change:
    """Multiply each group of channels by a matrix."""
    whole = np.eye(count)
    for group in groups:
        whole[np.ix_(group, group)] = matrix
    return lambda windows: windows @ whole.T


def turned(axis: str, degrees: float) -> np.ndarray:
    return np.asarray(Rotation.from_euler(axis, degrees, degrees=True).as_matrix().round(9))


def cases(plan: Plan) -> Iterator[Case]:
    features, everywhere = Features(plan.sensors, plan.window), range(len(plan.sensors))
    tilts: dict[int, Change] = {}
    for at, (sensor, own) in enumerate(zip(plan.sensors, features.channels, strict=True)):
        count, name = len(own), sensor.spelled
        axes = [[channel - own.start for channel in each] for each in triads(features, own)]
        for gain in (1 / 9.81, 9.81):
            for group in axes:
                yield "units: three axes", f"{name(group)} x{gain:.3g}", {at: mixed(count, [group], gain * np.eye(3))}
            for channel in range(count):
                yield "units: one channel", f"{name([channel])} x{gain:.3g}", {at: mixed(count, [[channel]], gain)}
        for channel in range(count):
            kind = "negated: axis" if any(channel in group for group in axes) else "negated: other channel"
            yield kind, name([channel]), {at: mixed(count, [[channel]], -1)}
        for pair in (list(pair) for pair in combinations(range(count), 2) if pair[1] - pair[0] < 3):
            kind = "swapped: axes" if any({*pair} <= {*group} for group in axes) else "swapped: other channels"
            yield kind, name(pair), {at: mixed(count, [pair], [[0, 1], [1, 0]])}
        for axis, degrees in (("z", 90), ("z", 180), ("x", 90), ("x", 180), ("y", 30)) if axes else ():
            yield "remounted", f"{sensor.name} {degrees} about {axis}", {at: mixed(count, axes, turned(axis, degrees))}
        if any(abs(np.linalg.norm(np.take(sensor.mean, group)) - 9.81) < 1 for group in axes):
            tilts[at] = mixed(count, axes, turned("y", 1))
        for hertz in (50.02, 59.98) if sensor.rate >= 100 else ():  # Slower loggers average the mains away.
            yield (
                "hum",
                f"{sensor.name} {hertz:.0f} Hz",
                {at: lambda w, f=hertz / sensor.rate: w + size(w) * wave(w, f)},
            )
            one = np.eye(count)[0]
            yield (
                "hum",
                f"{name([0])} {hertz:.0f} Hz",
                {at: lambda w, f=hertz / sensor.rate, o=one: w + o * size(w) * wave(w, f)},
            )
        yield "noise: one sensor, same size", sensor.name, {at: lambda w: like(w, rng.standard_normal(w.shape))}
    changes: dict[str, Change] = {
        "noise: unit size": lambda w: rng.standard_normal(w.shape),
        "noise: same size": lambda w: like(w, rng.standard_normal(w.shape)),
        "tone: unit size": lambda w: wave(w, 0.13) + 0 * w,
        "tone: same size": lambda w: like(w, wave(w, 0.13) + 0 * w),
        "unfamiliar: as it is": foreign,
        "unfamiliar: same size": lambda w: like(w, foreign(w)),
    }
    yield from ((kind, "all", dict.fromkeys(everywhere, change)) for kind, change in changes.items())
    for snr in SNRS:
        noisy = dict.fromkeys(everywhere, lambda w, s=snr: w + size(w) * 10 ** (-s / 20) * rng.standard_normal(w.shape))
        yield f"noise: {snr} dB", "all", noisy

    def other_gain(windows: np.ndarray) -> np.ndarray:
        level = windows.mean(axis=1, keepdims=True)
        return np.asarray(level + (windows - level) * rng.uniform(0.9, 1.1, level.shape))

    yield "sound: gains off by up to 10%", "all", dict.fromkeys(everywhere, other_gain)
    yield "sound: tilted by 1 degree", "all", tilts


def windows_of(model: Any, samples: list[Any]) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """Raw windows by sensor, their classes, and their recordings' numbers."""
    plan, raws, classes = model.plan, [], []
    for sample in samples:
        found = labelled_windows(sample, plan.sensors, plan.window, plan.step)
        raws.append(plan.cut(found.sensors, found.starts))
        classes.append(np.array([model.classes.index(span.label) for span in sample.spans])[found.spans])
    numbers = np.repeat(np.arange(len(samples)), [len(each) for each in classes])
    return [np.concatenate(each) for each in zip(*raws, strict=True)], np.concatenate(classes), numbers


def changed(raw: list[np.ndarray], picked: Any, changes: dict[int, Change]) -> list[np.ndarray]:
    return [changes.get(at, np.asarray)(each[picked]).astype(np.float32) for at, each in enumerate(raw)]


def judge(model: Any, check: Check, raw: list[np.ndarray], classes: np.ndarray) -> list[tuple[str, bool]]:
    """Each window's code ("" if it is trusted), and whether the network is right."""
    reasons, right = check.reasons(raw), model.network(*model.plan.arrange(raw))[0].argmax(axis=1) == classes
    return [(reasons.get(index, "").partition(":")[0], bool(each)) for index, each in enumerate(right)]


def line(title: str, judged: list[tuple[str, bool]]) -> str:
    codes = Counter(code for code, _ in judged if code)
    named = ", ".join(f"{code} {count / codes.total():.0%}" for code, count in codes.most_common(3))
    right, missed = np.mean([right for _, right in judged]), np.mean([not (code or right) for code, right in judged])
    return f"{title:44.44} {codes.total() / len(judged):7.1%} {right:8.1%} {missed:13.1%}   {named}"


def plot(kinds: dict[str, list[tuple[str, bool]]], path: Path, title: str) -> None:
    from matplotlib.figure import Figure

    steps = [kinds["sound"], *(kinds[f"noise: {snr} dB"] for snr in SNRS)]
    figure, labels = Figure((5, 3.2), layout="constrained"), ["none", *map(str, SNRS)]
    axes, accuracy = figure.subplots(), [100 * np.mean([right for _, right in step]) for step in steps]
    axes.plot(labels, accuracy, "o-", label="accuracy of the guess")
    axes.plot(labels, [100 * np.mean([bool(code) for code, _ in step]) for step in steps], "s-", label="refused")
    axes.axhline(0.9 * accuracy[0], color="grey", linestyle=":", label="a tenth lost")
    axes.set(xlabel="added noise, as signal-to-noise ratio in dB", ylabel="% of windows", title=title, ylim=(-3, 103))
    axes.legend(fontsize=8)
    figure.savefig(path, dpi=90)


def few_recordings(model: Any, samples: list[Any], counts: list[int], windows: int) -> None:
    """Fit on a few recordings, and judge the other recordings of their classes."""
    raw, classes, numbers = windows_of(model, samples)
    gross = [case for case in cases(model.plan) if case[0] in ("units: three axes", "swapped: axes", "tone: same size")]
    for count in counts:
        sound, faulty = [], []
        for _ in range(8):  # Spaced evenly, so that each class has its share.
            chosen = np.unique(((np.arange(count) + rng.random(count)) * len(samples) / count).astype(int))
            fitted = np.isin(numbers, chosen)
            others = rng.permutation(np.flatnonzero(~fitted & np.isin(classes, classes[fitted])))[:windows]
            check = Check(model.plan, calibrate(model.plan, [samples[index] for index in chosen]))
            sound.append(len(check.reasons([each[others] for each in raw])) / len(others))
            faulty += [len(check.reasons(changed(raw, others[:10], changes))) / 10 for _, _, changes in gross]
        print(
            f"fitted on {count}: refused {np.mean(sound):.1%} of sound windows, at worst {max(sound):.1%},"
            f" and {np.mean(faulty):.0%} with other units, swapped axes or a tone"
        )


def cost(run: Path, paths: list[Path]) -> None:
    """CPU time with and without the check, taking turns."""
    models = [minekeras.load(run, trust_check=checks) for checks in (False, True)]
    models = [model.with_network(model.network.for_callers(64)) for model in models]  # One thread, which never spins.
    paths = sorted(paths, key=lambda path: len(models[0].predict(path)))
    for name, chosen in {"shortest": paths[:1] * 10, "longest": paths[-1:] * 2, "all": paths}.items():
        seconds = np.zeros((9, 2))
        for turn, number in np.ndindex(seconds.shape):
            began = time.process_time()
            for path in chosen:
                list(models[number].predict(path).rows())
            seconds[turn, number] = (time.process_time() - began) / len(chosen)
        ratio = np.median(seconds[:, 1] / seconds[:, 0])
        print(
            f"{name}: {1000 * np.median(seconds[:, 0]):.1f} ms a recording without the check, {ratio - 1:+.0%} with it"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--folds", type=int)
    parser.add_argument("--recordings", type=int, nargs="+")
    parser.add_argument("--windows", type=int, default=400, help="how many get each fault")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--time", action="store_true")
    given = parser.parse_args()
    model, split = minekeras.load(given.run), "train" if given.folds or given.recordings or given.time else "test"
    samples = model.task.scan(given.data, lambda _: [split], {}, model.manifest).splits[split]
    if given.time:
        return cost(given.run, [sample.path for sample in samples])
    if given.recordings:
        return few_recordings(model, samples, given.recordings, given.windows)

    parts = [(model.check, samples)]
    if given.folds:
        helds = [samples[fold :: given.folds] for fold in range(given.folds)]
        parts = [(Check(model.plan, calibrate(model.plan, [s for s in samples if s not in h])), h) for h in helds]
    kinds, places, by_recording = defaultdict(list), defaultdict(list), []
    for check, held in parts:
        raw, classes, numbers = windows_of(model, held)
        kinds["sound"] += (sound := judge(model, check, raw, classes))
        by_recording += np.split(np.array([bool(code) for code, _ in sound]), np.flatnonzero(np.diff(numbers)) + 1)
        some = rng.permutation(len(classes))[: given.windows // len(parts)]
        for kind, place, changes in cases(model.plan):
            picked = slice(None) if kind.endswith("dB") or kind.startswith("sound") else some
            kinds[kind] += (judged := judge(model, check, changed(raw, picked, changes), classes[picked]))
            places[kind, place] += judged
    low, high = interval(by_recording, lambda drawn: float(np.concatenate(drawn).mean()))
    print(f"{len(kinds['sound'])} sound windows of {len(samples)} recordings: {low:.1%} to {high:.1%} refused")
    print(f"{'':44} refused accuracy wrong+trusted   named as")
    for kind, judged in kinds.items():
        print(line(kind, judged))
        members = {place: each for (its, place), each in places.items() if its == kind}
        for place, each in members.items() if len(members) > 1 else ():
            if np.mean([bool(code) for code, _ in each]) < 0.95:
                print(line(f"    {place}", each))
    return plot(kinds, given.plot, given.data.name) if given.plot else None


if __name__ == "__main__":
    main()
