"""`check` names each class that only one side of the validation split has."""

import numpy as np
import pytest
from helpers import save, scene, signals, write_scenes, write_signals

import minekeras


def segment(folder, seeds, both):
    write_scenes(folder, seeds, classes=3 if both else 2)


def laser(folder, seeds, both):
    write_scenes(folder, seeds, ("background", "beam"), lambda mask: mask * np.uint8(both))


def texture(folder, seeds, both):
    for seed in seeds:
        for offset, name in enumerate(("coal", "rock")[: 1 + both]):
            save(folder / name / f"{seed}.png", scene(seed + 100 * offset)[0])


def boxes(folder, seeds, both):
    (folder / "labels").mkdir(parents=True, exist_ok=True)
    (folder / "classes.txt").write_text("coal\nrock")
    for seed in seeds:
        save(folder / f"images/{seed}.png", scene(seed)[0])
        (folder / f"labels/{seed}.txt").write_text("0 .2 .2 .2 .2\n" + "1 .6 .6 .2 .2" * both)


def cutting(folder, seeds, both):
    for seed in seeds:
        for name in ("coal", "rock")[: 1 + both]:
            write_signals(folder / name / str(seed), signals(name, 8, seed))


WRITERS = {"segment": segment, "laser": laser, "texture": texture, "detect": boxes, "generate": boxes}


@pytest.mark.parametrize(("task", "write"), [*WRITERS.items(), ("cutting", cutting)])
def test_a_stated_validation_split(task, write, tmp_path):
    write(tmp_path / "train", range(3), True)
    write(tmp_path / "val", [7], False)
    (warning,) = minekeras.check(task, tmp_path)["warnings"]
    assert warning.startswith(f"val/ lacks the class {'beam' if task == 'laser' else 'rock'},")
    write(tmp_path / "val", [8], True)
    assert minekeras.check(task, tmp_path)["warnings"] == []


@pytest.mark.parametrize("task", ["segment", "detect"])
@pytest.mark.parametrize(("rare", "says"), [(0, "sets aside for validation lacks"), (5, "so it cannot be learned")])
def test_the_part_that_training_would_set_aside(task, rare, says, tmp_path):
    for seed in range(6):  # The last is set aside.
        WRITERS[task](tmp_path, [seed], seed == rare)
    (warning,) = minekeras.check(task, tmp_path)["warnings"]
    assert says in warning and "the class rock" in warning
