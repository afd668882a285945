"""16-bit files. OpenCV writes them, as Pillow cannot write their colours."""

import io

import cv2
import numpy as np
import pytest
from helpers import scene
from PIL import Image, ImageOps

from minekeras import UserError
from minekeras.io.images import at_one_depth, read_image, read_pixels

RGB = scene(0)[0].copy()
RGB[0, 0] = 255
GREY = RGB[..., 1]


def deep(path, image, bit_depth):
    samples = np.round(image * ((2**bit_depth - 1) / 255)).astype(np.uint16)
    cv2.imwrite(path, samples[..., ::-1] if image.ndim == 3 else samples)
    return path


@pytest.mark.parametrize("bit_depth", [10, 12, 14, 16])
@pytest.mark.parametrize("name", ["grey.png", "grey.tif", "grey.pgm", "colour.png", "colour.tif", "colour.ppm"])
def test_grey_and_colour_read_alike_at_each_depth(tmp_path, name, bit_depth):
    image = GREY if name.startswith("grey") else RGB
    path = deep(tmp_path / name, image, bit_depth)
    np.testing.assert_array_equal(read_pixels(path, None, bit_depth), image)
    if bit_depth in (12, 16):
        np.testing.assert_array_equal(read_pixels(path), image)


def test_an_opaque_alpha_says_nothing_of_the_depth(tmp_path):
    cv2.imwrite(path := tmp_path / "a.png", np.full((2, 2, 4), [0, 819, 4095, 65535], np.uint16))
    assert read_pixels(path)[0, 0].tolist() == [255, 51, 0, 255]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_sixteen_bit_colour_is_turned_upright(tmp_path, orientation):
    exif, shallow = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    Image.fromarray(RGB).save(shallow, "PNG", exif=exif)
    start, content = shallow.getvalue().index(b"eXIf") - 4, deep(tmp_path / "a.png", RGB, 12).read_bytes()
    chunk = shallow.getvalue()[start:][: 12 + int.from_bytes(shallow.getvalue()[start : start + 4])]
    upright = ImageOps.exif_transpose(Image.open(shallow))
    np.testing.assert_array_equal(read_image(tmp_path, content[:33] + chunk + content[33:]), upright)
    # In a TIFF, the entry for the planar configuration, which is the default, becomes one for the orientation.
    planar, content = b"\x1c\x01\x03\0\x01\0\0\0", deep(tmp_path / "a.tif", RGB, 12).read_bytes()
    content = content.replace(planar + b"\x01", b"\x12" + planar[1:] + bytes([orientation]))
    np.testing.assert_array_equal(read_image(tmp_path, content), upright)


def test_a_file_that_states_its_white_is_believed(tmp_path):
    assert read_pixels(tmp_path, b"P5 2 1 1023 \0\0\0\x28", 12).tolist() == [[0, 10]]


def test_a_set_of_frames_has_one_scale(tmp_path):
    files = [(deep(tmp_path / f"{n}.png", each, 16), n) for n, each in enumerate((GREY // 20, GREY))]
    (tmp_path / "bad.png").write_bytes(b"x")
    _, (dark, _), (lit, _) = at_one_depth([(tmp_path / "bad.png", ""), *files], None)
    np.testing.assert_array_equal([read_pixels(dark), read_pixels(lit)], [GREY // 20, GREY])


def test_a_few_values_above_white_are_clipped_and_many_are_refused(tmp_path):
    samples = np.full((20, 20), 819, np.uint16)
    samples[0, 0] = 65535
    cv2.imwrite(path := tmp_path / "a.png", samples)
    assert np.unique(read_pixels(path, None, 12)).tolist() == [51, 255]
    with pytest.raises(UserError, match=r"a\.png: has values up to 65,535.*--bit-depth"):
        read_pixels(path, None, 9)


def test_a_float_that_overshoots_does_not_turn_the_frame_black(tmp_path):
    Image.fromarray(np.array([[0.2, 1.02]], np.float32)).save(path := tmp_path / "a.tif")
    assert read_pixels(path).tolist() == [[51, 255]]
