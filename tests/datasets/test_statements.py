"""Every way in which a data set states its splits, for every task that reads shapes."""

from pathlib import PurePath

import pytest
from helpers import save
from labelling import MASK, YOLO, coco, cvat, photo, put, voc

import minekeras
from minekeras import UserError
from minekeras.contracts.scanning import scan
from minekeras.datasets.splits import scene_of
from minekeras.tasks import task_spec

SPLITS = {"train": "abcd", "val": "ef", "test": "g"}
DAYS = dict(zip("abcdefg", (1, 1, 2, 2, 3, 3, 4), strict=True))
CVAT = {"train": "Train", "val": "Validation", "test": "Test"}
NAMES = "\nnames: [coal]"


def lay_out(root, image, label=None, content=YOLO):
    """Write each image and its label file, and return the images' paths by split."""
    paths = {}
    for split, names in SPLITS.items():
        for name in names:
            words = {"n": name, "day": DAYS[name], "split": split, "Split": CVAT[split]}
            paths.setdefault(split, []).append(photo(root / image.format(**words)).relative_to(root).as_posix())
            if label:
                path = root / label.format(**words)
                save(path, MASK) if path.suffix == ".png" else put(path, content)
    return paths


def days(root, settings, name="data.yaml"):
    lay_out(root, "images/day{day}/{n}.png", "labels/day{day}/{n}.txt")
    put(root / name, settings + NAMES)


def lists(root, paths, name, line="{}"):
    for split, names in paths.items():
        put(root / name.format(split=split, Split=CVAT[split]), "\r\n".join(map(line.format, names)))


def yaml_lists_of_folders(root):
    days(root, "path: .\ntrain:\n  - images/day1\n  - images/day2\nval:\n  - images/day3\ntest: [images/day4]")


def yaml_of_any_name_from_windows(root):
    text = 'path: "C:\\Users\\x"\ntrain: [Images\\day1, images/day2]\nvalid: D:\\x\\images\\day3\ntest: ../images/day4/'
    days(root, text, "belt.yml")


def yaml_of_lists_images_and_folders(root):
    days(root, "train: [first.txt, images/day2/c.png, images/day2/d.png]\nval: images/day3\ntest: images/day4")
    put(root / "first.txt", "./images/day1/a.png\n./images/day1/b.png\n")


def yaml_of_folders_that_each_have_labels(root):
    lay_out(root, "day{day}/images/{n}.png", "day{day}/labels/{n}.txt")
    put(root / "data.yaml", "train: [day1/images, day2]\nval: day3/images\ntest: day4" + NAMES)


def yaml_that_adds_to_split_folders(root):
    lay_out(root, "{split}/images/{n}.png", "{split}/labels/{n}.txt")
    (root / "test").rename(root / "holdout")
    put(root / "data.yaml", "train: ../train/images\nval: ../val/images\ntest: holdout/images" + NAMES)


def darknet(root):
    paths = lay_out(root, "obj/{n}.png", "obj/{n}.txt")
    lists(root, paths, "{split}-set.txt", "data/{}")
    put(root / "coal.names", "coal")
    put(root / "obj.data", "train = data/train-set.txt\rvalid  = val-set.txt\ntest=test-set.txt\nnames = x/coal.names")


def cvat_yolo(root):
    lists(root, lay_out(root, "obj_{Split}_data/{n}.png", "obj_{Split}_data/{n}.txt"), "{Split}.txt", "data/{}")
    put(root / "obj.names", "coal")
    put(root / "obj.data", "names = data/obj.names\n" + "".join(f"{s} = data/{s}.txt\n" for s in CVAT.values()))


def autosplit(root):
    lists(root, lay_out(root, "images/{n}.png", "labels/{n}.txt"), "autosplit_{split}.txt", "./{}")
    put(root / "classes.txt", "coal")


