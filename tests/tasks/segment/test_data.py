import base64
import json

import numpy as np
import pytest
from helpers import VOC_COLOURS, palette_image, save, scene, snapshot, write_scenes
from PIL import Image

import minekeras
from minekeras import UserError
from minekeras.tasks.segment.coding import Coding
from minekeras.tasks.segment.data import scan

NAMES = ["background", "coal", "rock"]
BRIGHT = np.uint8([(0, 0, 0), (255, 0, 0), (0, 255, 0)])


def decoded(root, stored=None, split="all"):
    dataset = scan(root, list, stored)
    return dataset, [sample.read_mask(Coding(**dataset.labels)) for sample in dataset.splits[split]]


def renumbered(mask):
    """As a PNG optimiser leaves it: each file has its own palette order."""
    order = np.random.default_rng(int(mask.argmax())).permutation(3).astype(np.uint8)
    return palette_image(np.argsort(order).astype(np.uint8)[mask], VOC_COLOURS[order])


@pytest.mark.parametrize(
    ("names", "encode"),
    [
        (NAMES, lambda mask: mask),
        (NAMES, lambda mask: mask.astype(np.uint16)),
        (NAMES, lambda mask: np.dstack([mask] * 3)),
        (NAMES, lambda mask: mask * 100),
        (NAMES, lambda mask: mask + 1),
        (NAMES, palette_image),
        (NAMES, lambda mask: palette_image(mask, [(9, 200, 9), (0, 0, 0), (255, 255, 255)])),
        (NAMES, renumbered),
        (NAMES, lambda mask: VOC_COLOURS[mask]),
        (NAMES, lambda mask: np.dstack([VOC_COLOURS[mask], np.full_like(mask, 255)])),
        (NAMES, lambda mask: BRIGHT[mask] if mask.argmax() % 2 else palette_image(mask, BRIGHT)),
        (["background 0,0,0", "coal 255,0,0", "rock #00ff00"], lambda mask: BRIGHT[mask]),
        (["0 background", "7 coal", "255 rock"], lambda mask: np.uint8([0, 7, 255])[mask]),
    ],
)
def test_every_way_to_store_a_mask_gives_the_same_classes(tmp_path, names, encode):
    expected = write_scenes(tmp_path, range(6), names, encode)
    dataset, masks = decoded(tmp_path)
    assert (dataset.classes, dataset.problems) == (NAMES, [])
    np.testing.assert_array_equal(masks, expected)


@pytest.mark.parametrize(
    "encode",
    [
        lambda mask: mask * 255,
        lambda mask: mask.astype(bool),
        lambda mask: np.dstack([mask * 255] * 3),
        lambda mask: palette_image(1 - mask, [(255, 255, 255), (0, 0, 0)]),
        lambda mask: BRIGHT[mask],
    ],
)
@pytest.mark.parametrize("names", [["coal"], ["background", "coal"]])
def test_two_tone_masks_are_binary(tmp_path, encode, names):
    expected = write_scenes(tmp_path, range(3), names, encode, classes=2)
    dataset, masks = decoded(tmp_path)
    assert dataset.classes == ["background", "coal"]
    np.testing.assert_array_equal(masks, expected)


def test_255_is_ignored_once_any_mask_has_another_class(tmp_path):
    write_scenes(tmp_path / "train", range(2), [], classes=2)
    expected = write_scenes(tmp_path / "test", [9], [], lambda mask: mask * 255, classes=2)
    dataset, masks = decoded(tmp_path, split="test")
    np.testing.assert_array_equal(masks[0], expected[0] * 255)
    # Alone, the test folder looks binary; a model's stored coding settles it.
    assert decoded(tmp_path / "test")[1][0].max() == 1
    assert decoded(tmp_path / "test", Coding(**dataset.labels))[1][0].max() == 255


def test_names_are_not_guessed_onto_unknown_colours(tmp_path):
    write_scenes(tmp_path, range(2), NAMES, lambda mask: BRIGHT[mask])
    dataset, _ = decoded(tmp_path)
    assert dataset.classes == ["#000000", "#00ff00", "#ff0000"]
    assert "names no colours" in dataset.problems[0]


def test_classes_in_another_order_are_matched_by_name(tmp_path):
    expected = write_scenes(tmp_path / "a", range(2))
    write_scenes(tmp_path / "b", range(2), ["Rock", "_background_", "COAL"], lambda mask: (mask + 1) % 3)
    stored = Coding(**scan(tmp_path / "a", list).labels)
    np.testing.assert_array_equal(decoded(tmp_path / "b", stored)[1], expected)


def test_a_list_without_the_background_is_explained(tmp_path):
    write_scenes(tmp_path, range(3), ["coal", "rock"], classes=3)
    with pytest.raises(UserError, match="list every class"):
        scan(tmp_path, list)


