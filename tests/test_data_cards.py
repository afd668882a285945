"""The cards' links, and the script that lays out the public sets."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

import minekeras

CARDS = Path(__file__).parents[1] / "data_cards"
lay_out = runpy.run_path(str(CARDS / "lay_out.py"))["lay_out"]


def links(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text(encoding="utf-8"))
    return {(page.parent / target).resolve() for target in targets}


def test_the_index_has_every_card_and_no_link_is_dead():
    cards = {*CARDS.glob("*/*.md"), *CARDS.parent.glob("minekeras/starters/*/CARD.md")}
    assert {card.resolve() for card in cards} <= links(CARDS / "README.md")
    assert [target for page in CARDS.rglob("*.md") for target in links(page) if not target.exists()] == []


def test_cracks_are_split_and_only_region_two_is_crack(tmp_path):
    (tmp_path / "clone/image").mkdir(parents=True)
    (tmp_path / "clone/groundTruth").mkdir()
    for name in ("003", "004", "042"):
        Image.new("RGB", (3, 1)).save(tmp_path / f"clone/image/{name}.jpg")
        savemat(tmp_path / f"clone/groundTruth/{name}.mat", {"groundTruth": {"Segmentation": [[1, 2, 3]]}})
    lay_out("cracks", tmp_path / "clone", tmp_path / "out")
    masks = {(p.parts[-3], p.stem): np.array(Image.open(p)).tolist() for p in tmp_path.glob("out/*/masks/*")}
    assert masks == {("train", "003"): [[0, 255, 0]], ("test", "004"): [[0, 255, 0]]}


def test_a_saw_cut_chatters_from_its_onset_and_loses_its_decimal_commas(tmp_path):
    (folder := tmp_path / "clone/saw/02_Processed_Data/02_Necessary_Columns").mkdir(parents=True)
    header = "RawTime,IMotor,Kafa_Act_Trq,X_Accelerometer,Y_Accelerometer,Z_Accelerometer"
    (folder / "nec_cols_D.csv").write_text(f'{header}\n5,"2,5",1,2,3,4\n10000000005,3,1,2,3,4\n')
    lay_out("saw-chatter", tmp_path / "clone", tmp_path / "out")
    cut = tmp_path / "out/train/cutD"
    assert (cut / "drive.csv").read_text() == "time,IMotor,Kafa_Act_Trq\n0.0,2.5,1\n10.0,3,1\n"
    assert (cut / "labels.csv").read_text() == "start,end,label\n0,2.2,stable\n2.2,10.0,chatter\n"


def test_a_wrong_clone_writes_nothing(tmp_path):
    with pytest.raises(minekeras.UserError, match="the clone that the card names"):
        lay_out("neu-det", tmp_path, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_patches_are_those_of_the_benchmarks(real_data, tmp_path):
    """The first photograph of each split stands for the source, since all of them take seconds."""
    for split, theirs, name in (("train", "training", "1"), ("test", "validation", "201")):
        for ours, kind, suffix in (("images", "images", "jpg"), ("masks", "annotations", "png")):
            path = tmp_path / f"clone/dataset/CoalGangue/{kind}/{theirs}/{name}.{suffix}"
            path.parent.mkdir(parents=True)
            path.write_bytes((real_data / "coal-gangue" / split / ours / path.name).read_bytes())
    lay_out("coal-patches", tmp_path / "clone", tmp_path / "out")
    made, measured = (
        {path.name: Image.open(path).tobytes() for path in root.glob("train/coal/1_*")}
        for root in (tmp_path / "out", real_data / "coal-patches")
    )
    assert len(made) == 6 and made == measured