def voc_lists(root):
    lay_out(root, "JPEGImages/{n}.png", "Annotations/{n}.xml", voc())
    lists(root, SPLITS, "ImageSets/Main/{Split}.txt")
    put(root / "ImageSets/Main/trainval.txt", "\n".join("abcdef"))
    put(root / "ImageSets/Main/coal_train.txt", "a  1")


def coco_by_year(root):
    for split, paths in lay_out(root, "{split}2017/{n}.png").items():
        put(root / f"annotations/instances_{split}2017.json", coco([PurePath(path).name for path in paths]))
        put(root / f"annotations/person_keypoints_{split}2017.json", coco(["a.png"]))


def coco_beside_its_images(root):
    for split, paths in lay_out(root, "{n}.png").items():
        put(root / f"belt_{split}.json", coco(paths))


def cvat_coco(root):
    for split, paths in lay_out(root, "images/{Split}/{n}.png").items():
        put(root / f"annotations/instances_{CVAT[split]}.json", coco([PurePath(path).name for path in paths]))


def one_coco_for_all_folders(root):
    put(root / "all.json", coco([path for paths in lay_out(root, "{split}/{n}.png").values() for path in paths]))


def cvat_subsets(root):
    lay_out(root, "images/{n}.png")
    put(root / "annotations.xml", cvat({CVAT[split]: [f"{n}.png" for n in each] for split, each in SPLITS.items()}))


def cvat_subsets_in_folders(root):
    lay_out(root, "images/{Split}/{n}.png")
    put(root / "annotations.xml", cvat({CVAT[split]: [f"{n}.png" for n in each] for split, each in SPLITS.items()}))


def masks_with_lists_of_pairs(root):
    paths = lay_out(root, "images/{n}.png", "masks/{n}.png")
    lists(root, {s: [f"{p} {p.replace('images', 'masks')}" for p in paths[s]] for s in paths}, "{split}_list.txt")
    put(root / "classes.txt", "background\ncoal")


def cvat_masks(root):
    lay_out(root, "JPEGImages/{n}.png")
    for name in "abcdefg":
        save(root / f"SegmentationClass/{name}.png", (MASK[..., None] * (250, 50, 83)).astype("uint8"))
        save(root / f"SegmentationObject/{name}.png", MASK)
    lists(root, SPLITS, "ImageSets/Segmentation/{Split}.txt")
    put(root / "labelmap.txt", "# label:color_rgb:parts:actions\nbackground:0,0,0::\ncoal:250,50,83::")


def roboflow_masks(root):
    lay_out(root, "{split}/{n}.rf.0a.jpg", "{split}/{n}.rf.0a_mask.png")
    for split in SPLITS:
        put(root / split / "_classes.csv", "Pixel Value, Class\n0, background\n1, coal")


def camvid(root):
    lay_out(root, "{split}/{n}.png", "{split}annot/{n}.png")
    put(root / "label_colors.txt", "0 0 0 background\n1 1 1 coal")


OF_SHAPES = [yaml_lists_of_folders, yaml_of_any_name_from_windows, yaml_of_lists_images_and_folders]
OF_SHAPES += [yaml_of_folders_that_each_have_labels, yaml_that_adds_to_split_folders, darknet, cvat_yolo, autosplit]
OF_SHAPES += [voc_lists, coco_by_year, coco_beside_its_images, cvat_coco, one_coco_for_all_folders]
OF_SHAPES += [cvat_subsets, cvat_subsets_in_folders]
OF_MASKS = [masks_with_lists_of_pairs, cvat_masks, roboflow_masks, camvid]


def read(task, root, **options):
    dataset = scan(task_spec(task).task(), root, options)
    names = {split: {PurePath(sample.name).name[0] for sample in each} for split, each in dataset.splits.items()}
    return dataset, {split: "".join(sorted(each)) for split, each in names.items()}


