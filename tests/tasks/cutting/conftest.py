import pytest
from helpers import TONES, signals, write_signals

import minekeras


@pytest.fixture(scope="package")
def recordings(tmp_path_factory):
    root = tmp_path_factory.mktemp("recordings")
    for seed in range(10):
        label = list(TONES)[seed % 2]
        write_signals(root / ("train" if seed < 8 else "test") / label / f"run{seed}", signals(label, 30, seed))
    return root


@pytest.fixture(scope="package")
def listener(recordings, tmp_path_factory):
    return minekeras.train("cutting", recordings, tmp_path_factory.mktemp("listener"), epochs=30, width=8)
