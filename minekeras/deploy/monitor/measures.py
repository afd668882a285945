"""Measures: from what a result holds to values in the mine's units.

A result says what can be measured of it, by the fields of its row and the names of its products. Each kind of measure
`needs` one of those, so any task that gives it can be measured.
"""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from typing import Any, ClassVar

import cv2
import numpy as np

from minekeras.contracts.result import ImageResult, Result, Row
from minekeras.deploy.monitor.entries import Entry, number
from minekeras.deploy.monitor.view import View
from minekeras.geometry.lines import Line
from minekeras.geometry.pose import MOST_BEAMS, NoPose, find_pose
from minekeras.geometry.seam import Section, median_height
from minekeras.io.classes import name_key

Values = dict[str, float | None]
COUNT = "count"  # The unit of a running total.


class Unmeasurable(ValueError):
    """A trusted result does not show what is to be measured."""


def offered(result: Result) -> set[str]:
    """What can be measured of results like this one."""
    return {*next(result.raw.rows()), *(result.raw.products() if isinstance(result.raw, ImageResult) else ())}


class Measure(ABC):
    """One entry under `measure`. It gives one or several values."""

    needs: ClassVar[str]
    required: ClassVar[tuple[str, ...]] = ()
    optional: ClassVar[tuple[str, ...]] = ("smooth_s",)

    def __init__(self, name: str, kind: str, fields: dict[str, Entry], classes: Sequence[str], view: View) -> None:
        self.name, self._classes, self._view = name, classes, view
        self.units = {name: ""}  # By the names of its values, in order.
        self.events: list[Row] = []  # What happened in the last frame, for the log.
        self._seconds, self._time, self._last = number(fields, "smooth_s", 0), -math.inf, Values()
        self._configure(kind, fields)

    def _indices(self, entry: Entry) -> list[int]:
        return sorted({each.choice(self._classes, "model's classes") for each in entry.items()})

    @abstractmethod
    def _configure(self, kind: str, fields: dict[str, Entry]) -> None: ...

    @abstractmethod
    def _measure(self, found: Any, time: float) -> Sequence[float | None]:
        """The values in the order of `units`, from the part of a result that it `needs`."""

    def measure(self, found: Any, time: float) -> Values:
        """The values for a trusted result, as a moving average if one was asked for."""
        last, self._last, self.events = self._last, {}, []
        kept = math.exp(-max(0, time - self._time) / self._seconds) if self._seconds else 0
        for name, value in zip(self.units, self._measure(found, time), strict=True):
            if value is not None and math.isfinite(value):
                before = last.get(name)
                self._last[name] = value + kept * (before - value) if kept and before is not None else value
        self._time = time
        return {name: None if (value := self._last.get(name)) is None else round(value, 6) for name in self.units}

    def interrupt(self) -> None:
        """The input has been bad, so what came before must not show in what comes next."""
        self._last, self.events = {}, []


class Probability(Measure):
    """Of a class, or of any of several."""

    needs = "probabilities"

    def _configure(self, kind: str, fields: dict[str, Entry]) -> None:
        self._names = [self._classes[index] for index in self._indices(fields[kind])]

    def _measure(self, found: dict[str, float], time: float) -> list[float]:
        return [sum(found[name] for name in self._names)]


class Share(Measure):
    """Of the region's pixels, or of those that have one of the classes `of`."""

    needs, optional = "mask", ("of", "smooth_s")

    def _configure(self, kind: str, fields: dict[str, Entry]) -> None:
        self._part = self._indices(fields[kind])
        self._whole = self._indices(fields["of"]) if "of" in fields else list(range(len(self._classes)))
        if not set(self._part) <= set(self._whole):
            raise fields["of"].mistake("must include the class whose share is measured")

    def _measure(self, found: np.ndarray, time: float) -> list[float]:
        counts = cv2.calcHist([found], [0], self._view.visible, [256], [0, 256]).ravel().astype(float)
        if not (whole := counts[self._whole].sum()):
            raise Unmeasurable("none of its classes can be seen")
        return [float(counts[self._part].sum() / whole)]


class Height(Measure):
    """Of a layer's top or bottom: the median, and that of each of several stretches along the plane."""

    needs, optional = "mask", ("against", "along_mm", "profile", "parting_mm", "smooth_s")
    _LINES = 160

    def _configure(self, kind: str, fields: dict[str, Entry]) -> None:
        if not (plane := self._view.plane):
            raise fields[kind].mistake("a height in mm needs the input's `plane`")
        self._plane, self._top = plane, kind == "top_of"
        self._layer = fields[kind].choice(self._classes, "model's classes")
        others = [index for index in range(len(self._classes)) if index != self._layer]
        named = [index for index in others if name_key(self._classes[index]).strip("_") != "background"]
        self._beyond = self._indices(fields["against"]) if "against" in fields else named or others
        self._parting = number(fields, "parting_mm", 750, 0, 10**5)
        ends = fields["along_mm"].pair() if "along_mm" in fields else plane.mm[:, 0]
        self._along, self._parts = (min(ends), max(ends)), int(number(fields, "profile", 8, 0, 80))
        if self._along[1] - self._along[0] < max(1, 2 * self._parts):
            raise fields.get("along_mm", fields[kind]).mistake("the stretch along the plane is too short")
        middles = np.linspace(*self._along, 2 * self._parts + 1)[1::2]
        self.units = dict.fromkeys([self.name, *(f"{self.name}.at_{round(x)}" for x in middles)], "mm")
        self._section: Section | None = None

    def _measure(self, found: np.ndarray, time: float) -> list[float | None]:
        lines = self._LINES - self._LINES % max(1, self._parts)
        section = self._section = self._section or Section(self._plane, self._along, lines, self._view.visible)
        heights = section.edges(found, self._layer, self._beyond, self._top, self._parting)
        parts = np.split(heights, self._parts) if self._parts else []
        medians = map(median_height, (heights[section.in_view], *parts))
        return [None if median is None else round(median, 1) for median in medians]


