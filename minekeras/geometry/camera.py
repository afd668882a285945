"""Lens distortion, from an OpenCV calibration file."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from minekeras.errors import UserError
from minekeras.io.files import reading
from minekeras.io.text import read_text

_MATRIX = ("cameramatrix", "intrinsicmatrix", "mtx", "k")
_DISTORTION = ("distortioncoefficients", "distcoeffs", "distcoeff", "distortion", "dist", "d")


def _numbers(node: cv2.FileNode) -> list[float]:
    """Of a number, a list of lists, or a matrix as OpenCV or ROS writes it."""
    if node.isMap():
        return _numbers(node.getNode("data"))
    if node.isSeq():
        return [number for index in range(node.size()) for number in _numbers(node.at(index))]
    if node.isString():
        with suppress(ValueError):
            return [float(node.string())]
    return [node.real()] if node.isReal() or node.isInt() else [np.nan]


class Camera:
    """A pinhole camera with OpenCV's distortion model. Undistorted pixels keep its camera matrix."""

    def __init__(self, path: Path) -> None:
        self.path, text = path, "\n".join(line.replace("\xa0", " ") for line in read_text(path).lstrip().splitlines())
        with reading(path, "an OpenCV calibration in YAML, XML or JSON"):
            header = "" if text.startswith(("%YAML", "<", "{")) else "%YAML:1.0\n"
            storage = cv2.FileStorage()
            try:
                storage.open(header + text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
                nodes = {key.casefold().replace("_", ""): storage.getNode(key) for key in storage.root().keys()}  # noqa: SIM118
            except cv2.error as error:  # Most of its text is about OpenCV's own source.
                found = re.search(r"\(\d+\): ([^\n']+)", str(error))
                raise ValueError(found[1] if found else "it has no named entries") from None

            def entry(*names: str) -> np.ndarray:
                return np.array(next((_numbers(nodes[name]) for name in names if name in nodes), []))

            matrix, self.distortion = entry(*_MATRIX), entry(*_DISTORTION)
            self.size = tuple(np.r_[entry("imagewidth"), entry("imageheight")].tolist())
            model = nodes["distortionmodel"].string() if "distortionmodel" in nodes else ""
            fisheye = entry("fisheyemodel").any() or model in ("equidistant", "fisheye")
        if len(matrix) != 9 or not np.isfinite(matrix).all() or min(matrix[0], matrix[4]) <= 0:
            raise UserError(f"{path}: has no camera_matrix of 3x3 numbers with positive focal lengths")
        if len(self.distortion) not in (4, 5, 8, 12, 14) or not np.isfinite(self.distortion).all():
            raise UserError(f"{path}: has no distortion_coefficients of 4, 5, 8, 12 or 14 numbers")
        if not np.isfinite(self.size).all():
            raise UserError(f"{path}: its image_width and image_height must be numbers")
        if fisheye:
            raise UserError(f"{path}: is a fisheye calibration, and only OpenCV's pinhole model is supported")
        self.matrix = matrix.reshape(3, 3)
        self._maps = lru_cache(maxsize=1)(self._make_maps)

    def check_size(self, width: int, height: int) -> None:
        """Refuse frames of another size than it was made for."""
        if len(self.size) == 2 and self.size != (width, height):
            raise UserError(f"{self.path}: is for {self.size[0]:.0f}x{self.size[1]:.0f} frames, not {width}x{height}")
        if not self.size and (np.abs(self.matrix[:2, 2] / (width, height) - 0.5) > 0.15).any():
            raise UserError(
                f"{self.path}: its principal point is far from the middle of a {width}x{height} frame. If it was made "
                "for that size, add image_width and image_height"
            )

    def _make_maps(self, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
        self.check_size(width, height)
        return cv2.initUndistortRectifyMap(
            self.matrix, self.distortion, np.eye(3), self.matrix, (width, height), cv2.CV_32FC1
        )

    def undistort(self, image: np.ndarray) -> np.ndarray:
        """The frame as a camera without distortion would have taken it."""
        maps = self._maps(image.shape[1], image.shape[0])
        return cv2.remap(image, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def undistort_scaled(self, image: np.ndarray, width: int, height: int) -> np.ndarray:
        """`undistort`, for a scaled copy of a frame of this size."""
        size, maps = image.shape[1::-1], self._maps(width, height)
        x, y = (
            (cv2.resize(places, size) + 0.5) * (small / side) - 0.5
            for places, small, side in zip(maps, size, (width, height), strict=True)
        )
        return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def undistort_points(self, points: np.ndarray) -> np.ndarray:
        """Where pixels (x, y) lie in that frame."""
        if not len(points):
            return points
        until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 1e-4)
        moved = cv2.undistortPoints(
            points[:, None].astype(float), self.matrix, self.distortion, P=self.matrix, criteria=until
        )
        return moved.reshape(-1, 2)

    def distort_point(self, point: np.ndarray) -> np.ndarray:
        """Where a pixel (x, y) of that frame lies in the camera's own."""
        ray = np.linalg.solve(self.matrix, (*point, 1))
        return cv2.projectPoints(ray[None], np.zeros(3), np.zeros(3), self.matrix, self.distortion)[0].reshape(2)
