"""The training half of `detect`."""

from dataclasses import replace
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from minekeras.io.class_colours import class_legend
from minekeras.reports import pages
from minekeras.scores.boxes import RECALLS
from minekeras.steps.calibration import Calibration, Figures
from minekeras.steps.pipeline import Batch
from minekeras.steps.step import EmaStep, InternalLoss
from minekeras.steps.training import Training, class_count
from minekeras.tasks.detect.data import BoxedImage
from minekeras.tasks.detect.losses import AlignedLoss, YoloLoss
from minekeras.tasks.detect.pipeline import DetectPipeline
from minekeras.tasks.detect.scoring import DetectScorer, best_threshold, curves, pooled

PASS_PIXELS = 16 * 448**2
THRESHOLDS = (0.05, 0.6)  # A few validation images may suggest anything.


class DetectStep(EmaStep):
    """The loss must know where each row's cell lies, so it is made for the batch's size."""

    def default_loss(self) -> keras.Loss:
        return InternalLoss(name="box_loss")

    def box_loss(self, size: tuple[int, int]) -> keras.Loss:
        """The loss for this model's rows."""
        return AlignedLoss(size)

    def micro_batch(self, batch: Batch) -> int:
        return max(1, PASS_PIXELS // (batch[0].shape[1] * batch[0].shape[2]))

    def compute_loss(self, batch: Batch, training: bool = True) -> tf.Tensor:
        with tf.init_scope():
            loss = self.box_loss((batch[0].shape[2], batch[0].shape[1]))
        self.update_metrics(batch[1], rows := self.forward(batch, training))
        return loss.call(batch[1], rows)


class YoloStep(DetectStep):
    """YOLOv5's loss, for the model's anchors."""

    def box_loss(self, size: tuple[int, int]) -> keras.Loss:
        return YoloLoss(size, self.model.get_layer("boxes").anchors)


class DetectCalibration(Calibration[BoxedImage]):
    """Chooses the threshold with the best F1 on validation."""

    def calibrate(self) -> None:
        scorer = DetectScorer(self.manifest.classes, lambda: 1)
        self.tally = pooled([scorer.tally(each, self.predictor.predict_sample(each)) for each in self.validation])
        if (threshold := best_threshold(self.tally)) is not None:
            self.manifest.preprocessing["threshold"] = round(float(np.clip(threshold, *THRESHOLDS)), 3)

    def figures(self, scores: dict[str, Any]) -> Figures:
        lines = {self.manifest.classes[index]: (RECALLS, curve[0]) for index, curve in curves(self.tally).items()}
        plot = pages.lines("recall", "precision", lines, legend=class_legend(self.manifest.classes))
        yield plot, "Precision against recall on validation, at an IoU of 0.5."


TRAINING = Training(DetectPipeline, DetectStep, DetectCalibration)
YOLO = replace(
    TRAINING,
    step=YoloStep,
    builder_arguments=lambda manifest: {**class_count(manifest), "anchors": manifest.preprocessing["anchors"]},
    adapt=lambda network, manifest: manifest.preprocessing.update(anchors=network.get_layer("boxes").anchors),
)
