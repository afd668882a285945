"""The notebooks run, and their committed outputs are fit to publish."""

import ast
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from minekeras.workflows.reproduce.options import papers

FOLDER = Path(__file__).parents[1] / "notebooks"
NAMES = ["quick-start", *papers()]
LOGIC = ast.FunctionDef | ast.ClassDef | ast.Lambda | ast.For | ast.While | ast.If
ABSOLUTE_PATH = re.compile(r"(?<![\w<./])/\w+/\w|\b[A-Z]:\\")


def read(name):
    return nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def check_outputs(notebook):
    """No error, which `%%capture` would not raise; no path; and some pictures."""
    outputs = [output for cell in code_cells(notebook) for output in cell.outputs if output.output_type != "stream"]
    assert [output for output in outputs if output.output_type == "error"] == []
    texts = [text for output in outputs for kind, text in output.data.items() if kind.startswith("text/")]
    assert [text for text in texts if ABSOLUTE_PATH.search(text)] == []
    assert any("image/jpeg" in output.data for output in outputs)


@pytest.mark.parametrize("name", NAMES)
def test_a_committed_notebook_is_small_whole_and_free_of_logic(name):
    notebook = read(name)
    cells = code_cells(notebook)
    assert (FOLDER / f"{name}.ipynb").stat().st_size < 250_000
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert [output for cell in cells for output in cell.outputs if output.output_type == "stream"] == []  # Warnings.
    check_outputs(notebook)
    assert name not in papers() or notebook.cells[-1].source.endswith(f"/results/{name}/claims.png)")
    code = ast.parse("\n".join(cell.source.removeprefix("%%capture") for cell in cells))
    logic = [getattr(node, "name", node) for node in ast.walk(code) if isinstance(node, LOGIC)]
    assert logic == [] or (name, logic) == ("quick-start", ["large_kernel_gate"])  # The block that it swaps in.
    links = re.findall(r"\]\(([^)#]+)", "\n".join(cell.source for cell in notebook.cells if cell not in cells))
    assert [link for link in links if not (FOLDER / link).exists()] == []


@pytest.mark.system
@pytest.mark.parametrize("name", NAMES)
def test_a_notebook_runs_and_leaves_no_file(name, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    check_outputs(NotebookClient(read(name), timeout=600).execute(cwd=str(tmp_path)))
    assert list(tmp_path.iterdir()) == []
