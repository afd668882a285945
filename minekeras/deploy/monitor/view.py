"""What a site says about a camera's view: its region, its plane, its lens and its lines."""

import cv2
import numpy as np

from minekeras.deploy.monitor.entries import Entry
from minekeras.errors import UserError
from minekeras.geometry.camera import Camera
from minekeras.geometry.plane import Plane
from minekeras.imaging.palette import NAMED_COLOURS
from minekeras.imaging.tags import tag

VIEW_FIELDS = ("region", "plane", "calibration", "frame")
_OVERHANG = 0.1  # Of the frame's size. A point that is further outside was meant for another size.


class Misfit(UserError):
    """A frame is not of the size that the view was set up for. The message names no file."""


def _round_step(extent: float) -> float:
    """A step of 1, 2 or 5 that divides the extent into about six."""
    power = 10 ** np.floor(np.log10(extent / 8))
    return float(next(power * factor for factor in (1, 2, 5, 10) if extent / (power * factor) <= 8))


class View:
    """All points are in the frame's own pixels, as the lens gives them."""

    def __init__(self, fields: dict[str, Entry]) -> None:
        self.region = fields["region"].points(3) if "region" in fields else None
        self.camera: Camera | None = None
        self.plane: Plane | None = None
        self.lines: dict[str, np.ndarray] = {}  # Measures add theirs.
        self.size = tuple(map(int, fields["frame"].pair(1, 10**5))) if "frame" in fields else None
        self.crops = False  # Whether the model is given only the region's box. Its results then have no places.
        self.visible = np.empty((0, 0), np.uint8)  # 1 inside the region, once a frame has come.
        if self.region is not None and cv2.contourArea(self.region.astype(np.float32)) < 1:
            raise fields["region"].mistake("encloses nothing. List its corners in order around it")
        if entry := fields.get("calibration"):
            with entry.blamed():
                self.camera = Camera(entry.path())
        if entry := fields.get("plane"):
            marks = entry.fields(("pixels", "mm"))
            with entry.blamed():
                self.plane = Plane(marks["pixels"].points(4), marks["mm"].points(4), self.camera)

    def fit(self, width: int, height: int) -> None:
        """Refuse a frame for which the view's pixels cannot have been meant, as when a camera changes its stream."""
        if self.visible.shape == (height, width):
            return
        parts = [self.region, self.plane.pixels if self.plane else None, *self.lines.values()]
        points = np.concatenate([np.empty((0, 2)), *(part for part in parts if part is not None)])
        if self.size and self.size != (width, height):
            raise Misfit(f"the frames are {width}x{height}, and not {self.size[0]}x{self.size[1]}")
        if (np.abs(points / (width, height) - 0.5) > 0.5 + _OVERHANG).any():
            raise Misfit(f"the frames are {width}x{height}, and the site has points outside them")
        if self.camera:
            try:
                self.camera.check_size(width, height)
            except UserError:
                raise Misfit(f"the frames are {width}x{height}, and the calibration is for another size") from None
        self.size = (width, height) if len(points) else self.size
        visible = np.full((height, width), self.region is None, np.uint8)
        if self.region is not None:
            cv2.fillPoly(visible, [self.region.round().astype(np.int32)], (1,))
        if not visible.any():
            raise Misfit(f"the frames are {width}x{height}, and the region lies outside them")
        self.visible, self._box = visible, cv2.boundingRect(visible)

    def crop(self, image: np.ndarray) -> np.ndarray:
        """The part of a frame that the model is given."""
        if not self.crops:
            return image
        self.fit(*image.shape[1::-1])
        left, top, width, height = self._box
        return np.ascontiguousarray(image[top : top + height, left : left + width])

    def holds(self, point: np.ndarray) -> bool:
        """Whether a point lies in the region."""
        return self.region is None or cv2.pointPolygonTest(self.region.astype(np.float32), point.tolist(), False) >= 0

    def draw(self, picture: np.ndarray, size: tuple[int, int], labelled: bool = True) -> np.ndarray:
        """A copy of a picture of a frame of this size, with the region, the lines and, if `labelled`, the plane."""
        picture, zoom = picture.copy(), picture.shape[1] / size[0]
        weight = max(1, round(picture.shape[1] / 640))

        def stroke(points: np.ndarray, colour: str, closed: bool = False, weight: int = weight) -> None:
            fixed = (points[np.isfinite(points).all(axis=1)] * zoom * 16).round().astype(np.int32)
            if len(fixed):
                cv2.polylines(picture, [fixed], closed, NAMED_COLOURS[colour], weight, cv2.LINE_AA, 4)

        def label(text: str, point: np.ndarray, colour: str) -> None:
            x, y = (point * zoom + 3 * weight).astype(int).tolist()
            if labelled:
                tag(picture, text, (x, y), NAMED_COLOURS[colour])

        if labelled and (plane := self.plane):
            step = _round_step(np.ptp(plane.mm, axis=0).max())
            low, high = np.floor(plane.mm.min(axis=0) / step), np.ceil(plane.mm.max(axis=0) / step)
            xs, ys = (np.linspace(a, b, int(b - a) * 16 + 1) * step for a, b in zip(low, high, strict=True))
            grid = plane.grid(xs, ys, size)
            for line in (*grid[::16], *grid.swapaxes(0, 1)[::16]):
                stroke(line, "pink", weight=1)
            for point, (x, y) in zip(plane.pixels, plane.mm, strict=True):
                stroke(point + 3 * weight / zoom * np.array([(-1, 0), (0, -1), (1, 0), (0, 1)]), "pink", True)
                label(f"{x:g}, {y:g} mm", point, "pink")
            label(f"grid of {step:g} mm", plane.pixels.mean(axis=0), "pink")
        if self.region is not None:
            stroke(self.region, "green", closed=True)
            label("region", self.region[:2].mean(axis=0), "green")
        for name, ends in self.lines.items():
            stroke(ends, "yellow")
            label(name, ends[0] * 0.75 + ends[1] * 0.25, "yellow")
        return picture
