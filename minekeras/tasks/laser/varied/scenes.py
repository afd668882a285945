"""What varied beams are seen against, and how it is lit. Light is float32 RGB and linear, and 1 is white."""

import cv2
import numpy as np

from minekeras.datasets.scenery import log_uniform, smooth_noise
from minekeras.imaging.scaling import resize
from minekeras.tasks.laser.roadway import Viewpoint, roadway
from minekeras.tasks.laser.varied.canvas import Canvas, paint
from minekeras.tasks.laser.varied.decoys import add_decoys, add_tube_lamp, shelves

_FINEST = 1216  # A narrower frame's surfaces are drawn at twice its size, so that their edges can be as fine as beams.
_FIELD = 48  # The width at which slowly changing light is worked out.


def _part(rng: np.random.Generator, photograph: np.ndarray, width: int, height: int) -> np.ndarray:
    """A photograph, moved, turned and mirrored at its edges, and sometimes in other colours."""
    fitting = max(width / photograph.shape[1], height / photograph.shape[0]) * log_uniform(rng, 0.6, 1.4)
    image = resize(photograph, *(max(1, round(side * min(1, fitting))) for side in photograph.shape[1::-1]))
    degrees = rng.choice((rng.normal(0, 3), 90 + rng.normal(0, 3), rng.uniform(0, 360)), p=(0.55, 0.15, 0.3))
    matrix = cv2.getRotationMatrix2D((0, 0), degrees, max(1, fitting)) * np.array([rng.choice((-1, 1)), 1, 1])
    matrix[:, 2] = np.array([width, height]) / 2 - matrix[:, :2] @ (rng.uniform(0.3, 0.7, 2) * image.shape[1::-1])
    colours = np.eye(3)[rng.permutation(3)] if rng.random() < 0.4 else np.eye(3)
    image = cv2.transform(image, (colours - 1 / 3) * log_uniform(rng, 0.7, 1.7) + 1 / 3)
    return cv2.warpAffine(image, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def surfaces(
    rng: np.random.Generator, view: Viewpoint, width: int, height: int, photograph: np.ndarray | None
) -> np.ndarray:
    """A photograph, a roadway or a wall, with furniture and decoys, in white light. Levels are 0 to 1, as displayed."""
    kind, zoom = rng.random(), 2 if width < _FINEST else 1
    if photograph is not None and kind < 0.8:
        ground, furnished = _part(rng, photograph, width, height), 0.2
    elif rng.random() < 0.45:
        tunnel = roadway(rng, view, width, height)
        ground, furnished = cv2.convertScaleAbs(tunnel, alpha=rng.uniform(50, 110) / tunnel.mean()), 0.05
    else:
        ground, furnished = np.full((height, width, 3), np.minimum(paint(rng, 0.1), 255), np.uint8), 0.8
    canvas = Canvas(cv2.resize(ground, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC))
    if rng.random() < furnished:
        shelves(canvas, rng)
    add_decoys(canvas, rng)
    for _ in range(rng.poisson(0.2)):
        add_tube_lamp(canvas, rng)
    across, down = (width * log_uniform(rng, 0.003, 0.04) for _ in range(2))
    grain = np.exp(log_uniform(rng, 0.008, 0.1) * smooth_noise(rng, (height, width), across, down, 2)) / 255
    return np.asarray(resize(canvas.image, width, height) * cv2.merge([grain] * 3))


def _wash(rng: np.random.Generator, shape: tuple[int, int], zoom: float, sources: list[np.ndarray]) -> np.ndarray:
    """The lasers' scattered light: everywhere a little, and more around each source. Its mean is 1."""
    y, x = np.indices(shape, np.float32)
    light = np.full(shape, log_uniform(rng, 0.02, 1))
    for across, down in [*sources, rng.random(2) * shape[::-1] * zoom]:
        squared = ((x - across / zoom) ** 2 + (y - down / zoom) ** 2) / (_FIELD * log_uniform(rng, 0.03, 0.25)) ** 2
        light += log_uniform(rng, 0.3, 3) / (1 + squared) ** 1.5
    return np.asarray(light / light.mean())


def lit(rng: np.random.Generator, scene: np.ndarray, colour: np.ndarray, sources: list[np.ndarray]) -> np.ndarray:
    """The light from `surfaces`: under lamps, or in the dark, with only lasers of a `colour` at `sources`."""
    height, width = scene.shape[:2]
    shape, dark = (max(2, round(_FIELD * height / width)), _FIELD), rng.random() < 0.4
    lamps = np.exp(rng.uniform(0, 0.7) * smooth_noise(rng, shape, 25, 25, 2))[..., None] * rng.uniform(0.85, 1.15, 3)
    wash = _wash(rng, shape, width / _FIELD, sources)[..., None] * (
        np.maximum(colour, 0) + log_uniform(rng, 0.003, 0.1)
    )
    if dark:
        wash *= min(log_uniform(rng, 0.012, 3), rng.uniform(1, 2))
        light = wash + lamps * wash.max(axis=2).mean() * log_uniform(rng, 0.002, 0.4)
    else:
        wash *= log_uniform(rng, 0.003, 0.3)
        light = (wash + lamps) * min(log_uniform(rng, 0.08, 3.5), rng.uniform(0.9, 1.5))
    reflected = scene * scene
    if dark and rng.random() < 0.5:  # Edges are rounded, so some part of each mirrors a source.
        grey, (dx, dy) = cv2.cvtColor(scene, cv2.COLOR_RGB2GRAY), rng.normal(0, 1, 2)
        slope = cv2.addWeighted(cv2.Scharr(grey, -1, 1, 0), dx / 16, cv2.Scharr(grey, -1, 0, 1), dy / 16, 0)
        slope = np.minimum(np.abs(slope) * max(1, width / 608), 0.5)
        reflected += cv2.merge([slope * slope * log_uniform(rng, 0.7, 6)] * 3)
    return np.asarray(reflected * cv2.resize(light.astype(np.float32), (width, height)))
