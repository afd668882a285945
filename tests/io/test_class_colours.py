import io
from itertools import combinations

import numpy as np
import pytest
from helpers import palette_image, save, scene
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage.color import deltaE_ciede2000, rgb2lab

import minekeras
from minekeras.io.class_colours import class_colours, mask_colours
from minekeras.io.classes import ClassEntry
from minekeras.io.pictures import encode_picture
from minekeras.tasks.segment.coding import decide
from minekeras.tasks.segment.masks import read_mask

# Machado, Oliveira and Fernandes, "A Physiologically-based Model for Simulation of Color Vision Deficiency".
SIGHTS = {
    "usual": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
NAMES = st.lists(st.sampled_from(["coal", "rock", "gangue", "background", "煤", *"abcdefgh0"]), min_size=1, unique=True)


@pytest.mark.parametrize("sight", SIGHTS)
def test_colour_blind_readers_tell_seven_classes_apart(sight):
    linear = (np.array(class_colours(["coal", "rock", *"abcde"])) / 255) ** 2.2
    seen = rgb2lab((linear @ np.transpose(SIGHTS[sight])).clip(0, 1) ** (1 / 2.2))
    assert min(deltaE_ciede2000(*pair) for pair in combinations(seen, 2)) > 10
    assert deltaE_ciede2000(seen[0], seen[1]) > 40


@given(NAMES, st.randoms())
def test_a_class_keeps_a_colour_of_its_own_in_any_order(classes, random):
    colours, shuffled = dict(zip(classes, class_colours(classes), strict=True)), random.sample(classes, len(classes))
    assert colours == dict(zip(shuffled, class_colours(shuffled), strict=True))
    assert len(set(colours.values())) == len(classes)
    assert colours.get("coal", (86, 180, 233)) == (86, 180, 233)


@given(st.sampled_from([2, 3, 9, 40, 255]), st.booleans(), st.integers(0, 99))
def test_a_mask_is_seen_in_colour_and_read_back_as_its_classes(tmp_path_factory, count, background, seed):
    classes = ["background"] * background + [f"class {n}" for n in range(count - background)]
    mask = np.random.default_rng(seed).integers(count, size=(5, 7), dtype=np.uint8)
    content, suffix = encode_picture("mask", mask, classes)
    picture, few = Image.open(io.BytesIO(content)), mask < 248
    assert np.array_equal(picture, mask)
    assert np.array_equal(np.asarray(picture.convert("RGB"))[few], np.array(mask_colours(classes))[mask[few]])

    (path := tmp_path_factory.getbasetemp() / f"mask{suffix}").write_bytes(content)
    raw = read_mask(path)
    coding, _ = decide(raw.marks.values(), [ClassEntry(name) for name in classes])
    assert coding.classes == classes and np.array_equal(coding.decode(raw, path), mask)


@pytest.mark.parametrize("listed", ["background\ncoal\nrock", "background 0,0,0\ncoal 128,0,0\nrock 0,128,0"])
def test_predicted_masks_fit_in_among_labels_of_another_palette(listed, tmp_path):
    data, predicted = tmp_path / "data", tmp_path / "predicted/masks"
    predicted.mkdir(parents=True)
    for seed in range(3):
        image, mask = scene(seed)
        save(data / f"images/{seed}.png", image)
        save(data / f"masks/{seed}.png", palette_image(mask))
        (predicted / f"{seed}.png").write_bytes(encode_picture("mask", mask, ["background", "coal", "rock"])[0])
    (data / "classes.txt").write_text(listed)
    before = minekeras.check("segment", data)
    assert minekeras.evaluate("segment", data, predictions=predicted.parent)["miou"] == 1
    (data / "masks/0.png").write_bytes((predicted / "0.png").read_bytes())
    assert minekeras.check("segment", data) == before
