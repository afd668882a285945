"""Real browsers. Set MINEKERAS_SCREENSHOTS to a folder to keep pictures of the pages that they check."""

import base64
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

PHONE, DESKTOP = 360, 1200
OVERFLOWING = """
const { clientWidth, scrollWidth } = document.documentElement;
const scrolled = (node) => node.closest(".scroll, .long");
const wide = [...document.body.querySelectorAll("*")].filter((node) => !scrolled(node) && node.getBoundingClientRect().right > clientWidth + 1);
return [innerWidth, scrollWidth > clientWidth, wide.map((node) => node.outerHTML.slice(0, 80))];
"""  # noqa: E501


def _found(*names):
    if not all(paths := [shutil.which(name) for name in names]):
        pytest.skip(f"{' and '.join(names)} are not installed")
    return paths


@contextmanager
def chromium(downloads):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location, driver = _found("chromium", "chromedriver")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in (*flags.split(), "disable-sync", f"window-size={DESKTOP},1100", *["no-sandbox"] * as_root):
        options.add_argument(f"--{flag}")
    saving = {"download.default_directory": str(downloads)}
    saving["profile.default_content_setting_values.automatic_downloads"] = 1
    options.add_experimental_option("prefs", saving)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@contextmanager
def firefox(downloads):
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location, driver = _found("firefox-esr", "geckodriver")
    options.add_argument("--headless")
    options.enable_bidi = True  # Its window cannot be as narrow as a phone, but this way its viewport can.
    settings = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
        "network.dns.disabled": True,  # It would look for updates.
        "dom.ipc.processPrelaunch.enabled": False,
        "fission.autostart": False,
    }
    for name, value in settings.items():
        options.set_preference(name, value)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        yield browser


def set_width(browser, width):
    if browser.name == "firefox":
        size = {"width": width, "height": 800}
        browser.browsing_context.set_viewport(context=browser.current_window_handle, viewport=size)
    else:  # As a phone, it lays out a page without a viewport tag 980 pixels wide.
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width == PHONE}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)


def _screenshot(browser):
    if browser.name == "firefox":
        return browser.get_full_page_screenshot_as_png()
    return base64.b64decode(browser.execute_cdp_cmd("Page.captureScreenshot", {"captureBeyondViewport": True})["data"])


def check_layout(browser, name):
    """The open page fits a phone and a desktop, and all its pictures load."""
    decoded = "[...document.images].map((image) => Object.assign(new Image(), { src: image.src }).decode())"
    assert browser.execute_script(f"return Promise.all({decoded}).then(() => true)")
    for width in (PHONE, DESKTOP):
        set_width(browser, width)
        if folder := os.environ.get("MINEKERAS_SCREENSHOTS"):
            Path(folder, f"{name}-{browser.name}-{width}.png").write_bytes(_screenshot(browser))
        assert browser.execute_script(OVERFLOWING) == [width, False, []]