class Count(Measure):
    """A running total of what has crossed a line. With a plane, also sizes."""

    needs, required, optional = "boxes", ("crossing",), ()
    _RECENT = 10  # Seconds.

    def _configure(self, kind: str, fields: dict[str, Entry]) -> None:
        from minekeras.geometry.tracking import LineCounter

        self._names = {self._classes[index] for index in self._indices(fields[kind])}
        ends = self._view.lines[self.name] = fields["crossing"].points(2, 2)
        if not np.isfinite(ends := self._placed(ends)).all():
            raise fields["crossing"].mistake("does not lie on the plane")
        self._counter, self.total = LineCounter(Line(ends)), 0
        self._sizes: deque[tuple[float, float]] = deque()  # Times and longer sides.
        sizes = (f"{self.name}.size_mm", f"{self.name}.largest_mm") if self._view.plane else ()
        self.units = {self.name: COUNT} | dict.fromkeys(sizes, "mm")

    def _placed(self, pixels: np.ndarray) -> np.ndarray:
        return self._view.plane.to_mm(pixels) if self._view.plane else pixels

    def _measure(self, found: list[Row], time: float) -> Sequence[float | None]:
        corners = np.array([box["xyxy"] for box in found]).reshape(-1, 2, 2) - 0.5
        centres, halves = corners.mean(axis=1), np.diff(corners, axis=1) / 2
        points = self._placed(centres[:, None] + halves * [(0, 0), (-1, 0), (0, -1), (1, 0), (0, 1)])
        boxes = np.c_[points[:, 0], np.linalg.norm(points[:, 3:] - points[:, 1:3], axis=2)]
        kept = [i for i, centre in enumerate(centres) if self._view.holds(centre) and (boxes[i, 2:] > 0).all()]
        crossed = self._counter.see(boxes[kept], [found[index]["label"] for index in kept], time)
        for track in (track for track in crossed if track.label in self._names):
            self.total += 1
            self.events.append({"measure": self.name, "label": track.label})
            if self._view.plane:
                width, length = np.sort(track.size).round(1).tolist()
                self.events[-1] |= {"length_mm": length, "width_mm": width}
                self._sizes.append((time, length))
        if not self._view.plane:
            return [self.total]
        while self._sizes and self._sizes[0][0] < time - self._RECENT:
            self._sizes.popleft()
        sizes = [size for _, size in self._sizes] or [0.0]
        return self.total, sizes[-1], max(sizes)


class CameraPose(Measure):
    """From the lines of parallel beams whose places are known."""

    needs, optional = "lines", ("max_roll_deg", "max_uncertainty_mm", "smooth_s")

    def _configure(self, kind: str, fields: dict[str, Entry]) -> None:
        if not self._view.camera:
            raise fields[kind].mistake("a pose needs the input's `calibration`")
        self._camera, self._beams = self._view.camera, fields[kind].points(3, MOST_BEAMS)
        self._roll = number(fields, "max_roll_deg", 30, 0.1, 180)
        self._doubt = number(fields, "max_uncertainty_mm", 100, 0.001, 10**6)
        parts = ("x_mm", "y_mm", "yaw_deg", "pitch_deg", "roll_deg")
        self.units = {f"{self.name}.{part}{end}": part.split("_")[1] for end in ("", "_uncertainty") for part in parts}

    def _measure(self, found: list[Row], time: float) -> list[float]:
        lines = [Line(np.array(row["ends"]), row["uncertainty_px"]) for row in found]
        lines = [line for line in lines if self._view.holds(self._camera.distort_point(line.point))]
        try:
            pose = find_pose(lines, self._beams, self._camera.matrix, self._roll)
        except NoPose as error:
            raise Unmeasurable(error) from None
        if not pose.uncertainties[:2].max() <= self._doubt:
            raise Unmeasurable(f"from here, the beams do not fix the position to within {self._doubt:g} mm")
        return [*pose.values.tolist(), *pose.uncertainties.tolist()]


KINDS: dict[str, type[Measure]] = {
    "share": Share,
    "top_of": Height,
    "bottom_of": Height,
    "count": Count,
    "beams_mm": CameraPose,
    "probability": Probability,
}


def read_measure(name: str, entry: Entry, offers: set[str], classes: Sequence[str], view: View) -> Measure:
    """The measure that an entry describes, for a model whose results hold `offers`."""
    kinds = [kind for kind in entry.named() if kind in KINDS]
    if len(kinds) != 1:
        entry.fields((), {key: 0 for kind, each in KINDS.items() for key in (kind, *each.required, *each.optional)})
        raise entry.mistake(f"needs just one of {', '.join(KINDS)}")
    made = KINDS[kind := kinds[0]]
    fields = entry.fields((kind, *made.required), made.optional)
    if made.needs not in offers:
        possible = ", ".join(kind for kind, each in KINDS.items() if each.needs in offers) or "nothing"
        raise fields[kind].mistake(f"this model gives no {made.needs}. Of its results, you can measure: {possible}")
    return made(name, kind, fields, classes, view)
