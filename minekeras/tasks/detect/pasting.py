"""New scenes from few: one image's objects, blended into another.

The idea is from "Cut, Paste and Learn: Surprisingly Easy Synthesis for Instance Detection".
"""

from collections.abc import Callable

import cv2
import numpy as np

from minekeras.datasets.scenery import log_uniform
from minekeras.scores.boxes import areas, intersections
from minekeras.tasks.detect.augment import Scene, Size, cut_mix, varied, warp

MARGIN = 0.05  # Of the scene's longer side: how far round a box its own background fades into the new one.
COVERED = 0.3  # The most of any box that a pasted object may hide.
GAIN = 3  # The most by which an object is brightened or dimmed.
PLACES = 8  # Tried for each object.
PASTED = 2  # Objects, into half of the scenes.


def _feather(start: int, end: int, edges: np.ndarray, margin: float) -> np.ndarray:
    """For the pixels from `start` to `end`: 1 between the two `edges`, falling to 0 over `margin`."""
    centres = np.arange(start, end, dtype=np.float32) + 0.5
    return np.clip(1 + np.minimum(centres - edges[0], edges[1] - centres) / margin, 0, 1).astype(np.float32)


def paste(scene: Scene, donor: Scene, rng: np.random.Generator) -> Scene:
    """The scene with one of the donor's objects, mirrored, scaled and lit to match, where it hides little."""
    (image, boxes), size = scene, np.array(scene[0].shape[1::-1])
    if not len(donor[1]):
        return scene
    box, linear = rng.choice(donor[1]), np.diag(log_uniform(rng, 0.7, 1.3) * rng.choice((-1, 1), 2))
    sides, margin = np.abs(linear) @ (box[2:4] - box[:2]), max(1.0, MARGIN * size.max())
    corners = rng.random((PLACES, 2)) * (size - sides)
    places = np.hstack([corners, corners + sides])
    hidden = (intersections(places, boxes) / areas(boxes)).max(axis=1, initial=0)
    if hidden.min() > COVERED:
        return scene
    place = places[hidden.argmin()]
    middle = (place[:2] + place[2:]) / 2 + linear @ (np.divide(donor[0].shape[1::-1], 2) - (box[:2] + box[2:4]) / 2)
    moved = warp(donor, (size[0], size[1]), linear, middle)
    limits = np.tile(size, 2)
    left, top, right, bottom = np.clip(place + margin * np.array([-1, -1, 1, 1]), 0, limits).astype(int)
    share = np.outer(_feather(top, bottom, place[1::2], margin), _feather(left, right, place[::2], margin))
    old, new = image[top:bottom, left:right], moved[0][top:bottom, left:right]
    rim = (share < 1).view(np.uint8)
    gain = np.clip((sum(cv2.mean(old, rim)) + 1) / (sum(cv2.mean(new, rim)) + 1), 1 / GAIN, GAIN)
    mixed, boxes = cut_mix(scene, moved, np.clip(place.round(), 0, limits).astype(int).tolist())
    mixed[top:bottom, left:right] = cv2.blendLinear(cv2.convertScaleAbs(new, alpha=gain), old, share, 1 - share)
    return mixed, boxes


def with_pasting(scene: Scene, another: Callable[[], Scene], size: Size, rng: np.random.Generator) -> Scene:
    """`varied`, of scenes that may have been given other scenes' objects."""

    def richer(scene: Scene) -> Scene:
        for _ in range(PASTED * (rng.random() < 0.5)):
            scene = paste(scene, another(), rng)
        return scene

    return varied(richer(scene), lambda: richer(another()), size, rng)
