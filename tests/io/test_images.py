import numpy as np
import pytest
from helpers import save, scene
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from minekeras import UserError
from minekeras.imaging.scaling import halved, halvings, resize
from minekeras.io.images import as_rgb, read_halved, read_image, read_pixels, upright_size, write_image

RGB = scene(0)[0]
GREY = RGB[..., 0]
GREY_AS_RGB = np.dstack([GREY] * 3)


@pytest.mark.parametrize(
    ("name", "picture", "expected"),
    [
        ("煤 岩.png", RGB, RGB),
        ("upper.PNG", RGB, RGB),
        ("alpha.png", np.dstack([RGB, GREY]), RGB),
        ("grey.png", GREY, GREY_AS_RGB),
        ("16-bit.png", GREY.astype(np.uint16) * 257, GREY_AS_RGB),
        ("16-bit.tif", GREY.astype(np.uint16) * 257, GREY_AS_RGB),
        ("12-bit.png", np.round(GREY * (4095 / 255)).astype(np.uint16), GREY_AS_RGB),
        ("float.tif", (GREY / 255).astype(np.float32), GREY_AS_RGB),
        ("cmyk.tif", Image.fromarray(RGB).convert("CMYK"), RGB),
        ("palette.png", Image.fromarray(GREY).convert("P"), GREY_AS_RGB),
    ],
)
def test_every_mode_reads_as_the_same_rgb(tmp_path, name, picture, expected):
    np.testing.assert_array_equal(read_image(save(tmp_path / name, picture)), expected)


@pytest.mark.parametrize(("mode", "read_as"), [("RGB", "RGB"), ("L", "L"), ("LA", "RGBA"), ("P", "RGBA"), ("1", "RGB")])
def test_an_image_of_several_strips_reads_as_pillow_converts_it_whole(tmp_path, mode, read_as):
    picture = Image.fromarray(np.random.default_rng(0).integers(256, size=(701, 403, 3), dtype=np.uint8)).convert(mode)
    path = save(tmp_path / "tall.png", picture, **({"transparency": 100} if mode == "P" else {}))
    np.testing.assert_array_equal(read_pixels(path), Image.open(path).convert(read_as))


@pytest.mark.parametrize(
    ("mode", "orientation", "options"),
    [
        ("RGB", 1, {}),
        ("RGB", 1, {"subsampling": "4:2:2", "progressive": True}),
        ("RGB", 1, {"keep_rgb": True}),
        ("RGB", 6, {}),
        ("CMYK", 1, {}),
    ],
)
def test_a_large_jpeg_reads_as_pillow_reads_it_and_is_refused_if_cut(tmp_path, mode, orientation, options):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = save(tmp_path / "煤.jpg", Image.fromarray(RGB).resize((1301, 907)).convert(mode), exif=exif, **options)
    np.testing.assert_array_equal(read_image(path), ImageOps.exif_transpose(Image.open(path)).convert("RGB"))
    with pytest.raises(UserError, match=r"煤\.jpg"):
        read_image(path, path.read_bytes()[: path.stat().st_size * 2 // 3])


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, 1), (8, -1)])
def test_exif_orientation_is_applied(tmp_path, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = save(tmp_path / "phone.png", np.rot90(RGB, turns).copy(), exif=exif)
    np.testing.assert_array_equal(read_image(path), RGB)


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: b"%!PS" + data])
def test_a_damaged_file_is_named(tmp_path, damage):
    path = save(tmp_path / "broken.jpg", RGB)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(UserError, match=r"broken\.jpg"):
        read_image(path)


def test_an_oversized_image_is_refused_from_its_header(tmp_path):
    path = tmp_path / "huge.pgm"
    path.write_bytes(b"P5 13000 13000 255 ")
    with pytest.raises(UserError, match="150 megapixels"):
        read_image(path)


@pytest.mark.parametrize("array", [RGB / 255, RGB[None], RGB[:0], RGB.transpose(2, 0, 1), RGB.tolist()])
def test_an_array_that_is_no_image_is_refused(array):
    with pytest.raises(UserError):
        as_rgb(array)


def test_written_images_keep_their_channel_order(tmp_path):
    write_image(tmp_path / "新" / "a.png", RGB)
    np.testing.assert_array_equal(Image.open(tmp_path / "新" / "a.png"), RGB)


@given(st.integers(1, 60), st.integers(1, 60))
def test_shrinking_a_checkerboard_gives_grey(width, height):
    board = (np.indices((256, 256)).sum(axis=0) % 2 * 255).astype(np.uint8)
    small = resize(board, width, height)
    assert small.shape == (height, width)
    assert np.abs(small - 127.5).max() <= 1


@pytest.mark.parametrize("width", [1201, 1202, 1203, 1204])  # Each leaves other padding after a row.
def test_a_large_bitmap_reads_as_it_was_written_and_is_refused_if_cut(tmp_path, width):
    pixels = np.random.default_rng(width).integers(0, 256, (901, width, 3), np.uint8)
    content = save(tmp_path / "large.bmp", Image.fromarray(pixels)).read_bytes()
    np.testing.assert_array_equal(read_image(tmp_path / "large.bmp"), pixels)
    top_down = content[:22] + (-901).to_bytes(4, "little", signed=True) + content[26:]
    np.testing.assert_array_equal(read_image(tmp_path / "sent.bmp", top_down), pixels[::-1])
    with pytest.raises(UserError, match=r"sent\.bmp"):
        read_image(tmp_path / "sent.bmp", content[:-5000])


@pytest.mark.parametrize(
    ("name", "mode", "orientation"), [("a.jpg", "RGB", 1), ("a.jpg", "L", 1), ("a.jpg", "RGB", 6), ("a.bmp", "L", 1)]
)
def test_a_file_that_is_halved_while_it_is_read_gives_the_means_of_its_blocks(tmp_path, name, mode, orientation):
    picture = Image.fromarray(resize(scene(0)[0], 3403, 331)).convert(mode)
    (exif := Image.Exif())[0x0112] = orientation
    whole = read_image(path := save(tmp_path / name, picture, exif=exif))
    small, size = read_halved(path, 224)
    rows, columns = (side // 4 for side in whole.shape[:2])
    means = whole[: 4 * rows, : 4 * columns].reshape(rows, 4, columns, 4, 3).mean(axis=(1, 3))
    assert size == upright_size(path) == whole.shape[1::-1] and np.abs(small - means).mean() < 0.7
    assert max(read_halved(path, 1280)[0].shape) == 1701
    with pytest.raises(UserError, match=name):
        read_halved(path, 224, path.read_bytes()[: path.stat().st_size // 2])


@given(st.integers(1, 20_000), st.integers(1, 40), st.integers(0, 4096))
def test_halving_stops_as_soon_as_a_frame_fits_and_never_goes_below_the_least_side(width, height, least):
    side = max(halved(np.zeros((height, width), np.uint8), halvings(width, height, least)).shape)
    assert side <= 1600 or side < 2 * least
    assert side == max(width, height) or side >= max(800, least)
