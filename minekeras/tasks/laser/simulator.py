"""Simulated frames of red beams in a roadway, as in RCEAU-Net's paper, with exact lines."""

from typing import NamedTuple

import cv2
import numpy as np

from minekeras.datasets.scenery import log_uniform, smooth_noise
from minekeras.geometry.lines import Line, clipped
from minekeras.tasks.laser.roadway import Viewpoint, add_clutter, backdrop, roadway
from minekeras.tasks.laser.thinning import points_of

WIDTH, HEIGHT, FOCAL = 2456, 2048, 1450  # The paper's camera, in pixels.
_SHORTEST = 0.15  # Of the frame's width. A beam of which less would be seen is not drawn.


class Frame(NamedTuple):
    """One simulated frame."""

    image: np.ndarray
    mask: np.ndarray  # 1 where a beam is at least half as bright as at its centre.
    lines: list[Line]


class Beam(NamedTuple):
    """Where a beam lies in a frame. It starts at its first end."""

    line: Line
    radii: np.ndarray  # Half of the width at half brightness, at each end, in pixels.


def pointers(rng: np.random.Generator, view: Viewpoint) -> list[Beam]:
    """Parallel pointers under the roof, 10 to 80 m away, that shine past the camera."""
    distance, count = rng.uniform(10, 80), rng.choice((1, 2, 3, 3, 3, 4))
    places = rng.uniform(-0.5, 0.5) + (np.arange(count) - (count - 1) / 2) * rng.uniform(0.4, 1.1)
    roof, beams = -rng.uniform(0.5, 1.3), []
    for x in places:
        ends = np.array([[x, roof + rng.normal(0, 0.1), z] for z in (distance, 0.4)])
        radii = view.focal * rng.uniform(0.004, 0.012) * (1 + (distance - ends[:, 2]) / 80) / ends[:, 2]
        beams.append(Beam(Line(view.project(ends)), radii))
    return beams


def free_beams(rng: np.random.Generator, size: np.ndarray) -> list[Beam]:
    """Beams in no particular rig: they cross, run side by side, or are exactly vertical or level."""
    beams: list[Beam] = []
    radius, angle = log_uniform(rng, 0.0005, 0.01) * size[0], rng.uniform(0, np.pi)
    for _ in range(rng.integers(1, 5)):
        angle = rng.choice((rng.uniform(0, np.pi), angle, np.pi / 2, 0), p=(0.7, 0.15, 0.1, 0.05))
        reach = np.array([-1, 1]) * np.where(rng.random(2) < 0.5, 2, rng.uniform(0.08, 0.5, 2)) * size[0]
        line = Line(rng.uniform(0.1, 0.9, 2) * size + np.outer(reach, (np.cos(angle), np.sin(angle))))
        # Two beams that overlap along their whole length would be one.
        if all(
            np.abs(other.line.offsets(line.point)) > 0.03 * size[0] or abs(other.line.normal @ line.direction) > 0.15
            for other in beams
        ):
            beams.append(Beam(line, radius * rng.uniform(0.6, 1.5, 2)))
    return beams


def obstacles(rng: np.random.Generator, size: np.ndarray) -> np.ndarray:
    """Where people or machines stand in front of the beams."""
    hidden = np.zeros(size[::-1], np.uint8)
    for _ in range(rng.choice(3, p=(0.55, 0.3, 0.15))):
        shape = (
            (rng.random(2) * size).tolist(),
            (rng.uniform((0.03, 0.1), (0.2, 0.7)) * size).tolist(),
            rng.uniform(0, 180),
        )
        if rng.random() < 0.5:
            cv2.ellipse(hidden, shape, (1,), -1)
        else:
            cv2.fillConvexPoly(hidden, cv2.boxPoints(shape).astype(np.int32), (1,))
    return hidden


def _visible(line: Line, hidden: np.ndarray) -> Line | None:
    """From the first to the last point that is seen, unless too little is."""
    inside = clipped(line, *hidden.shape[::-1])
    if inside is None:
        return None
    points = inside.at(np.linspace(0, 1, 400))
    seen = points[hidden[tuple(points.round().astype(int).T[::-1])] == 0]
    return Line(seen[[0, -1]]) if inside.length * len(seen) / 400 >= _SHORTEST * hidden.shape[1] else None


