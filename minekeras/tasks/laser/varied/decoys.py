"""Things that are long and thin, and no beams: shelves, joints, cables, straps, pipes, tube lamps and text."""

from collections.abc import Callable
from itertools import pairwise, product

import cv2
import numpy as np

from minekeras.datasets.scenery import log_uniform
from minekeras.tasks.laser.varied.canvas import Canvas, paint

Plane = Callable[..., np.ndarray]  # From points (u, v) of a unit square to the canvas.


def _heading(rng: np.random.Generator) -> np.ndarray:
    """A unit vector. What people build is mostly upright or level."""
    angle = rng.integers(4) * np.pi / 2 + rng.normal(0, 0.06) if rng.random() < 0.6 else rng.uniform(0, 2 * np.pi)
    return np.array([np.cos(angle), np.sin(angle)])


def _plane(canvas: Canvas, rng: np.random.Generator, side: float) -> Plane:
    """A rectangle of about this side, seen in perspective."""
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
    corners = (square - 0.5 + rng.uniform(-1, 1, (4, 2)) * log_uniform(rng, 0.02, 0.2)) * rng.uniform(0.7, 1.2, 2)
    x, y = _heading(rng) if rng.random() < 0.4 else (1, 0)
    centre = (0.5 + rng.uniform(-0.5, 0.5, 2) * max(0.2, 1 - side)) * canvas.extent
    matrix = cv2.getPerspectiveTransform(square, (centre + side * corners @ [[x, y], [-y, x]]).astype(np.float32))
    return lambda *points: cv2.perspectiveTransform(np.array([points], float), matrix)[0]


