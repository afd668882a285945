"""From an image to its `Detections`."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import cv2
import numpy as np

from minekeras.io.files import PathLike
from minekeras.io.images import resize, to_image
from minekeras.runs.manifest import Manifest
from minekeras.tasks.base import Network
from minekeras.tasks.detect.data import MAX_BOXES
from minekeras.tasks.detect.drawing import draw_boxes
from minekeras.tasks.detect.result import Detections
from minekeras.tasks.detect.simulator import speckle_scene
from minekeras.tasks.frames import FramePipeline, working_size

OVERLAP = 0.5  # Of two boxes of one class with a higher IoU, the less sure is dropped.
_CANDIDATES = 10 * MAX_BOXES


def select(output: np.ndarray, classes: list[str], zooms: np.ndarray, size: np.ndarray, threshold: float) -> Detections:
    """Threshold the graph's rows, scale them by `zooms` into an image of `size`, and suppress non-maxima."""
    odds = 1 / (1 + np.exp(-np.maximum(output[:, 4:], -30)))
    scores = odds if odds.shape[1] == len(classes) else odds[:, :1] * odds[:, 1:]  # Objectness comes first.
    places, indices = np.nonzero(scores >= threshold)
    surest = np.argsort(-scores[places, indices], kind="stable")[:_CANDIDATES]
    places, indices = places[surest], indices[surest]
    xyxy = np.clip(output[places, :4] * np.tile(zooms, 2), 0, np.tile(size, 2))
    sides = xyxy[:, 2:] - xyxy[:, :2]
    scores = scores[places, indices] * (sides > 0).all(axis=1)
    kept = cv2.dnn.NMSBoxesBatched(np.hstack([xyxy[:, :2], sides]), scores, indices, 0, OVERLAP)  # type: ignore[arg-type]
    kept = np.asarray(kept, int)[:MAX_BOXES]
    return Detections(xyxy[kept], scores[kept], indices[kept], classes, partial(select, output, classes, zooms, size))


class DetectPipeline(FramePipeline):
    """Scales a frame to the working size, runs the network, and picks its boxes."""

    def __init__(self, manifest: Manifest, network: Network, options: Mapping[str, Any]) -> None:
        self.network, self.classes = network, manifest.classes
        self.preprocessing = {**manifest.preprocessing, **options}

    def feed(self, source: PathLike | np.ndarray) -> list[np.ndarray]:
        image = to_image(source)
        size = working_size(image.shape[1], image.shape[0], self.preprocessing["size"])
        return [resize(image, *size)[None].astype(np.float32)]

    def predict(self, source: PathLike | np.ndarray) -> Detections:
        image = to_image(source)
        (batch,), size = self.feed(image), np.array(image.shape[1::-1])
        zooms = size / batch.shape[2:0:-1]
        return select(self.network(batch)[0][0], self.classes, zooms, size, self.preprocessing["threshold"])

    def row(self, result: Detections) -> dict[str, Any]:
        return {"boxes": result.boxes, "counts": result.counts}

    def draw(self, image: np.ndarray, result: Detections) -> np.ndarray:
        return draw_boxes(image, result)

    def example(self) -> np.ndarray:
        return resize(speckle_scene(np.random.default_rng(0), 256)[0], *self.preprocessing["frame"])
