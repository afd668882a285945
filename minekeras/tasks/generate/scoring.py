"""How far generated images are from real ones. One image is generated for each real one."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from minekeras.contracts.task import Scorer
from minekeras.datasets.dataset import Dataset
from minekeras.errors import UserError
from minekeras.imaging.scaling import resize, side_by_side
from minekeras.io.files import child, files_under
from minekeras.io.images import IMAGE_SUFFIXES, read_image
from minekeras.scores.distributions import frechet_distance, kernel_distance
from minekeras.tasks.detect.data import BoxedImage
from minekeras.tasks.detect.drawing import draw_boxes
from minekeras.tasks.detect.result import as_detections
from minekeras.tasks.generate.conditions import tone_of
from minekeras.tasks.generate.features import INCEPTION, Extractor, texture_features
from minekeras.tasks.generate.result import Generated


class Tally(NamedTuple):
    """Features of a real image and a generated one, in that order."""

    texture: np.ndarray
    inception: np.ndarray | None


class GenerateScorer(Scorer[BoxedImage]):
    """Fréchet and kernel distances, with the real images scaled to the generated ones' size.

    If `paired`, each image is painted on its real one's layout and tone. Then a few images can rank checkpoints.
    """

    def __init__(self, dataset: Dataset[BoxedImage], inception: Extractor | None, paired: bool = False) -> None:
        self.dataset, self.inception, self.paired = dataset, inception, paired

    def unit(self, sample: BoxedImage) -> str:
        return "all"  # No bootstrap: drawing an image twice raises a Fréchet distance, so its interval would mislead.

    def tally(self, sample: BoxedImage, result: Generated) -> Tally:
        real = resize(read_image(sample.image), *result.image.shape[1::-1])
        pair = [real, result.like(sample.shares, tone_of(real)) if self.paired and result.like else result.image]
        return Tally(np.array([*map(texture_features, pair)]), self.inception(pair) if self.inception else None)

    def summarise(self, tallies: Sequence[Tally]) -> dict[str, Any]:
        scores: dict[str, Any] = {"fid": None, "kid": None, "texture_distance": None}
        if len(tallies) > 1:
            scores["texture_distance"] = frechet_distance(*np.stack([tally.texture for tally in tallies], axis=1))
        if len(found := [tally.inception for tally in tallies if tally.inception is not None]) > 1:
            sets = np.stack(found, axis=1)
            note = f"{INCEPTION}, whose weights differ from the original FID's"
            scores |= {"fid": frechet_distance(*sets), "kid": kernel_distance(*sets), "extractor": note}
        return scores

    def baseline(self, samples: Sequence[BoxedImage], tallies: Sequence[Tally]) -> list[Tally]:
        rng, images = np.random.default_rng(0), (read_image(sample.image) for sample in samples)
        shuffled = (rng.permutation(image.reshape(-1, 3)).reshape(image.shape) for image in images)
        return [self.tally(s, Generated(image, s.boxes, [])) for s, image in zip(samples, shuffled, strict=True)]

    def stored_results(self, folder: Path) -> Callable[[BoxedImage], Generated]:
        images = files_under(child(folder, "images") or folder, IMAGE_SUFFIXES)
        places = {
            s.name: (place, len(split)) for split in self.dataset.splits.values() for place, s in enumerate(split)
        }

        def result(sample: BoxedImage) -> Generated:
            place, count = places[sample.name]
            if len(images) < count:
                raise UserError(f"{folder}: has {len(images)} images, and needs one for each of the {count} real ones")
            return Generated(read_image(images[place * len(images) // count]), np.empty((0, 5)), self.dataset.classes)

        return result

    def picture(self, sample: BoxedImage, result: Generated) -> tuple[np.ndarray, str]:
        scenes = (read_image(sample.image), sample.boxes), (result.image, result.boxes)
        panels = [draw_boxes(image, as_detections(boxes, self.dataset.classes), False) for image, boxes in scenes]
        return side_by_side(*panels), "An image of the data, and an unrelated generated one, each with its boxes."
