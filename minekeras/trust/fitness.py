"""Whether a picture is fit to be judged at all, by measures that need no network."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

VIEW = 800  # A frame with a longer side is measured on every second pixel, or third, and so on.
DIM = 32  # In less light, a lack of contrast is not taken for fog.
_PATCH_PIXELS = 256**2
_FEWEST_CELLS = 64  # A smaller image may be plain by chance.

BLACK = "black: too dark to show anything: check the lamp and the lens"
BLOWN_OUT = "blown_out: mostly white: check the exposure, and for a lamp that shines into the camera"
FOGGED = "fogged: much less contrast than a clear picture has: check for dust or spray, and clean the window"
BLURRED = "blurred: much blurrier than in training: check the lens"
NOISY = "noisy: much noisier than in training: check the lamp, the camera's gain and its cable"
DARK = "dark: much darker than in training: check the lamp and the exposure"
UNFAMILIAR = "unfamiliar: unlike the training images: check the camera's aim and window, or train on frames like this"

# What holds for any model, and what training can tighten that to. The scene is not assumed to stay the same.
LOOSEST = {"light": 3.0, "structure": 1.0, "unclipped": 0.2, "contrast": 0.015, "sharpness": 0.0, "noise": 255.0}
TIGHTEST = {"light": 6.0, "structure": 2.5, "unclipped": 0.5, "contrast": 0.45, "sharpness": 0.25, "noise": 5.0}


class Measures(NamedTuple):
    """Levels are in 0 to 255, and ratios do not change with exposure."""

    light: float  # The level of the brightest parts.
    structure: float  # The spread of levels over the picture, as a multiple of what noise alone would give.
    unclipped: float  # The share of the picture that is not white.
    contrast: float  # The spread of levels, with the detail, as a share of their height.
    sharpness: float  # Fine detail as a share of coarse detail.
    noise: float  # The deviation of what changes from pixel to pixel.


def _halved(image: np.ndarray) -> np.ndarray:
    height, width = image.shape[0] // 2, image.shape[1] // 2
    return cv2.resize(image[: 2 * height, : 2 * width], (width, height)) if min(height, width) >= 3 else image


def _roughness(image: np.ndarray) -> float:
    """The deviation of white noise that would make 2x2 blocks as uneven as some thousand of the image's are."""
    step = max(1, round((image.size / 2000) ** 0.5))
    across = image[:-1:step].astype(np.float32) - image[1::step]
    return 0.627 * cv2.norm(across[:, :-1:step] - across[:, 1::step], cv2.NORM_L1) / max(1, across[:, 1::step].size)


def _detail(image: np.ndarray) -> float:
    return float(cv2.norm(cv2.Laplacian(image, -1)) / image.size**0.5)


def measure(image: np.ndarray) -> Measures:
    """Of an RGB `uint8` image."""
    if (step := -(-max(image.shape[:2]) // VIEW)) > 1:
        size = [max(1, side // step) for side in image.shape[1::-1]]
        image = cv2.resize(image, size, interpolation=cv2.INTER_NEAREST)
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    half = _halved(grey.astype(np.float32))
    quarter = _halved(half)
    eighth = _halved(quarter)
    cells = np.sort(_halved(eighth), axis=None)
    low, high = (float(cells[round(share * (len(cells) - 1))]) for share in (0.03, 0.97))
    chance = 3.8 * _roughness(quarter) * (len(cells) / quarter.size) ** 0.5
    fine, coarse = _detail(half), _detail(eighth)
    return Measures(
        light=high,
        structure=(high - low) / (chance + 0.2) if len(cells) >= _FEWEST_CELLS else 255,
        unclipped=float(np.searchsorted(cells, 248)) / len(cells),
        contrast=(high - low + 3 * (coarse + fine)) / (high + low + 1),
        sharpness=fine / (coarse + 0.05),
        noise=_roughness(grey),
    )


def unfit(found: Measures, limits: Mapping[str, float]) -> str | None:
    """Why a picture cannot be judged, if it is beyond the limits. Noise has a highest value, and the rest a lowest."""
    limits = {**LOOSEST, **limits}
    if found.light < DIM and found.structure < limits["structure"]:
        return BLACK
    if found.light < limits["light"]:
        return BLACK if found.light < TIGHTEST["light"] else DARK
    if found.unclipped < limits["unclipped"]:
        return BLOWN_OUT
    if found.noise > limits["noise"]:
        return NOISY
    if found.light >= DIM and found.contrast < limits["contrast"]:
        return FOGGED
    return BLURRED if found.sharpness < limits["sharpness"] else None


def is_plainly_lit_patch(image: np.ndarray, limits: Mapping[str, float]) -> bool:
    """Whether an image is small, and neither dark nor white. Its measures would cost much and add little to novelty."""
    return image.size < 3 * _PATCH_PIXELS and limits.get("light", DIM) < cv2.mean(image)[1] < 220


def fit_limits(sound: Sequence[Measures], photographs: int, any_light: bool) -> dict[str, float]:
    """Limits a little beyond these pictures, of so many photographs. The fewer those are, the more room is left.

    With `any_light`, a picture may be far darker than they are, so long as it shows something.
    """
    room = 1.1 + 6 / photographs
    # Among hundreds, a few may have been spoilt already.
    low, high = (Measures(*np.quantile(sound, share, axis=0, method="nearest").tolist()) for share in (0.004, 0.996))
    limits = {name: min(value / room, TIGHTEST[name]) for name, value in low._asdict().items()}
    limits["light"] = limits["light"] if any_light else low.light / room
    return limits | {"noise": max(high.noise * room, TIGHTEST["noise"])}


def fit_usual(clean: Sequence[Measures]) -> dict[str, float]:
    """The bounds of most training pictures, by which `likely_cause` tells what is odd about a novel one."""
    low, high = (Measures(*np.quantile(clean, share, axis=0).tolist()) for share in (0.05, 0.95))
    return {"light": low.light, "contrast": low.contrast, "sharpness": low.sharpness, "noise": high.noise}


def likely_cause(found: Measures, usual: Mapping[str, float]) -> str:
    """The reason for a picture that the network finds novel. A cause is named only if its measure stands far out."""
    usual = {**LOOSEST, **usual}
    ratios = {
        DARK: found.light / (usual["light"] + 1e-6) * 1.3,
        FOGGED: found.contrast / (usual["contrast"] + 1e-6),
        BLURRED: found.sharpness / (usual["sharpness"] + 1e-6),
        NOISY: 1.3 * usual["noise"] / (found.noise + 1e-6),
        UNFAMILIAR: 0.62,
    }
    return min(ratios, key=ratios.__getitem__)
