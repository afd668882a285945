"""The batches of `laser`."""

import cv2
import numpy as np

from minekeras.steps.pipeline import Batch
from minekeras.tasks.laser.data import LabelledFrame
from minekeras.tasks.laser.predictor import prepared
from minekeras.tasks.laser.thinning import thin
from minekeras.tasks.segment.augment import anchors, random_crop, refocus, relight
from minekeras.tasks.segment.crops import CropPipeline
from minekeras.tasks.segment.masks import IGNORE
from minekeras.tasks.segment.predictor import resize_mask

_CENTRE = 2  # Added to a label within the band around a beam's centre.


class LaserPipeline(CropPipeline[LabelledFrame]):
    """Crops, most of them drawn towards the beams."""

    def labels(self, mask: np.ndarray, width: int, height: int) -> np.ndarray:
        """What is learned of a mask, at the working size."""
        return resize_mask(mask, width, height)

    def prepare(self, index: int) -> tuple[np.ndarray, ...]:
        sample = self.samples[index]
        image = prepared(sample.read_image(), self.manifest.preprocessing)
        labels = self.labels(sample.read_mask(self.coding), image.shape[1], image.shape[0])
        return image, labels, anchors(labels)

    def example(self, index: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        frame, labels, aims = self.cache[index]
        image, labels = random_crop(frame, labels, aims, self.crop, self.stride, rng)
        return relight(refocus(image, rng), rng), labels


class LitePipeline(LaserPipeline):
    """`y` has two channels: the mask, and the band around each beam's centre."""

    def labels(self, mask: np.ndarray, width: int, height: int) -> np.ndarray:
        # A beam may be thinner than a working pixel, so its centre comes from all pixels that it touches.
        touched = cv2.resize((mask == 1).view(np.uint8) * np.uint8(255), (width, height), interpolation=cv2.INTER_AREA)
        band = cv2.dilate(thin(touched > 32).astype(np.uint8), np.ones((3, 3), np.uint8))
        labels = super().labels(mask, width, height)
        return np.where(labels == IGNORE, labels, labels + _CENTRE * band)

    def make_batch(self, indices: np.ndarray, rng: np.random.Generator) -> Batch:
        images, labels = super().make_batch(indices, rng)
        return images, np.stack([np.where(labels == IGNORE, labels, each) for each in (labels & 1, labels >> 1)], -1)
