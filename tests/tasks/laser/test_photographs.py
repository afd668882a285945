"""The starter on real photographs. It was not trained on them, but they were looked at while it was designed."""

import cv2
import numpy as np
import pytest

from minekeras.geometry.lines import Line, line_error
from minekeras.io.images import read_image

# Model-labelled, to within a few pixels.
ROOM = [((33, 513), (1100, 1005)), ((3259, 865), (2239, 991)), ((1721, 1), (1731, 480)), ((340, 1506), (20, 1585))]
STRIPES = {0: ((336, 594), (1091, 595)), 6: ((307, 598), (1147, 580)), 9: ((236, 589), (1135, 568))}
COLOURS = {
    "red": lambda image: image,
    "green": lambda image: cv2.transform(image, np.eye(3)[[1, 0, 2]]),
    "grey": lambda image: cv2.cvtColor(image, cv2.COLOR_RGB2GRAY),
}


def found_and_false(beams, lines):
    near = np.array([[line_error(Line(np.array(ends, float)), line) < 10 for line in lines] for ends in beams], bool)
    return near.any(axis=1).sum(), len(lines) - near.any(axis=1).sum()


@pytest.mark.parametrize(("colour", "beams"), [("red", ROOM), ("green", ROOM), ("grey", ROOM[1:])])
def test_pointers_among_shelves_and_a_red_strap(starter, real_data, colour, beams):
    """In grey, the beam whose emitter is hidden need not be found."""
    lines = starter.predict(COLOURS[colour](read_image(real_data / "beams/pointers-lit-room.jpg"))).lines
    assert (found_and_false(beams, lines)[0], found_and_false(ROOM, lines)[1]) == (len(beams), 0)


MISSED = pytest.mark.xfail(strict=True, reason="a limit that the starter's card states")


@pytest.mark.parametrize(
    ("number", "colour"),
    [
        *((0, "red"), (6, "red"), (9, "red"), (0, "green"), (9, "green")),
        pytest.param(6, "green", marks=MISSED),
        pytest.param(9, "grey", marks=MISSED),
    ],
)
def test_a_stripe_on_a_board(starter, real_data, number, colour):
    lines = starter.predict(COLOURS[colour](read_image(real_data / f"beams/stripe{number}.jpg"))).lines
    found, others = found_and_false([STRIPES[number]], lines)
    assert (found, others <= 1) == (1, True)  # The laser also strikes a cabinet.
