"""`export`, on the smallest starter."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from edits import raw_errors
from helpers import RELEASED, command, save, scene, snapshot

import minekeras
from minekeras import UserError
from minekeras.inference import exported as engines
from minekeras.inference.device.runner import difference, nudged, parity
from minekeras.io.outputs import RECORD, output_folder
from minekeras.runs.folder import STARTERS, RunFolder
from minekeras.runs.manifest import FORMATS, Manifest


@pytest.fixture(scope="module")
def patches(tmp_path_factory):
    """Rough and smooth patches, labelled by the starter itself, so that it scores 1 on them."""
    root, model, rng = tmp_path_factory.mktemp("patches"), minekeras.load("texture"), np.random.default_rng(0)
    for index in range(48):
        blobs = rng.normal(100, (1, 50)[index % 2], (24, 24)).repeat(2, 0).repeat(2, 1)
        image = np.clip(blobs + index, 0, 255).astype(np.uint8)
        result = model.predict(image).raw
        if result.probabilities[result.label] > 0.7:
            save(root / ("train" if index < 32 else "val") / result.label / f"{index}.png", image)
    assert len(list(root.glob("*/*"))) == 4
    return root


@pytest.mark.parametrize("format", FORMATS)
def test_a_moved_export_is_used_like_its_run(format, patches, tmp_path, monkeypatch):
    exported = minekeras.export("texture", tmp_path / "first", format)
    folder = exported.path.rename(tmp_path / "导出")
    run, model = minekeras.load("texture"), minekeras.load(folder)
    assert replace(model.manifest, export=None, files=run.manifest.files) == run.manifest
    assert exported.difference < 1e-5 and [path.name for path in folder.glob(".*")] == [RECORD]

    images = [scene(seed, size=size)[0] for seed, size in enumerate([(48, 48), (48, 48), (131, 77), (5, 9)] * 3)]
    with ThreadPoolExecutor(4) as pool:
        for image, found in zip(images, pool.map(model.predict, images), strict=True):
            assert found.reason == (expected := run.predict(image)).reason
            assert found.raw.probabilities == pytest.approx(expected.raw.probabilities, abs=1e-4)
    batch = np.array(images[:2] + images[4:5], np.float32)
    for found, expected in zip(model.network(batch), run.network(batch), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-3)
    assert minekeras.evaluate(folder, patches)["accuracy"] == 1
    with pytest.raises(UserError, match="is an export"):
        minekeras.export(folder, tmp_path / "again")

    if format != "savedmodel":
        script = f"import sys, minekeras; minekeras.load({str(folder)!a}); assert 'tensorflow' not in sys.modules"
        subprocess.run([sys.executable, "-c", script], check=True)
    for private in (tmp_path, STARTERS.parent):
        assert not [path for path, content in snapshot(folder).items() if bytes(private) in content]

    files = RunFolder(folder).model_files(model.manifest.export)
    assert len(files) == {"onnx": 1, "savedmodel": 1, "tflite": 2, "jetson": 4}[format]
    for file in files:
        file.write_bytes((content := file.read_bytes())[:-1] + bytes([content[-1] ^ 1]))
        for name in (folder, folder / "1") if format == "savedmodel" else (folder,):
            with pytest.raises(UserError, match=f"{file.name}: is not the file that manifest.json records"):
                minekeras.load(name)
        file.write_bytes(content)

    monkeypatch.setattr(engines, "OnnxNetwork", cache(engines.OnnxNetwork))
    monkeypatch.setattr(engines.runner, "load_saved_model", cache(engines.runner.load_saved_model))
    raw = raw_errors(folder / "manifest.json", lambda _: minekeras.load(folder).predict(images[0]), ("export",))
    assert not raw, raw


def test_an_export_leaves_out_what_its_run_was_trained_on(patches, tmp_path):
    run = shutil.copytree(STARTERS / "texture", tmp_path / "run")
    manifest, files = Manifest.read(run / "manifest.json"), sorted(patches.glob("val/*/*"))
    manifest.inherited = [minekeras.io.files.digest(files[0])]
    manifest.write(run / "manifest.json")
    scores = minekeras.evaluate(minekeras.export(run, tmp_path / "out"), patches)
    assert (scores["n"], scores["left_out_as_trained_on"]) == (len(files) - 1, 1)


def test_a_wrong_graph_is_refused_and_an_earlier_export_survives(tmp_path):
    import onnx

    run = shutil.copytree(STARTERS / "texture", tmp_path / "run")
    before = snapshot(minekeras.export(run, tmp_path / "good").path)
    graph = onnx.load(run / "model.onnx")
    kernel = max(graph.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    kernel.raw_data = (onnx.numpy_helper.to_array(kernel) * 1.2).tobytes()
    onnx.save(graph, run / "model.onnx")
    replace(Manifest.read(run / "manifest.json"), files={}).write(run / "manifest.json")  # As in format 1.
    for out in ("good", "new"):
        with pytest.raises(UserError, match=r"differs from model\.keras"):
            minekeras.export(run, tmp_path / out, force=True)
    assert snapshot(tmp_path / "good") == before and not (tmp_path / "new").exists()
    with pytest.raises(UserError, match="holds a run"):
        minekeras.export("texture", run, force=True)
    with pytest.raises(UserError, match="not empty"):
        minekeras.export("texture", tmp_path / "good")


def test_force_replaces_only_what_minekeras_wrote(tmp_path):
    (tmp_path / "model.onnx").write_text("mine")
    with pytest.raises(UserError, match=r"model\.onnx: is not on record"):
        minekeras.export("texture", tmp_path, force=True)
    assert snapshot(tmp_path) == {tmp_path / "model.onnx": b"mine"}
    (tmp_path / "model.onnx").rename(tmp_path / "model.tflite")
    minekeras.export("texture", tmp_path, force=True)
    (tmp_path / ".minekeras-killed").mkdir()
    (tmp_path / ".minekeras-killed/model.onnx").write_text("half")
    (tmp_path / RECORD).unlink()  # An export of format 1 has none.
    minekeras.export("texture", tmp_path, force=True)
    assert {path.name for path in tmp_path.iterdir()} == {"manifest.json", "model.onnx", "model.tflite", RECORD}
    with output_folder(tmp_path, force=True), pytest.raises(UserError, match="another process"):
        minekeras.export("texture", tmp_path, force=True)


def test_an_export_of_format_1_names_no_folder_and_one_opens(tmp_path):
    run = shutil.copytree(RELEASED / "detect/run", tmp_path / "run")
    fields = json.loads((run / "manifest.json").read_text())
    fields["settings"] |= {"init": "/home/anna/pit7", "options": {"augment": "none", "extra": r"C:\anna\pit7"}}
    (run / "manifest.json").write_text(json.dumps(fields))
    before, out = snapshot(run), minekeras.export(run, tmp_path / "out").path
    assert not [path for path, content in snapshot(out).items() if b"anna" in content or b"pit7" in content]
    assert Manifest.read(out / "manifest.json").settings.options["augment"] == "none"
    assert snapshot(run) == before

    # The manifest that release 0.3.0 gave this export.
    shapes = {"inputs": {"image": [None, None, None, 3]}, "outputs": {"output_0": [None, None, 6]}}
    fields["export"] = {"format": "onnx", **shapes, "version": 1, "fixed": {}, "int8": None}
    (out / "manifest.json").write_text(json.dumps(fields))
    image = RELEASED / "detect/data/images/simulated_00000.png"
    assert list(minekeras.load(out).predict(image).rows()) == list(minekeras.load(run).predict(image).rows())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "pickle"}, "must be one of"),
        ({"int8": True}, "needs --data"),
        ({"data": "somewhere"}, "are for --int8"),
        ({"format": "jetson", "int8": True, "data": "somewhere"}, "no 8-bit"),
        ({"frame": "640x480"}, "takes any size"),
        ({"format": "jetson", "frame": "640"}, "WIDTHxHEIGHT"),
        ({"format": "jetson", "frame": "0x480"}, "empty"),
        ({"int8": True, "data": "nowhere"}, "no such"),
    ],
)
def test_a_mistake_writes_nothing(options, message, tmp_path):
    with pytest.raises(UserError, match=message):
        minekeras.export("texture", tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@pytest.fixture(scope="module")
def unwatched(tmp_path_factory):
    """The texture starter without its novelty, to which the drawn patches are foreign."""
    from minekeras.training.graph import publish
    from minekeras.training.models import load_model

    model = minekeras.load(shutil.copytree(STARTERS / "texture", tmp_path_factory.mktemp("unwatched") / "run"))
    model.manifest.trust = {}
    publish(load_model(model.run), model.run, model.manifest, model.feed(model.example()))
    model.manifest.write(model.run.manifest)
    return model.run.path


@pytest.mark.parametrize("format", ["onnx", pytest.param("tflite", marks=pytest.mark.system)])
def test_int8_is_judged_on_validation_and_never_opens_test(format, unwatched, patches, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("minekeras.deploy.exports.int8.TIMING_SECONDS", 0)
    monkeypatch.setattr("minekeras.deploy.exports.int8.LEAST_GAIN", 0)
    data = shutil.copytree(patches, tmp_path / "data")
    save(data / "test" / "a class that the model lacks" / "0.png", scene(0)[0])
    exported = minekeras.export(unwatched, tmp_path / "out", format, int8=True, data=data)
    scores, file = minekeras.evaluate(exported, patches), exported.path / f"model.{format}"
    assert (exported.int8["n"], exported.int8["score_after"]) == (scores["n"], scores["macro_f1"])
    assert file.stat().st_size < 0.45 * (unwatched / "model.onnx").stat().st_size
    assert "float32: macro_f1 1.0000" in capsys.readouterr().err


def test_int8_that_gains_too_little_is_refused(unwatched, patches, tmp_path, monkeypatch):
    monkeypatch.setattr("minekeras.deploy.exports.int8._milliseconds", lambda *_: [1.4, 1.0])
    with pytest.raises(UserError, match=r"from 1\.40 to 1\.00 ms on this computer, which is under 1\.5 times"):
        minekeras.export(unwatched, tmp_path / "out", int8=True, data=patches)
    assert not (tmp_path / "out").exists()


def test_int8_that_loses_a_point_is_refused_unless_kept(patches, tmp_path, monkeypatch):
    monkeypatch.setattr("minekeras.deploy.exports.int8.TIMING_SECONDS", 0)
    data = shutil.copytree(patches / "val", tmp_path / "data/val").parent
    for level, name in enumerate(("coal", "gangue")):  # Flat patches calibrate ranges that no texture fits in.
        save(data / "train" / name / "flat.png", np.full((48, 48), 115 + level, np.uint8))
    with pytest.raises(UserError, match="a loss of over a point"):
        minekeras.export("texture", tmp_path / "out", int8=True, data=data)
    assert not (tmp_path / "out").exists()
    kept = minekeras.export("texture", tmp_path / "out", int8=True, data=data, keep=True)
    assert minekeras.evaluate(kept, data)["macro_f1"] == kept.int8["score_after"] < 0.99


def test_a_wrong_channel_is_not_hidden_by_a_large_one():
    expected = np.random.default_rng(0).normal(size=(1, 500, 20)) * [600, *[1] * 19]
    assert difference([expected], [expected]) == 0
    assert difference([expected + np.eye(20)[5] / 2], [expected]) > 0.02
    for wrong in ([expected * np.nan], [expected[:, 1:]], []):
        assert difference(wrong, [expected]) == np.inf


def test_one_wrong_value_is_found_unless_it_comes_of_a_tie():
    image = np.random.default_rng(0).uniform(1, 2, (1, 100, 100, 1)).astype(np.float32)
    image[0, 7, 7] = 1.5

    def error(network):
        right = ([(each > 1.5) + each for each in nudged([image], attempt)] for attempt in range(4))
        return parity(lambda x: [network(x)], [image], right, 1e-3)

    assert error(lambda x: (x >= 1.5) + x) == 0
    assert error(lambda x: (x > 1.5) + x + 0.03 * (np.arange(x.size) == 99).reshape(x.shape)) > 0.009
    image[:, :20] = 1.5  # So many ties are no accident.
    assert error(lambda x: (x >= 1.5) + x) > 0.3


@pytest.mark.system
def test_the_saved_model_runs_where_minekeras_cannot_be_imported(tmp_path):
    out, image = tmp_path / "served", scene(0, size=(200, 130))[0]
    done = subprocess.run(command("export", "segment", "--format", "savedmodel", "--out", out, "--json"), stdout=-1)
    assert json.loads(done.stdout)["format"] == "savedmodel"
    minekeras.export("texture", out, "savedmodel", force=True)
    assert [minekeras.load(path).manifest.task for path in (out / "1", out / "2", out)] == ["segment", *["texture"] * 2]

    model = minekeras.load("segment")
    (feed,) = model.feed(image)
    np.save(tmp_path / "image.npy", feed)
    np.save(tmp_path / "file.npy", np.array([save(tmp_path / "image.png", image).read_bytes()]))
    script = (
        "import sys; sys.modules['minekeras'] = None; from tensorflow.python.tools.saved_model_cli import *; main()"
    )
    expected = model.network(feed)[0]
    for signature, inputs, error in (("default", "image=image.npy", 1e-4), ("image", "image_bytes=file.npy", 0.01)):
        flags = ["--dir", out / "1", "--tag_set", "serve", "--signature_def", f"serving_{signature}"]
        flags += ["--inputs", inputs, "--outdir", signature]
        subprocess.run([sys.executable, "-c", script, "run", *flags], cwd=tmp_path, check=True, capture_output=True)
        assert np.abs(np.load(tmp_path / signature / "output_0.npy") - expected).mean() < error
