"""What is measured in a window: each channel's level and spectrum, and how pairs of channels move together.

Scaling, negating or swapping channels only scales and reorders these features. So a fault can be undone in them,
without going back to the samples.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, combinations, pairwise, product

import numpy as np

from minekeras.tasks.cutting.rig import Expected, window_samples

MAINS = (50, 60)  # Hz.
_BANDS = 6
_FINE_BINS = 24  # A spectrum with fewer has no bands for the mains, and one band for its pairs.
_BANK = 6  # Channels. Those of a much wider sensor are paired only within banks of this many neighbours.


@lru_cache(maxsize=32)
def _taper(samples: int) -> np.ndarray:
    return np.hanning(samples + 2)[1:-1].astype(np.float32)


class SensorFeatures:
    """Measures one sensor's windows, given as series (n, channels, samples)."""

    def __init__(self, sensor: Expected, window: float) -> None:
        self.samples, count = window_samples(window, sensor.rate), len(sensor.channels)
        self.bins = max(1, self.samples // 2)
        # The low bands are the narrow ones, as a machine's power lies there.
        shares = np.linspace(0, 1, min(_BANDS, max(2, self.bins // 3)) + 1) ** 1.7
        edges = np.unique(np.round(self.bins * shares).astype(int)).tolist()
        self.broad = len(edges) - 1  # The first bands, which share the spectrum between them.
        fine = self.bins >= _FINE_BINS
        # Where the mains shows in the spectrum, once sampling has folded it down.
        folded = (abs(hertz - sensor.rate * round(hertz / sensor.rate)) for hertz in MAINS)
        self.mains = [round(hertz * self.samples / sensor.rate) - 1 for hertz in folded]
        bands = [*pairwise(edges), *((max(0, at - 1), at + 2) for at in self.mains if fine)]
        self._bands = np.zeros((self.bins, len(bands)), np.float32)
        for column, (low, high) in zip(self._bands.T, bands, strict=True):
            column[low:high] = 1 / len(column[low:high])
        self._halves = [slice(edges[3]), slice(edges[3], None)] if fine else [slice(None)]
        self.banks = [range(at, min(at + _BANK, count)) for at in range(0, count, _BANK)]
        self.banks = self.banks if count > _BANK + 2 else [range(count)]
        self.pairs = [pair for bank in self.banks for pair in combinations(bank, 2)]
        first, second = np.array(self.pairs, int).reshape(-1, 2).T
        self._cells = np.array([first, second, first]) * count + [first, second, second]  # Of a cross-spectral matrix.
        self.powers, self.couplings = len(bands) + 1, 2 * len(self._halves)  # For each channel, and for each pair.

    def spectrum(self, series: np.ndarray, level: np.ndarray) -> np.ndarray:
        """The same frequencies at any rate, as the window sets their spacing. Bin 0, the level, is left out."""
        swing = series - level[..., None]
        swing *= _taper(series.shape[2])
        found = np.fft.rfft(swing, max(2, series.shape[2]), norm="forward")[..., 1 : self.bins + 1]
        lacking = self.bins - found.shape[2]
        return np.pad(found, ((0, 0), (0, 0), (0, lacking)), "reflect") if lacking else found

    def measure(self, series: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Levels; each band's mean power and the highest power; and each pair's coherency, as real and imaginary."""
        level = series.sum(axis=2) / series.shape[2]
        spectrum = self.spectrum(series, level)
        power = np.abs(spectrum)
        power *= power
        bands = power.reshape(-1, self.bins) @ self._bands
        powers = np.concatenate([bands, power.max(axis=2).reshape(-1, 1)], axis=1)
        if not self.pairs:
            return level, powers.reshape(len(series), -1), level[:, :0]
        cross = np.empty((len(series), level.shape[1], level.shape[1], len(self._halves)), np.complex64)
        for number, half in enumerate(self._halves):
            np.vecdot(spectrum[:, None, :, half], spectrum[:, :, None, half], out=cross[..., number])
        own, other, between = cross.reshape(len(series), -1, len(self._halves)).take(self._cells, 1).swapaxes(0, 1)
        coherency = between * (1 / (np.sqrt(own.real) * np.sqrt(other.real) + 1e-30))
        return level, powers.reshape(len(series), -1), coherency.view(np.float32).reshape(len(series), -1)


class Features:
    """The features of all sensors in one row: levels, then powers, then couplings. Channels are numbered throughout."""

    def __init__(self, rig: Sequence[Expected], window: float) -> None:
        self.rig, self.parts = rig, [SensorFeatures(sensor, window) for sensor in rig]
        self.channels = [range(*ends) for ends in pairwise([0, *accumulate(len(sensor.channels) for sensor in rig)])]
        self.count = self.channels[-1].stop
        self.sensor_of = np.repeat(np.arange(len(rig)), [len(each) for each in self.channels])
        sensors = list(zip(self.parts, self.channels, strict=True))
        self.banks = [own[bank.start : bank.stop] for part, own in sensors for bank in part.banks]
        keys = [(channel, channel, 0) for channel in range(self.count)]
        keys += [(c, c, 1 + band) for part, own in sensors for c, band in product(own, range(part.powers))]
        self.powers = slice(self.count, len(keys))
        keys += [
            (own[i], own[j], n) for part, own in sensors for (i, j), n in product(part.pairs, range(part.couplings))
        ]
        self.first, self.second, self.slot = np.array(keys).T  # Each feature's channels, and which of theirs it is.
        self._places = np.zeros((self.count, self.count, self.slot.max() + 1), int)
        self._places[self.first, self.second, self.slot] = np.arange(len(keys))
        self._places[self.second, self.first, self.slot] = np.arange(len(keys))

    def measure(self, series: Sequence[np.ndarray]) -> np.ndarray:
        """(n, features) of each sensor's series."""
        measured = (part.measure(each) for part, each in zip(self.parts, series, strict=True))
        return np.concatenate([each for kind in zip(*measured, strict=True) for each in kind], axis=1, dtype=float)

    def logged(self, measured: np.ndarray, floors: np.ndarray) -> np.ndarray:
        """With the logarithms of the powers, which are nearer to a Gaussian. `floors` keep a flat channel finite."""
        features = measured.copy()
        features[..., self.powers] = np.log(measured[..., self.powers] + floors)
        return features

    def of_channel(self, channel: int) -> np.ndarray:
        """The places of a channel's level and powers."""
        return np.flatnonzero((self.first == channel) & (self.second == channel))

    def rewired(self, orders: np.ndarray, gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For rewirings (m, channels) that make channel c `gains[c]` times what `orders[c]` was: the feature that each
        feature then takes its value from, and the factor on it."""
        first, second = orders[:, self.first], orders[:, self.second]
        factors = gains[:, self.first] * gains[:, self.second]
        factors[:, : self.count] = gains
        mirrored = (first > second) & (self.slot % 2 == 1)  # The imaginary part says which of two channels leads.
        couplings = slice(self.powers.stop, None)
        factors[:, couplings] = (np.sign(factors) * np.where(mirrored, -1, 1))[:, couplings]
        return self._places[first, second, self.slot], factors

    def name(self, channels: Sequence[int]) -> str:
        """Some channels of one sensor, for a message."""
        number = self.sensor_of[channels[0]]
        return self.rig[number].spelled([channel - self.channels[number].start for channel in channels])
