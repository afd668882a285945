"""A simulated cutting rig after the paper's: a head with picks at 67 r/min, an accelerometer, currents and sound.

Each pick that is in the cut chips the specimen in a burst of impacts. These ring the frame's modes, sound in the
room, and load the motor. Rock is harder and breaks in finer, sharper chips; at the interface half of the cutting arc
is rock. Strength, depth of cut, pick wear, resonances and sensor gains differ from run to run, so the states overlap.
"""

import io
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np

from minekeras.datasets.scenery import simulations
from minekeras.io.writing import write_bytes

ROCK_SHARE = {"no-load": None, "coal": 0.0, "interface": 0.5, "rock": 1.0}
FAST_RATE, SLOW_RATE, SECONDS = 800, 50, 20
RPM, PICKS = 67, 12
_MODES = ((17.0, 0.08), (62.0, 0.05), (145.0, 0.04), (290.0, 0.03))  # Hz, and damping ratio.
_MODE_SHAPES = np.array([(1.0, 0.5, 0.3), (0.5, 1.0, 0.4), (0.4, 0.5, 1.0), (0.5, 0.4, 0.7)])


class Signals(NamedTuple):
    """One run."""

    vibration: np.ndarray  # (samples, 3) in m/s^2, at FAST_RATE.
    current: np.ndarray  # (samples, 3) in amperes RMS, at SLOW_RATE.
    audio: np.ndarray  # (samples, 1) from -1 to 1, at FAST_RATE.


def _lag(signal: np.ndarray, seconds: float) -> np.ndarray:
    """A first-order low-pass filter of unit gain."""
    from scipy.signal import lfilter

    keep = np.exp(-1 / (seconds * FAST_RATE))
    return np.asarray(lfilter([1 - keep], [1, -keep], signal - signal.mean()) + signal.mean())


def _ring(force: np.ndarray, frequency: float, damping: float) -> np.ndarray:
    from scipy.signal import iirpeak, lfilter

    return np.asarray(lfilter(*iirpeak(frequency, 1 / (2 * damping), FAST_RATE), force))


def _cutting_force(rng: np.random.Generator, turns: np.ndarray, rock_share: float) -> np.ndarray:
    count = len(turns)
    coal, rock = np.array([1.0, 1.9]) * rng.lognormal(0, 0.17, 2) * rng.lognormal(0, 0.13)
    boundary = rock_share + (rng.normal(0, 0.12) if 0 < rock_share < 1 else 0)
    force = np.zeros(count)
    for pick in range(PICKS):
        arc = (turns + pick / PICKS) % 1 * 2  # From 0 to 1 while the pick is in the cut.
        in_rock = arc < boundary
        chip = np.where(arc < 1, np.sin(np.pi * arc), 0) * np.where(in_rock, rock, coal) * rng.lognormal(0, 0.25)
        impacts = (rng.random(count) < np.where(in_rock, 30, 18) / FAST_RATE) * rng.exponential(1, count)
        force += chip * (0.25 + np.where(in_rock, 3.0 * impacts, 4.5 * _lag(impacts, 0.0012)))
    drift = _lag(rng.standard_normal(count), 1.5)  # The specimen is not uniform.
    return force * np.exp(0.15 * drift / drift.std())


def cutting_run(rng: np.random.Generator, state: str, seconds: float = SECONDS) -> Signals:
    """Simulate one run in a state of `ROCK_SHARE`."""
    count = round(seconds * SLOW_RATE) * (FAST_RATE // SLOW_RATE)
    share = ROCK_SHARE[state]
    slip = 0 if share is None else 0.01 + 0.01 * share
    turns = rng.random() + np.arange(count) / FAST_RATE * RPM / 60 * (1 - slip + rng.normal(0, 0.008))
    force = np.zeros(count) if share is None else _cutting_force(rng, turns, share)
    # The motor turns at about 1,500 r/min; it and the gear mesh hum even without load.
    hum = sum(rng.uniform(0.03, 0.15) * np.sin(2 * np.pi * order * turns) for order in (1, 22.1, 89, 178))

    rung = np.stack(
        [_ring(force, frequency * rng.lognormal(0, 0.04), damping) for frequency, damping in _MODES], axis=1
    )
    vibration = rung @ (_MODE_SHAPES * rng.lognormal(0, 0.15, (4, 3))) + (0.2 * force + hum)[:, None] * (1, 0.7, 0.5)
    vibration = vibration * rng.lognormal(0, 0.12, 3) + rng.normal(0, 0.1, (count, 3)) + (0, 0, 9.81)
    sound = rung @ (0.3, 0.5, 0.8, 1) + 0.15 * np.diff(force, prepend=force[0]) + hum
    audio = 0.04 * rng.lognormal(0, 0.2) * (sound + rng.normal(0, rng.uniform(0.1, 0.4), count))
    load = _lag(force, 0.08)[:: FAST_RATE // SLOW_RATE, None]
    current = np.hypot(rng.normal(1.0, 0.04), 0.15 + 0.35 * load) * rng.normal(1, 0.015, 3)
    return Signals(vibration, current + rng.normal(0, 0.012, current.shape), np.clip(audio, -1, 1)[:, None])


def write_run(folder: Path, signals: Signals) -> None:
    """Save a run as `vibration.csv`, `current.csv` and `audio.wav`."""
    import soundfile

    tables = (("vibration", "x,y,z", signals.vibration, FAST_RATE), ("current", "a,b,c", signals.current, SLOW_RATE))
    for name, header, values, rate in tables:
        table = np.c_[np.arange(len(values)) / rate, values]
        np.savetxt(file := io.BytesIO(), table, "%.5f", ",", header=f"time,{header}", comments="")
        write_bytes(folder / f"{name}.csv", file.getvalue())
    soundfile.write(file := io.BytesIO(), signals.audio, FAST_RATE, "PCM_16", format="WAV")
    write_bytes(folder / "audio.wav", file.getvalue())


def write_dataset(out: Path, count: int, seed: int) -> None:
    """Write `count` runs as `STATE/RUN/SENSOR`, taking the states in turn."""
    for (name, rng), state in zip(simulations(count, seed), cycle(ROCK_SHARE)):
        write_run(out / state / name, cutting_run(rng, state))
