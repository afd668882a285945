"""Simulated scenes whose true measurements are known: a face seen at an angle, a belt, and beams in a roadway."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import erf

from minekeras.datasets.scenery import mining_face, smooth_noise


def camera_matrix(size: Sequence[int], zoom: float = 0.8) -> np.ndarray:
    """Of a camera whose focal length is `zoom` times its frames' width."""
    return np.array([[zoom * size[0], 0, size[0] / 2 - 0.5], [0, zoom * size[0], size[1] / 2 - 0.5], [0, 0, 1]])


def write_calibration(path: Path, size: Sequence[int], distortion: Sequence[float] = (0, 0, 0, 0)) -> None:
    """The calibration of that camera."""
    lines = {"image_width": size[0], "image_height": size[1], "camera_matrix": camera_matrix(size).ravel().tolist()}
    lines["distortion_coefficients"] = list(distortion)
    path.write_text("".join(f"{name}: {value}\n" for name, value in lines.items()))


def rays(size: Sequence[int], distortion: Sequence[float]) -> np.ndarray:
    """(height, width, 3): the direction of each pixel, with x to the right and y down."""
    pixels = np.dstack(np.meshgrid(*map(np.arange, size))).reshape(-1, 1, 2).astype(float)
    until = (cv2.TERM_CRITERIA_COUNT, 20, 0)
    flat = cv2.undistortPoints(pixels, camera_matrix(size), np.array(distortion, float), criteria=until)
    return np.dstack([flat.reshape(size[1], size[0], 2), np.ones(size[::-1])])


def noisy(image: np.ndarray, rng: np.random.Generator, spread: float = 2) -> np.ndarray:
    """An 8-bit frame with a sensor's noise."""
    return np.clip(image + spread * rng.standard_normal(image.shape, np.float32) + 0.5, 0, 255).astype(np.uint8)


class FaceCamera:
    """Looks at the middle of a face that is 6 m long and 3.6 m high. Marks span 4 m by 3 m of it."""

    MARKS = np.array([(1000, 300), (5000, 300), (5000, 3300), (1000, 3300)], float)
    MM_A_TEXEL, TEXELS = 5, (1200, 720)

    def __init__(self, size: Sequence[int], yaw: float, pitch: float, distortion: Sequence[float] = (0,) * 4) -> None:
        turn = Rotation.from_euler("yx", (yaw, pitch), degrees=True).as_matrix() @ np.diag([1, -1, -1])
        place = np.array([3000, 1800, 0]) - 5600 * turn[:, 2]
        seen = rays(size, distortion) @ turn.T
        on_face = place[:2] - seen[..., :2] * (place[2] / seen[..., 2:])
        self._map = ((on_face * (1, -1) + (0, 3600)) / self.MM_A_TEXEL - 0.5).astype(np.float32)
        marks = (np.c_[self.MARKS, np.zeros(4)] - place) @ turn
        lens = camera_matrix(size), np.array(distortion, float)
        self.marks = cv2.projectPoints(marks, np.zeros(3), np.zeros(3), *lens)[0].reshape(-1, 2)

    def face(self, rng: np.random.Generator, long: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """A face as seen square on, `long` times the usual length, and its mask."""
        return mining_face(rng, self.TEXELS[0] * long, self.TEXELS[1])

    def see(self, image: np.ndarray, mask: np.ndarray, moved: float = 0) -> tuple[np.ndarray, np.ndarray]:
        """The frame and its mask, once the camera has moved some millimetres along the face."""
        places, edge = self._map + np.float32([moved / self.MM_A_TEXEL, 0]), cv2.BORDER_REPLICATE
        frame = cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=edge)
        return frame, cv2.remap(mask, places, None, cv2.INTER_NEAREST, borderMode=edge)


@dataclass
class Lump:
    """A lump on a belt."""

    centre: np.ndarray  # In pixels, before the belt has moved.
    outline: np.ndarray  # Around the centre.
    label: int  # 0 is coal, and 1 gangue.
    shade: float


