"""Square tiles of varied pictures: parts of photographs, collages of them, and pasted objects."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from minekeras.datasets.scenery import log_uniform, mining_face, smooth_noise

SIDE = 256
# The folders of pictures, and the share of the tiles that each gives. `cut-outs` holds objects on transparency.
SHARES = {"scenes": 0.4, "rooms": 0.3, "rock": 0.13, "coal": 0.12, "simulated": 0.05}


def _part(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    least = min(picture.shape[:2])
    side = round(log_uniform(rng, min(least, 0.9 * SIDE), least))
    top, left = (rng.integers(each - side + 1) for each in picture.shape[:2])
    how = cv2.INTER_AREA if side > SIDE else cv2.INTER_CUBIC
    return cv2.resize(picture[top : top + side, left : left + side], (SIDE, SIDE), interpolation=how)


def _shapes(rng: np.random.Generator) -> np.ndarray:
    """A mask of blobs, of polygons, or of thin wandering lines."""
    kind, mask = rng.random(), np.zeros((SIDE, SIDE), np.uint8)
    if kind < 0.45:
        mask[smooth_noise(rng, mask.shape, *rng.uniform(40, 250, 2)) > rng.uniform(0, 1)] = 255
    for _ in range(rng.integers(1, 5) * (kind >= 0.45)):
        if kind < 0.75:
            corners = rng.uniform(0, SIDE, 2) + rng.normal(0, rng.uniform(10, 70), (rng.integers(3, 9), 2))
            cv2.fillConvexPoly(mask, cv2.convexHull(corners.astype(np.int32)), 255, cv2.LINE_AA)
        else:
            steps = rng.normal(0, 6, 2) + rng.normal(0, rng.uniform(0, 5), (50, 2))
            path = (rng.uniform(0, SIDE, 2) + steps.cumsum(0)).astype(np.int32)
            cv2.polylines(mask, [path], False, 255, int(rng.integers(1, 6)), cv2.LINE_AA)
    return mask


def _placed(cut_out: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    height, width = cut_out.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), rng.normal(0, 25), rng.uniform(0.4, 0.9))
    matrix[:, 2] += rng.uniform(0.15, 0.85, 2) * SIDE - (width / 2, height / 2)
    return cv2.warpAffine(cut_out, matrix, (SIDE, SIDE))


def _over(back: np.ndarray, front: np.ndarray, mask: np.ndarray) -> np.ndarray:
    share = mask / np.float32(255)
    return cv2.blendLinear(np.ascontiguousarray(front), back, share, 1 - share)


def _tile(groups: Sequence[Sequence[np.ndarray]], cut_outs: Sequence[np.ndarray], seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)

    def part() -> np.ndarray:
        group = groups[rng.choice(len(groups), p=list(SHARES.values()))]
        return _part(group[rng.integers(len(group))], rng)

    tile = part()
    if rng.random() < 0.25:
        tile = _over(tile, part(), _shapes(rng))
    for _ in range(rng.integers(1, 4) * (rng.random() < 0.25)):
        placed = _placed(cut_outs[rng.integers(len(cut_outs))], rng)
        tile = _over(tile, placed[..., :3], placed[..., 3])
    return tile


def make_tiles(root: Path, count: int) -> np.ndarray:
    """(count, SIDE, SIDE, 3) in `uint8`."""
    with ThreadPoolExecutor() as pool:

        def read(name: str, mode: str = "RGB") -> list[np.ndarray]:
            if name == "simulated":
                return list(pool.map(lambda n: mining_face(np.random.default_rng([9, n]))[0], range(count // 200 + 1)))
            return list(
                pool.map(lambda path: np.asarray(Image.open(path).convert(mode)), sorted(root.glob(f"{name}/*")))
            )

        groups, cut_outs = [read(name) for name in SHARES], read("cut-outs", "RGBA")
        return np.stack(list(pool.map(lambda seed: _tile(groups, cut_outs, seed), range(count))))
