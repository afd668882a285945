"""PSNR and SSIM of outputs as they are: nothing is rescaled by the reference's brightness."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from minekeras.contracts.task import Scorer
from minekeras.errors import UserError
from minekeras.imaging.scaling import side_by_side
from minekeras.io.files import by_key, child, only
from minekeras.io.images import IMAGE_SUFFIXES, read_image
from minekeras.scores.fidelity import psnr, ssim
from minekeras.tasks.enhance.data import Pair
from minekeras.tasks.enhance.result import Enhancement


class Tally(NamedTuple):
    """What is kept of one image."""

    psnr: float
    ssim: float
    simulated: bool


class EnhanceScorer(Scorer[Pair]):
    """Each score is a mean over images."""

    def tally(self, sample: Pair, result: Enhancement) -> Tally:
        reference = read_image(sample.normal) if sample.low else sample.read()[1]
        return Tally(psnr(reference, result.image), ssim(reference, result.image), sample.low is None)

    def summarise(self, tallies: Sequence[Tally]) -> dict[str, Any]:
        decibels, similarity, simulated = np.sum(tallies, axis=0).tolist()
        return {"psnr": decibels / len(tallies), "ssim": similarity / len(tallies), "simulated_pairs": int(simulated)}

    def baseline(self, samples: Sequence[Pair], tallies: Sequence[Tally]) -> list[Tally]:
        level = np.mean([sample.levels[1] for sample in samples])
        lows = (sample.read()[0] for sample in samples)
        raised = (Enhancement(cv2.convertScaleAbs(low, alpha=level / max(low.mean(), 0.1))) for low in lows)
        return [*map(self.tally, samples, raised, strict=True)]

    def stored_results(self, folder: Path) -> Callable[[Pair], Enhancement]:
        folder = child(folder, "images") or folder
        files = by_key(folder, IMAGE_SUFFIXES)

        def result(sample: Pair) -> Enhancement:
            if sample.low is None:
                raise UserError(f"{sample.normal}: has no dark partner that another tool could have enhanced")
            if sample.key not in files:
                raise UserError(f"{folder}: has no enhanced image {sample.key}.png for {sample.name}")
            image = read_image(path := only(files[sample.key]))
            if image.shape[1::-1] != sample.size:
                raise UserError(f"{path}: is not of its reference's size, {sample.size[0]}x{sample.size[1]}")
            return Enhancement(image)

        return result

    def picture(self, sample: Pair, result: Enhancement) -> tuple[np.ndarray, str]:
        low, reference = sample.read()
        return side_by_side(
            low, result.image, reference
        ), f"Before{'' if sample.low else ' (simulated)'}, after, reference."
