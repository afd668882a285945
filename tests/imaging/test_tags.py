from pathlib import Path

import matplotlib
import numpy as np

from minekeras.imaging import tags


def drawn(text):
    return tags.tag(np.zeros((30, 200, 3), np.uint8), text, (0, 0), np.array([200, 0, 0]))


def test_a_folder_name_that_is_not_utf_8_is_drawn():
    name = "煤".encode("gbk").decode("ascii", "surrogateescape")
    assert np.array_equal(drawn(f"{name} 0.9"), drawn("?? 0.9"))


def test_letters_that_opencv_lacks_come_from_an_installed_font(monkeypatch, request):
    font = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf")
    monkeypatch.setattr(tags, "WIDE_FONTS", ("absent.ttc", str(font)))
    tags._font.cache_clear()
    request.addfinalizer(tags._font.cache_clear)
    assert not np.array_equal(drawn("ქვა"), drawn("ნახ"))
