"""The batches of `segment`."""

import cv2
import numpy as np
import tensorflow as tf

from minekeras.imaging.scaling import resize, working_size
from minekeras.networks.calls import call_model
from minekeras.tasks.enhance.degrade import Lighting
from minekeras.tasks.segment.augment import View, add_noise, anchors, recapture, refocus, relight
from minekeras.tasks.segment.crops import CropPipeline
from minekeras.tasks.segment.data import LabelledImage
from minekeras.tasks.segment.front import exposure_gain
from minekeras.tasks.segment.predictor import resize_mask

DARK_SHARE = 0.35
LITE_DARK_SHARE = 0.2  # Its backbone has seen the dark, and its budget is short.
DARK_VERSIONS = 3  # Of each frame, behind an enhancer.


def _level(image: np.ndarray) -> float:
    return sum(cv2.mean(image)) / 3 + 0.5


def exposed(frame: np.ndarray) -> np.ndarray:
    """A dark frame lifted as the graph's exposure lifts it."""
    return cv2.convertScaleAbs(frame, alpha=exposure_gain(_level(frame)))


class SegmentPipeline(CropPipeline[LabelledImage]):
    """What is in front of the segmenter judges whole frames, so it is applied here and not to the crops in the graph.

    An enhancer is not trained further. It is too slow to run for every crop, so a few versions of each frame are kept.
    """

    def prepare(self, index: int) -> tuple[np.ndarray, ...]:
        version, place = divmod(index, len(self.samples))
        sample = self.samples[place]
        size = working_size(*sample.size, self.size)
        image, mask = resize(sample.read_image(), *size), resize_mask(sample.read_mask(self.coding), *size)
        if self.manifest.preprocessing["enhancer"]:
            rng = np.random.default_rng([self.manifest.seed, 2, int(index)])
            image = Lighting.random(rng).darken(image, rng) if version else image
            image = self.enhanced(image)
        return image, mask, anchors(mask)

    def enhanced(self, image: np.ndarray) -> np.ndarray:
        """A frame behind the model's enhancer."""
        enhanced = call_model(self.model.get_layer("enhancer"), [image[None].astype(np.float32)])[0]
        return cv2.convertScaleAbs(tf.cast(enhanced[0], tf.float32).numpy())

    def is_dark(self, rng: np.random.Generator) -> bool:
        """Whether the next crop is darkened."""
        share = LITE_DARK_SHARE if self.manifest.model == "lite" else DARK_SHARE
        return bool(self.options.get("dark", True) and rng.random() < share)

    def version(self, index: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
        """A frame, its mask and its aims, and whether its crop is still to be darkened."""
        if (dark := self.is_dark(rng)) and self.manifest.preprocessing["enhancer"]:
            index, dark = index + len(self.samples) * int(rng.integers(1, DARK_VERSIONS + 1)), False
        frame, mask, aims = self.cache[index]
        return frame, mask, aims, dark

    def example(self, index: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        frame, mask, aims, dark = self.version(index, rng)
        return self.augmented(frame, mask, View.random(mask.shape, aims, self.crop, rng), dark, rng)

    def augmented(
        self, frame: np.ndarray, mask: np.ndarray, view: View, dark: bool, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """One view of a frame in another light, and its labels."""
        crop, labels = view.sample(frame), view.sample(mask, self.stride, cv2.INTER_NEAREST)
        image = relight(refocus(crop, rng), rng)
        if dark:
            image = Lighting.random(rng).darken(image, rng)
        elif self.options.get("recapture"):
            image = recapture(image, rng)
        if (level := self.options.get("noise")) and rng.random() < 0.5:
            image = add_noise(image, rng, level)
        if self.manifest.preprocessing["exposure"]:  # The frame would have changed as its crop did.
            image = cv2.convertScaleAbs(image, alpha=exposure_gain(_level(frame) * _level(image) / _level(crop)))
        return image, labels

    def whole(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        image, labels = super().whole(index)
        return exposed(image) if self.manifest.preprocessing["exposure"] else image, labels
