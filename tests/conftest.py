import os
from pathlib import Path

import pytest
from browsers import chromium, firefox
from helpers import TINY, write_scenes
from hypothesis import settings

import minekeras

if os.environ.get("PYTEST_XDIST_WORKER"):  # Tiny models gain nothing from threads that fight the other worker's.
    os.environ.update(TF_NUM_INTRAOP_THREADS="1", OMP_NUM_THREADS="1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The public data sets, which are not part of the project."""
    if not os.environ.get("MINEKERAS_DATA"):
        pytest.skip("MINEKERAS_DATA is not set")
    return Path(os.environ["MINEKERAS_DATA"])


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    root = tmp_path_factory.mktemp("scenes")
    write_scenes(root / "train", range(16))
    write_scenes(root / "test", range(100, 104))
    return root


@pytest.fixture(scope="session")
def trained(scenes, tmp_path_factory):
    """A tiny finished `segment` run. Tests must not change it."""
    return minekeras.train("segment", scenes, tmp_path_factory.mktemp("runs") / "tiny", epochs=60, **TINY)


@pytest.fixture
def unoptimised_graphs():
    """For a test that runs each graph only once or twice, so that optimising it would take most of the time."""
    import tensorflow as tf

    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    yield
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": False})


@pytest.fixture
def browser(tmp_path):
    with chromium(tmp_path) as browser:
        yield browser


@pytest.fixture(scope="module", params=[chromium, firefox])
def each_browser(request, tmp_path_factory):
    """Chromium, then Firefox. It saves files into its `downloads`."""
    with request.param(downloads := tmp_path_factory.mktemp("downloads")) as browser:
        browser.downloads = downloads
        yield browser
