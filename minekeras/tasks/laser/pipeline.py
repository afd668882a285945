"""The batches of `laser`."""

import cv2
import numpy as np

from minekeras.steps.pipeline import Batch
from minekeras.tasks.laser.data import LabelledFrame
from minekeras.tasks.laser.predictor import prepared
from minekeras.tasks.laser.thinning import thin
from minekeras.tasks.segment.augment import AIMED_SHARE, anchors, random_crop, refocus, relight
from minekeras.tasks.segment.crops import CropPipeline
from minekeras.tasks.segment.masks import IGNORE
from minekeras.tasks.segment.predictor import resize_mask

_CENTRE = 2  # Added to a label within the band around a beam's centre.
_MANY = 4000  # Frames. The nearer a data set comes to so many, the less it needs augmenting.
_MOST_PLAIN = 0.8  # Of crops, only mirrored. That takes a tenth of the time, and blurs no thin beam.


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

    def example(self, index: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        frame, labels, aims = self.cache[index]
        room = np.array(labels.shape[::-1]) - self.crop
        if room.min() < 0 or rng.random() >= min(len(self.samples) / _MANY, _MOST_PLAIN):
            return super().example(index, rng)
        corner = rng.integers(room + 1)
        if len(aims) and rng.random() < AIMED_SHARE:
            corner = np.clip(aims[rng.integers(len(aims))] - rng.uniform(0.2, 0.8, 2) * self.crop, 0, room).astype(int)
        window, mirror = (
            np.s_[corner[1] : corner[1] + self.crop, corner[0] : corner[0] + self.crop],
            rng.integers(-1, 3),
        )
        image, labels = (
            each[window] if mirror == 2 else cv2.flip(each[window], int(mirror)) for each in (frame, labels)
        )
        return image, labels

    def make_batch(self, indices: np.ndarray, rng: np.random.Generator) -> Batch:
        images, labels = super().make_batch(indices, rng)
        rows, channels = labels.reshape(len(labels), -1), np.full((2, 256), IGNORE, np.uint8)
        channels[:, : 2 * _CENTRE] = np.divmod(np.arange(2 * _CENTRE), _CENTRE)[::-1]
        return images, cv2.merge([cv2.LUT(rows, table) for table in channels]).reshape(*labels.shape, 2)