def _box(on: Plane, left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return on((left, top), (right, top), (right, bottom), (left, bottom))


def _divisions(rng: np.random.Generator, count: int) -> np.ndarray:
    return np.asarray((np.arange(count + 1) + rng.uniform(-0.2, 0.2, count + 1)) / count)


def shelves(canvas: Canvas, rng: np.random.Generator) -> None:
    """A rack or a cupboard, open or with a back: boards, uprights whose edges catch the light, handles and books."""
    on = _plane(canvas, rng, rng.uniform(0.6, 1.5))
    columns, rows = (_divisions(rng, int(rng.integers(2, most))) for most in (7, 8))
    wood, eye, depth = paint(rng, 0.1) * rng.uniform(0.4, 1), rng.uniform(0.1, 0.9, 2), rng.uniform(0.03, 0.2)
    board = paint(rng, 0.1) if rng.random() < 0.4 else np.maximum(wood * 1.5, rng.uniform(90, 230))
    thick, post, closed = log_uniform(rng, 0.002, 0.016), log_uniform(rng, 0.003, 0.03), rng.random() < 0.7
    for (left, right), (top, bottom) in product(pairwise(columns), pairwise(rows)):
        front = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        back = front + (eye - front) * depth
        if closed:
            canvas.fill(on(*front), wood * rng.uniform(0.5, 0.9))
            canvas.fill(on(*np.clip(back, front[0], front[2])), wood * rng.uniform(0.8, 1.1))
        if bottom > eye[1]:
            canvas.fill(on(*front[2:], *np.clip(back[:1:-1], front[0], front[2])), board * rng.uniform(0.6, 0.95))
        if rng.random() < 0.12:
            spine, tall = log_uniform(rng, 0.003, 0.015), (bottom - top) * rng.uniform(0.5, 0.9)
            for u in np.arange(left, rng.uniform(left, right), spine):
                canvas.fill(_box(on, u, bottom - tall, u + 0.7 * spine, bottom), paint(rng))
    for v in rows:
        canvas.fill(_box(on, columns[0], v, columns[-1], v + thick), board * rng.uniform(0.8, 1.2))
    for u in columns:
        wide, (top, bottom) = post * rng.choice((1, 1, 2.5)), rows[[0, -1]]
        canvas.fill(_box(on, u, top, u + wide, bottom), wood * rng.uniform(0.9, 1.7))
        for share in (0, 0.5, 1):
            if rng.random() < 0.35:
                start, end = np.sort(rng.choice(rows, 2, replace=False))
                edge = on((u + share * wide, start), (u + share * wide, end))
                canvas.stroke(edge, wood * log_uniform(rng, 0.3, 3.5), log_uniform(rng, 0.0005, 0.002))
        if rng.random() < 0.3:
            v = rng.random()
            canvas.stroke(on((u + wide / 2, v), (u + wide / 2, v + rng.uniform(0.04, 0.12))), board * 1.2, 0.005)


def _joints(canvas: Canvas, rng: np.random.Generator) -> None:
    """Tiles, planks, a mesh or a board with a frame and dots."""
    on, ground = _plane(canvas, rng, rng.uniform(0.25, 1.2)), paint(rng, 0.1)
    colour, width = ground * log_uniform(rng, 0.3, 2.5), log_uniform(rng, 0.0005, 0.005)
    if rng.random() < 0.7:
        canvas.fill(_box(on, 0, 0, 1, 1), ground)
    across, down = (np.linspace(0, 1, int(log_uniform(rng, low, 20))) for low in (4, 2))
    if rng.random() < 0.2:
        for place in product(across[1:-1], across[1:-1]):
            canvas.dot(on(place)[0], ground * 0.15, 0.1 / len(across))
        across, down, colour, width = across[[0, -1]], across[[0, -1]], ground * 0.15, 4 * width
    for ends in [*(((u, 0), (u, 1)) for u in across), *(((0, v), (1, v)) for v in down)]:
        canvas.stroke(on(*ends), colour * rng.uniform(0.85, 1.15), width)


def _slack(canvas: Canvas, rng: np.random.Generator) -> np.ndarray:
    """The path of something limp: nearly straight for a while, and then bent."""
    steps, length = 80, rng.uniform(0.15, 1)
    bends = rng.normal(0, 1, 8) * rng.choice((0.25, 1.5, 9), 8, p=(0.45, 0.35, 0.2))
    bends[rng.integers(2, 6)] = rng.choice((-1, 1)) * rng.uniform(1.5, 8)
    angles = np.cumsum(np.interp(np.linspace(0, 7, steps), np.arange(8), bends)) / steps
    angles += np.arctan2(*_heading(rng)) - angles[rng.integers(steps)]
    path = np.cumsum(np.column_stack([np.cos(angles), np.sin(angles)]), axis=0) * length / steps
    return np.asarray(path - path.mean(axis=0) + rng.random(2) * canvas.extent)


def _cable(canvas: Canvas, rng: np.random.Generator) -> None:
    """A cable, a cord or a hose, perhaps with its shadow and a gleam."""
    path, colour, width = _slack(canvas, rng), paint(rng, 0.55), log_uniform(rng, 0.001, 0.009)
    if rng.random() < 0.3:
        canvas.stroke(path + rng.normal(0, width, 2), colour * 0.15, width)
    shades = np.exp(np.cumsum(rng.normal(0, rng.uniform(0, 0.12), 10)))
    for start, shade in zip(range(0, 80, 8), shades, strict=True):
        canvas.stroke(path[start : start + 9], colour * shade, width)
    if rng.random() < 0.25:
        canvas.stroke(path, colour + rng.uniform(30, 120), width / 4)


def _strap(canvas: Canvas, rng: np.random.Generator) -> None:
    """A dark strap with bright hems, which hangs from a cord or two."""
    path, colour, width = _slack(canvas, rng), paint(rng, 0.85), rng.uniform(0.003, 0.012)
    start, end = rng.integers(0, 40), rng.integers(55, 81)
    hem, twist = rng.uniform(0.001, 0.003), np.cos(np.linspace(0, rng.uniform(0, 5), end - start))[:, None]
    canvas.stroke(path, colour, 1.3 * hem)
    canvas.stroke(path[start:end], colour * 0 + rng.uniform(10, 50), width)
    sideways = np.gradient(path, axis=0)[start:end, ::-1] * (-1, 1)
    for side in (-0.5, 0.5):
        canvas.stroke(path[start:end] + side * width * twist * sideways / np.hypot(*sideways[0]), colour, hem)


def _rod(canvas: Canvas, rng: np.random.Generator, shortest: float, longest: float) -> tuple[np.ndarray, np.ndarray]:
    """The ends of something straight, and the unit vector across it."""
    heading, reach = _heading(rng), log_uniform(rng, shortest, longest) / 2
    return rng.random(2) * canvas.extent + np.outer((-reach, reach), heading), heading[::-1] * (-1, 1)


def _pipe(canvas: Canvas, rng: np.random.Generator) -> None:
    """A pipe or a prop: shaded, with a gleam along it, and clamps."""
    (ends, across), colour, width = _rod(canvas, rng, 0.15, 1.5), paint(rng, 0.35), log_uniform(rng, 0.004, 0.03)
    lit = across * width * rng.uniform(-0.25, 0.25)
    canvas.stroke(ends - lit, colour * rng.uniform(0.1, 0.4), 1.3 * width)
    canvas.stroke(ends, colour * 0.8, width)
    canvas.stroke(ends + lit, colour * rng.uniform(1, 1.5) + log_uniform(rng, 3, 120), width * rng.uniform(0.1, 0.5))
    for share in rng.random(rng.integers(5)):
        clamp = ends[0] + share * (ends[1] - ends[0]) + np.outer((-0.6, 0.6), across * width)
        canvas.stroke(clamp, colour * rng.uniform(0.2, 1.2), width * rng.uniform(0.3, 0.9))


def _panel(canvas: Canvas, rng: np.random.Generator) -> None:
    """A door, a sign or a machine's side, some of whose edges catch the light."""
    corners, colour = _box(_plane(canvas, rng, log_uniform(rng, 0.08, 0.6)), 0, 0, 1, 1), paint(rng)
    canvas.fill(corners, colour * rng.uniform(0.4, 1))
    for first in rng.permutation(4)[: rng.integers(4)]:
        canvas.stroke(corners[[first, first - 1]], colour * rng.uniform(1, 2.5), log_uniform(rng, 0.0006, 0.005))


def _text(canvas: Canvas, rng: np.random.Generator) -> None:
    """A notice, or the time that a camera burns in."""
    letters = "".join(rng.choice(list("0123456789-:_/ ABCEHILMNTacemnorsu"), rng.integers(6, 40)))
    canvas.write(letters, rng.random(2) * canvas.extent, paint(rng, 0.5) * 1.5, log_uniform(rng, 0.006, 0.04))


def add_decoys(canvas: Canvas, rng: np.random.Generator) -> None:
    """None, a few or many of each."""
    crowding = rng.choice((0.15, 0.6, 1.5))
    for draw, usual in ((_joints, 0.3), (_panel, 1), (_pipe, 1.3), (_cable, 2.5), (_strap, 1), (_text, 0.5)):
        for _ in range(rng.poisson(usual * crowding)):
            draw(canvas, rng)


def add_tube_lamp(canvas: Canvas, rng: np.random.Generator) -> None:
    """One white tube or two, in a housing."""
    (ends, across), width = _rod(canvas, rng, 0.06, 0.35), log_uniform(rng, 0.003, 0.014)
    offsets = (0,) if rng.random() < 0.6 else (-1, 1)
    canvas.stroke(ends, paint(rng, 0), width * (1 + len(offsets)) * rng.uniform(1, 1.5))
    for offset in offsets:
        canvas.stroke(ends + offset * width * across, rng.uniform(240, 300, 3), width)
