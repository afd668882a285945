import json

import cv2
import numpy as np
import pytest
from skimage.data import chelsea

from minekeras.cli.main import main
from minekeras.io.images import write_image
from minekeras.networks.pretrained import cached_weights, hub_weights
from minekeras.tasks.laser.resnet import RESNET50, resnet_signature
from minekeras.tasks.laser.simulator import laser_frame

pytestmark = [pytest.mark.system, pytest.mark.skipif(not cached_weights(RESNET50), reason="its weights are not cached")]


def test_its_features_let_imagenet_s_head_see_a_cat():
    weights = hub_weights(RESNET50, "")
    assert np.argmax(weights["fc.weight"] @ resnet_signature(weights)(chelsea())) in range(281, 286)


def test_the_filter_drops_a_copy_by_it(tmp_path, capsys):
    first, other = (laser_frame(np.random.default_rng(seed), width=384)[0] for seed in (9, 1))
    for name, frame in (("a", first), ("b", cv2.convertScaleAbs(first, alpha=1.03)), ("c", other)):
        write_image(tmp_path / f"{name}.png", frame)
    assert main(["laser-filter", str(tmp_path), "--resnet50", "--json"]) == 0
    (dropped,) = json.loads(capsys.readouterr().out)["drop"]
    assert dropped["source"].endswith("b.png") and dropped["reason"].startswith("near-copy")
