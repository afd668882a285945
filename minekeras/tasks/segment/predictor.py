"""From an image to a `Segmentation`. Training scales its frames with the same functions."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from minekeras.contracts.images import ImagePredictor, Outputs
from minekeras.contracts.task import Task
from minekeras.imaging.scaling import at_working_size, resize
from minekeras.runs.graph import Engine
from minekeras.runs.manifest import Manifest
from minekeras.scores.overlap import histogram
from minekeras.tasks.segment.enlarge import mask_from_logits
from minekeras.tasks.segment.interface import interface_classes, trace_interface
from minekeras.tasks.segment.result import Segmentation


def resize_mask(mask: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize class indices without inventing any."""
    return cv2.resize(mask, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def class_shares(mask: np.ndarray, classes: list[str]) -> dict[str, float]:
    """Each class's share of the pixels."""
    return dict(zip(classes, (histogram(mask) / mask.size).tolist(), strict=False))


def describe_mask(mask: np.ndarray, classes: list[str], pair: tuple[int, int]) -> Segmentation:
    """A mask with its shares and its interface."""
    lines = trace_interface(mask, *pair)
    return Segmentation(mask, classes, class_shares(mask, classes), lines, (classes[pair[0]], classes[pair[1]]))


class SegmentPredictor(ImagePredictor[Segmentation]):
    """Scales a frame to the working size, runs the network, and scales its logits back."""

    proposes_labels = True

    def __init__(self, task: Task[Any], manifest: Manifest, network: Engine, options: Mapping[str, Any]) -> None:
        super().__init__(task, manifest, network, options)
        self.pair = interface_classes(self.classes, self.preprocessing["interface"])

    def preprocess(self, image: np.ndarray) -> np.ndarray:
        return at_working_size(image, self.preprocessing["size"])

    def postprocess(self, outputs: Outputs, pixels: np.ndarray) -> Segmentation:
        return describe_mask(mask_from_logits(outputs["logits"], *pixels.shape[1::-1]), self.classes, self.pair)

    def example(self) -> np.ndarray:
        from minekeras.datasets.scenery import mining_face

        return resize(mining_face(np.random.default_rng(0))[0], *self.preprocessing["frame"])
