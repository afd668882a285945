"""The SavedModel's signature for encoded images against the host's own preprocessing."""

import io
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import minekeras
from minekeras.datasets.scenery import mining_face
from minekeras.deploy.exports.encoded import decode, preparation
from minekeras.imaging.scaling import resize
from minekeras.io.images import encode_image, read_image
from minekeras.tasks import make_predictor

FACE = np.clip(
    resize(mining_face(np.random.default_rng(0))[0], 150, 100) * np.linspace([2, 1, 0.6], [0.5, 1, 1.5], 150), 0, 255
)
FACE = FACE.astype(np.uint8)
SIZES = [(150, 100), (96, 64), (64, 96), (411, 333), (7, 5), (1, 1), (300, 9)]


def encoded(picture, format, **options):
    file = io.BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_exif_orientation_is_applied(format):
    for orientation in range(10):
        exif = Image.Exif()
        exif.endian = "<>"[orientation % 2]
        exif.update({0x0100: 150, 0x0112: orientation, 0x0131: "camera"})
        content = encoded(Image.fromarray(FACE), format, exif=exif)
        np.testing.assert_allclose(decode(content), read_image(Path("x"), content), atol=1)


def test_each_kind_of_file_gives_the_hosts_pixels():
    rgb, grey = Image.fromarray(FACE), FACE[..., 0].astype(np.uint16)
    files = [encoded(rgb.convert(mode), "PNG") for mode in ("RGB", "L", "P", "1", "LA")]
    files += [encoded(rgb.convert(mode), "JPEG") for mode in ("RGB", "L", "CMYK")]
    files += [
        encoded(Image.fromarray(each), "PNG") for each in (grey * 16, grey * 257, np.dstack([FACE, FACE[..., 0]]))
    ]
    for content in (*files, encoded(rgb, "BMP"), encoded(rgb, "WEBP", lossless=True)):
        np.testing.assert_allclose(decode(content), read_image(Path("x"), content), atol=1)


def test_sixteen_bit_files_are_read_at_the_runs_depth():
    manifest = minekeras.load("enhance").manifest
    prepare = preparation(replace(manifest, preprocessing=manifest.preprocessing | {"bit_depth": 14}))
    dark, twelve, sixteen = (
        cv2.imencode(".png", np.round(image[..., ::-1] * (white / 255)).astype(np.uint16))[1].tobytes()
        for image, white in ((FACE // 8, 16383), (FACE, 4095), (FACE, 65535))
    )
    np.testing.assert_array_equal(prepare([dark])[0], FACE // 8)
    np.testing.assert_array_equal([decode(twelve), decode(sixteen)], [FACE, FACE])
    with pytest.raises(tf.errors.InvalidArgumentError, match="not 14-bit"):
        prepare([sixteen])


@pytest.mark.parametrize(
    ("task", "starter", "changes", "mean_error"),
    [
        ("segment", "segment", {"size": 96}, 0.02),
        ("detect", "segment", {"size": 128}, 0.02),
        ("enhance", "enhance", {}, 0),
        ("enhance", "enhance", {"clahe": True}, 1),
        ("laser", "laser", {"size": 96, "red": True}, 1),
        ("texture", "texture", {"size": 100}, 0.02),
        ("texture", "texture", {"fixed": True, "frame": [40, 30]}, 0.02),
    ],
)
def test_the_graph_gives_the_pipelines_feed(task, starter, changes, mean_error):
    manifest = minekeras.load(starter).manifest
    manifest = replace(manifest, task=task, preprocessing=manifest.preprocessing | changes)
    predictor, prepare = make_predictor(manifest, None, {}), preparation(manifest)
    for size in SIZES:
        image = resize(FACE, *size)
        found, (expected,) = prepare([encode_image(image, ".png")] * 2).numpy(), predictor.feed(image)
        assert found.shape == (2, *expected.shape[1:])
        assert np.abs(found - expected).mean() <= mean_error, size
