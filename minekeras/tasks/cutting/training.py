"""The training half of `cutting`."""

from typing import Any

import keras
import numpy as np

from minekeras.errors import UserError
from minekeras.runs.graph import matches, spelled
from minekeras.runs.manifest import Manifest
from minekeras.steps.calibration import Calibration, Figures
from minekeras.steps.classifier import ClassifierStep
from minekeras.steps.training import Training
from minekeras.tasks.cutting import explain
from minekeras.tasks.cutting.data import LabelledRecording
from minekeras.tasks.cutting.models import Window
from minekeras.tasks.cutting.pipeline import CuttingPipeline
from minekeras.tasks.cutting.plan import Plan
from minekeras.tasks.cutting.trust.calibration import calibrate
from minekeras.tasks.cutting.windows import synchronise


def _builder_arguments(manifest: Manifest) -> dict[str, Any]:
    plan = Plan.read(manifest.preprocessing)
    inputs = [Window(sensor.samples, len(sensor.channels), sensor.mean, sensor.spread) for sensor in plan.sensors]
    if plan.audio is not None:  # The constants are laid out as the signals are.
        rows = synchronise([np.array([sensor.mean, sensor.spread]) for sensor in plan.sensors], 2, plan.audio)
        inputs = [Window(inputs[0].samples, rows.shape[1], rows[0].tolist(), np.where(rows[1], rows[1], 1).tolist())]
    return {"classes": len(manifest.classes), "inputs": inputs}


def _require_windows(network: keras.Model, manifest: Manifest) -> None:
    wanted = [("batch", each.samples, each.channels) for each in _builder_arguments(manifest)["inputs"]]
    shapes = [tensor.shape for tensor in network.inputs]
    if len(shapes) != len(wanted) or not all(map(matches, shapes, wanted, strict=True)):
        raise UserError(
            f"{network.name}: must take {spelled(*wanted)} for this data, but it takes {spelled(*shapes)}. "
            "`create_model` finds the sensors if it is given data="
        )


class CuttingCalibration(Calibration[LabelledRecording]):
    """Fits the trust check, and explains the model in the report."""

    def calibrate(self) -> None:
        if statistics := calibrate(Plan.read(self.manifest.preprocessing), [*self.training, *self.validation]):
            self.manifest.trust["sensors"] = statistics

    def figures(self, scores: dict[str, Any]) -> Figures:
        plan = Plan.read(self.manifest.preprocessing)
        return explain.figures(self.model, plan, self.manifest.classes, self.validation, scores)


TRAINING = Training(CuttingPipeline, ClassifierStep, CuttingCalibration, _builder_arguments, _require_windows)
