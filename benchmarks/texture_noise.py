"""`lite` and the peer under noise, trained on clean images and trained with noise.

Usage: python benchmarks/texture_noise.py DATA SCRATCH

The peer is scikit-image's uniform LBP at three radii with an RBF SVM. Runs that SCRATCH already holds are reused.
"""

import sys
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from skimage.feature import local_binary_pattern
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import minekeras
from minekeras.contracts.scanning import scan
from minekeras.io.images import as_rgb
from minekeras.tasks import task_spec
from minekeras.tasks.texture.sweep import noise_sweep, training_noise

UNSEEN = {  # Kinds of damage that no training adds.
    "speckle 0.04": lambda image, rng: np.clip(image * rng.normal(1, 0.2, image.shape), 0, 255).astype(np.uint8),
    "JPEG 15": lambda image, rng: cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 15])[1], 0),
}


def peer(images: Sequence[np.ndarray], labels: Sequence[str]) -> Callable[[np.ndarray], str]:
    """Train the peer, and return its function from an image to a label."""

    def describe(image: np.ndarray) -> np.ndarray:
        maps = [local_binary_pattern(image[..., 0], 8 * radius, radius, "uniform").astype(int) for radius in (1, 2, 3)]
        return np.hstack([np.bincount(each.ravel(), minlength=10 + 8 * i) / each.size for i, each in enumerate(maps)])

    svm = make_pipeline(StandardScaler(), SVC(C=10)).fit(list(map(describe, images)), labels)
    return lambda image: svm.predict([describe(image)])[0]


def classifier(name: str, noise: bool, data: Path, scratch: Path, training: Sequence) -> Callable[[np.ndarray], str]:
    """One model, trained one way."""
    if name == "peer":
        rng = np.random.default_rng(0)
        images = [training_noise(each.read(), rng) if noise else each.read() for each in training]
        return peer(images, [each.label for each in training])
    run = scratch / f"{name}-{'noise' if noise else 'clean'}"
    if not run.exists():
        minekeras.train("texture", data, run, noise=noise, minutes=3 if noise else 0.75)
    model = minekeras.load(run, trust_check=False)  # The peer answers for every image too.
    return lambda image: model.predict(image).label


def main(data: Path, scratch: Path) -> None:
    """Print the table."""
    splits = scan(task_spec("texture").task(), data, {}).splits
    images, labels = [each.read() for each in splits["test"]], np.array([each.label for each in splits["test"]])
    for noise, name in product((False, True), ("peer", "lite")):
        label_of, rng = classifier(name, noise, data, scratch, splits["train"]), np.random.default_rng(0)
        found = noise_sweep(label_of, images, labels)
        unseen = [
            np.mean([label_of(as_rgb(harm(x[..., 0], rng))) for x in images] == labels) for harm in UNSEEN.values()
        ]
        shares = [*(share for scores in found.values() for share in scores.values()), *unseen]
        how = "with noise" if noise else "on clean images"
        print(f"| {name} | {how} |", " | ".join(f"{100 * share:.1f}" for share in shares), "|", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
