"""Generate, label, train and score."""

import json
import shutil

import numpy as np
import pytest
from helpers import rows
from tiny import BRIEF

import minekeras
from minekeras import UserError
from minekeras.contracts.scanning import scan
from minekeras.io.files import digest
from minekeras.io.images import read_image
from minekeras.runs.manifest import Manifest
from minekeras.tasks import task_spec

GENERATOR = {**BRIEF["generate"], "epochs": 30, "width": 8, "crop": 32}
DETECTOR = {**BRIEF["detect"], "epochs": 6, "width": 8}


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    root = tmp_path_factory.mktemp("loop")
    for seed, (split, count) in enumerate({"train": 24, "test": 8}.items()):
        minekeras.simulate("detect", root / "real" / split, count, seed, side=64)
    minekeras.train("generate", root / "real", root / "generator", **GENERATOR)
    minekeras.predict(root / "generator", out=root / "made", count=20)
    return root


def test_the_loop_closes(loop):
    made = scan(task_spec("detect").task(), loop / "made", {})
    assert (made.classes, made.problems, len(made.splits["all"])) == (["coal", "gangue"], [], 20)
    fits = []
    for sample, row in zip(made.splits["all"], rows(loop / "made"), strict=True):
        assert np.allclose(sample.boxes[:, :4], [box["xyxy"] for box in row["boxes"]], atol=0.01)
        image, boxed = read_image(sample.image).astype(int), np.zeros((64, 64), bool)
        for left, top, right, bottom, _ in sample.boxes.round().astype(int):
            boxed[top:bottom, left:right] = True
        red = image[..., 0] - image[..., 1] > 30
        fits.append((red & boxed).sum() / (red | boxed).sum())
    assert np.median(fits) > 0.45  # Only lumps are red, and a lump fills about two thirds of its box.

    run = minekeras.train("detect", loop / "real", loop / "detector", extra=loop / "made", **DETECTOR)
    manifest, sources = Manifest.read(run.path / "manifest.json"), json.loads((loop / "made/sources.json").read_text())
    generated = {sample.digest for sample in made.splits["all"]}
    assert set(sources["sources"]) == Manifest.read(loop / "generator/manifest.json").trained_on
    assert generated | set(sources["sources"]) <= manifest.trained_on
    assert not manifest.trained_on & set(manifest.split["val"].values())
    scores = minekeras.evaluate(run, loop / "real")
    assert (scores["split"], scores["n"]) == ("test", 8)
    assert scores["map50"] > 0.2
    with pytest.raises(UserError, match="trained on every sample"):
        minekeras.evaluate(run, loop / "made")

    minekeras.predict(run, loop / "real/test/images", loop / "boxes", threshold=0.001, trust_check=False)
    assert all(sum(row["counts"].values()) == len(row["boxes"]) for row in rows(loop / "boxes"))
    stored = minekeras.evaluate("detect", loop / "real", predictions=loop / "boxes")
    assert stored["map50"] == pytest.approx(scores["map50"], abs=0.01)

    leaky = shutil.copytree(loop / "real", loop / "leaky")
    source = next(path for path in (leaky / "train/images").iterdir() if digest(path) in sources["sources"])
    source.rename(leaky / "test/images/moved.png")
    with pytest.raises(UserError, match=r"made from the test image .*moved\.png"):
        minekeras.train("detect", leaky, loop / "refused", extra=loop / "made")
    assert not (loop / "refused").exists()

    generator = minekeras.load(loop / "generator")
    assert np.array_equal(generator.predict(3).image, read_image(loop / "made" / rows(loop / "made")[3]["image"]))
    assert not np.array_equal(generator.predict(3).image, minekeras.load(loop / "generator", seed=1).predict(3).image)
    with pytest.raises(UserError, match="takes no input"):
        generator.predict(source)
    ours = minekeras.evaluate(loop / "generator", loop / "real", inception="none")
    same = minekeras.evaluate("generate", loop / "real", predictions=loop / "real/test", inception="none")
    assert ours["fid"] is None
    assert same["texture_distance"] == pytest.approx(0, abs=1e-9)
    assert ours["texture_distance"] > 0.1
    assert "nearest training image" in (loop / "generator/report.html").read_text()


@pytest.mark.system
def test_the_paper_s_recipe_takes_a_step_at_512(tmp_path):
    data = minekeras.simulate("generate", tmp_path / "data", 3)
    options = {"recipe": "paper", "epochs": 1, "batch_size": 2, "micro_batch": 1, "width": 4, "inception": "none"}
    run = minekeras.train("generate", data, tmp_path / "run", model="improved-dcgan", **options)
    assert minekeras.load(run).predict(0).image.shape == (512, 512, 3)
    assert run.status == "finished"


@pytest.mark.system
def test_inception_gives_timm_s_features():
    from minekeras.tasks.generate.features import inception

    try:
        features = inception(None, download=True)
    except UserError:
        pytest.skip("Inception's weights cannot be fetched")
    y, x = np.mgrid[:299, :299]
    found = features([np.dstack([x % 256, y % 64 * 4, (x * y) % 251]).astype(np.uint8)])[0]
    assert [*found[:3], found.mean()] == pytest.approx([0.0, 0.2773, 0.3768, 0.2994], abs=1e-3)  # From timm on PyTorch.
