"""Simulated mining faces: a coal seam between roof and floor rock, under cap lamps.

It models dipping and faulted seams, rock partings, pick marks, lamp cones, wet glare, dust and sensor noise.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from minekeras.console import counted

FACE_CLASSES = ("rock", "coal")


def simulations(count: int, seed: int) -> Iterator[tuple[str, np.random.Generator]]:
    """A file name and a generator of its own for each sample, under a progress bar."""
    for index in counted(range(count), "simulating", count):
        yield f"simulated_{index:05d}", np.random.default_rng([seed, index])


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """A random number whose logarithm is uniform."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def smooth_noise(
    rng: np.random.Generator, shape: tuple[int, ...], across: float, down: float, octaves: int = 3
) -> np.ndarray:
    """Smooth noise of unit spread, whose largest features are `across` x `down` pixels."""
    total = np.zeros(shape, np.float32)
    for octave in range(octaves):
        cells = [int(side / max(1, size / 2**octave)) + 2 for side, size in zip(shape, (down, across), strict=True)]
        coarse = rng.standard_normal(cells, np.float32)
        total += cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC) * 0.6**octave
    return total / (total.std() + 1e-6)


def _strata(rng: np.random.Generator, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's depth in the bedding (about 0 to 1 from top to bottom), and whether it is coal."""
    height, width = x.shape

    def wave(size: float, amount: float) -> np.ndarray:
        return amount * smooth_noise(rng, (1, width), width * size, 1, octaves=5)

    depth = y / height + rng.normal(0, 0.12) * (x / width - 0.5) + wave(0.5, 0.025)
    if rng.random() < 0.25:  # A fault throws one side down.
        depth += rng.uniform(-0.12, 0.12) * (x > rng.uniform(0.2, 0.8) * width + rng.normal(0, 0.4) * (y - height / 2))
    roof = rng.uniform(0.12, 0.5)
    floor = roof + rng.uniform(0.3, 0.8)
    coal = (depth > roof + wave(0.15, 0.008)) & (depth < floor + wave(0.3, 0.015))
    for _ in range(rng.integers(3)):  # Partings thicken and pinch out.
        coal &= np.abs(depth - rng.uniform(roof + 0.08, floor - 0.08)) > rng.uniform(0.008, 0.03) + wave(0.4, 0.008)
    return depth, coal


def _surface(
    rng: np.random.Generator, x: np.ndarray, depth: np.ndarray, coal: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The face's colour, and its relief."""
    shape, unit = x.shape, max(x.shape) / 640
    rows = (depth * shape[0]).astype(np.float32)
    bedding = cv2.remap(
        smooth_noise(rng, shape, 250 * unit, 9 * unit), x, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
    )
    rock = rng.uniform(0.16, 0.42) * np.exp(0.14 * bedding + 0.12 * smooth_noise(rng, shape, 70 * unit, 50 * unit, 5))
    seam = rng.uniform(0.04, 0.1) * np.exp(0.2 * bedding + 0.25 * smooth_noise(rng, shape, 7 * unit, 5 * unit))
    dusted = np.clip(0.3 * smooth_noise(rng, shape, 120 * unit, 160 * unit, 4) + rng.uniform(-0.1, 0.25), 0, 0.7)
    share = cv2.GaussianBlur(coal.astype(np.float32), (0, 0), unit)
    albedo = (share * seam + (1 - share) * rock) * (1 - dusted) + 0.11 * dusted
    tint = 1 + (1 - share)[..., None] * rng.uniform(0, 0.2) * np.array([1, 0, -1], np.float32)
    blocks = np.round(smooth_noise(rng, shape, 14 * unit, 9 * unit, 2) * 1.5)
    picks = np.sin(
        (x + 60 * unit * depth**2) / (rng.uniform(3, 7) * unit) + smooth_noise(rng, shape, 90 * unit, 200 * unit)
    )
    relief = 0.5 * share * blocks + smooth_noise(rng, shape, 30 * unit, 22 * unit, 5) + rng.uniform(0, 0.7) * picks
    return albedo[..., None] * tint, cv2.GaussianBlur((relief * unit).astype(np.float32), (0, 0), 0.7 * unit)


def mining_face(
    rng: np.random.Generator, width: int = 640, height: int = 384, floodlit: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """One simulated RGB frame, and its mask of indices into `FACE_CLASSES`.

    A `floodlit` face is evenly lit, well exposed and free of noise.
    """
    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    depth, coal = _strata(rng, x, y)
    colour, relief = _surface(rng, x, depth, coal)
    slope_x, slope_y = (cv2.Sobel(relief, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    wet = np.clip(smooth_noise(rng, x.shape, width / 5, height / 1.5) + rng.uniform(-1.5, 0.5), 0, 1)

    radiance = colour * (1.0 if floodlit else rng.uniform(0.03, 0.2))
    for _ in range(rng.integers(1, 4)):  # A cap lamp is beside the camera, so facets that face it glint.
        dx, dy = (rng.uniform(0.1, 0.9) * width - x) / width, (rng.uniform(0.2, 0.8) * height - y) / width
        cone = np.exp(-(dx**2 + dy**2) / (2 * rng.uniform(0.12, 0.35) ** 2)) / (1 + dx**2 + dy**2)
        facing = (1 - slope_x * dx - slope_y * dy) / np.sqrt((1 + slope_x**2 + slope_y**2) * (1 + dx**2 + dy**2))
        facing = np.clip(facing, 0, 1)
        glare = (0.01 + 0.07 * coal + 0.45 * wet) * facing**120
        haze = rng.uniform(0, 0.05) * np.exp(0.5 * smooth_noise(rng, x.shape, width / 3, height / 2))
        lit = colour * (facing**2 * (1 - 0.35 * wet))[..., None] + (glare + haze)[..., None]
        radiance = radiance + lit * cone[..., None] * rng.uniform(0.9, 1.1, 3)

    exposed = radiance * (0.65 if floodlit else rng.uniform(0.15, 0.8)) / np.percentile(radiance, 97)
    exposed = cv2.GaussianBlur(exposed.astype(np.float32), (0, 0), rng.uniform(0.4, 1.2))
    if not floodlit:
        exposed += rng.standard_normal(exposed.shape, np.float32) * np.sqrt(exposed * rng.uniform(1e-4, 1e-3) + 2e-6)
    return (np.clip(exposed, 0, 1) ** (1 / 2.2) * 255).round().astype(np.uint8), coal.astype(np.uint8)
