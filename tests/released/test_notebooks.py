"""The notebooks of 75f692e, and its manual's examples, run unchanged. Users hold copies of them."""

import json
import runpy
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest

import daydream
from tests.support.browser import all_text

FOLDER = Path(__file__).parent / "notebooks"
SIDES = ["-p", "by", "reviewer", "-p", "baseline", "helper[bot]", "-p", "candidate", "first (not isolated)"]


def report(printed, notebook, *words):
    printed("report", *words, "--notebook", notebook, "--json", "result.json")
    return all_text(Path(json.loads(Path("result.json").read_text())["report"]))


@pytest.mark.parametrize(
    ("name", "words", "expected"),
    [
        ("benchmark", ["workspace"], ["helper[bot]", "first", "not isolated", "F1"]),
        ("compare", ["workspace", *SIDES], ["helper[bot]", "Cache key ignores the tenant"]),
        ("tasks", ["tasks/results"], ["guided", "Put the answer in answer.txt."]),
        ("run", ["archive"], ["returns the amount taken off", "shop/cart.py"]),
        ("judges", ["judged", "--out", "score-cache"], ["model:judge-1", "offline"]),
        ("explore", ["data/sample"], ["sim-0001"]),
    ],
)
def test_a_released_notebook_writes_its_report(printed, name, words, expected):
    text = report(printed, FOLDER / f"{name}.ipynb", *words)
    assert [phrase for phrase in expected if phrase not in text] == []


def test_the_manuals_custom_notebook_writes_its_report(printed):
    cell = nbformat.v4.new_code_cell((FOLDER / "custom_notebook.py").read_text())
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), "mine.ipynb")
    text = report(printed, "mine.ipynb")
    assert "Reviews of the shop" in text and "Cost by mode" in text and "Mean cost" in text


def test_the_manuals_reader_brings_its_format_into_a_report(printed, monkeypatch):
    # The manual's first step: a module of evidence/readers, named in registry.MODULES.
    module = SimpleNamespace(**runpy.run_path(str(FOLDER / "custom_reader.py")))
    registry = import_module("daydream.evidence.readers.registry")
    monkeypatch.setitem(sys.modules, "daydream.evidence.readers.my_bot", module)
    monkeypatch.setattr(registry, "MODULES", ("my_bot", *registry.MODULES))
    review = {"id": "one", "at": "2026-08-01T12:00:00Z", "notes": ["The total is wrong.", "A typo."]}
    Path("mine").mkdir()
    Path("mine/one.review.json").write_text(json.dumps(review))
    evidence = daydream.load("mine")
    assert evidence.runs.select("run_id", "format", "finding_count").rows() == [("one", "my-bot", 2)]
    assert evidence.findings["body"].to_list() == review["notes"]
    assert "The total is wrong." in report(printed, FOLDER / "run.ipynb", "mine")
