"""What pages say of a model's scores."""

import html
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from browsers import check_layout
from helpers import save, scene, write_scenes
from sklearn.dummy import DummyClassifier
from sklearn.metrics import f1_score, jaccard_score
from tiny import SMALL

import minekeras
from minekeras.cli.main import main
from minekeras.errors import UserError
from minekeras.tasks import TASKS, task_spec

RELEASED = Path(__file__).parents[1] / "fixtures/format-1"


def words(page):
    return html.unescape(re.sub(r"(<style>.*?</style>|<[^>]*>|\s)+", " ", page.read_text("utf-8"), flags=re.DOTALL))


def judged_patches(folder, truths, guesses):
    """The page about another tool's labels for patches of as many photographs."""
    rows = []
    for number, (truth, guess) in enumerate(zip(truths, guesses, strict=True)):
        patch = np.random.default_rng(number).integers(256, size=(32, 32), dtype=np.uint8)
        rows.append({"source": str(save(folder / "data" / truth / f"photo{number}.png", patch)), "label": guess})
    (folder / "theirs").mkdir()
    (folder / "theirs/results.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    minekeras.evaluate("texture", folder / "data", folder / "theirs", out=folder / "page")
    return words(folder / "page/index.html")


@pytest.mark.parametrize(
    ("truths", "guesses", "said", "unsaid"),
    [
        ("ccr", "ccr", ["Too few samples to tell", "No sample falls short", "more samples"], ["Wrong", "interval:"]),
        ("ccr" * 10, "ccr" * 10, ["F1 is perfect on these samples"], ["weakest", "Wrong", "mistake"]),
        ("ccr" * 10, "ccc" * 10, ["No: it does not beat", "take r for c: 10 of 10", "weakest class is r"], []),
        ("ccr" * 4, "ccr" + "ccc" * 3, ["may be chance", "Wrong: 3 of 12 samples"], ["such as"]),
        ("cr" * 20 + "g", "cr" * 20 + "c", ["it fails on g", "g, whose recall is 0.000"], ["still makes"]),
        ("ccr" * 20, "ccr" * 16 + "rcr" * 4, ["far better than the baseline", "take c for r: 4 of 40"], []),
    ],
)
def test_the_verdict_follows_the_evidence(truths, guesses, said, unsaid, tmp_path):
    page = judged_patches(tmp_path, truths, guesses)
    assert [text for text in said if text not in page] == [] == [text for text in unsaid if text in page]
    assert page.index("Is it good enough?") < page.index("Where does it fail?") < page.index("What next?")
    dummy = DummyClassifier().fit([[0]] * len(truths), list(truths)).predict([[0]] * len(truths))
    assert f"commonest class, gets {f1_score(list(truths), dummy, average='macro'):.3f}." in page


@pytest.mark.parametrize(("count", "title"), [(2, "All 2 samples, the weakest first"), (6, "The weakest 1 of 6")])
def test_only_samples_that_fall_short_are_called_weak(count, title, tmp_path):
    write_scenes(tmp_path / "data", range(count))
    masks = [scene(seed)[1] for seed in range(count)]
    for seed, mask in enumerate(masks):
        save(tmp_path / f"theirs/{seed}.png", mask[::-1].copy() if seed == 1 else mask)
    arguments = ["evaluate", "segment", tmp_path / "data", "--predictions", tmp_path / "theirs"]
    assert main([*map(str, arguments), "--out", str(tmp_path / "page")]) == 0
    page, truth = words(tmp_path / "page/index.html"), np.ravel(masks)
    assert re.search(rf"{title}( samples)? images/1\.png: mIoU 0\.", page)
    commonest = np.full_like(truth, np.bincount(truth).argmax())
    assert f"gets {jaccard_score(truth, commonest, average='macro'):.3f}." in page
    with pytest.raises(UserError):
        minekeras.evaluate("segment", tmp_path / "data", tmp_path / "theirs", out=tmp_path / "data", force=True)


def evaluated(task, folder):
    """The scores and the page of a released run, on new data."""
    model = RELEASED / task / "run"
    data = minekeras.simulate(task, folder / "data", 4, seed=77, **SMALL[task])
    for unknown in (*data.glob("interface"), *data.glob("no-load")):  # The released `cutting` run has two states.
        shutil.rmtree(unknown)
    offline = {"inception": "none"} if task == "generate" else {}
    return minekeras.evaluate(model, data, out=folder / "page", **offline), folder / "page/index.html"


@pytest.mark.parametrize("task", TASKS)
def test_each_score_has_a_sentence_and_the_main_one_a_baseline(task, tmp_path):
    (scores, page), spec = evaluated(task, tmp_path), task_spec(task)
    numbers = {name for name, value in scores.items() if isinstance(value, float)}
    for name in numbers - {f"trusted_{spec.score}", "threshold"}:
        assert (sentence := spec.glossary().meaning(name).sentence) and sentence in words(page), name
    assert re.search(r"The baseline, which [^.]+, gets \d", words(page))
    assert "http" not in words(page) and str(tmp_path) not in words(page)


@pytest.fixture(scope="module")
def written(trained, scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    minekeras.compare([trained, minekeras.export(trained, format="onnx", out=folder / "copy")], scenes, folder / "both")
    made = {task: evaluated(task, folder / task)[1] for task in ("texture", "cutting", "laser")}
    return made | {"report": trained.path / "report.html", "compare": folder / "both/index.html"}


@pytest.mark.system
def test_the_pages_fit_a_phone_and_a_desktop(each_browser, written):
    for name, path in written.items():
        each_browser.get(path.as_uri())
        check_layout(each_browser, f"scores-{name}")
