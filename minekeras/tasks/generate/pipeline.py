"""The batches of `generate`: `x` is what the generator is told, and `y` a real image that fits it."""

from collections.abc import Sequence

import cv2
import numpy as np

from minekeras.steps.pipeline import Batch, Pipeline, stacked
from minekeras.tasks.detect.augment import Scene, move_boxes, scaled_scene
from minekeras.tasks.detect.data import BoxedImage
from minekeras.tasks.generate.conditions import patch_inputs, tone_of, whole_inputs

CROP = 80
AIMED = 0.5  # The share of crops that are put on a box.
DICE = 7  # Random numbers for each whole image: six for its augmentation, and the gradient penalty's.


def mirrored(scene: Scene, rng: np.random.Generator) -> Scene:
    """The scene, flipped along each axis half of the time."""
    (image, boxes), flips = scene, rng.choice((-1, 1), 2)
    matrix = np.column_stack([np.diag(flips), (flips < 0) * image.shape[1::-1]])
    return image[:: flips[1], :: flips[0]], move_boxes(boxes, matrix)


class WholePipeline(Pipeline[BoxedImage]):
    """Whole images, for the papers' models. `y` also holds random numbers, so that a step needs none of its own."""

    def setup(self) -> None:
        square = self.manifest.preprocessing["square"]
        self.size = (square, square) if square else tuple(self.manifest.preprocessing["frame"])
        self.cache = self.cached(self.prepare)

    def prepare(self, index: int) -> Sequence[np.ndarray]:
        """What is kept of a sample between epochs."""
        return scaled_scene(self.samples[index], *self.size)

    def example(self, index: int, rng: np.random.Generator) -> Batch:
        """The generator's inputs, and a real image of their layout."""
        image, boxes = self.cache[index]
        image, boxes = mirrored((image, boxes), rng)
        inputs = whole_inputs(boxes, len(self.manifest.classes), len(image), rng)
        return tuple(inputs), {"image": image, "dice": rng.random(DICE, np.float32)}

    def make_batch(self, indices: np.ndarray, rng: np.random.Generator) -> Batch:
        return stacked([self.example(index, rng) for index in indices])


class PatchPipeline(WholePipeline):
    """Crops, for `lite`."""

    def prepare(self, index: int) -> Sequence[np.ndarray]:
        image, boxes = super().prepare(index)
        return image, boxes, tone_of(image)

    def example(self, index: int, rng: np.random.Generator) -> Batch:
        image, boxes, tone = self.cache[index]
        (image, boxes), size = mirrored((image, boxes), rng), np.array(self.size)
        crop = np.maximum(np.minimum(self.options.get("crop", CROP), size) // 16 * 16, 16)
        box = boxes[rng.integers(len(boxes))] if len(boxes) and rng.random() < AIMED else np.r_[0, 0, size]
        left, top = np.clip(rng.uniform(box[:2], box[2:4]) - crop / 2, 0, np.maximum(size - crop, 0)).astype(int)
        piece = np.ascontiguousarray(image[top : top + crop[1], left : left + crop[0]])
        piece = cv2.copyMakeBorder(piece, 0, crop[1] - len(piece), 0, crop[0] - piece.shape[1], cv2.BORDER_REFLECT)
        inputs = patch_inputs(boxes - [left, top, left, top, 0], tone, len(self.manifest.classes), crop, rng)
        return tuple(inputs), piece
