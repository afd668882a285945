"""What a generator is told: where the boxes are, and how the image is lit. Training and prediction share this."""

from collections.abc import Sequence

import cv2
import numpy as np

from minekeras.scores.boxes import areas
from minekeras.tasks.detect.augment import move_boxes

LATENT = 100  # Noise values of the papers' models.
STYLE_NOISE = 8
TONE = 4
PLACE = 3  # Channels of a layout besides the classes'.


def tone_of(image: np.ndarray) -> np.ndarray:
    """An RGB image's mean colour, and its spread about that."""
    means, spreads = cv2.meanStdDev(image)
    return np.append(means, max(1.0, np.sqrt(np.square(spreads).mean())))


def paint_layout(boxes: np.ndarray, classes: int, width: int, height: int) -> np.ndarray:
    """Boxes (n, 5), which may reach past the edges, as a (height, width, classes + `PLACE`) map.

    A class's channel is 1 in its boxes. The last three say where in its box a pixel lies: x and y from -1 to 1, and
    1 - x^2 - y^2. With those, a network that sees little at once can still draw an object that fills its box.
    """
    layout = np.zeros((height, width, classes + PLACE), np.float32)
    for box in boxes[np.argsort(-areas(boxes))]:
        left, top, right, bottom = np.clip(np.round(box[:4]), 0, (width, height) * 2).astype(int)
        x = (2 * np.arange(left, right) + 1 - box[0] - box[2]) / (box[2] - box[0])
        y = (2 * np.arange(top, bottom)[:, None] + 1 - box[1] - box[3]) / (box[3] - box[1])
        inside = layout[top:bottom, left:right]
        inside[..., int(box[4])], inside[..., -3], inside[..., -2], inside[..., -1] = 1, x, y, 1 - x**2 - y**2
    return layout


def noise_count(side: int) -> int:
    """How many noise values StyleGAN2 takes: the latent, a map of 4x4, and two at each resolution up to `side`."""
    return LATENT + 16 + sum(2 * 4**power for power in range(3, side.bit_length()))


def whole_inputs(
    boxes: np.ndarray, classes: int, side: int, rng: np.random.Generator, noise: int = LATENT
) -> list[np.ndarray]:
    """The noise and the layout for one image of a paper's model."""
    return [rng.standard_normal(noise, np.float32), paint_layout(boxes, classes, side, side)]


def patch_inputs(
    boxes: np.ndarray, tone: np.ndarray, classes: int, size: Sequence[int], rng: np.random.Generator
) -> list[np.ndarray]:
    """The noise, the layout and the style for one image or crop of `lite`.

    The style holds what all parts of an image share: its tone, which classes it has, and some noise.
    """
    present = np.isin(np.arange(classes), boxes[:, 4])
    style = np.concatenate([tone, present, rng.standard_normal(STYLE_NOISE)]).astype(np.float32)
    return [rng.standard_normal((size[1], size[0], 1), np.float32), paint_layout(boxes, classes, *size), style]


def rearranged(boxes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A new layout like a real one, both as shares of the image: mirrored, a little resized, and moved within it."""
    moved = move_boxes(boxes, np.column_stack([np.diag(flips := rng.choice((-1, 1), 2)), flips < 0]))
    if len(moved):
        centres, halves = (moved[:, :2] + moved[:, 2:4]) / 2, (moved[:, 2:4] - moved[:, :2]) / 2
        halves *= rng.uniform(0.85, 1.15, halves.shape)
        centres += rng.uniform(-moved[:, :2].min(axis=0), 1 - moved[:, 2:4].max(axis=0) + 1e-9)
        moved[:, :4] = np.clip(np.hstack([centres - halves, centres + halves]), 0, 1)
    return moved
