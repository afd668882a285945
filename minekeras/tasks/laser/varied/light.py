"""The light of lasers: beams in dusty air, stripes on surfaces, and the glare of emitters and spots."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from minekeras.datasets.scenery import log_uniform, smooth_noise
from minekeras.geometry.lines import Line, clipped
from minekeras.tasks.laser.simulator import Beam, Frame
from minekeras.tasks.laser.thinning import points_of
from minekeras.tasks.laser.varied.camera import Sensor, displayed

_SHORTEST = 0.085  # Of the frame's width. A beam of which less would be plain to see is not drawn.
_STATIONS = 120  # In a frame's width: the steps at which a beam is judged to show or not.


@dataclass(frozen=True)
class Laser:
    """A colour of light, as a camera records it."""

    colour: np.ndarray  # Its strongest channel is 1. Another may be below 0, as a pure colour lies outside sRGB.
    spill: np.ndarray  # What each channel gains from light beyond `full`, so that a core turns white.
    full: float

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        """Red, green, blue, any other hue, or nearly white."""
        kind = rng.choice(5, p=(0.45, 0.27, 0.1, 0.15, 0.03))
        weak = rng.uniform(-0.12, 0.04, 2) * (rng.random() < 0.5) + log_uniform(rng, 0.01, 0.25) * rng.uniform(
            0.5, 1.3, 2
        )
        colour = np.roll([1, *weak], kind) if kind < 3 else rng.permutation([1, rng.random(), weak[0]])
        colour = rng.uniform(0.75, 1, 3) if kind == 4 else colour
        spill = np.maximum(colour, log_uniform(rng, 0.03, 0.3) * rng.uniform(0.4, 1.6, 3))
        return cls((colour / colour.max()).astype(np.float32), spill.astype(np.float32), rng.uniform(0.7, 2))

    @property
    def white(self) -> bool:
        return bool(self.colour.min() > 0.5)

    def rgb(self, light: np.ndarray) -> np.ndarray:
        """(..., 3) for an amount of light."""
        within = np.minimum(light, self.full)
        return np.asarray(within[..., None] * self.colour + (light - within)[..., None] * self.spill)


def add_glare(image: np.ndarray, rng: np.random.Generator, place: np.ndarray, laser: Laser, radius: float) -> None:
    """An emitter, a spot or a lamp: a core of about this radius, a glow that fades slowly, and perhaps short rays."""
    height, width = image.shape[:2]
    reach = min(14 * radius, 0.2 * width)
    rows, columns = (
        slice(*np.clip((at - reach, at + reach), 0, n).astype(int))
        for at, n in zip(place[::-1], (height, width), strict=True)
    )
    down, across = (np.float32(each - at) for each, at in zip(np.ogrid[rows, columns], place[::-1], strict=True))
    squared = (across**2 + down**2 + rng.uniform(-0.8, 0.8) * across * down) / radius**2
    light = (1 + squared) ** -rng.uniform(1.4, 2.5)
    if rng.random() < 0.3:
        rays = np.cos(rng.integers(1, 8) * np.arctan2(down, across) + rng.uniform(0, 7)) ** 2
        length = min(rng.uniform(1, 3), 0.008 * width / radius)
        light += rng.uniform(0.02, 0.2) * rays ** (2 + squared) * np.exp(-np.sqrt(squared) / length)
    light *= np.maximum(0, 1 - (across**2 + down**2) / reach**2) * log_uniform(rng, 1, 60)
    image[rows, columns] += laser.rgb(light)


def _speckle(
    rng: np.random.Generator, along: np.ndarray, across: np.ndarray, grain: float, amount: float
) -> np.ndarray:
    """The brightness of dust at places in a beam, about 1 on average. `across` is in radii, and `grain` in pixels."""
    length = min(int(along.max() / grain) + 3, 8000)
    field = rng.standard_normal((9, length), np.float32)
    field = np.exp(amount * field - amount**2 / 2) + (rng.random(field.shape) < 0.006) * np.float32(12 * amount)
    rows = np.clip(across * rng.uniform(0.3, 1.5) + rng.uniform(3.5, 4.5), 0, 7.99)
    columns = (along / grain) % (length - 1)
    row, column = rows.astype(int), columns.astype(int)
    down, right = rows - row, columns - column
    upper, lower = (field[r, column] * (1 - right) + field[r, column + 1] * right for r in (row, row + 1))
    return np.asarray(upper * (1 - down) + lower * down)


def _course(rng: np.random.Generator, length: float, rough: bool) -> np.ndarray:
    """How a beam's brightness runs along it: it fades, the dust is uneven, and in places there may be none."""
    count = 200
    fading = (1 + np.linspace(0, log_uniform(rng, 0.2, 12), count)) ** -rng.uniform(-0.3, 1.3 if rough else 0.6)
    drifts = smooth_noise(rng, (1, count), count * log_uniform(rng, 0.03, 0.3) / length, 1, 3)[0]
    course = fading * np.exp(rng.uniform(0, 0.6 if rough else 0.25) * drifts)
    if rough and rng.random() < 0.25:
        course *= np.clip(2 * drifts + rng.uniform(1, 2.5), 0.03, 1)
    return np.asarray(course / np.median(course))


