"""The batches of `detect`."""

import numpy as np

from minekeras.imaging.scaling import working_size
from minekeras.steps.pipeline import Batch, Pipeline
from minekeras.tasks.detect.augment import AUGMENTATIONS, Scene
from minekeras.tasks.detect.data import BoxedImage
from minekeras.tasks.detect.pasting import PASTED, with_pasting
from minekeras.tasks.detect.predictor import prepared, read_frame

EXTRA_SHARE = 0.25
FEW = 300  # With no more training images than this, objects are also pasted from one into another.


class DetectPipeline(Pipeline[BoxedImage]):
    """Canvases of the typical frame's working size, and their boxes, padded with rows of zeros."""

    def setup(self) -> None:
        samples, options, size = self.samples, self.options, self.manifest.preprocessing["size"]
        width, height = self.manifest.preprocessing["frame"]
        self.canvas = working_size(width, height, size)
        self.cache = self.cached(self._prepared)
        self.real = [index for index, sample in enumerate(samples) if not sample.extra]
        way = options.get("augment", "default") if self.training else "none"
        pastes = way == "default" and len(self.real) <= FEW
        self.augment = with_pasting if pastes else AUGMENTATIONS[way]
        self.most = 4 * (max(len(sample.boxes) for sample in samples) + PASTED * pastes)
        self.extra_kept = options.get("extra_share", EXTRA_SHARE) / max(1 - len(self.real) / len(samples), 1e-9)

    def _prepared(self, index: int) -> Scene:
        sample, how = self.samples[index], self.manifest.preprocessing
        height, width, _ = (image := prepared(read_frame(sample.image, how), how)).shape
        return image, sample.shares * [width, height, width, height, 1]

    def _scene(self, index: int, rng: np.random.Generator) -> Scene:
        if self.samples[index].extra and rng.random() >= self.extra_kept:
            index = self.real[rng.integers(len(self.real))]
        image, boxes = self.cache[index]
        return image, boxes

    def make_batch(self, indices: np.ndarray, rng: np.random.Generator) -> Batch:
        def another() -> Scene:
            return self._scene(int(rng.integers(len(self.samples))), rng)

        images = np.empty((len(indices), *self.canvas[::-1], 3), np.uint8)
        truth = np.zeros((len(indices), self.most, 5), np.float32)
        for place, index in enumerate(indices):
            images[place], boxes = self.augment(self._scene(index, rng), another, self.canvas, rng)
            truth[place, : len(boxes)] = boxes[: self.most]
        return images, truth
