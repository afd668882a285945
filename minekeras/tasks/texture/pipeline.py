"""The batches of `texture`."""

from collections.abc import Sequence

import cv2
import numpy as np

from minekeras.io.images import as_rgb
from minekeras.runs.manifest import Manifest
from minekeras.steps.pipeline import Batch, Pipeline, weighted_indices
from minekeras.tasks.segment.augment import refocus, relight
from minekeras.tasks.texture.data import Patch
from minekeras.tasks.texture.predictor import at_least, prepared
from minekeras.tasks.texture.sweep import training_noise

GREY_SHARE = 0.3
CROP = 128


def with_noise(manifest: Manifest) -> bool:
    """Whether the run trains on noisy images too."""
    return bool(manifest.settings.options.get("noise", manifest.model == "lite"))


def class_indices(patches: Sequence[Patch], manifest: Manifest) -> np.ndarray:
    """The patches' labels as numbers."""
    return np.array([manifest.classes.index(patch.label) for patch in patches], np.int32)


def in_turns(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random order of the indices in which the classes take turns, for as long as each lasts."""
    order = rng.permutation(len(labels))
    turn = np.zeros(len(labels), int)
    for label in np.unique(labels):
        members = order[labels[order] == label]
        turn[members] = np.arange(len(members))
    return np.argsort(turn, kind="stable")


def mirrored(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The image, mirrored in neither, either or both of its axes."""
    return np.ascontiguousarray(image[:: rng.choice((-1, 1)), :: rng.choice((-1, 1))])


class TexturePipeline(Pipeline[Patch]):
    """Crops and their classes. With `augment`, rare classes are drawn more often than their share."""

    def setup(self) -> None:
        samples, plan, self.truth = (
            self.samples,
            self.manifest.preprocessing,
            class_indices(self.samples, self.manifest),
        )
        self.augment = self.training and self.options.get("augment", True)
        side = max(plan["least"], self.options.get("crop", min(CROP, *plan["frame"])))
        self.crop = np.array(plan["frame"][::-1] if plan["fixed"] else (side, side))
        self.cumulative = np.cumsum(np.bincount(self.truth)[self.truth] ** -0.5)
        self.cache = self.cached(lambda index: [at_least(prepared(self.read(index), plan), min(self.crop))])
        for index in range(len(samples)):  # In order, so that a photograph is decoded once for all its patches.
            self.cache[index]

    def read(self, index: int) -> np.ndarray:
        """An image as RGB."""
        return self.samples[index].read()

    def example(self, index: int, rng: np.random.Generator) -> np.ndarray:
        """A random crop of an image, augmented."""
        (image,) = self.cache[index]
        y, x = rng.integers(image.shape[:2] - self.crop + 1)
        image = image[y : y + self.crop[0], x : x + self.crop[1]]
        if self.augment:
            grey = self.manifest.preprocessing["grey"] or rng.random() < GREY_SHARE
            image = relight(refocus(mirrored(image, rng), rng), rng)
            image = as_rgb(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)) if grey else image
        despeckled = self.manifest.preprocessing.get("despeckle", False)
        return training_noise(image, rng, despeckled) if self.training and with_noise(self.manifest) else image

    def make_batch(self, indices: np.ndarray, rng: np.random.Generator) -> Batch:
        if self.augment:
            indices = weighted_indices(self.cumulative, len(indices), rng)
        return np.stack([self.example(index, rng) for index in indices]), self.truth[indices]
