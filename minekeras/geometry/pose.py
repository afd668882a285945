"""A camera's pose from the lines of parallel laser beams.

x is to the right, y is up and z is along the beams. The point where the lines meet gives yaw and pitch. The bearings of
the beams around that point give x, y and roll, as in a surveyor's resection. Nothing gives z.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np

from minekeras.geometry.lines import Line

MOST_BEAMS, MOST_LINES = 6, 8
_FINEST = 0.008  # Pixels. No line is taken to be surer than this.
_SLACK, _SIGMAS = 1.0, 4  # A line fits if its ends are within these pixels and standard errors.
_BEARING = np.radians(2)  # Assignments that are further off than this are not worth refining.
_NUDGES = np.diag([1e-2, 1e-2, 1e-6, 1e-6, 1e-6])
# A fitted line's two ends err in opposite ways. These mixtures of them are independent, and of the same spread.
_WHITEN = np.array([[1, 1], [3**-0.5, -(3**-0.5)]])
_NORMAL_95 = 1.96


class NoPose(ValueError):
    """The lines do not fix a pose."""


@dataclass(frozen=True)
class Pose:
    """x and y in millimetres, then yaw (right), pitch (up) and roll (clockwise) in degrees, applied in that order."""

    values: np.ndarray
    uncertainties: np.ndarray  # Half the width of each 95% interval.


def _axes(yaw: float, pitch: float, roll: float) -> np.ndarray:
    """As rows: the camera's right, down and forward."""
    (sy, sp, sr), (cy, cp, cr) = np.sin([yaw, pitch, roll]), np.cos([yaw, pitch, roll])
    right, up = np.array([cy, 0, -sy]), np.array([-sy * sp, cp, -cy * sp])
    return np.array([right * cr - up * sr, -right * sr - up * cr, [sy * cp, sp, cy * cp]])


def _distances(lines: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """(n, 2): of each pair of homogeneous ends from its homogeneous line."""
    return np.asarray(np.einsum("nk,nek->ne", lines, ends) / np.hypot(lines[:, :1], lines[:, 1:2]))


def _misses(state: np.ndarray, beams: np.ndarray, ends: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    view = matrix @ _axes(*state[2:])
    return _distances(np.cross((beams - state[:2]) @ view[:, :2].T, view[:, 2]), ends)


def _meeting(ends: np.ndarray, errors: np.ndarray, matrix: np.ndarray) -> np.ndarray | None:
    """The direction, in the camera's axes, in which all lines end. None if they do not."""
    rays = ends @ np.linalg.inv(matrix).T
    normals = np.cross(rays[:, 0], rays[:, 1])
    ahead = np.linalg.svd(normals / errors)[2][-1]
    if abs(ahead[2]) < 0.1:
        return None
    point, middles, halves = matrix @ ahead / ahead[2], ends.mean(axis=1), np.diff(ends, axis=1)[:, 0] / 2
    if (np.linalg.norm(middles - point, axis=1) < 0.8 * np.linalg.norm(halves, axis=1)).any():
        return None  # No beam runs on past the point.
    fits = np.abs(_distances(np.cross(middles, point), ends)) <= 3 * (_SLACK + _SIGMAS * errors)
    return np.asarray(ahead * np.sign(ahead[2])) if fits.all() else None


def _resections(
    ahead: np.ndarray, ends: np.ndarray, beams: np.ndarray, matrix: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A rough state for each way in which the lines could be beams, with those beams."""
    level = _axes(-np.arcsin(ahead[0]), np.arctan2(ahead[1], ahead[2]), 0)
    bearings = ends.mean(axis=1) @ np.linalg.inv(matrix).T @ level @ (1, 1j, 0)
    bearings /= np.abs(bearings)
    centre, scale = beams.mean(axis=0), np.ptp(beams, axis=0).max()
    orders = np.array(list(permutations(range(len(beams)), len(ends))))
    places = ((beams - centre) @ (1, 1j) / scale)[orders]
    # As complex numbers, turn * place - shift is a positive multiple of the bearing. That is linear in both unknowns.
    turned, back = places / bearings, np.broadcast_to(-1 / bearings, places.shape)
    solutions = np.linalg.svd(np.stack([turned.imag, turned.real, back.imag, back.real], axis=2))[2][:, -1]
    turns, shifts = solutions[:, :2] @ (1, 1j), solutions[:, 2:] @ (1, 1j)
    reaches = (turns[:, None] * places - shifts[:, None]) / bearings
    signs = np.sign(reaches[:, 0].real)
    for index in np.flatnonzero((np.abs(np.angle(reaches * signs[:, None])) < _BEARING).all(axis=1) & (turns != 0)):
        place, spin = shifts[index] / turns[index] * scale, np.angle(turns[index] * signs[index])
        cos, sin = np.cos(spin), np.sin(spin)
        right, down, forward = level @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        angles = np.arctan2(forward[0], forward[2]), np.arcsin(forward[1]), np.arctan2(-right[1], -down[1])
        yield np.array([centre[0] + place.real, centre[1] + place.imag, *angles]), beams[orders[index]]


def _refined(
    state: np.ndarray, beams: np.ndarray, ends: np.ndarray, errors: np.ndarray, matrix: np.ndarray
) -> Pose | None:
    """Weighted least squares on the distances of the lines' ends. None if the lines do not fit."""

    def residuals(state: np.ndarray) -> np.ndarray:
        return np.asarray(_misses(state, beams, ends, matrix) @ _WHITEN.T / errors).ravel()

    for _ in range(3):
        now = residuals(state)
        slopes = np.array([residuals(state + nudge) - now for nudge in _NUDGES]).T
        inverse = _NUDGES @ np.linalg.pinv(slopes, rcond=1e-14)
        state = state - inverse @ now
    if not (np.abs(_misses(state, beams, ends, matrix)) <= _SLACK + _SIGMAS * errors).all():
        return None
    misfit = np.sum(residuals(state) ** 2) / (2 * len(ends) - 5)  # Over 1, the lines are worse than they claim.
    units = np.array([1, 1, *[np.degrees(1)] * 3])
    return Pose(state * units, _NORMAL_95 * np.linalg.norm(inverse, axis=1) * np.sqrt(max(1, misfit)) * units)


def find_pose(lines: Sequence[Line], beams: np.ndarray, matrix: np.ndarray, most_roll: float = 30) -> Pose:
    """The one pose that explains most lines, for beams (n, 2) in millimetres and lines in undistorted pixels.

    Any three lines that meet fit some pose in any order. So orders are told apart by `most_roll`, in degrees.
    """
    if len(lines) < 3:
        raise NoPose(f"three beams are needed, and {len(lines)} can be seen")
    lines = sorted(lines, key=lambda line: -line.length)[:MOST_LINES]
    ends = np.array([np.c_[line.ends, (1, 1)] for line in lines])
    errors = np.hypot([[line.uncertainty] for line in lines], _FINEST)
    for count in range(min(len(lines), len(beams)), 2, -1):
        poses = []
        for chosen in map(list, combinations(range(len(lines)), count)):
            if (ahead := _meeting(ends[chosen], errors[chosen], matrix)) is None:
                continue
            for state, matched in _resections(ahead, ends[chosen], beams, matrix):
                upright = abs(np.degrees(state[4])) <= most_roll
                if upright and (pose := _refined(state, matched, ends[chosen], errors[chosen], matrix)):
                    poses.append(pose)
            if len(poses) > 1:
                raise NoPose("the beams cannot be told apart")
        if poses:
            return poses[0]
    raise NoPose("no three lines fit the beams")
