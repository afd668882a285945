"""Image files and arrays, to RGB `uint8` and back."""

import io
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import (
    BmpImagePlugin,
    ExifTags,
    Image,
    ImageFile,
    ImageOps,
    JpegImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
    TiffImagePlugin,
    UnidentifiedImageError,
    WebPImagePlugin,
)

from minekeras.errors import UserError
from minekeras.imaging.scaling import halved, halvings
from minekeras.io.depth import DEPTHS, USUAL_DEPTHS, ScaledPath, fitting_depth, guessed_depth, scaled, to_eight_bits
from minekeras.io.files import PathLike, reading
from minekeras.io.limits import CEILING, TooLarge
from minekeras.io.writing import write_bytes

IMAGE_SUFFIXES = frozenset(
    {
        ".avif",
        ".bmp",
        ".heic",
        ".heif",
        ".hif",
        ".jfif",
        ".jpeg",
        ".jpg",
        ".pgm",
        ".png",
        ".ppm",
        ".tif",
        ".tiff",
        ".webp",
    }
)
MAX_PIXELS = 150_000_000
# Pillow picks a decoder by content. Naming them keeps a renamed file from reaching one that runs a program (EPS).
# Importing them keeps it from loading all its others.
_DECODERS = (
    JpegImagePlugin.JpegImageFile,
    PngImagePlugin.PngImageFile,
    BmpImagePlugin.BmpImageFile,
    TiffImagePlugin.TiffImageFile,
    WebPImagePlugin.WebPImageFile,
    PpmImagePlugin.PpmImageFile,
)
_FORMATS = tuple(str(decoder.format) for decoder in _DECODERS)
_STRIP_PIXELS, _LARGE_PIXELS = 2**17, 2**20
_REDUCED = (0, cv2.IMREAD_REDUCED_GRAYSCALE_2, cv2.IMREAD_REDUCED_GRAYSCALE_4, cv2.IMREAD_REDUCED_GRAYSCALE_8)
_DEEP_SUFFIXES = frozenset({".pgm", ".png", ".ppm", ".tif", ".tiff"})
_FLOAT_OVERSHOOT = 2  # Floats below this run from 0 to 1, which a filter may overshoot. Others run to 255.

# MAX_PIXELS is the limit here; Pillow's warning starts below it.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def _most_pixels() -> int:
    return ceiling.pixels if (ceiling := CEILING.get()) else MAX_PIXELS


def check_pixels(width: int, height: int, name: object) -> None:
    """Refuse an image that is empty or past the size limit."""
    if not 0 < width * height <= _most_pixels():
        kind = TooLarge if width * height > 0 else UserError
        raise kind(f"{name}: {width}x{height} is empty or over the limit of {_most_pixels() / 10**6:g} megapixels")


@cache
def _phone_formats() -> tuple[str, ...]:
    """Load the decoders of AVIF and HEIC, which take a while and are seldom needed."""
    from PIL import AvifImagePlugin
    from pillow_heif import register_heif_opener

    register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    return str(AvifImagePlugin.AvifImageFile.format), "HEIF"


def _open(path: Path, content: bytes | None) -> Image.Image:
    with suppress(UnidentifiedImageError):
        return Image.open(path if content is None else io.BytesIO(content), formats=_FORMATS)
    return Image.open(path if content is None else io.BytesIO(content), formats=_phone_formats())


@contextmanager
def _header(path: Path, content: bytes | None) -> Iterator[Image.Image]:
    """An image of a known format and an allowed size, not yet decoded."""
    with reading(path, "an image"):
        try:
            image = _open(path, content)
        except UnidentifiedImageError:
            raise UserError(f"{path}: not an image in a known format ({', '.join(_FORMATS)}, AVIF, HEIC)") from None
        except Image.DecompressionBombError:
            raise TooLarge(f"{path}: is over the limit of {_most_pixels() / 10**6:g} megapixels") from None
        with image:
            check_pixels(image.width, image.height, path)
            yield image


def count_pixels(path: Path, content: bytes | None = None) -> int:
    """How many pixels an image file has, without decoding it."""
    with _header(path, content) as image:
        return image.width * image.height