def _shine(frame: Frame, beam: Beam, seen: Line, hidden: np.ndarray, level: float, rng: np.random.Generator) -> None:
    """Add a beam to a float frame: a core, and a halo of scattered light, both rippled by the dust along it."""
    line = beam.line
    reach = 8 * np.interp(np.hypot(*(seen.ends - line.ends[0]).T), (0, line.length), beam.radii).max() + 3
    corners = [
        end + reach * (along * seen.direction + across * seen.normal)
        for end, along, across in zip(seen.ends[[0, 0, 1, 1]], (-1, -1, 1, 1), (-1, 1, 1, -1), strict=True)
    ]
    near = cv2.fillConvexPoly(np.zeros_like(hidden), np.round(corners).astype(np.int32), (1,))
    points = points_of(near > hidden)
    along = (points - line.ends[0]) @ line.direction
    # A pixel's own size widens every profile, and dims one that is thinner than it.
    true_radius = np.interp(along, (0, line.length), beam.radii)
    radius = np.hypot(true_radius, 0.55)
    distance = np.hypot(line.offsets(points), np.maximum(0, np.maximum(-along, along - line.length))) / radius
    core = 0.5 ** np.minimum(distance ** rng.choice((1.5, 2, 2, 2, 3, 5)), 40)
    halo = rng.uniform(0, 0.15) * 0.5 ** np.minimum((distance / rng.uniform(1.5, 3)) ** 2, 40)
    share = (points - seen.ends[0]) @ seen.direction / seen.length
    dust = np.exp(
        rng.uniform(0, 0.3) * smooth_noise(rng, (1, 200), 40, 1, 4)[0]
        + rng.uniform(-0.6, 0.6) * np.linspace(-1, 1, 200)
    )
    light = ((core + halo) * np.interp(share * 199, np.arange(200), dust) * np.sqrt(true_radius / radius) * level)[
        :, None
    ]
    colour = np.array([1, *rng.uniform(0.02, 0.35) * rng.uniform(0.7, 1.4, 2)])
    where = points[:, 1], points[:, 0]
    veil = np.minimum(light, 1) * (rng.random() < 0.25)  # Thick dust also hides what is behind it.
    frame.image[where] = frame.image[where] * (1 - veil) + light * colour
    frame.mask[where] |= distance <= np.maximum(1, 0.75 / radius)


def _photograph(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Motion blur, which is symmetric and so leaves the lines where they are, and sensor noise."""
    if rng.random() < 0.2:
        reach = max(1, round(rng.uniform(0.001, 0.003) * image.shape[1]))
        dx, dy = rng.integers(-reach, reach + 1, 2).tolist()
        kernel = cv2.line(
            np.zeros((2 * reach + 1,) * 2, np.float32), (reach - dx, reach - dy), (reach + dx, reach + dy), (1,)
        )
        kernel = kernel + kernel[::-1, ::-1]
        image = cv2.filter2D(image, -1, kernel / kernel.sum())
    strength = log_uniform(rng, 0.006, 0.04) * (image.shape[1] / WIDTH) ** 0.5
    noisy = image + rng.standard_normal(image.shape, np.float32) * (np.sqrt(np.clip(image, 0, 1) + 0.1) * strength)
    return cv2.convertScaleAbs(np.maximum(noisy, 0), alpha=255)


def laser_frame(rng: np.random.Generator, width: int = WIDTH, background: np.ndarray | None = None) -> Frame:
    """One RGB frame of a roadway, or of the photograph `background`. One in ten has no beam."""
    height = round(width * HEIGHT / WIDTH)
    size = np.array([width, height])
    view = Viewpoint(rng.uniform((0.25, 0.4), (0.75, 0.8)) * size, FOCAL * width / WIDTH, rng.normal(0, 0.12))
    image = roadway(rng, view, width, height) if background is None else backdrop(rng, background, width, height)
    add_clutter(image, rng)
    hidden, kind = obstacles(rng, size), rng.random()
    image[hidden > 0] = log_uniform(rng, 0.01, 0.3) * rng.uniform(0.85, 1.15, 3)
    frame, level = Frame(image, np.zeros_like(hidden), []), log_uniform(rng, 0.07, 2.5)
    for beam in pointers(rng, view) if kind < 0.45 else free_beams(rng, size) if kind < 0.9 else []:
        if seen := _visible(beam.line, hidden):
            _shine(frame, beam, seen, hidden, level * log_uniform(rng, 0.7, 3), rng)
            frame.lines.append(seen)
    return frame._replace(image=_photograph(image, rng))
