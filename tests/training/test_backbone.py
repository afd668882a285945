"""Which models start from the package's backbone."""

import numpy as np
import pytest

import minekeras
from minekeras.networks.backbone import BACKBONES
from minekeras.tasks import task_spec
from minekeras.tasks.segment.training import TRAINING, FineTuningAdam
from minekeras.training.models import build_model, initialise
from minekeras.training.settings import new_manifest
from tests.helpers import RELEASED

SPEC, PLAIN = task_spec("segment"), {"width": 32, "encoder": "plain"}


def is_pretrained(model):
    with np.load(BACKBONES / "segment.npz") as stored:
        return np.array_equal(model.get_layer("decoder4_conv").kernel, stored["decoder4_conv/kernel"])


@pytest.mark.parametrize(
    ("given", "encoder"),
    [({}, "mobilenet-full"), ({"width": 32}, "mobilenet-full"), ({"width": 8}, None), (PLAIN, "plain")],
)
def test_the_backbone_s_switches_give_way_to_others(given, encoder):
    assert new_manifest(SPEC, "lite", given).settings.switches.get("encoder") == encoder


def test_a_run_to_start_from_keeps_its_own_shape():
    assert "encoder" not in new_manifest(SPEC, None, {}, init=str(RELEASED / "segment/run")).settings.switches


@pytest.mark.parametrize(("init", "recorded"), [(None, "(backbone)"), ("random", "random")])
def test_a_default_run_starts_from_it_and_says_so(init, recorded):
    manifest = new_manifest(SPEC, "lite", {}, init=init)
    manifest.classes, manifest.preprocessing = ["rock", "coal"], {"enhancer": None, "exposure": True}
    initialise(model := build_model(manifest), manifest)
    assert (is_pretrained(model), manifest.settings.init) == (init is None, recorded)


def test_a_created_model_has_it_unless_its_input_is_grey():
    assert is_pretrained(minekeras.create_model("segment", classes=5))
    assert not is_pretrained(minekeras.create_model("segment", input_shape=(32, 32, 1)))


def test_adam_s_first_step_moves_the_pretrained_encoder_by_its_share_of_the_rate():
    model = minekeras.create_model("segment", learning_rate=0.01)
    optimizer, names = model.step.optimizers[0], ("stem1_norm/beta", "decoder4_norm/beta", "head/bias")
    chosen = [next(each for each in model.step.live.trainable_weights if each.path.endswith(name)) for name in names]
    before = [each.numpy() for each in chosen]
    optimizer.apply([np.ones_like(each) for each in before], chosen)
    moved = [np.mean(old - new.numpy()) for old, new in zip(before, chosen, strict=True)]
    assert moved == pytest.approx([0.0015, 0.01, 0.01], rel=1e-3)


@pytest.mark.parametrize(
    ("given", "slow"),
    [({}, True), ({"pretrained": False}, False), ({"width": 8, "encoder": "mobilenet-full"}, False)],
)
def test_only_a_pretrained_encoder_learns_slowly_when_a_created_model_is_trained(given, slow):
    model = minekeras.create_model("segment", **given)
    manifest = new_manifest(SPEC, "custom", {}, origin=model.manifest)
    manifest.classes = model.manifest.classes
    assert isinstance(TRAINING.step(model, manifest).optimizers[0], FineTuningAdam) == slow
