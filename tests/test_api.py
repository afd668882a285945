import doctest
import inspect
import runpy
from pathlib import Path

import pytest

import minekeras

API = runpy.run_path(str(Path(__file__).parents[1] / "docs" / "make_api.py"))
NAMES = [name for name in minekeras.__all__ if name.islower()]


@pytest.mark.parametrize("name", NAMES)
def test_the_docstring_explains_every_argument(name):
    function = getattr(minekeras, name)
    parts = API["sections"](function)
    assert parts.keys() == {"", "Args", "Returns", "Example"}
    explained = {word.strip("*,") for line in parts["Args"].splitlines() for word in line.partition(":")[0].split()}
    assert explained >= inspect.signature(function).parameters.keys()


def test_the_page_is_up_to_date():
    assert API["PAGE"].read_text(encoding="utf-8") == API["page"](), "run `python docs/make_api.py`"


@pytest.mark.system
@pytest.mark.parametrize("name", [name for name in NAMES if name != "demo"])  # The demo's own test makes that call.
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(getattr(minekeras, name))
    example = doctest.DocTestParser().get_doctest(text, {"minekeras": minekeras}, name, None, None)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    assert attempted and not failed
