"""Score an enhancer on LOL's test pairs, and measure what it does to lit frames, hot spots and still scenes.

Usage: python benchmarks/enhance_quality.py DATA [MODEL]
"""

import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

import minekeras
from minekeras.imaging.contrast import clahe, gamma_correct
from minekeras.imaging.noise import add_gaussian
from minekeras.io.images import read_image
from minekeras.scores.fidelity import psnr, ssim

Enhancer = Callable[[np.ndarray], np.ndarray]


def hot_spot(enhance: Enhancer, low: np.ndarray, radius: float) -> tuple[float, float]:
    """With a Gaussian lamp of peak 235: the growth of its width at half height, and the share that turns white."""
    y, x = np.indices(low.shape[:2])
    lamp = np.exp(-((x - 300) ** 2 + (y - 200) ** 2) / (2 * radius**2))
    lit = (low + (235 - low.astype(float)) * lamp[..., None]).astype(np.uint8)
    result = enhance(lit)

    def area(with_lamp: np.ndarray, without: np.ndarray) -> int:
        rise = with_lamp.mean(axis=2) - without.mean(axis=2)
        share = rise / np.maximum(with_lamp.mean(axis=2)[lamp > 0.95].mean() - without.mean(axis=2), 20)
        return int((share > 0.5).sum())

    growth = (area(result, enhance(low)) / area(lit, low)) ** 0.5
    return growth, float((result.min(axis=2) >= 250)[lamp > 0.5].mean())


def flicker(enhance: Enhancer, low: np.ndarray, wobble: float) -> float:
    """The spread of the mean level over 12 frames with fresh noise, whose light varies by the share `wobble`."""
    rng = np.random.default_rng(0)
    frames = (add_gaussian(low * np.float32(1 + wobble * rng.standard_normal()), 2 / 255, rng) for _ in range(12))
    return float(np.std([enhance(frame).mean() for frame in frames]))


def drift(enhance: Enhancer, low: np.ndarray, gain: float) -> float:
    """By what share the result's mean level changes when the dark frame is exposed `gain` times as long."""
    return float(abs(enhance(cv2.convertScaleAbs(low, alpha=gain)).mean() / enhance(low).mean() - 1))


if __name__ == "__main__":
    data, model = Path(sys.argv[1]), minekeras.load(sys.argv[2] if sys.argv[2:] else "enhance")
    lows, normals = (
        [read_image(path) for path in sorted(data.glob(f"lol/test/{name}/*"))] for name in ("low", "normal")
    )
    coal = [read_image(path) for path in sorted(data.glob("coal-gangue/test/images/*"))]
    print(minekeras.evaluate(model.run.path, data / "lol"))
    for name, enhance in {
        "model": lambda x: model.predict(x).image,
        "gamma 2.2": gamma_correct,
        "CLAHE": clahe,
    }.items():
        results = list(zip(normals, map(enhance, lows), strict=True))
        decibels, similarity = np.mean([(psnr(*each), ssim(*each)) for each in results], axis=0)
        print(f"{name}: {decibels:.2f} dB, SSIM {similarity:.3f}")
        matched = [psnr(true, cv2.convertScaleAbs(made, alpha=true.mean() / made.mean())) for true, made in results]
        print(f"  scaled to the reference's mean level: {np.mean(matched):.1f} dB")
        for kind, images in (("LOL", normals), ("coal", coal)):
            kept = [psnr(image, enhance(image)) for image in images]
            print(f"  lit {kind} against itself: mean {np.mean(kept):.1f} dB, least {min(kept):.1f}")
        for radius in (12, 45):
            growth, white = np.mean([hot_spot(enhance, low, radius) for low in lows], axis=0)
            print(f"  lamp of sigma {radius}: width x{growth:.2f}, {white:.1%} white")
        print(
            "  flicker in levels:", [round(np.mean([flicker(enhance, low, w) for low in lows]), 3) for w in (0, 0.01)]
        )
        print("  drift:", [f"{np.mean([drift(enhance, low, gain) for low in lows]):.1%}" for gain in (0.5, 2)])
