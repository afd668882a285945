"""The batches of `enhance`."""

import cv2
import numpy as np

from minekeras.imaging.scaling import shrink
from minekeras.io.images import read_image
from minekeras.steps.pipeline import Batch, Pipeline, stacked
from minekeras.tasks.enhance.data import Pair
from minekeras.tasks.enhance.predictor import prepared
from minekeras.tasks.enhance.views import View, random_view, with_overviews

CROP, SIZE = 80, 2048


class EnhancePipeline(Pipeline[Pair]):
    """Dark crops and their references. Only huge images are scaled down, since scaling changes their noise."""

    degrades = True

    def setup(self) -> None:
        self.crop = -(-self.options.get("crop", CROP) // 16) * 16
        self.cache = self.cached(self._prepare)

    def _prepare(self, index: int) -> list[np.ndarray]:
        paths = (self.samples[index].normal, self.samples[index].low)
        return with_overviews(
            [shrink(read_image(path), self.settings.size or SIZE) for path in paths if path], self.crop
        )

    def example(self, view: View) -> Batch:
        """What the model learns from, of one view."""
        return view.low, view.wanted

    def make_batch(self, indices: np.ndarray, rng: np.random.Generator) -> Batch:
        degrade = self.degrades and self.training and self.options.get("degrade", True)
        return stacked([self.example(random_view(list(self.cache[i]), self.crop, degrade, rng)) for i in indices])


class LitePipeline(EnhancePipeline):
    """`y` holds the whole `View`, as `lite` also learns from thumbnails."""

    def example(self, view: View) -> Batch:
        return view.low, {name: array for name, array in view._asdict().items() if name != "low"}


class CurvePipeline(EnhancePipeline):
    """Thumbnails. A fixed curve cannot tell a dark frame from a lit one, so it is fitted to the dark ones alone."""

    degrades = False

    def example(self, view: View) -> Batch:
        low = prepared(cv2.convertScaleAbs(view.low_thumbnail), self.manifest.preprocessing).astype(np.float32)
        dark = not np.array_equal(view.low_thumbnail, view.wanted_thumbnail)
        return low, {"wanted": view.wanted_thumbnail, "dark": np.array(dark, np.float32)}