def test_bad_files_are_reported_and_left_out(tmp_path):
    write_scenes(tmp_path, range(10))
    (tmp_path / "masks/0.png").unlink()
    (tmp_path / "images/1.png").unlink()
    (tmp_path / "images/2.png").write_bytes(b"")
    save(tmp_path / "masks/3.png", np.zeros((5, 5), np.uint8))
    save(tmp_path / "masks/4.png", np.full((48, 64), 9, np.uint8))
    save(tmp_path / "masks/5.png", scene(5)[0][..., 0])
    save(tmp_path / "images/6.jpg", scene(6)[0])
    before = snapshot(tmp_path)
    found = minekeras.check("segment", tmp_path)
    assert found["splits"]["all"]["n"] == 3
    causes = ["no label file", "no image", "not an image", "is 5x5", "has 9, which", "smoothed", "same name"]
    for number, cause in enumerate(causes):
        assert any(f"{number}." in problem and cause in problem for problem in found["problems"]), cause
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("image", "mask", "layout"),
    [
        ("{split}/images/{n}.png", "{split}/masks/{n}.png", "folders"),
        ("{Split}/Images/{n}.PNG", "{Split}/Masks/{n}_mask.png", "folders"),
        ("img_dir/{split}/{n}.png", "ann_dir/{split}/{n}.png", "mmsegmentation"),
        ("images/{long}/a/{n}.png", "annotations/{long}/a/{n}.png", "mmsegmentation"),
        ("VOCdevkit/VOC2012/JPEGImages/{n}.png", "VOCdevkit/VOC2012/SegmentationClass/{n}.png", "pascal-voc"),
    ],
)
def test_layouts(tmp_path, image, mask, layout):
    for n, (split, long) in enumerate([("train", "training")] * 3 + [("val", "validation")] * 2):
        for pattern, picture in zip((image, mask), scene(n), strict=True):
            save(tmp_path / pattern.format(split=split, Split=split.title(), long=long, n=n), picture)
    if layout == "pascal-voc":
        lists = tmp_path / "VOCdevkit/VOC2012/ImageSets/Segmentation"
        lists.mkdir(parents=True)
        (lists / "train.txt").write_text("0\n1\n2\n")
        (lists / "val.txt").write_text("3\r\n4\r\n\r\n")
    found = minekeras.check("segment", tmp_path)
    assert (found["layout"], found["problems"]) == (layout, [])
    assert {name: split["n"] for name, split in found["splits"].items()} == {"train": 3, "val": 2}


def test_check_finds_shares_and_copies_across_splits(tmp_path):
    masks = write_scenes(tmp_path / "train", range(4))
    write_scenes(tmp_path / "test", [50, 51])
    (tmp_path / "test/images/51.png").unlink()
    save(tmp_path / "test/images/51.jpg", scene(2)[0], quality=95)
    found = minekeras.check("segment", tmp_path)
    assert found["near_copies"] == [["test/images/51.jpg", "train/images/2.png"]]
    assert found["splits"]["train"]["class_shares"]["coal"] == pytest.approx(np.mean(np.array(masks) == 1))


def labelme(path, label, encoding="utf-8", **fields):
    shapes = [
        {"label": label, "shape_type": "rectangle", "points": [[0, 0], [9, 9]], "description": "工作面的煤层和顶板岩石"}
    ]
    shapes += [{"label": "__ignore__", "shape_type": "rectangle", "points": [[0, 0], [9, 1]]}]
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"shapes": shapes, **fields}, ensure_ascii=False), encoding=encoding)


def test_labelme_files_find_their_images(tmp_path):
    save(tmp_path / "照片/煤壁.png", scene(0)[0])
    labelme(tmp_path / "json/a.json", "煤层", "gbk", imagePath="..\\照片\\煤壁.png")
    inside = save(tmp_path / "unlabelled.png", scene(1)[0]).read_bytes()
    labelme(
        tmp_path / "json/b.json", "煤层", "utf-16", imagePath="gone.png", imageData=base64.b64encode(inside).decode()
    )
    dataset, masks = decoded(tmp_path)
    assert (dataset.layout, dataset.classes) == ("labelme", ["background", "煤层"])
    assert dataset.problems == [f"{tmp_path / 'unlabelled.png'}: has no label file"]
    assert [np.bincount(mask.ravel())[[1, 255]].tolist() for mask in masks] == [[80, 20]] * 2
    np.testing.assert_array_equal(dataset.splits["all"][1].read_image(), scene(1)[0])


@pytest.mark.parametrize(
    ("listed", "expected"), [(["rock", "coal"], ["rock", "coal"]), (["coal", "rock"], ["background", "coal", "rock"])]
)
def test_what_labelme_leaves_undrawn_is_never_a_drawn_class(tmp_path, listed, expected):
    save(tmp_path / "a.png", scene(0)[0])
    labelme(tmp_path / "a.json", " Coal")
    (tmp_path / "classes.txt").write_text("\n".join(listed))
    dataset, masks = decoded(tmp_path)
    assert (dataset.classes, masks[0][5, 5], masks[0][20, 20]) == (expected, 1, 0)


def test_masks_match_those_that_labelme_exports(real_data):
    root = real_data / "labelme"
    names = (root / "class_names.txt").read_text().splitlines()
    dataset = scan(root / "annotated", list)
    assert len(dataset.splits["all"]) == 3
    for sample in dataset.splits["all"]:
        mask = sample.read_mask(Coding(**dataset.labels).onto(names))
        assert np.count_nonzero(mask != Image.open(root / "expected" / f"{sample.key}.png")) <= 2


def test_real_palette_and_rgb_masks_agree(real_data):
    dataset, masks = decoded(real_data / "coal-gangue", split="train")
    assert (dataset.classes, len(masks), dataset.problems) == (["background", "coal", "gangue"], 200, [])
    for sample, mask in zip(dataset.splits["train"], masks, strict=True):
        np.testing.assert_array_equal(VOC_COLOURS[mask], Image.open(sample.label).convert("RGB"))
