"""What a simulated beam is seen against. Images are float32 RGB from 0 to 1."""

from dataclasses import dataclass

import cv2
import numpy as np

from minekeras.datasets.scenery import log_uniform, smooth_noise
from minekeras.imaging.scaling import resize

_DRAWN_WIDTH = 640  # The roadway is drawn at most this wide, and then enlarged.


@dataclass(frozen=True)
class Viewpoint:
    """A pinhole camera that looks along a roadway. In metres, x is across, y down and z along it."""

    centre: np.ndarray  # The vanishing point, in pixels.
    focal: float
    roll: float

    @property
    def rotation(self) -> np.ndarray:
        return np.array([[np.cos(self.roll), np.sin(self.roll)], [-np.sin(self.roll), np.cos(self.roll)]])

    def project(self, points: np.ndarray) -> np.ndarray:
        """Points (x, y, z) to pixels."""
        return np.asarray(self.centre + self.focal * (points[:, :2] / points[:, 2:]) @ self.rotation)


def roadway(rng: np.random.Generator, view: Viewpoint, width: int, height: int) -> np.ndarray:
    """A rectangular roadway with rough walls, supports and a row of lamps, fading into dust."""
    zoom = max(1, width / _DRAWN_WIDTH)
    pixels = np.moveaxis(np.indices((round(height / zoom), round(width / zoom)))[::-1], 0, -1) * zoom
    rays = ((pixels - view.centre) @ view.rotation.T / view.focal).astype(np.float32)
    walls = rng.uniform((1.5, 1), (3, 2)).astype(np.float32)
    depth = 1 / np.maximum(np.maximum(np.abs(rays[..., 0]) / walls[0], np.abs(rays[..., 1]) / walls[1]), 0.01)
    around = np.abs(np.arctan2(rays[..., 0], rays[..., 1])) * 80
    rock = cv2.remap(
        smooth_noise(rng, (256, 256), 24, 24, 5), around, depth * 30, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
    )
    supports = (depth / rng.uniform(0.7, 1.5)) % 1 < 0.12
    lamps = 0.6 + 0.4 * np.cos(depth * 2 * np.pi / rng.uniform(6, 15))
    lit = np.exp(0.3 * rock) * (1 + rng.uniform(-0.5, 0.8) * supports) * lamps / (1 + (depth / 12) ** 2)
    clear = np.exp(-depth / log_uniform(rng, 8, 60))
    grey = (lit * clear + rng.uniform(0.1, 0.6) * (1 - clear)) * log_uniform(rng, 0.05, 0.5)
    return resize((grey[..., None] * rng.uniform(0.85, 1.15, 3)).astype(np.float32), width, height)


def backdrop(rng: np.random.Generator, photograph: np.ndarray, width: int, height: int) -> np.ndarray:
    """A random part of a photograph, perhaps mirrored, and often dimmed."""
    size = np.array(photograph.shape[1::-1])
    extent = np.maximum(size * rng.uniform(0.55, 1, 2), 1).astype(int)
    x, y = rng.integers(size - extent + 1)
    part = resize(photograph[y : y + extent[1], x : x + extent[0]][:, :: rng.choice((-1, 1))].copy(), width, height)
    return part * (min(log_uniform(rng, 0.15, 1.3), 0.95) * rng.uniform(0.94, 1.06, 3) / 255).astype(np.float32)


def _glow(image: np.ndarray, rng: np.random.Generator, colour: np.ndarray) -> None:
    """A lamp with its glare."""
    height, width = image.shape[:2]
    radius, (x, y) = log_uniform(rng, 0.004, 0.05) * width, rng.random(2) * (width, height)
    rows, columns = (
        slice(max(0, int(at - 8 * radius)), min(n, int(at + 8 * radius))) for at, n in ((y, height), (x, width))
    )
    down, across = np.ogrid[rows, columns]
    squared = (((across - x) / radius) ** 2 + ((down - y) / (radius * log_uniform(rng, 0.6, 1))) ** 2).astype(
        np.float32
    )
    light = np.exp(-np.minimum(squared ** log_uniform(rng, 1, 4), 30)) + rng.uniform(0, 0.3) * np.exp(-squared / 9)
    image[rows, columns] += light[..., None] * (colour * log_uniform(rng, 0.4, 4)).astype(np.float32)


def _stroke(image: np.ndarray, points: np.ndarray, colour: np.ndarray, thickness: float) -> None:
    """Paint an opaque, smooth-edged line through points."""
    cover: np.ndarray = np.zeros(image.shape[:2], np.uint8)
    cv2.polylines(
        cover, [np.round(points * 16).astype(np.int32)], False, (255,), max(1, round(thickness)), cv2.LINE_AA, 4
    )
    rows, columns = np.divmod(np.flatnonzero(cover), cover.shape[1])
    share = cover[rows, columns, None] / 255 * min(1, thickness)
    image[rows, columns] += (colour - image[rows, columns]) * share


def add_clutter(image: np.ndarray, rng: np.random.Generator) -> None:
    """Things that are not beams: pipes and cables, sagging red hoses, red signs, lamps and red warning lights."""
    size = np.array(image.shape[1::-1])
    for _ in range(rng.integers(5)):
        level, yellow = log_uniform(rng, 0.05, 1), rng.uniform(-0.15, 0.5) * (rng.random() < 0.4)
        colour = level * np.array([1, 1 - 0.1 * yellow, 1 - yellow])
        _stroke(image, rng.uniform(-0.3, 1.3, (2, 2)) * size, colour, log_uniform(rng, 0.0008, 0.02) * size[0])
    red = np.array([1, *rng.uniform(0.03, 0.3) * rng.uniform(0.7, 1.3, 2)])
    if rng.random() < 0.2:
        angles = rng.uniform(0, 7) + np.linspace(0, rng.uniform(1.5, 4), 40)
        arc = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(0.04, 0.16) * size[0]
        _stroke(
            image, rng.random(2) * size + arc, red * rng.uniform(0.2, 0.7), log_uniform(rng, 0.002, 0.012) * size[0]
        )
    if rng.random() < 0.25:
        sign = (rng.random(2) * size).tolist(), (rng.uniform(0.03, 0.2, 2) * size[0]).tolist(), rng.uniform(0, 180)
        cv2.fillConvexPoly(image, cv2.boxPoints(sign).astype(np.int32), (red * rng.uniform(0.2, 0.8)).tolist())
    for _ in range(rng.integers(6)):
        _glow(image, rng, red if rng.random() < 0.5 else np.array([1, rng.uniform(0.85, 1), rng.uniform(0.6, 1.1)]))
