"""The student learns to tell the teacher's features of a clean tile from a degraded view of it."""

import itertools
from collections.abc import Iterator

import cv2
import keras
import numpy as np
from keras import layers

from benchmarks.backbone.targets import CHANNELS, GRID
from benchmarks.backbone.tiles import SIDE
from minekeras.networks.layers import PixelShuffle, PixelUnshuffle
from minekeras.networks.training_layers import for_training
from minekeras.steps.pipeline import stacked
from minekeras.tasks.enhance.degrade import Lighting
from minekeras.tasks.segment.augment import View, refocus, relight
from minekeras.tasks.segment.front import exposure_gain

CROP, BATCH, RATE, DARK_SHARE = 160, 12, 1.5e-3, 0.25
FROZEN = ("stem1", "stem2", "stem3")  # ImageNet taught them enough, and they are a third of a step's time.
Example = tuple[np.ndarray, tuple[np.ndarray, ...]]


def _with_heads(student: keras.Model) -> keras.Model:
    """The features at strides 16 and 8, and the clean pixels at stride 2, so that the decoder keeps fine detail."""
    coarse, fine = (student.get_layer(f"decoder{stride}_relu").output for stride in (16, 4))
    features = [layers.Dense(CHANNELS)(layers.Dense(128, "relu")(x)) for x in (coarse, PixelUnshuffle(2)(fine))]
    return keras.Model(student.input, [*features, PixelShuffle(2)(layers.Dense(12)(fine))])


def _example(tile: np.ndarray, features: np.ndarray, rng: np.random.Generator) -> Example:
    view, cell = View.random(tile.shape, np.empty(0), CROP, rng), SIDE // GRID
    on_grid = View((view.centre + 0.5) / cell - 0.5, view.turn / cell, CROP)
    clean = relight(view.sample(tile), rng)
    image = refocus(clean, rng)
    if rng.random() < DARK_SHARE:
        image = Lighting.random(rng).darken(image, rng)
        image = cv2.convertScaleAbs(image, alpha=exposure_gain(image.mean()))
    pixels = cv2.resize(clean, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) / np.float32(64) - 2
    targets = (on_grid.sample(features.astype(np.float32), stride) for stride in (16, 8))
    return image.astype(np.float32), (*targets, pixels)


def distil(student: keras.Model, tiles: np.ndarray, features: np.ndarray, steps: int) -> None:
    """Train the student in place."""
    model, rng = _with_heads(student), np.random.default_rng(0)
    live = for_training(model)
    for layer in live.layers:
        layer.trainable = not layer.name.startswith(FROZEN)
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, steps - steps // 20, warmup_target=RATE, warmup_steps=steps // 20
    )
    live.compile(keras.optimizers.Adam(rate, epsilon=1e-8), ["mse"] * 3, [1, 1, 0.3], jit_compile=False)

    def batches() -> Iterator[Example]:
        for _ in itertools.count():
            yield stacked([_example(tiles[i], features[i], rng) for i in rng.integers(len(tiles), size=BATCH)])

    live.fit(batches(), epochs=20, steps_per_epoch=steps // 20, shuffle=False, verbose=2)
    live.trainable = True
    model.set_weights(live.get_weights())
