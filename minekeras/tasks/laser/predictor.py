"""From a frame to `Beams`: the network finds them cheaply, and the fit measures them at full resolution."""

from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from minekeras.contracts.images import ImagePredictor, Outputs
from minekeras.contracts.task import Task
from minekeras.geometry.camera import Camera
from minekeras.geometry.lines import Line, common_point, in_order
from minekeras.imaging.scaling import at_working_size, resize, shrink
from minekeras.io.images import as_rgb
from minekeras.runs.graph import Engine
from minekeras.runs.manifest import Manifest
from minekeras.tasks.laser.find import EVIDENCE, GUIDE_SIZE, SHORTEST, Track, find_tracks
from minekeras.tasks.laser.measure import fit_profiles
from minekeras.tasks.laser.paper import enhance_red, fit_skeleton
from minekeras.tasks.laser.result import Beams
from minekeras.tasks.laser.screen import screened
from minekeras.tasks.laser.simulator import laser_frame
from minekeras.tasks.laser.thinning import points_of, thin
from minekeras.tasks.segment.enlarge import mask_from_logits
from minekeras.trust.fitness import BLACK

MEETING = 0.005  # Lines share a point if all pass within this share of the frame's longer side from it.
_PREPARED = "prepared"


def prepared(image: np.ndarray, preprocessing: Mapping[str, Any]) -> np.ndarray:
    """What the graph is given of an RGB frame."""
    return at_working_size(enhance_red(image) if preprocessing["red"] else image, preprocessing["size"])


def _guide(logits: np.ndarray) -> np.ndarray:
    """A small image of the log odds of a beam's centre. `lite` has a channel for that; other masks are thinned."""
    odds = logits[..., -1] - logits[..., 0]
    if logits.shape[-1] > 2:
        return shrink(odds, GUIDE_SIZE)
    skeleton = thin(shrink((odds > 0).view(np.uint8) * np.uint8(255), GUIDE_SIZE) > 32)
    return skeleton * np.float32(EVIDENCE / SHORTEST)  # A skeleton is judged by its length alone.


class LaserPredictor(ImagePredictor[Beams]):
    """Finds beams in the network's output, and fits their lines in the frame itself."""

    proposes_labels = True
    any_scene = True

    def __init__(self, task: Task[Any], manifest: Manifest, network: Engine, options: Mapping[str, Any]) -> None:
        super().__init__(task, manifest, network, options)
        self.camera = Camera(Path(options["calibration"])) if "calibration" in options else None
        self.screen = np.array(self.preprocessing.get("screen", ()))

    def preprocess(self, image: np.ndarray) -> np.ndarray:
        return prepared(image, self.preprocessing)

    def forward(self, prepared: np.ndarray) -> Outputs:
        """With the image itself, so that the screen need not scale the frame again."""
        return super().forward(prepared) | {_PREPARED: prepared}

    def view(self, image: np.ndarray, prepared: np.ndarray) -> np.ndarray:
        return at_working_size(image, self.preprocessing["size"]) if self.preprocessing["red"] else prepared

    def doubt(self, view: np.ndarray, outputs: Outputs, result: Beams) -> str | None:
        """Beams may be all that shows in a frame."""
        reason = super().doubt(view, outputs, result)
        return None if reason == BLACK and result.lines else reason

    def _straight(self, image: np.ndarray) -> np.ndarray:
        return self.camera.undistort(image) if self.camera else image

    def _tracks(self, guide: np.ndarray, zooms: np.ndarray) -> list[Track]:
        """Rough lines, in the undistorted frame's pixels."""
        pixels = points_of(guide > 0)
        points = (pixels + 0.5) * zooms - 0.5
        points = self.camera.undistort_points(points) if self.camera else points
        tracks = find_tracks(points / zooms.max(), guide[pixels[:, 1], pixels[:, 0]], max(guide.shape))
        return [Track(Line(line.ends * zooms.max()), seen) for line, seen in tracks]

    def _screened_tracks(self, image: np.ndarray, guide: np.ndarray, zooms: np.ndarray) -> list[Track]:
        """`_tracks`, for a model that has a screen."""
        image = resize(image, *guide.shape[::-1])
        if self.camera:
            width, height = np.round(zooms * guide.shape[::-1]).astype(int).tolist()
            image, guide = (self.camera.undistort_scaled(each, width, height) for each in (image, guide))
        return [
            Track(Line((line.ends + 0.5) * zooms - 0.5), seen) for line, seen in screened(image, guide, self.screen)
        ]

    def postprocess(self, outputs: Outputs, pixels: np.ndarray) -> Beams:
        image, logits = as_rgb(pixels), outputs["logits"]
        height, width = image.shape[:2]
        mask = cache(partial(mask_from_logits, logits[..., :2], width, height))
        guide = _guide(logits)
        zooms = np.array([width, height]) / guide.shape[::-1]
        if len(self.screen):
            tracks = self._screened_tracks(outputs.get(_PREPARED, image), guide, zooms)
        else:
            tracks = self._tracks(guide, zooms)
        straight, zoom = self._straight(image), float(zooms.max())
        if self.preprocessing.get("fit") == "paper":
            lines = fit_skeleton(straight, self._straight(mask()), tracks, zoom)
        else:
            lines = fit_profiles(straight, tracks, zoom)
        meeting = common_point(lines, MEETING * max(width, height))
        return Beams(in_order(lines), meeting, mask, straight if self.camera else None)

    def example(self) -> np.ndarray:
        width, height = self.preprocessing["frame"]
        return cv2.resize(laser_frame(np.random.default_rng(1), 640).image, (width, height))
