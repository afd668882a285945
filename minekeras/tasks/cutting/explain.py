"""The pictures that `cutting` adds to a run's report."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import cv2
import keras
import numpy as np

from minekeras.networks.calls import KerasNetwork, call_model
from minekeras.reports.pages import curves
from minekeras.runs.graph import Engine
from minekeras.tasks.cutting.analysis import add_noise, channel_correlation, grad_cam
from minekeras.tasks.cutting.data import LabelledRecording
from minekeras.tasks.cutting.drawing import heat_table, write
from minekeras.tasks.cutting.plan import Plan
from minekeras.tasks.cutting.windowing import labelled_windows
from minekeras.tasks.cutting.windows import resample, take

SNRS = (-6, -4, -2, 0, 6, 12, 20, 30)
_MOST_WINDOWS, _MOST_VALUES, _MOST_CLASSES = 400, 8_000_000, 8
Figure = tuple[np.ndarray, str]


def spread_windows(
    plan: Plan, classes: list[str], samples: Sequence[LabelledRecording], most: int = _MOST_WINDOWS
) -> tuple[list[np.ndarray], np.ndarray]:
    """Evenly spread windows of each sensor, at the sensor's own rate, and their classes."""
    each = max(2, min(most, _MOST_VALUES // plan.window_values) // len(samples))
    parts, labels = [], []
    for sample in samples:
        found = labelled_windows(sample, plan.sensors, plan.window, plan.step)
        if len(found.starts):
            picked = np.unique(np.linspace(0, len(found.starts) - 1, each).astype(int))
            raw = (
                take(s.values, firsts[picked], n)
                for s, firsts, n in zip(found.sensors, found.firsts, found.counts, strict=True)
            )
            parts.append([resample(each, count) for each, count in zip(raw, plan.raw_samples, strict=True)])
            labels += [classes.index(sample.spans[index].label) for index in found.spans[picked]]
    return [np.concatenate(arrays) for arrays in zip(*parts, strict=True)], np.array(labels, int)


def _confusion(classes: list[str], scores: dict[str, Any]) -> Figure:
    counts = np.array(list(scores["confusion"].values()))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return heat_table(shares, counts.astype(str).tolist(), classes, classes), "Confusion: true rows, predicted columns."


def noisy_accuracy(network: Engine, plan: Plan, raw: list[np.ndarray], labels: np.ndarray, snr_db: float) -> float:
    """The accuracy on `spread_windows` with white noise on every sensor."""
    rng = np.random.default_rng(0)
    logits = network(*plan.arrange([add_noise(windows, snr_db, rng) for windows in raw]))[0]
    return float(np.mean(np.argmax(logits, axis=1) == labels))


def correlation_strength(features: np.ndarray) -> tuple[np.ndarray, float]:
    """The magnitude of the correlation between the channels of some windows' features, and its mean over all pairs."""
    strength = np.abs(channel_correlation(features)).clip(max=1)
    return strength, float(strength[~np.eye(len(strength), dtype=bool)].mean())


def probe(model: keras.Model, layer: str) -> keras.Model:
    """The model as far as this layer."""
    return keras.Model(model.input, model.get_layer(layer).output)


def _noise_sweep(model: keras.Model, plan: Plan, raw: list[np.ndarray], labels: np.ndarray) -> Figure:
    accuracy = partial(noisy_accuracy, KerasNetwork(model), plan, raw, labels)
    found = [accuracy(snr) for snr in SNRS]
    figures = ", ".join(f"{snr} dB {value:.3f}" for snr, value in zip(SNRS, found, strict=True))
    caption = (
        f"Accuracy on {len(labels)} windows with white noise on every sensor: {figures}, none {accuracy(np.inf):.3f}."
    )
    return curves("SNR (dB)", SNRS, {"accuracy": found}), caption


def _correlation(model: keras.Model, inputs: list[np.ndarray], layers: list[str]) -> Figure:
    panels, means = [], []
    for name in layers:
        (features,) = call_model(probe(model, name), [batch[:: -(-len(batch) // 64)] for batch in inputs])
        strength, mean = correlation_strength(np.array(features))
        means.append(f"{name} {mean:.3f}")
        shades = cv2.resize((255 * strength).astype(np.uint8), (256, 256), interpolation=cv2.INTER_NEAREST)
        panels.append(
            np.pad(
                cv2.applyColorMap(shades, cv2.COLORMAP_VIRIDIS)[..., ::-1],
                [(6, 6), (6, 6), (0, 0)],
                constant_values=255,
            )
        )
    return np.hstack(
        panels
    ), f"Correlation between feature channels, from 0 (dark) to 1. Mean magnitude: {', '.join(means)}."


def _sensor_heat(
    model: keras.Model, plan: Plan, inputs: list[np.ndarray], labels: np.ndarray, layers: list[str]
) -> np.ndarray:
    """Grad-CAM as (windows, sensors, time)."""
    if plan.audio is None:
        return np.stack([maps.mean(axis=2) for maps in grad_cam(model, inputs, labels, layers)], axis=1)
    # The first stage is the last whose columns still belong to one sensor more than to its neighbours.
    (maps,) = grad_cam(model, inputs, labels, layers[:1])
    columns = np.array([cv2.resize(each, (inputs[0].shape[2], len(each))) for each in maps])
    edges = np.cumsum([3 if len(sensor.channels) == 1 else len(sensor.channels) for sensor in plan.sensors])[:-1]
    return np.stack([part.mean(axis=2) for part in np.split(columns, edges, axis=2)], axis=1)


def _heat_strips(plan: Plan, raw: list[np.ndarray], heat: np.ndarray, index: int, title: str) -> np.ndarray:
    """One window: each sensor's first channel over its heat."""
    canvas = np.full((26 + 54 * len(raw), 270, 3), 255, np.uint8)
    write(canvas, title, 4, 18)
    for row, (sensor, windows) in enumerate(zip(plan.sensors, raw, strict=True)):
        strip = canvas[26 + 54 * row : 76 + 54 * row, 4:264]
        warmth = cv2.resize(heat[index, row][None] / (heat[index].max() + 1e-12), (260, 50))
        strip[:] = 245 - warmth[..., None] * np.array([0, 130, 220])
        trace = windows[index, :, 0]
        points = np.c_[np.linspace(0, 259, len(trace)), 47 - 32 * (trace - trace.min()) / (np.ptp(trace) + 1e-12)]
        cv2.polylines(
            canvas, [(points + np.array([4, 26 + 54 * row])).astype(np.int32)], False, (40, 60, 110), 1, cv2.LINE_AA
        )
        write(canvas, sensor.name, 6, 40 + 54 * row)
    return canvas


def figures(
    model: keras.Model, plan: Plan, classes: list[str], validation: Sequence[LabelledRecording], scores: dict[str, Any]
) -> Iterator[Figure]:
    """Confusion matrix, noise sweep, channel correlation and Grad-CAM, from windows of unseen recordings."""
    raw, labels = spread_windows(plan, classes, validation)
    if not len(labels):
        return
    inputs, layers = plan.arrange(raw), [f"features{n + 1}" for n in range(3 if plan.audio else len(plan.sensors))]
    yield _confusion(classes, scores)
    yield _noise_sweep(model, plan, raw, labels)
    yield _correlation(model, inputs, layers)

    heat, shown = (
        _sensor_heat(model, plan, inputs, labels, layers),
        np.unique(labels),
    )
    totals = np.array([heat[labels == label].sum(axis=(0, 2)) for label in shown])
    shares = totals / (totals.sum(axis=1, keepdims=True) + 1e-12)
    cells, names = [[f"{share:.0%}" for share in row] for row in shares], [classes[label] for label in shown]
    yield (
        heat_table(shares, cells, names, [s.name for s in plan.sensors]),
        "Grad-CAM: each sensor's share, by true class.",
    )
    middles = [int(np.flatnonzero(labels == label)[np.sum(labels == label) // 2]) for label in shown[:_MOST_CLASSES]]
    strips = [_heat_strips(plan, raw, heat, index, classes[labels[index]]) for index in middles]
    yield np.hstack(strips), "Grad-CAM over time (orange) on one window of each class."
