"""Score the `laser` starter at 2456x2048 on beams that another renderer draws over photographs that it never saw.

Usage: python benchmarks/laser_lines.py OUT SEED COUNT FOLDER_OF_PHOTOGRAPHS...

This renderer shares no code with the simulator. Its cross-sections are Lorentzian, triangular, or a box blurred by the
lens, and its light adds in linear units before the camera's gamma. Its beams are red, and each frame is also turned
green and grey. OUT is kept, and reused if it exists.
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np
from scipy.special import erf

import minekeras
from minekeras.geometry.lines import Line, line_error
from minekeras.io.images import read_image, write_image
from minekeras.tasks.laser.scoring import match_lines

SIZE = np.array([2456, 2048])
PROFILES = (
    lambda t: 1 / (1 + t**2),
    lambda t: np.maximum(0, 1 - np.abs(t) / 2),
    lambda t: (erf(2.5 * (t + 1)) - erf(2.5 * (t - 1))) / 2,
)
COLOURS = {
    "green": lambda image: cv2.transform(image, np.eye(3)[[1, 0, 2]]),
    "grey": lambda image: cv2.cvtColor(image, cv2.COLOR_RGB2GRAY),
}


def layout(rng: np.random.Generator) -> list[np.ndarray]:
    """The ends of no beam, of a fan of three, or of two that may cross, one of them perhaps vertical."""
    kind = rng.random()
    if kind < 0.15:
        return []
    if kind < 0.6:
        apex = rng.uniform((0.35, 0.55), (0.65, 0.8)) * SIZE
        tips = [np.array([rng.uniform(x, x + 0.2), 0.02]) * SIZE for x in (0.05, 0.4, 0.75)]
        return [np.array([apex + 0.08 * (tip - apex), tip]) for tip in tips]
    down, across = np.c_[rng.uniform(0.1, 0.9, 2), (0.05, 0.95)], np.c_[(0.05, 0.95), rng.uniform(0.1, 0.9, 2)]
    down[1, 0] = down[int(kind < 0.85), 0]
    return [down * SIZE, across * SIZE]


def frame(rng: np.random.Generator, photograph: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """An image, its mask and its beams' ends."""
    scene = cv2.resize(
        (photograph / np.float32(255) * rng.uniform(0.25, 0.8)) ** 2.2, SIZE, interpolation=cv2.INTER_CUBIC
    )
    mask, beams, profile = np.zeros(SIZE[::-1], np.uint8), layout(rng), PROFILES[rng.integers(len(PROFILES))]
    y, x = np.ogrid[: SIZE[1], : SIZE[0]]
    for start, end in beams:
        length = float(np.hypot(*(end - start)))
        (dx, dy), u, v = ((end - start) / length).tolist(), (x - start[0]).astype("f4"), (y - start[1]).astype("f4")
        along, across = (u * dx + v * dy) / length, u * dy - v * dx
        near = np.nonzero((np.abs(across) < 200) & (along >= 0) & (along <= 1))
        t = across[near] / (rng.uniform(1.5, 6) * (1 + rng.uniform(0, 1) * along[near]))
        light = profile(t) * np.exp(rng.uniform(np.log(0.1), np.log(12))) * (1 + 0.25 * np.sin(along[near] * 23))
        scene[near] += light[:, None] * (1, 0.06, 0.05)
        mask[near] |= np.abs(t) <= 1
    for _ in range(rng.integers(4)):  # Lamps and warning lights.
        (a, b), radius = rng.random(2) * SIZE, rng.uniform(12, 70)
        glow = np.exp(-(((y - b) / radius) ** 2)).astype("f4") * np.exp(-(((x - a) / radius) ** 2)).astype("f4")
        scene += glow[..., None] * np.float32([(3, 0.1, 0.1), (3, 2.8, 2.4)][rng.integers(2)])
    if beams and rng.random() < 0.35:  # A prop hides the middle of a beam.
        a, b = beams[0].mean(axis=0).astype(int)
        scene[b - 110 : b + 110, a - 110 : a + 110], mask[b - 110 : b + 110, a - 110 : a + 110] = 0.004, 0
    noise = rng.standard_normal(scene.shape, np.float32) * rng.uniform(1, 6)
    return cv2.convertScaleAbs(np.maximum(cv2.pow(scene.clip(0, 1), 1 / 2.2) * 255 + noise, 0)), mask, beams


def recoloured(out: Path) -> None:
    """Print the scores of the lines in each other colour."""
    model, beams, reported = minekeras.load("laser"), 0, dict.fromkeys(COLOURS, 0)
    errors: dict[str, list[float]] = {name: [] for name in COLOURS}
    for path in (out / "images").iterdir():
        image = read_image(path)
        truths = [Line(np.array(ends)) for ends in json.loads((out / f"lines/{path.stem}.json").read_text())]
        beams += len(truths)
        for name, turn in COLOURS.items():
            lines = model.predict(turn(image)).lines
            reported[name] += len(lines)
            errors[name] += [line_error(*pair) for pair in match_lines(truths, lines)]
    for name, found in errors.items():
        print(f"{name}: {len(found)} of {beams} found, {reported[name] - len(found)} false, {np.mean(found):.3f} px")


if __name__ == "__main__":
    out, seed, count = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    folders = [sorted(Path(folder).iterdir()) for folder in sys.argv[4:]]
    for index in range(0 if out.exists() else count):
        rng, files = np.random.default_rng([seed, index]), folders[index % len(folders)]
        image, mask, beams = frame(rng, read_image(files[rng.integers(len(files))]))
        write_image(out / f"images/{index}.jpg", image, quality=92)
        write_image(out / f"masks/{index}.png", mask * 255)
        (out / "lines").mkdir(exist_ok=True)
        (out / f"lines/{index}.json").write_text(json.dumps([ends.tolist() for ends in beams]))
    for fit in ("profile", "paper"):
        scores = minekeras.evaluate("laser", out, fit=fit)
        print(fit, {name: value for name, value in scores.items() if isinstance(value, int | float)})
    recoloured(out)
