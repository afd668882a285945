"""The pictures of a generator's report."""

from collections.abc import Iterator, Sequence

import numpy as np

from minekeras.datasets.splits import image_signature
from minekeras.imaging.scaling import resize, shrink
from minekeras.io.images import read_image
from minekeras.reports import pages
from minekeras.runs.manifest import Manifest
from minekeras.scores.distributions import frechet_distance
from minekeras.tasks.detect.data import BoxedImage
from minekeras.tasks.detect.drawing import draw_boxes
from minekeras.tasks.detect.result import as_detections
from minekeras.tasks.generate.features import INCEPTION, Extractor, inception
from minekeras.tasks.generate.predictor import GeneratePredictor

COLUMNS, PAGES, FOR_FID, KEPT_SIDE = 6, 6, 48, 299


def grid(rows: Sequence[Sequence[np.ndarray]], cell: int = 228) -> np.ndarray:
    """Rows of RGB images as one picture."""
    height, width = (max(1, side * cell // max(rows[0][0].shape)) for side in rows[0][0].shape[:2])
    margins = ((2, 2), (2, 2), (0, 0))
    cells = [[np.pad(resize(image, width, height), margins, constant_values=255) for image in row] for row in rows]
    return np.vstack([np.hstack(row) for row in cells])


def nearest(image: np.ndarray, signatures: np.ndarray) -> tuple[int, float]:
    """Which of these `image_signature`s is most like the image or a mirror image of it, and the correlation."""
    views = [image_signature(np.ascontiguousarray(image[::y, ::x])) for y in (1, -1) for x in (1, -1)]
    likeness = (signatures @ np.array(views, np.float32).T).max(axis=1)
    return int(likeness.argmax()), float(likeness.max())


class Previews:
    """Keeps the images of a few fixed seeds as training goes. They are scored after it, so they cost it no time."""

    def __init__(self, manifest: Manifest, training: Sequence[BoxedImage]) -> None:
        self.manifest, self.training = manifest, training
        self.inception = inception(manifest.settings.options.get("inception"), download=False)
        self.pages: dict[int, list[np.ndarray]] = {}

    def add(self, step: int, painter: GeneratePredictor) -> None:
        """Keep this step's images. When there are too many steps, the one nearest to its neighbours goes."""
        count = FOR_FID if self.inception else COLUMNS
        self.pages[step] = [shrink(painter.predict(seed).image, KEPT_SIDE) for seed in range(count)]
        if len(steps := np.array(list(self.pages))) > PAGES:
            del self.pages[steps[1 + np.argmin(steps[2:] - steps[:-2])]]

    def _fid_over_time(self, features: Extractor, real: Sequence[BoxedImage]) -> tuple[np.ndarray, str]:
        frame = self.manifest.preprocessing["frame"]
        chosen = real[:: max(1, len(real) // FOR_FID)][:FOR_FID]
        wanted = features([shrink(resize(read_image(sample.image), *frame), KEPT_SIDE) for sample in chosen])
        distances = [frechet_distance(wanted, features(images)) for images in self.pages.values()]
        caption = f"FID over time, of {FOR_FID} generated images against {len(chosen)} real ones; so few raise it."
        caption += f" The weights are {INCEPTION}, not the original FID's."
        return pages.lines("step", "FID", {"FID": (list(self.pages), distances)}), caption

    def figures(self, painter: GeneratePredictor, validation: Sequence[BoxedImage]) -> Iterator[tuple[np.ndarray, str]]:
        """Samples with their boxes, their nearest training images, samples over time, and FID over time."""
        made = [painter.predict(seed) for seed in range(3 * COLUMNS)]
        drawn = [draw_boxes(each.image, as_detections(each.boxes, self.manifest.classes), False) for each in made]
        yield grid([drawn[start::3] for start in range(3)]), "Generated images with their boxes."

        signatures = np.array([sample.signature for sample in self.training], np.float32)
        matches = [nearest(each.image, signatures) for each in made]
        usual = max(nearest(read_image(sample.image), signatures)[1] for sample in validation[: len(made)])
        pairs = [(each.image, read_image(self.training[i].image)) for each, (i, _) in zip(made, matches, strict=True)]
        caption = "The same images, each above its nearest training image. A copy would correlate near 1. These reach "
        caption += f"{max(likeness for _, likeness in matches):.2f}, and unseen real images {usual:.2f}."
        yield grid([[pair[row] for pair in pairs[start::3]] for start in range(3) for row in (0, 1)], 160), caption

        if not self.pages:
            return
        caption = f"The same seeds after steps {', '.join(map(str, self.pages))}."
        caption += "" if self.inception else " FID over time needs Inception's weights; see --inception."
        yield grid([images[:COLUMNS] for images in self.pages.values()], 160), caption
        if self.inception:
            yield self._fid_over_time(self.inception, validation if len(validation) >= FOR_FID else self.training)