@pytest.mark.parametrize("write", OF_SHAPES + OF_MASKS)
def test_stated_splits_are_followed(write, tmp_path):
    write(tmp_path)
    for task in ["segment", "laser", "texture", *(["detect", "generate"] if write in OF_SHAPES else [])]:
        dataset, splits = read(task, tmp_path, **({"patch": 8} if task == "texture" else {}))
        assert (splits, dataset.problems, list(dataset.splits_from)) == (SPLITS, [], list(SPLITS)), task
        assert task == "laser" or dataset.classes[-1] == "coal"
    assert minekeras.check("segment", tmp_path)["splits"]["val"]["class_shares"] == {"background": 0.75, "coal": 0.25}


def test_class_folders_may_have_lists(tmp_path):
    paths = lay_out(tmp_path, "class{day}/{n}.png")
    lists(tmp_path, paths, "{split}.txt", "{} 0")
    dataset, splits = read("texture", tmp_path)
    assert (splits, dataset.classes, dataset.problems) == (SPLITS, ["class1", "class2", "class3", "class4"], [])


def test_roboflow_s_table_of_classes(tmp_path):
    for name in "abc":
        photo(tmp_path / f"train/{name}.jpg")
    put(tmp_path / "train/_classes.csv", "sep=;\nFilename; coal; rock\na.jpg; 0; 1\nb.jpg;1,0;0\nc.jpg; 1; 1\n")
    dataset, _ = read("texture", tmp_path)
    assert [patch.label for patch in dataset.splits["train"]] == ["rock", "coal"]
    assert "gives c.jpg 2 classes" in dataset.problems[0]


@pytest.mark.parametrize("task", ["detect", "segment"])
@pytest.mark.parametrize("entry", ["images/day9", "[images/day4, images/day9]", "day9/images", "gone.txt", "other.txt"])
def test_a_split_that_cannot_be_followed_is_an_error(task, entry, tmp_path):
    days(tmp_path, f"train: [images/day1, images/day2]\ntest: {entry}")
    put(tmp_path / "other.txt", "/elsewhere/x.png")
    with pytest.raises(UserError, match="states the test split"):
        read(task, tmp_path)


def test_roboflow_states_splits_that_it_did_not_export(tmp_path):
    photo(tmp_path / "train/images/a.png")
    put(tmp_path / "train/labels/a.txt", YOLO)
    put(tmp_path / "data.yaml", "train: ../train/images\nval: ../valid/images\ntest: ../test/images" + NAMES)
    assert read("detect", tmp_path)[1] == {"train": "a"}


def test_other_programs_files_state_no_split(tmp_path):
    lay_out(tmp_path, "images/{n}.png", "labels/{n}.txt")
    put(tmp_path / "train_config.json", {"epochs": 3})
    put(tmp_path / "config.yaml", "classes: 1\ntrain:\n  epochs: 3")
    dataset, splits = read("detect", tmp_path)
    assert (splits, dataset.problems) == ({"all": "abcdefg"}, [])


def test_damaged_settings_are_an_error_under_any_name(tmp_path):
    days(tmp_path, "train: [images/day1\ntest: images/day4", "belt.yaml")
    with pytest.raises(UserError, match="cannot be read as YAML"):
        read("detect", tmp_path)


def test_a_test_image_never_trains(tmp_path):
    days(tmp_path, "train: images\nval: images\ntest: images/day4")
    dataset, splits = read("detect", tmp_path)
    assert splits == {"train": "abcdef", "test": "g"}
    assert "in both train and test" in dataset.problems[0]


def test_images_in_no_split_are_named_unless_they_are_meant_as_unlabelled(tmp_path):
    days(tmp_path, "train: [images/day1, images/day2]\nval: images/day3")
    photo(tmp_path / "unlabelled/z.png")
    photo(tmp_path / "contact-sheet.jpg")
    assert read("detect", tmp_path)[0].problems == [f"{tmp_path}: passed over 1 image in no split: images/day4/g.png"]


def test_frames_of_one_minute_are_one_scene():
    keys = ["a/cam_01h02m03s480", "a/cam_01h02m59s000", "a/cam_01h03m00s000", "a/cam_7"]
    assert list(map(scene_of, keys)) == ["a/cam_01h02m", "a/cam_01h02m", "a/cam_01h03m", "a"]
