"""The server's pages in real browsers, used as a newcomer would."""

import base64
import json
import re
import shutil
import subprocess
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from browsers import check_layout
from helpers import save
from PIL import Image
from selenium.webdriver import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait
from serving import encoded, serving, serving_here

import minekeras
from minekeras.deploy.server.work import Limits
from minekeras.tasks.texture.predictor import TexturePredictor

pytestmark = pytest.mark.system
RELEASED = Path(__file__).parents[1] / "fixtures/format-1"
STARTED, TRAINED = ("segment", "enhance", "laser", "texture"), ("detect", "generate", "cutting")
DROP = """
const dataTransfer = new DataTransfer();
dataTransfer.items.add(new File([Uint8Array.from(atob(arguments[1]), (c) => c.charCodeAt(0))], arguments[0]));
const event = Object.defineProperty(new Event("drop", { bubbles: true }), "dataTransfer", { value: dataTransfer });
document.getElementById("drop").dispatchEvent(event);
"""


@pytest.fixture(scope="module")
def server():
    runs = [RELEASED / task / "run" for task in TRAINED]
    with serving(*STARTED, *runs, "--names", ",".join(STARTED + TRAINED), "--no-trust-check") as client:
        yield client


class Page:
    def __init__(self, browser, url):
        self.browser = browser
        browser.get(url)

    def __getitem__(self, id):
        return self.browser.find_element("id", id)

    def showing(self, text):
        """Wait for a text, and return all that can be seen."""
        body = self.browser.find_element("tag name", "body")
        WebDriverWait(self.browser, 60, 0.1).until(lambda _: text in body.text)
        return body.text

    def choose(self, model):
        self.showing("Model")
        Select(self["model"]).select_by_visible_text(model)

    def drop(self, name, content):
        self.browser.execute_script(DROP, name, base64.b64encode(content).decode())

    def upload(self, *paths):
        self["file"].send_keys("\n".join(map(str, paths)))
        self.showing("Save ")

    def bars(self):
        """Each class's value, and the colour beside its name."""
        cells = "[r.cells[0].textContent, [r.cells[1].textContent, r.querySelector('i').style.backgroundColor]]"
        return dict(self.browser.execute_script(f"return [...document.querySelectorAll('.bars tr')].map(r => {cells})"))

    def save(self, name):
        self.browser.find_element("link text", f"Save {name}").click()
        path = self.browser.downloads / name
        WebDriverWait(self.browser, 60, 0.1).until(lambda _: path.exists() and path.stat().st_size)
        return path


@pytest.fixture
def page(each_browser, server):
    yield Page(each_browser, server.url)
    fetched = each_browser.execute_script("return performance.getEntriesByType('resource').map((each) => each.name)")
    assert all(url.startswith((server.url, "data:", "blob:")) for url in fetched)
    if each_browser.name == "chrome":  # Whatever the security policy blocked would be here.
        assert [each for each in each_browser.get_log("browser") if each["source"] != "network"] == []


def test_segment_gives_colours_shares_and_a_mask_named_after_the_photograph(page, tmp_path):
    model = minekeras.load("segment", trust_check=False)
    result = model.predict(photograph := save(tmp_path / "煤 face.png", model.example()))
    page.choose("segment")
    page.upload(photograph)
    mask, shown = Image.open(page.save("煤 face_mask.png")), page.bars()
    assert np.array_equal(mask, result.mask) and shown["coal"][1] == "rgb(86, 180, 233)"
    for index, (name, share) in enumerate(result.fractions.items()):
        assert shown[name] == [f"{share:.1%}", f"rgb{tuple(mask.getpalette()[3 * index : 3 * index + 3])}"]
    assert json.loads(page.save("煤 face_results.jsonl").read_bytes())["mask"] == "煤 face_mask.png"
    check_layout(page.browser, "segment")


def test_enhance_shows_before_and_after_even_of_a_file_that_browsers_cannot_show(page, tmp_path):
    page.choose("enhance")
    page.upload(save(tmp_path / "dark.tif", minekeras.load("enhance").example()))
    assert "Save dark_enhanced.png" in page.showing("Before\nAfter")
    check_layout(page.browser, "enhance")
    before, after = (each.rect for each in page.browser.find_elements("tag name", "img"))
    assert before["y"] == after["y"] and before["height"] > 100


def test_detect_counts_each_class(page):
    frame = RELEASED / "detect/data/images/simulated_00000.png"
    page.choose("detect")
    page.upload(frame)
    counts = minekeras.load(RELEASED / "detect/run", trust_check=False).predict(frame).counts
    assert {name: int(value) for name, (value, _) in page.bars().items()} == counts and any(counts.values())
    check_layout(page.browser, "detect")


