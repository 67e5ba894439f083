"""Every public name explains its arguments and result, and its example runs.

An example runs in a folder that holds ``data/sample``, with ``daydream`` and ``pl`` (Polars) imported.
"""

import doctest
import inspect
import re
import shutil
from importlib import import_module
from pathlib import Path

import polars as pl
import pytest

import daydream

MODULES = ["daydream", "daydream.advice", "daydream.plot", "daydream.report", "daydream.report.standard"]


def public_names():
    for module in map(import_module, MODULES):
        for name in module.__all__:
            value = getattr(module, name)
            if inspect.ismodule(value):
                continue
            yield f"{module.__name__}.{name}", value
            for member in vars(value) if inspect.isclass(value) else ():
                if not member.startswith("_") and inspect.isroutine(method := getattr(value, member)):
                    yield f"{module.__name__}.{name}.{member}", method


each_name = pytest.mark.parametrize("value", [pytest.param(value, id=name) for name, value in public_names()])


@each_name
def test_the_docstring_names_every_argument_and_the_result(value):
    text = inspect.getdoc(value) or ""
    assert ">>> " in text
    if value in (daydream.Evidence, daydream.DaydreamError):  # neither is built by calling it
        return
    arguments = [name for name in inspect.signature(value).parameters if name != "self"]
    described = re.findall(r"^    \*{0,2}(\w+(?:, \w+)*):", text.partition("Args:\n")[2], re.MULTILINE)
    assert [name for name in arguments if name not in ", ".join(described).split(", ")] == []
    assert inspect.isclass(value) or "Returns:\n" in text


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One folder for all the examples, so that those which write a report share its caches."""
    path = tmp_path_factory.mktemp("examples")
    shutil.copytree(Path(__file__).parents[1] / "data/sample", path / "data/sample")
    return path


@each_name
def test_the_example_gives_what_it_shows(value, folder, monkeypatch):
    monkeypatch.chdir(folder)
    names = {"daydream": daydream, "pl": pl}
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(value), names, value.__name__, None, 0)
    output = []
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    result = runner.run(example, out=output.append)
    assert result.attempted and not result.failed, "".join(output)
