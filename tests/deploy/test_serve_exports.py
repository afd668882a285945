"""The server beside the exports that it stands in for."""

import numpy as np
import pytest
from helpers import rows, scene
from PIL import Image
from serving import b64, decoded, encoded, refusal, serving
from tiny import SMALL, tiny

import minekeras

pytestmark = pytest.mark.system
PNG = encoded(scene(0, size=(96, 64))[0])


@pytest.mark.parametrize("starter", ["segment", "texture"])
def test_the_signatures_are_those_of_the_saved_model(starter, tmp_path):
    import tensorflow as tf
    from google.protobuf.json_format import ParseDict
    from tensorflow.core.protobuf import meta_graph_pb2, saved_model_pb2

    minekeras.export(starter, format="savedmodel", out=tmp_path / "saved")
    (folder,) = (path.parent for path in (tmp_path / "saved").glob("*/saved_model.pb"))
    written = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs[0]
    expected = tf.saved_model.load(folder).signatures["serving_image"](image_bytes=tf.constant([PNG]))

    def outline(signature):
        sides = (signature.inputs, signature.outputs)
        return [{name: (t.dtype, [d.size for d in t.tensor_shape.dim]) for name, t in s.items()} for s in sides]

    with serving(starter, folder) as server:
        for name in (starter, "saved"):
            told = server.get(f"/v1/models/{name}/versions/{folder.name}/metadata").json()["metadata"]["signature_def"]
            assert {
                key: outline(ParseDict(each, meta_graph_pb2.SignatureDef()))
                for key, each in told["signature_def"].items()
            } == {key: outline(each) for key, each in written.signature_def.items() if not key.startswith("__")}
            request = {"signature_name": "serving_image", "inputs": [b64(PNG)]}
            found = server.post(f"/v1/models/{name}:predict", json=request).json()["outputs"]
            for key, tensor in expected.items():
                error = np.abs(np.array(found[key] if len(expected) > 1 else found) - tensor)
                assert error.mean() < 0.02 * np.abs(tensor).mean()  # OpenCV rounds when it resizes.


def test_other_exports_give_the_runs_rows_and_outlive_a_bad_tensor(tmp_path):
    formats = ("onnx", "tflite", "jetson")
    for name in formats:
        minekeras.export("texture", format=name, out=tmp_path / name)
    with serving("texture", *(tmp_path / name for name in formats), "--no-trust-check") as server:
        expected = server.post("/v1/models/texture:upload", data=PNG).json()["probabilities"]
        for name in formats:
            refusal(server.post(f"/v1/models/{name}:predict", json={"inputs": [[[[1, 2, 3]]]]}), 400)
            found = server.post(f"/v1/models/{name}:upload", data=PNG).json()["probabilities"]
            assert found == pytest.approx(expected, abs=1e-3)


def test_a_generator_takes_a_number_or_tensors_and_no_upload(tmp_path):
    data = minekeras.simulate("generate", tmp_path / "data", count=8, **SMALL["generate"])
    settings = tiny("generate") | {"epochs": 1}
    model = minekeras.load(minekeras.train("generate", data, tmp_path / "maker", **settings))
    feed = model.feed(model.example())
    minekeras.predict(model.run.path, out=tmp_path / "made", count=4, seed=5)
    with serving(model.run.path, "--seed", 5) as server:
        row, written = server.post("/v1/models/maker:create", json={"number": 3}).json(), rows(tmp_path / "made")[3]
        np.testing.assert_allclose(decoded(row["image"]), Image.open(tmp_path / "made" / written["image"]), atol=1)
        assert row["boxes"] == written["boxes"]
        for call in ({}, [3], {"number": -1}, {"number": 1.5}, {"number": True}, {"number": 2**31}):
            assert "whole number" in refusal(server.post("/v1/models/maker:create", json=call), 400)
        assert "takes no file" in refusal(server.post("/v1/models/maker:upload", data=PNG), 400)
        inputs = {name: batch.tolist() for name, batch in zip(model.network.inputs, feed, strict=True)}
        found = server.post("/v1/models/maker:predict", json={"inputs": inputs}).json()["outputs"]
        np.testing.assert_allclose(found, model.network(*feed)[0], atol=1e-2)