def test_laser_and_texture_and_a_name_that_stays_text(page):
    for name, text in (("laser", "found"), ("texture", "It is ")):
        page.choose(name)
        page.drop(f"<b>{name}.png", encoded(minekeras.load(name).example()))
        assert text in page.showing(f"<b>{name}.png:")
        check_layout(page.browser, name)


def test_generate_has_a_button_and_saves_the_data_set_of_predict(page, tmp_path):
    page.choose("generate")
    page["create"].find_element("tag name", "button").click()
    page.showing("Made 8 images")
    check_layout(page.browser, "generate")
    with zipfile.ZipFile(page.save("generated_0-7.zip")) as archive:
        archive.extractall(saved := tmp_path / "saved")
    minekeras.predict(RELEASED / "generate/run", out=(made := tmp_path / "made"), count=8)
    assert (saved / "classes.txt").read_text() == (made / "classes.txt").read_text()
    for kind, read in (("images", lambda path: np.asarray(Image.open(path))), ("labels", np.loadtxt)):
        for ours, theirs in zip(*(sorted((each / kind).iterdir()) for each in (saved, made)), strict=True):
            np.testing.assert_allclose(read(ours), read(theirs), atol=1e-3)


def test_cutting_names_its_sensors_and_shows_the_whole_timeline(page):
    recording = RELEASED / "cutting/data/coal/simulated_00000"
    page.choose("cutting")
    assert all(path.stem in page["about"].text for path in recording.iterdir())
    page.drop("notes.csv", b"time,x\n0,1\n1,2\n2,3\n")
    page.showing("That did not work")
    page.upload(*recording.iterdir())
    states = minekeras.load(RELEASED / "cutting/run", trust_check=False).predict(recording)
    page.showing(f"The whole recording: {len(states)} window")
    seconds = {name: float(value.split()[0]) for name, (value, _) in page.bars().items()}
    assert sum(seconds.values()) == pytest.approx(states.end[-1] - states.start[0], abs=0.15)
    assert max(seconds, key=seconds.get) == Counter(states.labels).most_common(1)[0][0]
    check_layout(page.browser, "cutting")

    # An hour of windows, with a gap and a fault near the end.
    labels = {n: "coal" if n < 2400 else "rock" for n in range(7200) if not 3000 <= n < 3200}
    rows = [{"start": n / 2, "end": n / 2 + 1, "label": name, "trusted": n != 7000} for n, name in labels.items()]
    stretches = page.browser.execute_script("return stretchesOf(arguments[0])", rows)
    assert [(each["label"], each["start"], each["end"]) for each in stretches] == [
        ("coal", 0, 1200.25),
        ("rock", 1200.25, 1500.5),
        ("rock", 1600, 3500.25),
        (None, 3500.25, 3500.75),
        ("rock", 3500.75, 3600.5),
    ]


def test_the_commands_under_docs_work_as_they_are_shown(page, tmp_path):
    if not shutil.which("curl"):
        pytest.skip("curl is not installed")
    page.browser.find_element("link text", "API").click()
    commands = re.findall("^curl .*:(?:upload|create|predict)$", page.showing("POST /v1/models"), re.MULTILINE)
    check_layout(page.browser, "docs")
    save(tmp_path / "face.jpg", minekeras.load("texture").example())
    wanted = [("texture", "label"), ("generate", "boxes"), ("enhance", "predictions"), ("enhance", "predictions")]
    for command, (model, field) in zip(commands, wanted, strict=True):
        line = f"{command.replace('NAME', model)} --silent --noproxy 127.0.0.1"
        assert json.loads(subprocess.check_output(line, shell=True, cwd=tmp_path))[field]


def test_an_untrusted_answer_and_each_error_say_what_to_do(each_browser, monkeypatch):
    reason = "blurred: <b>check</b> the lens"
    monkeypatch.setattr(TexturePredictor, "doubt", lambda *_: reason)
    patch = encoded(minekeras.load("texture").example())
    with serving_here("texture", Limits(10**5, 10**6, 1, 1), token="open-sesame") as server:
        page = Page(each_browser, server.url)
        page.showing("needs its token")
        page["token"].send_keys("open", Keys.ENTER)
        page.showing("not this server's token")
        page["token"].send_keys("-sesame", Keys.ENTER)
        page.showing("Drop an image")
        assert "sesame" not in each_browser.current_url
        page.drop("a.png", patch)
        assert "It is" not in page.showing("The network's guess")
        assert page["doubt"].text.startswith(f"Not trusted\n{reason}")
        check_layout(each_browser, "untrusted")
        page.drop("notes.png", b"notes")
        assert "Choose one image" in page.showing("notes.png: not an image")
        page.drop("large.png", bytes(10**5))
        assert "--max-megabytes" in page.showing("over the limit")
        check_layout(each_browser, "error")
    page.drop("a.png", patch)
    page.showing("is still running")
