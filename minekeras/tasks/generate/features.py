"""Feature vectors of images, for comparing generated sets with real ones."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from minekeras.console import say
from minekeras.errors import UserError

INCEPTION = "timm/inception_v3.tv_in1k"
Extractor = Callable[[Sequence[np.ndarray]], np.ndarray]


def texture_features(image: np.ndarray) -> np.ndarray:
    """Colour, and at five scales the strength and the spikiness of edges in four directions. It needs no weights."""
    means, spreads = cv2.meanStdDev(image)
    values, grey = [*means.ravel() / 64, *np.log1p(spreads.ravel())], image.mean(axis=2, dtype=np.float32)
    for _ in range(5):
        near = cv2.copyMakeBorder(grey, 0, 1, 0, 1, cv2.BORDER_REPLICATE)
        right, below = near[:-1, 1:], near[1:, :-1]
        for edges in (grey - right, grey - below, grey - near[1:, 1:], right - below):
            strength = np.log(np.abs(edges).mean() + 0.1)
            values += [strength, np.log(np.sqrt(np.square(edges).mean()) + 0.1) - strength]
        grey = np.asarray(cv2.pyrDown(grey), np.float32)
    return np.array(values)


def inception(place: str | None, download: bool) -> Extractor | None:
    """Inception v3, with weights from the folder `place`, Hugging Face's cache or, if allowed, Hugging Face.

    None if `place` is "none", or if the weights would have to be fetched and may not be.
    """
    if place == "none":
        return None
    try:
        from minekeras.networks.pretrained import cached_weights, folder_weights, hub_weights
        from minekeras.tasks.generate.inception import inception_features
    except ModuleNotFoundError as error:
        raise UserError(f"FID needs {error.name}, which this install lacks. Pass --inception none") from error
    if place:
        return inception_features(folder_weights(place, INCEPTION))
    if not cached_weights(INCEPTION):
        if not download:
            return None
        say(f"FID needs {INCEPTION} (96 MB); fetching it from Hugging Face, once")
    return inception_features(hub_weights(INCEPTION, "give --inception a folder with its weights, or 'none'"))
