"""`novelty` in exports."""

import shutil

import numpy as np
import pytest
from helpers import RELEASED

import minekeras
from minekeras.deploy.exports.novelty import refit
from minekeras.inference.device.runner import load_saved_model
from minekeras.runs.folder import RunFolder
from minekeras.runs.graph import Engine
from minekeras.runs.manifest import Manifest
from minekeras.trust.mahalanobis import packed
from minekeras.trust.novelty import score

IMAGE = np.random.default_rng(0).integers(0, 256, (1, 32, 32, 3)).astype(np.float32)


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """A tiny run with made-up statistics, and the novelty of `IMAGE` as NumPy works it out."""
    from minekeras.training.graph import publish
    from minekeras.training.models import load_model
    from minekeras.trust.graph import choose_taps, feature_model

    run = RunFolder(shutil.copytree(RELEASED / "texture/run", tmp_path_factory.mktemp("watched") / "run"))
    model, manifest = load_model(run), Manifest.read(run.manifest)
    features = np.asarray(feature_model(model, taps := choose_taps(model))(IMAGE))
    regions = np.random.default_rng(1).normal(0, 0.1, (2, features.size + 1, features.size + 3))
    manifest.trust = {"novelty": {"threshold": 1.0, "taps": taps, "regions": [*map(packed, regions)]}}
    publish(model, run, manifest, [IMAGE])
    manifest.write(run.manifest)
    return run.path, score(regions, features)


@pytest.mark.parametrize("format", ["onnx", "savedmodel", "tflite", "jetson"])
def test_each_format_gives_novelty_after_the_released_outputs(format, watched, tmp_path):
    (run, expected), released = watched, ["output_0", "output_1"]
    model = minekeras.load(minekeras.export(run, tmp_path, format))
    assert list(model.network.outputs) == [*released, "novelty"]
    assert model.manifest.trust == minekeras.load(run).manifest.trust
    outputs = model.manifest.by_name(model.network.outputs, model.network(IMAGE))
    np.testing.assert_allclose(outputs["novelty"], expected[:, None], rtol=1e-3)

    if format in ("savedmodel", "jetson"):
        signatures = load_saved_model(tmp_path / ("1" if format == "savedmodel" else "saved_model")).signatures
        assert len(signatures) == (4 if format == "savedmodel" else 2)
        for name, function in signatures.items():
            assert sorted(function.structured_outputs) == ["novelty"] * name.endswith("novelty") + released
    if format == "tflite":
        from ai_edge_litert.interpreter import Interpreter

        details = Interpreter(str(tmp_path / "model.tflite")).get_output_details()
        assert [tuple(each["shape"]) for each in details] == [each.shape for each in outputs.values()]


class Scored(Engine):
    def __init__(self, score):
        self.score, self.outputs = score, {"output_0": [None, 1], "novelty": [None, 1]}

    def __call__(self, batch):
        return [np.zeros((1, 1)), np.full((1, 1), self.score(batch))]


def test_the_threshold_follows_the_scores_unless_they_no_longer_tell():
    def distance(batch):  # Of a checkerboard's contrast from 1, in any light.
        return 0.5 + 100 * abs(batch.std() / batch.mean() - 1)

    images = [np.dstack([np.indices((16, 16)).sum(axis=0) % 2 * level] * 3).astype(np.float32) for level in (100, 200)]
    moved = refit(Scored(distance), Scored(lambda batch: 3 * distance(batch)), 1.0, images)
    assert (*moved, moved.holds) == (pytest.approx(3), 1, 1, True)
    clipped = refit(Scored(distance), Scored(lambda batch: min(distance(batch), 0.6)), 1.0, images)
    assert (*clipped, clipped.holds) == (pytest.approx(1), 1, 0, False)
