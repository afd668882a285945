"""A flat surface in a camera's view: from pixels to millimetres on it, and back."""

import cv2
import numpy as np

from minekeras.errors import UserError
from minekeras.geometry.camera import Camera

_MISFIT = 0.02  # Of the marks' extent. More than this is a mistyped mark, and not a rough one.


def _projected(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """NaN beyond the horizon."""
    moved = points @ matrix[:, :2].T + matrix[:, 2]
    return np.asarray(moved[..., :2] / np.where(moved[..., 2:] > 0, moved[..., 2:], np.nan))


def _fixes_a_plane(points: np.ndarray) -> bool:
    """Whether four of the points have no three in a line: then no other homography leaves them all in place."""
    x, y = ((points - points.mean(axis=0)) / np.maximum(points.std(axis=0), 1e-9)).T
    here, zero = np.c_[x, y, np.ones_like(x)], np.zeros((len(x), 3))
    equations = np.r_[np.c_[here, zero, -x[:, None] * here], np.c_[zero, here, -y[:, None] * here]]
    strengths = np.linalg.svd(equations, compute_uv=False)
    return bool(strengths[7] > 0.005 * strengths[0])


class Plane:
    """Fitted to four or more marks, each known in the frame's own pixels and in millimetres."""

    def __init__(self, pixels: np.ndarray, mm: np.ndarray, camera: Camera | None = None) -> None:
        if len(pixels) != len(mm):
            raise UserError(f"has {len(pixels)} points in pixels, but {len(mm)} in mm")
        self.pixels, self.mm, self._camera = pixels, mm, camera
        straight = self._straight(pixels)
        if not (len(mm) >= 4 and _fixes_a_plane(straight) and _fixes_a_plane(mm)):
            raise UserError("needs four points of which no three lie in a line")
        matrix = cv2.findHomography(straight, mm)[0]
        self._matrix = np.zeros((3, 3)) if matrix is None else matrix * np.sign(matrix[2] @ (*straight[0], 1))
        self.misfit = float(np.hypot(*(self.to_mm(pixels) - mm).T).max())  # Always 0 for four marks.
        if np.isnan(self.misfit):
            raise UserError("its points are not in the same order in pixels and in mm")
        if self.misfit > _MISFIT * np.ptp(mm, axis=0).max():
            raise UserError(f"its points do not lie on one plane: one is {self.misfit:.0f} mm off. Check each pair")

    def _straight(self, pixels: np.ndarray) -> np.ndarray:
        return self._camera.undistort_points(pixels.reshape(-1, 2)).reshape(pixels.shape) if self._camera else pixels

    def to_mm(self, pixels: np.ndarray) -> np.ndarray:
        """Where pixels (..., 2) lie on the plane. NaN for those that look past it."""
        return _projected(self._matrix, self._straight(pixels))

    def grid(self, xs: np.ndarray, ys: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """(ys, xs, 2): the pixels of evenly spaced points on the plane. NaN for those outside a frame of this size."""
        steps = np.array([[xs[1] - xs[0], 0, xs[0]], [0, ys[1] - ys[0], ys[0]], [0, 0, 1]])
        to_frame = np.linalg.inv(self._matrix) @ steps
        pixels = _projected(to_frame, np.dstack(np.meshgrid(np.arange(len(xs)), np.arange(len(ys)))))
        if camera := self._camera:
            # Far outside the frame, a lens's polynomial turns back into it.
            border = self._straight(np.array([(x, y) for x in (0, 0.5, 1) for y in (0, 0.5, 1)]) * size)
            near = ((pixels >= border.min(axis=0) - 1) & (pixels <= border.max(axis=0))).all(axis=2, keepdims=True)
            to_grid, shape = np.linalg.inv(to_frame) @ camera.matrix, (len(xs), len(ys))
            maps = cv2.initUndistortRectifyMap(
                camera.matrix, camera.distortion, to_grid, np.eye(3), shape, cv2.CV_32FC1
            )
            pixels = np.where(near, np.dstack(maps), np.nan)
        inside = ((pixels > -0.5) & (pixels < np.array(size) - 0.5)).all(axis=2, keepdims=True)
        return np.where(inside, pixels, np.nan)
