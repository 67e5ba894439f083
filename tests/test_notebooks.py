"""Every notebook runs through papermill in a real kernel."""

import ast
import subprocess
from importlib import import_module
from pathlib import Path

import nbformat
import pytest
from plotly.graph_objects import Figure

from tests.report.histories import page_data, scored, tables

FOLDER = Path(__file__).parents[1] / "notebooks"
PLOTLY = "application/vnd.plotly.v1+json"
each_notebook = pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)


def papermill(path, *words):
    command = ["papermill", "--start-timeout", "300", str(path), "executed.ipynb", *words]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=900)


def reports():
    return list(Path("benchmark-report/reports").glob("*.html"))


@each_notebook
def test_a_committed_notebook_is_valid_has_parameters_and_holds_no_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell for cell in code if cell.outputs or cell.execution_count] == []
    assert sum("parameters" in cell.metadata.get("tags", []) for cell in code) == 1


@each_notebook
def test_a_notebook_runs_with_its_default_parameters(path):
    result = papermill(path)
    assert result.returncode == 0, result.stderr
    cells = nbformat.read("executed.ipynb", as_version=4).cells
    shown = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
    assert any("text/html" in output for output in shown)
    # Plotly's own classes refuse any property or colour that it would not draw.
    charts = [Figure(output[PLOTLY]) for output in shown if PLOTLY in output]
    if path.stem in ("benchmark", "compare"):
        assert charts and len(reports()) == 1


def test_parameters_given_to_papermill_choose_the_source_and_the_period():
    tables("2026", runs=scored(10, hours=24))
    words = ["-p", "since", "2026-08-04", "-y", "until: 2026-08-06", "-p", "sources", "2026"]
    result = papermill(FOLDER / "benchmark.ipynb", *words)
    assert result.returncode == 0, result.stderr
    assert page_data(*reports())["runs"]["run_id"] == ["r0003", "r0004", "r0005"]


def test_a_mistyped_papermill_parameter_is_an_error_that_names_the_nearest():
    result = papermill(FOLDER / "benchmark.ipynb", "-p", "sinse", "2026-08-01")
    assert result.returncode != 0 and not reports()
    assert "There is no parameter 'sinse'; did you mean 'since'?" in result.stderr


@each_notebook
def test_a_notebook_imports_only_public_names(path):
    code = "\n".join(
        cell.source for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"
    )
    modules = ["daydream", "daydream.advice", "daydream.plot", "daydream.report"]
    public = {name: import_module(name).__all__ for name in modules}
    hidden = [
        (statement.module, name.name)
        for statement in ast.walk(ast.parse(code))
        if isinstance(statement, ast.ImportFrom) and statement.module.startswith("daydream")
        for name in statement.names
        if name.name not in public.get(statement.module, ())
        and f"{statement.module}.{name.name}" not in public
    ]
    assert hidden == []
    assert "globals()" not in code and "report.study" not in code
