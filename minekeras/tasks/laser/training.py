"""The training half of `laser`."""

from typing import Any

import keras

from minekeras.contracts.spec import CUSTOM
from minekeras.errors import UserError
from minekeras.networks.blocks import at_any_size
from minekeras.runs.manifest import Manifest
from minekeras.steps.training import Training
from minekeras.tasks.laser.losses import BeamAndCentreLoss, BeamCrossEntropy, BeamIoU, StructLoss
from minekeras.tasks.laser.pipeline import LaserPipeline, LitePipeline
from minekeras.tasks.segment.crops import SegmenterStep


class LaserStep(SegmenterStep):
    """The paper's losses."""

    def default_loss(self) -> keras.Loss:
        return BeamCrossEntropy() if self.options.get("loss") == "bce" else StructLoss()

    def default_metrics(self) -> list[Any]:
        return [BeamIoU()]


class LiteStep(LaserStep):
    """Also trains the band around each beam's centre."""

    def default_loss(self) -> keras.Loss:
        return BeamAndCentreLoss()


def _require_two_logits(network: keras.Model, manifest: Manifest) -> None:
    if (found := network.outputs[0].shape)[-1] != 2:
        raise UserError(f"{network.name}: must give (batch, height, width, 2), for background and beam, not {found}")


def _assemble(network: keras.Model, manifest: Manifest) -> keras.Model:
    return at_any_size(network, "logits") if manifest.model == CUSTOM else network


TRAINING = Training(LaserPipeline, LaserStep, adapt=_require_two_logits, assemble=_assemble)
LITE = Training(LitePipeline, LiteStep)
