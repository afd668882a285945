"""One scale for 16-bit frames, from a data set to a run, and in every way of predicting."""

import json
import shutil
from contextlib import closing

import av
import cv2
import numpy as np
import pytest
from helpers import RELEASED, rows, save, scene, write_scenes
from PIL import Image
from serving import b64, decoded, serving_here

import minekeras
from minekeras.contracts.scanning import scan
from minekeras.io.images import read_image, to_image
from minekeras.io.video import Video
from minekeras.runs.folder import STARTERS
from minekeras.tasks import task_spec

LIT = scene(0)[0]
DARK = LIT // 20  # At any depth, it would pass for one of fewer bits.


def deep(path, image, bit_depth):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(path, np.round(image[..., ::-1] * ((2**bit_depth - 1) / 255)).astype(np.uint16))
    return path


def enhanced(image):
    return minekeras.load("enhance", trust_check=False).predict(image).image


@pytest.mark.parametrize(
    ("task", "bit_depth"), [("segment", 10), ("laser", 12), ("texture", 14), ("detect", 16), ("enhance", 14)]
)
def test_a_data_set_has_one_depth(task, bit_depth, tmp_path):
    shutil.copytree(RELEASED / task / "data", data := tmp_path / "data")
    runtime, expected = task_spec(task).task(), {}
    for number, sample in enumerate(scan(runtime, data, {}).splits["all"]):
        image = read_image(path := data / sample.name) // (20 if number else 1)
        image[0, 0] = 0 if number else 255
        path.unlink()
        expected[deep(path.with_suffix(".png"), image, bit_depth)] = image
    dataset = scan(runtime, data, {})
    assert dataset.bit_depth == bit_depth and len(dataset.splits["all"]) == len(expected) > 1
    for sample in dataset.splits["all"]:
        np.testing.assert_array_equal(to_image(runtime.source(sample)), expected[data / sample.name])


def test_a_starter_reads_a_folder_at_one_scale(tmp_path):
    for name, image in (("1.tif", DARK), ("2.tif", LIT)):
        deep(tmp_path / "in" / name, image, 16)
    minekeras.predict("enhance", tmp_path / "in", out := tmp_path / "out", trust_check=False)
    np.testing.assert_array_equal(Image.open(out / rows(out)[0]["image"]), enhanced(DARK))


def test_twelve_bit_colour_reads_as_twelve_bit_grey(tmp_path):
    ramp = np.linspace(0, 4095, 64 * 64).reshape(64, 64).astype(np.uint16)
    cv2.imwrite(tmp_path / "colour.tif", np.dstack([ramp] * 3))
    colour, grey = read_image(tmp_path / "colour.tif"), read_image(save(tmp_path / "grey.tif", ramp))
    assert np.array_equal(colour, grey) and colour.max() == 255


@pytest.mark.parametrize(("bit_depth", "given"), [(12, None), (16, None), (10, 10)])
def test_a_video_has_one_scale(tmp_path, bit_depth, given):
    with av.open(path := tmp_path / "a.mkv", "w") as file:
        stream = file.add_stream("ffv1", 25, width=64, height=48, pix_fmt="gray16le")
        for image in (DARK, LIT):
            samples = np.round(image[..., 0] * ((2**bit_depth - 1) / 255)).astype(np.uint16)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(samples, format="gray16le")))
        file.mux(stream.encode())
    with closing(Video(path, given)) as video:
        frames = [frame.rgb()[..., 0] for frame in video]
    np.testing.assert_array_equal(frames, [DARK[..., 0], LIT[..., 0]])


def test_a_stored_depth_holds_for_a_lone_dark_frame(tmp_path):
    shutil.copytree(STARTERS / "enhance", run := tmp_path / "run")
    fields = json.loads((run / "manifest.json").read_text())
    fields["preprocessing"]["bit_depth"] = 14
    (run / "manifest.json").write_text(json.dumps(fields))
    path, expected = deep(tmp_path / "data/low/a.png", DARK, 14), enhanced(DARK)
    np.testing.assert_array_equal(minekeras.load(run, trust_check=False).predict(path).image, expected)
    deep(tmp_path / "data/normal/a.png", expected, 14)
    assert minekeras.evaluate(run, tmp_path / "data")["psnr"] == 100
    with serving_here(run, trust_check=False) as client:
        row = client.post("/v1/models/run:upload", data=path.read_bytes()).json()
        call = {"signature_name": "serving_image", "instances": [b64(path.read_bytes())]}
        (raw,) = client.post("/v1/models/run:predict", json=call).json()["predictions"]
    np.testing.assert_array_equal(decoded(row["image"]), expected)
    np.testing.assert_allclose(raw, expected, atol=0.51)


def test_training_stores_the_depth_and_warns_of_a_class_that_validation_lacks(tmp_path, capsys):
    write_scenes(tmp_path / "data/train", range(4))
    write_scenes(tmp_path / "data/val", [9], classes=2)
    for path in tmp_path.glob("data/*/images/*"):
        deep(path, read_image(path), 10)
    run = minekeras.train("segment", tmp_path / "data", tmp_path / "run", steps=1, width=8, batch_size=2, bare=True)
    assert json.loads((run.path / "manifest.json").read_text())["preprocessing"]["bit_depth"] == 10
    assert "warning: val/ lacks the class rock" in capsys.readouterr().err
