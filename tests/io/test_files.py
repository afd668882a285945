import numpy as np
import pytest

from minekeras import UserError
from minekeras.io import cache
from minekeras.io.classes import ClassEntry, read_classes
from minekeras.io.files import files_under
from minekeras.io.writing import atomic, check_output
from minekeras.reports import pages


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")
    with pytest.raises(RuntimeError), atomic(path) as scratch:
        scratch.write_text("half")
        raise RuntimeError
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.txt", "old")]


def test_files_come_in_natural_order_without_hidden_ones(tmp_path):
    for name in ("10.PNG", "2.png", "._2.png", "notes.txt"):
        (tmp_path / name).touch()
    assert [path.name for path in files_under(tmp_path, {".png"})] == ["2.png", "10.PNG"]


def test_output_folders_protect_what_is_there(tmp_path):
    (tmp_path / "photo.png").touch()
    with pytest.raises(UserError, match="not empty"):
        check_output(tmp_path)
    with pytest.raises(UserError, match="holds the input"):
        check_output(tmp_path, force=True, inputs=[tmp_path / "photo.png"])
    assert check_output(tmp_path, force=True) == tmp_path


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", []),
        ("Boë Güfô-Vaçvölô", [ClassEntry("Boë Güfô-Vaçvölô")]),
        ("rock\r\n\r\n hard coal \r\n", [ClassEntry("rock"), ClassEntry("hard coal")]),
        ("\ufeff__ignore__\n_background_\nseam 2", [ClassEntry("_background_"), ClassEntry("seam 2")]),
        ("1: coal\n0: rock", [ClassEntry("rock", 0), ClassEntry("coal", 1)]),
        ("# label:color_rgb:parts:actions\ncoal:255,0,16::", [ClassEntry("coal", None, "#ff0010")]),
        ("coal #FF0010", [ClassEntry("coal", None, "#ff0010")]),
    ],
)
def test_class_lists(tmp_path, text, expected):
    (tmp_path / "classes.txt").write_bytes(text.encode())
    assert read_classes(tmp_path / "classes.txt") == expected


def test_a_value_that_stands_for_two_classes_is_refused(tmp_path):
    (tmp_path / "classes.txt").write_text("1 coal\n1 rock")
    with pytest.raises(UserError, match="same number"):
        read_classes(tmp_path / "classes.txt")


def test_the_cache_prepares_again_only_what_does_not_fit(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 100)
    calls = []

    def prepare(index):
        calls.append(index)
        return np.full((5, 2), index, np.int32), np.zeros((0, 2))

    arrays = cache.ArrayCache(prepare, tmp_path)
    assert [arrays[index][0].sum() for index in (1, 2, 3, 1, 2, 3)] == [10, 20, 30] * 2
    assert calls == [1, 2, 3, 3]
    arrays.close()
    assert not list(tmp_path.iterdir())


def test_text_in_a_page_stays_text(tmp_path):
    text = '"><script>alert(1)</script>'
    parts = [pages.heading(text), pages.table({text: [text]}), pages.picture(np.zeros((2, 2, 3), np.uint8), text)]
    pages.write_page(tmp_path / "page.html", text, parts)
    page = (tmp_path / "page.html").read_text()
    assert "<script" not in page
    assert page.count("&quot;&gt;&lt;script&gt;") == 7
