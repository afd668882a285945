from pathlib import Path

import numpy as np
import pytest
from helpers import save

import minekeras


@pytest.fixture(scope="module")
def frame(draw):
    """A beam of a colour on a wall, in a place that a number picks."""

    def frame(number, colour, grey=False):
        wall, lit = (draw(beams, (400, 320), seed=number) for beams in ([], [((30, 30 + 30 * number), (370, 290))]))
        image = np.clip(wall + (lit[..., :1] - wall[..., :1].astype(float)) * colour, 0, 255).astype(np.uint8)
        return image[..., 1] if grey else image

    return frame


def dropped(folder, frames):
    for number, image in enumerate(frames):
        save(folder / f"{number}.png", image)
    return {Path(each["source"]).stem: each["reason"] for each in minekeras.tool("laser-filter", folder)["drop"]}


def test_beams_of_any_colour_are_kept(frame, tmp_path):
    colours = [(0, 0, 0), (1, 0.1, 0.1), (0.1, 1, 0.1), (0.1, 0.2, 1), (1, 1, 0.1), (0.6, 0.1, 1), (1.4, 1.4, 1.4)]
    frames = [*(frame(*each) for each in enumerate(colours)), frame(7, 0.5, grey=True), frame(8, 0, grey=True)]
    assert dropped(tmp_path, frames) == {"0": "no beam", "8": "no beam"}


def test_faint_white_beams_are_kept_where_there_are_no_others(frame, tmp_path):
    assert dropped(tmp_path, [frame(0, 0), frame(1, 0.5), frame(2, 0.5)]) == {"0": "no beam"}