def add_beam(
    frame: Frame,
    rng: np.random.Generator,
    beam: Beam,
    hidden: np.ndarray,
    laser: Laser,
    sensor: Sensor,
    contrast: float,
    rough: bool,
    surface: np.ndarray | None = None,
) -> None:
    """Add a beam's light, mask and line to a frame of linear light, unless too little of it would show.

    `contrast` is about what its centre adds to the displayed level. A `rough` beam is speckled and may be broken.
    With a `surface`, it is a line laser's stripe on that.
    """
    height, width = hidden.shape
    if (line := clipped(beam.line, width, height)) is None or line.length < _SHORTEST * width:
        return
    radii = np.interp(np.hypot(*(line.ends - beam.line.ends[0]).T), (0, beam.line.length), beam.radii)
    halo = log_uniform(rng, 0.002, 0.1) if surface is None else log_uniform(rng, 0.01, 0.2)
    spread = rng.uniform(1.5, 3) if surface is None else rng.uniform(2, 6)
    reach = np.minimum(4 * spread * radii, 0.06 * width) + 2
    corners = np.vstack([line.shifted(reach).ends, line.shifted(-reach).ends[::-1]])
    points = points_of(cv2.fillConvexPoly(np.zeros_like(hidden), np.round(corners).astype(np.int32), (1,)) > hidden)
    if not len(points):
        return
    where = points[:, 1], points[:, 0]
    along = np.clip((points - line.ends[0]) @ line.direction, 0, line.length).astype(np.float32)
    offsets, radius = line.offsets(points).astype(np.float32), np.interp(along, (0, line.length), radii)
    behind, inside = frame.image[where], np.abs(offsets) <= np.maximum(radius, 0.75)
    if not inside.any():
        return

    ground = float(np.median(displayed(behind[inside, laser.colour.argmax()])))
    course = _course(rng, line.length / width, rough)
    light = np.interp(along, np.linspace(0, line.length, len(course)), course) * ((ground + contrast) ** 2 - ground**2)
    if rough:
        grain = max(1, radii.mean() * log_uniform(rng, 0.7, 3), width * log_uniform(rng, 0.0005, 0.004))
        light *= _speckle(rng, along, offsets / np.maximum(radius, 0.7), grain, log_uniform(rng, 0.12, 1.1))
    if surface is not None:
        reflectance = surface[where].max(axis=1) ** 2 + 0.03
        light *= reflectance / np.median(reflectance)
    fade = np.maximum(0, 1 - (offsets / np.interp(along, (0, line.length), reach)) ** 2)
    # A sensor clips each of its own pixels, and only then is the frame scaled down. So a thin beam is sampled finely.
    samples, shape = int(np.clip(np.ceil(1.5 / radii.min()), 2, 6)), rng.choice((1.3, 2, 2, 2, 3, 5))
    shifts = (np.arange(samples, dtype=np.float32)[:, None] + 0.5) / samples - 0.5
    distance = np.abs(offsets + 1.2 * shifts) / radius.astype(np.float32)
    profile = np.exp2(-np.minimum(distance ** float(shape), 40)) + halo * fade / (1 + (distance / spread) ** 2)
    levels = displayed(behind + laser.rgb((profile * light).astype(np.float32))).mean(axis=0)

    count = max(3, round(_STATIONS * line.length / width))
    station = np.minimum(along / line.length * count, count - 1).astype(int)
    added = sensor.contrast(levels - displayed(behind)) * (np.abs(offsets) < 1.5 * radius + 1)
    seen = np.bincount(station, added / np.maximum(2 * radius, 1.5 * sensor.zoom), count) * count / line.length
    seen = np.convolve(seen, (0.25, 0.5, 0.25), "same") / (sensor.faintest + 0.02 * ground)
    shows = inside & (seen > 1)[station]
    if np.count_nonzero(seen > 1.6) >= _SHORTEST * _STATIONS and shows.any():
        frame.image[where] = levels * levels
        frame.mask[where] |= shows
        frame.lines.append(Line(line.at(np.array([along[shows].min(), along[shows].max()]) / line.length)))