def _upright(image: Image.Image) -> Image.Image:
    image.load()
    ImageOps.exif_transpose(image, in_place=True)
    return image


@contextmanager
def open_image(path: Path, content: bytes | None = None) -> Iterator[Image.Image]:
    """Decode an image and turn it upright by its EXIF orientation. `content` stands in for the file's bytes."""
    with _header(path, content) as image:
        yield _upright(image)


def _is_upright_jpeg(image: Image.Image) -> bool:
    return isinstance(image, JpegImagePlugin.JpegImageFile) and image.getexif().get(ExifTags.Base.Orientation, 1) == 1


def upright_size(path: Path) -> tuple[int, int]:
    """The width and height of `read_image`. Most photographs need no decoding for that."""
    with _header(path, None) as image:
        return (image if _is_upright_jpeg(image) else _upright(image)).size


def _large_photograph(image: Image.Image, path: Path, content: bytes | None, halves: int = 0) -> np.ndarray | None:
    """A large, upright and sound JPEG. OpenCV gives Pillow's pixels, and puts them straight into an array."""
    if image.width * image.height < _LARGE_PIXELS or image.mode not in ("RGB", "L") or not _is_upright_jpeg(image):
        return None
    data = np.frombuffer(path.read_bytes() if content is None else content, np.uint8)
    colours = cv2.IMREAD_COLOR_RGB if image.mode == "RGB" else cv2.IMREAD_GRAYSCALE
    return cv2.imdecode(data, colours | _REDUCED[halves] | cv2.IMREAD_IGNORE_ORIENTATION)


