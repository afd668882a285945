"""Simulated laser speckle images of coal and gangue on a belt.

Coal reflects at its surface, so its speckle is nearly fully developed, and its cleavage faces flare. Light enters
gangue and leaves it depolarised, as a sum of independent patterns with less contrast.
"""

from collections.abc import Iterable
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from minekeras.datasets.scenery import log_uniform, simulations, smooth_noise
from minekeras.io.classes import write_classes
from minekeras.tasks.detect.writing import write_sample

CLASSES = ["coal", "gangue"]
LUX = (140, 295, 450, 610, 770, 930)
ARRANGEMENTS = tuple(product((0, 1), repeat=2))  # The upper lump's class, and the lower one's.
_LASER = np.array([1, 0.1, 0.07], np.float32)  # A red diode, as the camera's three filters pass it.


def speckle(rng: np.random.Generator, shape: tuple[int, ...], grain: float, patterns: int = 1) -> np.ndarray:
    """The image of a rough surface in coherent light, with a mean intensity of 1.

    Random phases pass a round aperture in the Fourier plane, whose diameter is 1 / `grain` cycles a pixel. One
    pattern's intensity is exponential; the mean of several is gamma distributed, with a contrast of 1 / sqrt(patterns)
    (Goodman, "Speckle Phenomena in Optics").
    """
    aperture = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.fftfreq(shape[1])) <= 0.5 / grain
    fields = np.exp(2j * np.pi * rng.random((patterns, *shape), np.float32))
    return np.mean(np.abs(np.fft.ifft2(np.fft.fft2(fields) * aperture)) ** 2, axis=0) / np.float32(aperture.mean())


def _outline(rng: np.random.Generator, side: int, upper: bool) -> np.ndarray:
    """The mask of an angular lump in one half of the frame."""
    angles = (np.arange(9) + rng.uniform(-0.45, 0.45, 9)) * 2 * np.pi / 9 + rng.uniform(0, np.pi)
    radii = rng.uniform(0.7, 1.1, (9, 1)) * rng.uniform(0.1, 0.2) * [rng.uniform(0.8, 1.5), 1]
    centre = rng.uniform(0.3, 0.7), rng.uniform(0.22, 0.28) + (0 if upper else 0.5)
    corners = (centre + radii * np.c_[np.cos(angles), np.sin(angles)]) * side
    return cv2.fillPoly(np.zeros((side, side), np.uint8), [corners.round().astype(np.int32)], 1)


def _lump(rng: np.random.Generator, mask: np.ndarray, coal: bool, grain: float) -> tuple[np.ndarray, np.ndarray]:
    """A lump's diffuse reflectance, and the laser light that it returns."""
    shape, reach = mask.shape, max(mask.shape)
    facets = np.exp(0.22 * np.round(smooth_noise(rng, shape, reach / 2.5, reach / 2.5, 2) * 1.3))
    albedo = facets * (log_uniform(rng, 0.05, 0.13) if coal else log_uniform(rng, 0.08, 0.2))
    y, x = np.mgrid[: shape[0], : shape[1]] / np.array(shape)[:, None, None] - rng.uniform(0.35, 0.65, (2, 1, 1))
    beam = np.exp(-(x**2 + y**2) / (2 * rng.uniform(0.2, 0.4) ** 2))
    light = albedo * beam * speckle(rng, shape, grain, int(rng.integers(1, 3) if coal else rng.integers(3, 8)))
    if coal:
        glints = (rng.random(shape) < rng.uniform(0, 10) / mask.size) * beam * rng.uniform(4, 25)
        light += sum(cv2.GaussianBlur(glints, (0, 0), spread * grain) for spread in (0.4, 1.5))
    return albedo, cv2.GaussianBlur(light.astype(np.float32), (0, 0), 0.3 if coal else rng.uniform(0.3, 0.7))


def speckle_scene(
    rng: np.random.Generator, side: int = 512, lumps: Iterable[int] = (0, 1), lux: float = LUX[2]
) -> tuple[np.ndarray, np.ndarray]:
    """An RGB frame with an upper and a lower lump of these classes, and their (2, 5) boxes."""
    shape, grain = (side, side), max(2.0, side / 160) * rng.uniform(1, 1.3)
    wear = 0.15 * smooth_noise(rng, shape, side / 30, side) + 0.15 * smooth_noise(rng, shape, side / 5, side / 5, 5)
    reflectance, laser, boxes = rng.uniform(0.03, 0.07) * np.exp(wear), np.zeros(shape, np.float32), []
    for place, index in enumerate(lumps):
        mask = _outline(rng, side, place == 0)
        left, top, width, height = cv2.boundingRect(mask)
        part = np.s_[top : top + height, left : left + width]
        shadow = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), side / 80)
        reflectance *= 1 - 0.7 * np.roll(shadow, side // 80, axis=1) * (1 - mask)
        for canvas, values in zip((reflectance, laser), _lump(rng, mask[part], index == 0, grain), strict=True):
            np.copyto(canvas[part], values, where=mask[part] > 0)
        boxes.append([left, top, left + width, top + height, index])
    exposed = (reflectance * lux / 700)[..., None] + (laser * rng.uniform(2.5, 5))[..., None] * _LASER
    exposed += rng.standard_normal(exposed.shape, np.float32) * np.sqrt(exposed * 2e-4 + 2e-6)
    return (np.clip(exposed, 0, 1) ** (1 / 2.2) * 255).round().astype(np.uint8), np.array(boxes, float)


def write_dataset(out: Path, count: int, seed: int, side: int = 512) -> None:
    """Write `images/`, `labels/` and `classes.txt`. Every 24 images hold each arrangement at each light level."""
    for number, (name, rng) in enumerate(simulations(count, seed)):
        lumps, lux = ARRANGEMENTS[number % 4], LUX[(number + number // 12) % 6]
        write_sample(out, name, *speckle_scene(rng, side, lumps, lux))
    write_classes(out, CLASSES)
