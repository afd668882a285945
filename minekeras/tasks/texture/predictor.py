"""From an image to a `Texture`, or from a whole frame to a map."""

import math
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from minekeras.contracts.images import ImagePredictor, Outputs
from minekeras.contracts.task import Task
from minekeras.errors import UserError
from minekeras.imaging.scaling import resize, shrink
from minekeras.runs.graph import Engine
from minekeras.runs.manifest import Manifest
from minekeras.tasks.segment.enlarge import mask_from_logits
from minekeras.tasks.texture.result import Texture
from minekeras.tasks.texture.simulator import surface

MAX_MAP_PIXELS = 50_000_000
MAX_MAP_CLASSES = 255
LEAST_LIMIT = 0.5  # Of the novelty of a large image, as a share of that of a patch.


def prepared(image: np.ndarray, preprocessing: Mapping[str, Any]) -> np.ndarray:
    """What the graph is given of an RGB image. It is never enlarged, unless the model takes only one size."""
    if preprocessing["fixed"]:
        return resize(image, *preprocessing["frame"])
    return at_least(shrink(image, preprocessing["size"]), preprocessing["least"])


def unenlarged(image: np.ndarray, manifest: Manifest) -> np.ndarray:
    """As `prepared`, but `dinov2`'s patches stay small, since enlarging would hide their noise and pass for blur."""
    plan = manifest.preprocessing
    return resize(image, *min(plan["patch"], plan["frame"])) if manifest.model == "dinov2" else prepared(image, plan)


def at_least(image: np.ndarray, side: int) -> np.ndarray:
    """The image, mirrored downwards and to the right where it has fewer than `side` pixels."""
    down, across = (max(0, side - size) for size in image.shape[:2])
    return cv2.copyMakeBorder(image, 0, down, 0, across, cv2.BORDER_REFLECT) if down or across else image


class TexturePredictor(ImagePredictor[Texture]):
    """Classifies images. `lite` also gives logits for each cell of a grid; their mean over a window is its logits."""

    def __init__(self, task: Task[Any], manifest: Manifest, network: Engine, options: Mapping[str, Any]) -> None:
        super().__init__(task, manifest, network, options)
        self.map = options.get("map", False)
        if self.map and (not self.preprocessing["stride"] or len(self.classes) > MAX_MAP_CLASSES):
            raise UserError(f"--map needs a lite model of at most {MAX_MAP_CLASSES} classes")

    def preprocess(self, image: np.ndarray) -> np.ndarray:
        if not self.map:
            return prepared(image, self.preprocessing)
        height, width = image.shape[:2]
        zoom, stride, field = (self.preprocessing[name] for name in ("zoom", "stride", "least"))
        size = np.maximum(np.round(np.array([width, height]) * zoom), 1).astype(int)
        if size.prod() > MAX_MAP_PIXELS:
            raise UserError(
                f"a frame of {width}x{height} is over the limit of {MAX_MAP_PIXELS // 10**6} megapixels for --map"
            )
        # With this border, cell (i, j) is centred on the frame's own block (i, j) of `stride` pixels.
        size, border = -(-size // stride) * stride, (field - stride) // 2
        return cv2.copyMakeBorder(resize(image, *size), border, border, border, border, cv2.BORDER_REFLECT)

    def postprocess(self, outputs: Outputs, pixels: np.ndarray) -> Texture:
        odds = np.exp(outputs["logits"].astype(float) - outputs["logits"].max())
        probabilities = dict(zip(self.classes, (odds / odds.sum()).tolist(), strict=True))
        if not self.map:
            return Texture(self.classes[odds.argmax()], probabilities)
        stride, field = self.preprocessing["stride"], self.preprocessing["least"]
        window = [max(0, side - field) // stride // 2 * 2 + 1 for side in self.preprocessing["frame"]]
        means = np.dstack([cv2.blur(plane, window) for plane in np.moveaxis(outputs["cell_logits"], -1, 0)])
        return Texture(self.classes[odds.argmax()], probabilities, mask_from_logits(means, *pixels.shape[1::-1]))

    def view(self, image: np.ndarray, prepared: np.ndarray) -> np.ndarray:
        return unenlarged(image, self.manifest) if self.manifest.model == "dinov2" else prepared

    def novelty_limit(self, view: np.ndarray) -> float:
        """Over the area of many patches, the oddities of single ones average out.

        A map's frame mixes the classes as no patch does, so its novelty says nothing.
        """
        if self.map:
            return math.inf
        patches = view.size / 3 / math.prod(self.preprocessing["frame"])
        return super().novelty_limit(view) * max(LEAST_LIMIT, min(1.0, float((patches / 2) ** -0.25)))

    def example(self) -> np.ndarray:
        return resize(surface(np.random.default_rng(0), "coal"), *self.preprocessing["frame"])
