"""Augmentation that carries boxes along. A scene is an RGB `uint8` image and its (n, 5) boxes."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from minekeras.datasets.scenery import log_uniform
from minekeras.imaging.contrast import clahe, gamma_correct
from minekeras.imaging.scaling import resize
from minekeras.io.images import read_image
from minekeras.scores.boxes import areas, intersections
from minekeras.tasks.detect.data import BoxedImage

Scene = tuple[np.ndarray, np.ndarray]
Size = tuple[int, int]
VISIBLE = 0.2  # A box that shows less of itself is dropped.


def scaled_scene(sample: BoxedImage, width: int, height: int) -> Scene:
    """A sample's image and boxes at this size."""
    return resize(read_image(sample.image), width, height), sample.shares * [width, height, width, height, 1]


def move_boxes(boxes: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Boxes under a 2x3 affine map of pixel edges.

    Each becomes the box around its inscribed ellipse ("Towards Rotation Invariance in Object Detection"). That is exact
    for flips, scaling and quarter turns; at other angles the box around the corners would be up to twice too large.
    """
    centres = (boxes[:, :2] + boxes[:, 2:4]) / 2 @ matrix[:, :2].T + matrix[:, 2]
    halves = np.sqrt(np.square((boxes[:, 2:4] - boxes[:, :2]) / 2) @ np.square(matrix[:, :2]).T)
    return np.hstack([centres - halves, centres + halves, boxes[:, 4:]])


def clip_boxes(boxes: np.ndarray, window: Sequence[float]) -> np.ndarray:
    """The boxes as far as they show in a window of left, top, right and bottom."""
    shown = boxes.copy()
    shown[:, :4] = np.clip(boxes[:, :4], [*window[:2]] * 2, [*window[2:]] * 2)
    return shown[(areas(shown) >= VISIBLE * areas(boxes)) & (shown[:, 2:4] - shown[:, :2] >= 1).all(axis=1)]


def warp(scene: Scene, size: Size, linear: np.ndarray, centre: Sequence[float] | np.ndarray) -> Scene:
    """The scene under a 2x2 map, with its middle at `centre` of a canvas of `size` in its mean colour."""
    image, boxes = scene
    matrix = np.column_stack([linear, centre - linear @ image.shape[1::-1] / 2])
    of_centres = np.column_stack([linear, matrix[:, 2] + (linear.sum(axis=1) - 1) / 2])
    moved = cv2.warpAffine(image, of_centres, size, borderValue=cv2.mean(image))
    return moved, clip_boxes(move_boxes(boxes, matrix), (0, 0, *size))


def rotate(scene: Scene, degrees: float) -> Scene:
    """The scene turned anticlockwise about its middle."""
    height, width = scene[0].shape[:2]
    return warp(scene, (width, height), cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2], (width / 2, height / 2))


def fitted(scene: Scene, size: Size) -> Scene:
    """The whole scene in the middle of a canvas, shrunk if it must be."""
    zoom = min(1, *np.divide(size, scene[0].shape[1::-1]))
    return scene if scene[0].shape[1::-1] == size else warp(scene, size, np.eye(2) * zoom, np.divide(size, 2))


def mosaic(scenes: Sequence[Scene], size: Size, meeting: Size, linears: Sequence[np.ndarray]) -> Scene:
    """Four scenes, each under its 2x2 map, whose corners touch at `meeting`."""
    canvas, boxes = np.empty((size[1], size[0], 3), np.uint8), []
    for number, (scene, linear) in enumerate(zip(scenes, linears, strict=True)):
        after = np.array([number % 2, number // 2], bool)
        start, end = np.where(after, meeting, 0), np.where(after, size, meeting)
        centre = meeting - start + np.where(after, 0.5, -0.5) * (np.abs(linear) @ scene[0].shape[1::-1])
        canvas[start[1] : end[1], start[0] : end[0]], shown = warp(scene, tuple(end - start), linear, centre)
        boxes.append(shown + np.array([*start, *start, 0]))
    return canvas, np.vstack(boxes)


def cut_mix(scene: Scene, other: Scene, window: Sequence[int]) -> Scene:
    """The scene with a window of another of its size pasted in.

    A box loses a side that the window covers from end to end, and is dropped if little of it still shows.
    """
    (left, top, right, bottom), image, boxes = window, scene[0].copy(), scene[1].copy()
    image[top:bottom, left:right] = other[0][top:bottom, left:right]
    boxes = boxes[intersections(boxes, np.array([window]))[:, 0] <= (1 - VISIBLE) * areas(boxes)]
    for axis in (0, 1):
        spanned = (boxes[:, 1 - axis] >= window[1 - axis]) & (boxes[:, 3 - axis] <= window[3 - axis])
        for edge, beyond in ((axis, axis + 2), (axis + 2, axis)):
            hidden = spanned & (boxes[:, edge] >= window[axis]) & (boxes[:, edge] <= window[axis + 2])
            boxes[hidden, edge] = window[beyond]
    return image, np.vstack([boxes, clip_boxes(other[1], window)])


def _meeting(size: Size, rng: np.random.Generator) -> Size:
    x, y = (rng.uniform(0.25, 0.75, 2) * size).astype(int).tolist()
    return x, y


def conventional(scene: Scene, another: Callable[[], Scene], size: Size, rng: np.random.Generator) -> Scene:
    """The paper's augmentation (section 4.1). The steps for which it gives no rate come half the time."""
    if rng.random() < 0.2:
        halves = [np.eye(2) * rng.uniform(0.5, 1) for _ in range(4)]
        scene = mosaic([scene, another(), another(), another()], size, _meeting(size, rng), halves)
    scene = fitted(scene, size)
    if rng.random() < 0.2:
        sides = np.sqrt(rng.uniform(0.1, 0.5)) * np.array(size)
        corner = rng.random(2) * (size - sides)
        scene = cut_mix(scene, fitted(another(), size), np.r_[corner, corner + sides].astype(int).tolist())
    image, boxes = rotate(scene, rng.uniform(0, 180)) if rng.random() < 0.5 else scene
    image = gamma_correct(image, rng.uniform(0.5, 1.5)) if rng.random() < 0.5 else image
    return clahe(image) if rng.random() < 0.5 else image, boxes


def varied(scene: Scene, another: Callable[[], Scene], size: Size, rng: np.random.Generator) -> Scene:
    """The default: flips, quarter turns, scale, shift, exposure and mosaics. None of these makes a box inexact."""

    def linear() -> np.ndarray:
        scaling = np.diag(log_uniform(rng, 0.7, 1.3) * rng.uniform(0.88, 1.12, 2) * rng.choice((-1, 1), 2))
        return scaling[::-1] if rng.random() < 0.25 else scaling

    if rng.random() < 0.5:
        scenes = [scene, another(), another(), another()]
        image, boxes = mosaic(scenes, size, _meeting(size, rng), [linear() for _ in scenes])
    else:
        image, boxes = warp(scene, size, linear(), rng.uniform(0.4, 0.6, 2) * size)
    levels = 255 * log_uniform(rng, 0.75, 1.3) * (np.arange(256) / 255) ** log_uniform(rng, 0.75, 1.3)
    return cv2.LUT(image, np.minimum(levels + 0.5, 255).astype(np.uint8)), boxes


AUGMENTATIONS: dict[str, Callable[[Scene, Callable[[], Scene], Size, np.random.Generator], Scene]] = {
    "default": varied,
    "paper": conventional,
    "none": lambda scene, _, size, __: fitted(scene, size),
}