class Belt:
    """Carries lumps down the frame. About half touch the one before them."""

    CLASSES = ("coal", "gangue")

    def __init__(self, rng: np.random.Generator, count: int, size: Sequence[int] = (320, 240)) -> None:
        self.size, self.lumps, y, touching = size, list[Lump](), -0.1 * size[0], 0
        self._grain = smooth_noise(rng, (2 * size[1], size[0]), 6, 6)
        while len(self.lumps) < count:
            radius, angles = rng.uniform(0.035, 0.075) * size[0], (np.arange(8) + rng.uniform(-0.3, 0.3, 8)) * np.pi / 4
            centre = np.array([rng.uniform(0.15, 0.85) * size[0], y := y - rng.exponential(0.05 * size[0])])
            if touches := bool(self.lumps) and rng.random() < 0.45:
                way, last = rng.uniform(np.pi, 2 * np.pi), self.lumps[-1]
                centre = last.centre + 0.9 * (radius + self._radius(last)) * np.array([np.cos(way), np.sin(way)])
            clear = (
                np.hypot(*(centre - each.centre)) > 0.85 * (radius + self._radius(each)) for each in self.lumps[-30:]
            )
            if all(clear) and 0.1 < centre[0] / size[0] < 0.9:
                outline = radius * rng.uniform(0.85, 1.1, (8, 1)) * np.c_[np.cos(angles), np.sin(angles)]
                self.lumps.append(Lump(centre, outline, int(rng.random() < 0.5), rng.uniform(0.8, 1.2)))
                y, touching = centre[1], touching + touches
        self.length, self.touching = size[1] - min(each.centre[1] for each in self.lumps) + 0.1 * size[0], touching

    @staticmethod
    def _radius(lump: Lump) -> float:
        return float(np.hypot(*lump.outline.T).mean())

    def _in_view(self, moved: float) -> Iterator[tuple[Lump, np.ndarray]]:
        for lump in self.lumps:
            if -0.01 * self.size[0] < lump.centre[1] + moved < self.size[1] + 0.01 * self.size[0]:
                yield lump, lump.outline + lump.centre + (0, moved)

    def boxes(self, moved: float) -> np.ndarray:
        """(n, 5): left, top, right, bottom and class, once the belt has moved this many pixels."""
        rows = [(*at.min(axis=0), *at.max(axis=0), lump.label) for lump, at in self._in_view(moved)]
        return np.clip(np.reshape(rows, (-1, 5)), 0, (*self.size, *self.size, 1))

    def frame(self, moved: float, rng: np.random.Generator) -> np.ndarray:
        """The RGB frame at that moment."""
        image = np.full((*self.size[::-1], 3), (84, 88, 96), np.uint8)
        for lump, outline in self._in_view(moved):
            colour, corners = np.array([(38, 38, 42), (160, 146, 128)][lump.label]), [(16 * outline).astype(np.int32)]
            cv2.fillPoly(image, corners, (colour * lump.shade).tolist(), cv2.LINE_AA, 4)
            cv2.polylines(image, corners, True, (colour * 0.45).tolist(), 1, cv2.LINE_AA, 4)
        return noisy(image * (1 + 0.07 * np.roll(self._grain, round(moved), 0)[: self.size[1], :, None]), rng)


class Roadway:
    """Traces each pixel's ray past beams that run along z. It shares no code with the laser task or with the pose."""

    def __init__(self, size: Sequence[int], distortion: Sequence[float] = (0,) * 4) -> None:
        self.size, self._rays = size, (rays(size, distortion) * (1, -1, 1)).astype(np.float32)

    def frame(
        self, pose: Sequence[float], beams: np.ndarray, rng: np.random.Generator, stray: bool = False
    ) -> np.ndarray:
        """For x, y, yaw, pitch and roll. A `stray` line is one more beam, which does not run along the roadway."""
        x, y, yaw, pitch, roll = pose
        turn = Rotation.from_euler("YXZ", (yaw, -pitch, -roll), degrees=True).as_matrix()
        dx, dy, dz = (self._rays @ row for row in turn.astype(np.float32))
        across, width = np.hypot(dx, dy) + np.float32(1e-6), self.size[0]
        depth = dz / np.maximum(np.maximum(np.abs(dx) / 2500, np.abs(dy) / 1900), 1e-5)
        walls = np.exp(0.25 * smooth_noise(rng, dx.shape, width / 20, width / 20, 4)) * (1 + 0.5 * (depth % 1200 < 120))
        light = (walls * 0.03 / (1 + (depth / 12_000) ** 2) + 0.004)[..., None] * np.float32([1, 0.95, 0.9])
        level, radius = np.exp(rng.uniform(np.log(0.05), np.log(2))), rng.uniform(4, 8)
        for beam_x, beam_y in (np.asarray(beams) - (x, y)).tolist():
            miss, reach = (dx * beam_y - dy * beam_x) / across, dz * (dx * beam_x + dy * beam_y) / across**2
            near = np.nonzero((np.abs(miss) < 300) & (reach > 0) & (reach < 40_000))
            spread = np.hypot(radius, 0.8 * reach[near] / (0.8 * width))  # The lens blurs it too.
            profile = (erf((miss[near] + radius) / spread) - erf((miss[near] - radius) / spread)) / 2
            light[near] += (level * profile * (1 + 0.2 * np.sin(reach[near] / 700)))[:, None] * (1, 0.06, 0.05)
        if stray:
            ends = (rng.spawn(1)[0].uniform([(0, 0), (0.7, 0)], [(0.3, 1), (1, 1)]) * self.size).astype(int).tolist()
            line = cv2.line(np.zeros(dx.shape, np.float32), *ends, (level,), max(1, width // 400))
            light += cv2.GaussianBlur(line, (0, 0), 1.5)[..., None] * np.float32([1, 0.06, 0.05])
        return noisy(cv2.pow(np.minimum(light, 1).astype(np.float32), 1 / 2.2) * 255, rng, rng.uniform(2, 5))
