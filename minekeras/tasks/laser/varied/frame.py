"""One varied frame: where its beams lie, and the order in which it is drawn."""

import numpy as np

from minekeras.datasets.scenery import log_uniform
from minekeras.geometry.lines import Line
from minekeras.tasks.laser.find import GUIDE_SIZE
from minekeras.tasks.laser.roadway import Viewpoint
from minekeras.tasks.laser.simulator import HEIGHT, WIDTH, Beam, Frame, free_beams, obstacles
from minekeras.tasks.laser.varied.camera import Sensor
from minekeras.tasks.laser.varied.light import Laser, add_beam, add_glare
from minekeras.tasks.laser.varied.scenes import lit, surfaces

_LAMP = Laser(np.array([1, 0.95, 0.85], np.float32), np.ones(3, np.float32), 1)


def _fan(rng: np.random.Generator, centre: np.ndarray, width: int) -> list[Beam]:
    """Nearly parallel beams that come towards the camera: they spread from a vanishing point, and widen as they do."""
    count, radius, near = rng.integers(1, 7), log_uniform(rng, 0.0003, 0.0022) * width, log_uniform(rng, 0.02, 0.3)
    angles = rng.uniform(0, 7) + np.cumsum(rng.uniform(0.25, 5.8 / count, count))
    beams = []
    for angle in angles:
        start = centre + near * rng.uniform(0.5, 1.5) * width * np.array([np.cos(angle), np.sin(angle)])
        length = width * (1.2 if rng.random() < 0.75 else rng.uniform(0.12, 0.6))
        aim = angle + rng.normal(0, 0.06)
        ends = start + np.outer((0, length), (np.cos(aim), np.sin(aim)))
        growth = 1 + length / width * log_uniform(rng, 0.2, 14)
        beams.append(Beam(Line(ends), radius * rng.uniform(0.7, 1.4) * np.array([1, growth])))
    return beams


def _loose(rng: np.random.Generator, size: np.ndarray, widest: float) -> list[Beam]:
    """`free_beams`, mostly thin ones. `widest` is a radius, as a share of the frame's width."""
    thinning = log_uniform(rng, 0.25, 1)
    return [
        Beam(line, np.clip(radii * thinning, *size[0] * np.array([0.0003, widest])))
        for line, radii in free_beams(rng, size)
    ]


def varied_frame(rng: np.random.Generator, width: int = WIDTH, background: np.ndarray | None = None) -> Frame:
    """One RGB frame of a room, a roadway or the photograph `background`. About one in five shows no beam."""
    height = round(width * HEIGHT / WIDTH)
    size, kind, laser = np.array([width, height]), rng.random(), Laser.random(rng)
    view = Viewpoint(rng.uniform(0.2, 0.8, 2) * size, width * rng.uniform(0.5, 1), rng.normal(0, 0.12))
    sensor = Sensor.random(rng, laser.colour, max(1, width / GUIDE_SIZE))
    striped = 0.82 < kind < 0.9
    if kind < 0.5:
        beams = _fan(rng, view.centre, width)
    else:
        beams = _loose(rng, size, 0.002 if striped else 0.015) if kind < 0.9 else []
    # Only speckle and an emitter tell a white beam from a white cord.
    rough = laser.white or rng.random() < (0.75 if kind < 0.5 else 0.4)
    glaring = laser.white or (not striped and rng.random() < (0.8 if kind < 0.5 else 0.4))
    sources = [beam.line.ends[0] for beam in beams if glaring and rng.random() < 0.85]
    sources += [beam.line.ends[1] for beam in beams if glaring and rng.random() < 0.4]
    sources += [
        rng.random(2) * size for _ in range(rng.poisson(0.7))
    ]  # Reflections, and pointers whose beams are unseen.

    scene = surfaces(rng, view, width, height, background)
    hidden = obstacles(rng, size) * np.uint8(rng.random() < 0.6)
    if hidden.any():
        np.copyto(scene, scene[::-1, ::-1] * np.float32(rng.uniform(0.2, 1)), where=hidden[..., None] > 0)
    frame = Frame(lit(rng, scene, laser.colour, sources), np.zeros_like(hidden), [])
    glare = log_uniform(rng, 0.0015, 0.01) * width
    for place in sources:
        add_glare(frame.image, rng, place, laser, glare * log_uniform(rng, 0.5, 1.6))
    for _ in range(rng.poisson(0.4)):
        add_glare(frame.image, rng, rng.random(2) * size, _LAMP, log_uniform(rng, 0.002, 0.015) * width)
    contrast = log_uniform(rng, 0.6, 3) if striped or rng.random() < 0.12 else log_uniform(rng, 0.07, 0.9)
    for beam in beams:
        own = contrast * log_uniform(rng, 0.45, 1.8)
        add_beam(frame, rng, beam, hidden, laser, sensor, own, rough, scene if striped else None)
    return frame._replace(image=sensor.photograph(frame.image, rng))
