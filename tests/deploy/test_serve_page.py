"""The page at / in a real browser. Set MINEKERAS_SCREENSHOTS to a folder to keep pictures of it."""

import base64
import os
from pathlib import Path

import pytest
from helpers import save
from selenium.webdriver.support.ui import Select, WebDriverWait
from serving import encoded, serving, serving_here, untrained_listener

import minekeras
from minekeras.tasks.texture.predictor import TexturePredictor

pytestmark = pytest.mark.system
DROP = """
const dataTransfer = new DataTransfer();
dataTransfer.items.add(new File([Uint8Array.from(atob(arguments[1]), (c) => c.charCodeAt(0))], arguments[0]));
document.getElementById("drop").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
"""


def showing(browser, text, picture=None):
    """Wait for a text on the page, and return the widths of the page's images."""
    WebDriverWait(browser, 30, 0.1).until(lambda _: text in browser.find_element("tag name", "body").text)
    images = browser.execute_script("return Promise.all([...document.images].map((i) => i.decode().then(() => i)))")
    if picture and (folder := os.environ.get("MINEKERAS_SCREENSHOTS")):
        browser.save_screenshot(Path(folder, f"{picture}.png"))
    return [image.get_property("naturalWidth") for image in images]


def test_each_kind_of_input_shows_its_result(browser, tmp_path):
    run, recording = untrained_listener(tmp_path)
    with serving("segment", "laser", "texture", run, "--no-trust-check") as server:
        browser.get(server.url)
        showing(browser, "Drop an image")
        for name, text in (("segment", "fractions"), ("laser", "slope"), ("texture", "probabilities")):
            image = minekeras.load(name).example()
            Select(browser.find_element("id", "model")).select_by_visible_text(name)
            browser.execute_script(DROP, f"<b>{name}.png", base64.b64encode(encoded(image)).decode())
            showing(browser, f"<b>{name}.png:")
            assert showing(browser, text, name) == [image.shape[1]]
        assert minekeras.load("texture").predict(image).raw.label in browser.find_element("id", "result").text

        Select(browser.find_element("id", "model")).select_by_visible_text("drum")
        browser.find_element("id", "file").send_keys("\n".join(map(str, recording.iterdir())))
        assert showing(browser, "probabilities", "cutting") == [1200]
        assert len(browser.find_elements("tag name", "tr")) == 1 + len(minekeras.load(run).predict(recording))
        fetched = browser.execute_script("return performance.getEntriesByType('resource').map((each) => each.name)")
        assert fetched and all(url.startswith(server.url) for url in fetched)

        browser.find_element("link text", "API").click()
        showing(browser, "POST /v1/models/{name}:predict", "docs")
        assert not browser.get_log("browser")  # Whatever the security policy blocked would be here.


def test_an_untrusted_answer_says_so_and_why(browser, monkeypatch):
    predict, reason = TexturePredictor.predict, "blurred: <b>check</b> the lens"
    monkeypatch.setattr(TexturePredictor, "predict", lambda *given: predict(*given).withheld(reason))
    with serving_here("texture") as server:
        browser.get(server.url)
        showing(browser, "Drop an image")
        browser.execute_script(DROP, "a.png", base64.b64encode(encoded(minekeras.load("segment").example())).decode())
        showing(browser, "guess", "untrusted")
        assert browser.find_element("id", "doubt").text.startswith(f"Not trusted\n{reason}")


def test_the_page_asks_for_the_token_and_shows_errors(browser, tmp_path):
    with serving("enhance", "--token", "open-sesame") as server:
        browser.get(server.url)
        showing(browser, "needs its token")
        browser.find_element("id", "token").send_keys("open\n")
        showing(browser, "not this server's token", "token")
        browser.find_element("id", "token").send_keys("-sesame\n")
        showing(browser, "Drop an image")
        browser.find_element("id", "file").send_keys(str(save(tmp_path / "a.png", minekeras.load("enhance").example())))
        assert len(showing(browser, "image.png", "enhance")) == 1
        browser.execute_script(DROP, "notes.png", "AAAA")
        assert showing(browser, "notes.png: not an image") == []
        assert "sesame" not in browser.current_url