def _large_bitmap(image: Image.Image) -> np.ndarray | None:
    """A large and whole colour BMP, as industrial cameras save. Its rows are read in strips, with no copy between."""
    if not isinstance(image, BmpImagePlugin.BmpImageFile) or image.width * image.height < _LARGE_PIXELS:
        return None
    (decoder, _, offset, layout), (width, height) = image.tile[0], image.size
    if decoder != "raw" or not isinstance(layout, tuple) or layout[0] != "BGR" or not image.fp:
        return None
    (_, stride, direction), pixels = layout, np.empty((height, width, 3), np.uint8)
    image.fp.seek(offset)
    for top in range(0, height, step := max(1, _STRIP_PIXELS // width)):
        rows = pixels[::direction][top : top + step]
        if len(data := image.fp.read(len(rows) * stride)) < len(rows) * stride:
            return None
        rows[:] = cv2.cvtColor(np.ndarray(rows.shape, np.uint8, data, 0, (stride, 3, 1)), cv2.COLOR_BGR2RGB)
    return pixels


def read_halved(
    path: Path, least: int, content: bytes | None = None, bit_depth: int | None = None
) -> tuple[np.ndarray, tuple[int, int]]:
    """`read_image`, `halved` as often as `halvings` allows, and the width and height that it had.

    A JPEG is halved while it is decoded, which gives the same means but for rounding.
    """
    with _header(path, content) as image:
        count = halvings(*image.size, least)
        early = min(count, len(_REDUCED) - 1)
        if early and (pixels := _large_photograph(image, path, content, early)) is not None:
            whole = pixels[: max(1, image.height >> early), : max(1, image.width >> early)]
            return as_rgb(halved(whole, count - early)), image.size
        pixels = _eight_bits(_decoded(image, path, content), path, bit_depth)
    return halved(as_rgb(pixels), count), (pixels.shape[1], pixels.shape[0])


def read_image(path: Path, content: bytes | None = None, bit_depth: int | None = None) -> np.ndarray:
    """An image file as an upright (H, W, 3) RGB `uint8` array."""
    return as_rgb(read_pixels(path, content, bit_depth))


def read_pixels(path: Path, content: bytes | None = None, bit_depth: int | None = None) -> np.ndarray:
    """An image file as an upright `uint8` array: grey, RGB, or RGBA if it has transparency.

    16-bit samples are of `bit_depth`, or of a `ScaledPath`'s. Without either, the file is a set of its own.
    """
    return _eight_bits(_samples(path, content), path, bit_depth)


def _eight_bits(samples: np.ndarray, path: Path, bit_depth: int | None) -> np.ndarray:
    if samples.dtype == np.uint8:
        return samples
    bit_depth = bit_depth or (path.bit_depth if isinstance(path, ScaledPath) else None)
    return _at_depth(samples, bit_depth or fitting_depth(_peak(samples)), path)


def survey_image(path: Path, content: bytes | None = None) -> tuple[np.ndarray, int | None]:
    """An RGB image for checking a data set, whose depth is not known yet, and its highest value if it is 16-bit."""
    samples = _samples(path, content)
    if samples.dtype == np.uint8:
        return as_rgb(samples), None
    return as_rgb(_at_depth(samples, fitting_depth(peak := _peak(samples), DEPTHS), path)), peak


def at_one_depth[T](files: Sequence[tuple[Path, T]], bit_depth: int | None) -> list[tuple[Path, T]]:
    """Named files, all to be read at `bit_depth`, or else at the depth that holds the brightest of them."""
    if bit_depth is None:
        peak = None
        for path in (path for path, _ in files if path.suffix.lower() in _DEEP_SUFFIXES):
            with suppress(UserError), _header(path, None) as image:  # A bad file is reported when its turn comes.
                if _is_deep(image):
                    peak = max(peak or 0, _peak(_deep_samples(image, path, None)))
            if peak and fitting_depth(peak) == USUAL_DEPTHS[-1]:
                break
        if peak is None:
            return list(files)
        bit_depth = guessed_depth(peak, USUAL_DEPTHS)
    return [(scaled(path, bit_depth), name) for path, name in files]


def _samples(path: Path, content: bytes | None) -> np.ndarray:
    with _header(path, content) as image:
        return _decoded(image, path, content)


def _decoded(image: Image.Image, path: Path, content: bytes | None) -> np.ndarray:
    """The upright pixels: `uint16` if the file leaves their scale open, and otherwise `uint8`."""
    if (pixels := _large_photograph(image, path, content)) is not None:
        return pixels
    if (pixels := _large_bitmap(image)) is not None:
        return pixels
    if _is_deep(image):
        return _deep_samples(image, path, content)
    if image.mode.startswith("I"):  # A 12-bit TIFF, or a PGM that Pillow scales from the white that it states.
        bit_depth = 12 if image.format == "TIFF" else 16
        return to_eight_bits(_deep_samples(image, path, content), bit_depth, path)
    if _upright(image).mode == "F":
        values = _within(np.asarray(image), 255, path)
        return cv2.convertScaleAbs(values, alpha=255 if values.max() < _FLOAT_OVERSHOOT else 1)
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode == "L" else "RGB"
    return _as_array(image, mode)


def _is_deep(image: Image.Image) -> bool:
    """Whether an image that is not yet decoded has samples of 16 bits or more, and does not say what white is."""
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        bits = max(image.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, (1,)))
        return bool(bits >= 16) and image.mode.startswith(("I", "RGB"))
    layout = image.tile[0].args if isinstance(image, ImageFile.ImageFile) and image.tile else ""
    return layout[-1] == 65535 if image.format == "PPM" and isinstance(layout, tuple) else ";16B" in str(layout)


def _deep_samples(image: Image.Image, path: Path, content: bytes | None) -> np.ndarray:
    """Upright `uint16` pixels. Of colours, Pillow keeps only the high byte, so OpenCV decodes those."""
    if image.mode.startswith("I"):
        return _within(np.asarray(_upright(image)), 65535, path).astype(np.uint16, copy=False)
    image.load()  # It names the damage, where OpenCV would only print it.
    data = np.frombuffer(path.read_bytes() if content is None else content, np.uint8)
    samples = cv2.imdecode(data, cv2.IMREAD_UNCHANGED)
    if samples is None or samples.dtype != np.uint16:
        raise UserError(f"{path}: this kind of 16-bit colour cannot be read. Save it as PNG")
    if samples.ndim == 3:
        cv2.cvtColor(samples, cv2.COLOR_BGRA2RGBA if samples.shape[2] == 4 else cv2.COLOR_BGR2RGB, samples)
    turn = image.getexif().get(ExifTags.Base.Orientation, 1) - 1 if image.format == "PNG" else 0  # OpenCV turns a TIFF.
    if turn not in range(1, 8):
        return samples
    samples = samples.swapaxes(0, 1) if turn >= 4 else samples
    return np.ascontiguousarray(samples[:: -1 if turn % 4 >= 2 else 1, :: -1 if turn % 4 in (1, 2) else 1])


def _within(values: np.ndarray, top: int, path: Path) -> np.ndarray:
    low, high = float(values.min()), float(values.max())
    if not (low >= 0 and high <= top):
        raise UserError(f"{path}: pixel values from {low:g} to {high:g} are outside 0 to {top}")
    return values


def _peak(samples: np.ndarray) -> int:
    return int(np.atleast_3d(samples)[..., :3].max())


def _at_depth(samples: np.ndarray, bit_depth: int, path: Path) -> np.ndarray:
    if samples.shape[2:] != (4,):
        return to_eight_bits(samples, bit_depth, path)
    alpha = samples[..., 3]  # Opaque may be 65,535, whatever the colours' depth.
    alpha = to_eight_bits(alpha, fitting_depth(int(alpha.max()), (bit_depth, 16)), path)
    return np.dstack([to_eight_bits(samples[..., :3], bit_depth, path), alpha])


def _as_array(image: Image.Image, mode: str) -> np.ndarray:
    """Pillow copies an image twice on its way to an array. In strips, those copies stay in the cache."""
    width, height = image.size
    pixels, step = np.empty((height, width, len(mode)), np.uint8), max(1, _STRIP_PIXELS // width)
    for top in range(0, height, step):
        strip = image.crop((0, top, width, min(top + step, height))) if height > step else image
        pixels[top : top + step] = np.atleast_3d(np.asarray(strip if strip.mode == mode else strip.convert(mode)))
    return pixels[..., 0] if mode == "L" else pixels


def to_image(source: PathLike | np.ndarray, bit_depth: int | None = None) -> np.ndarray:
    """A path or an array as (H, W, 3) RGB `uint8`."""
    if not isinstance(source, str | os.PathLike):
        return as_rgb(source)
    return read_image(source if isinstance(source, Path) else Path(source), None, bit_depth)


def as_rgb(image: np.ndarray) -> np.ndarray:
    """Check a `uint8` array as an image: grey is repeated and alpha dropped, to give (H, W, 3)."""
    if not isinstance(image, np.ndarray) or image.dtype != np.uint8:
        kind = getattr(image, "dtype", type(image).__name__)
        raise UserError(f"an image must be a path or a uint8 array, not {kind}")
    if image.ndim == 2:
        image = image[..., None]
    if image.ndim != 3 or image.shape[2] not in (1, 3, 4):
        raise UserError(f"an image array must have the shape (height, width, 3), not {image.shape}")
    check_pixels(image.shape[1], image.shape[0], "the image array")
    if image.shape[2] == 1:
        return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
    return np.ascontiguousarray(image[..., :3])


def is_grey(image: np.ndarray) -> bool:
    """Whether an RGB image's channels are equal."""
    return all(
        np.array_equal(part[..., 1], part[..., other]) for part in (image[::32, ::32], image) for other in (0, 2)
    )


def encode_image(image: np.ndarray, suffix: str, quality: int = 88) -> bytes:
    """A grey, RGB or RGBA array as the bytes of a `.png` or `.jpg` file."""
    order = cv2.COLOR_RGBA2BGRA if image.shape[2:] == (4,) else cv2.COLOR_RGB2BGR
    pixels = cv2.cvtColor(image, order) if image.ndim == 3 else image
    done, data = cv2.imencode(suffix, pixels, [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix == ".jpg" else [])
    if not done:
        raise UserError(f"an image of {image.shape[1]}x{image.shape[0]} pixels cannot be saved as {suffix}")
    return data.tobytes()


def write_image(path: Path, image: np.ndarray, quality: int = 88) -> None:
    """Save a grey, RGB or RGBA array, making its folder. Python opens the file, so any path works on Windows."""
    write_bytes(path, encode_image(image, path.suffix, quality))
