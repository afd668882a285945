"""Small data sets and subprocesses that several test files use."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

VOC_COLOURS = np.array([(0, 0, 0), (128, 0, 0), (0, 128, 0), (128, 128, 0)], np.uint8)
RELEASED = Path(__file__).parent / "fixtures" / "format-1"  # A tiny run of each task, and its data.
TINY = {"width": 8, "batch_size": 4, "precision": "float32"}


def scene(seed, classes=3, size=(64, 48)):
    """An image whose brightness gives away its mask: one rectangle for each class but the first."""
    rng = np.random.default_rng(seed)
    width, height = size
    mask = np.zeros((height, width), np.uint8)
    for index in range(1, classes):
        left, top = (index - 1) * width // classes + rng.integers(6), rng.integers(height // 2)
        mask[top : top + height // 2, left : left + width // classes] = index
    noise = rng.normal(0, 12, (height, width, 3))
    return np.clip(40 + mask[..., None] * (170 / (classes - 1)) + noise, 0, 255).astype(np.uint8), mask


def save(path, picture, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(path, **options)
    return path


def palette_image(indices, colours=VOC_COLOURS):
    image = Image.fromarray(indices)
    image.putpalette(np.asarray(colours, np.uint8).ravel().tolist())
    return image


def write_scenes(root, seeds, names=("background", "coal", "rock"), encode=lambda mask: mask, classes=None):
    """A data set of `scene`s. Returns the masks."""
    masks = []
    for seed in seeds:
        image, mask = scene(seed, classes or len(names))
        save(root / "images" / f"{seed}.png", image)
        save(root / "masks" / f"{seed}.png", encode(mask))
        masks.append(mask)
    if names:
        (root / "classes.txt").write_text("\n".join(names), encoding="utf-8")
    return masks


def command(*arguments):
    return [sys.executable, "-m", "minekeras", *map(str, arguments)]


def run_command(*arguments):
    return subprocess.run(command(*arguments), capture_output=True, text=True, timeout=300)


def rows(folder):
    return [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]


def snapshot(folder):
    return {
        path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".minekeras-written"
    }


RATES = {"fast": 100, "slow": 6.5}
TONES = {"coal": 12, "rock": 35}


def signals(label, seconds, seed):
    """Two sensors' arrays. Only a tone far above the slow sensor's reach tells the classes apart."""
    rng = np.random.default_rng(seed)
    fast, slow = (rng.normal(size=(round(seconds * RATES[name]), n)) for name, n in (("fast", 2), ("slow", 1)))
    fast[:, 0] += 2 * np.sin(2 * np.pi * TONES[label] * np.arange(len(fast)) / 100)
    return {"fast": fast.round(4), "slow": (slow + 20).round(4)}


def write_signals(folder, arrays, starts=None):
    folder.mkdir(parents=True, exist_ok=True)
    for name, values in arrays.items():
        times = (starts or {}).get(name, 0) + np.arange(len(values)) / RATES[name]
        kept = ~np.isnan(values).all(axis=1)  # Rows of NaN become a gap.
        header = "time,x,y" if name == "fast" else "time,amps"
        np.savetxt(folder / f"{name}.csv", np.c_[times, values][kept], "%.4f", ",", header=header, comments="")
    return folder
