"""Runs a notebook's code cells in this process, which saves the seconds that a kernel takes to start."""

import json
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from daydream.errors import DaydreamError, UsageError, unknown_name
from daydream.report import invocation, parameters
from daydream.support.files import MAX_FILE_BYTES, read_text
from daydream.support.paths import bundled_notebooks

_IS_CODE = {"code": True, "markdown": False, "raw": False}
FLAGS = {"since": "--from", "until": "--to", "sources": "SOURCE"}


def _find(name: str) -> Path:
    """One of Daydream's notebooks by its name, or any notebook by its path."""
    known = bundled_notebooks()
    path = Path(name).expanduser()
    if name in known:
        return known[name]
    if path.is_file() or path.name != name:
        return path
    if path.stem in known:
        return known[path.stem]
    raise unknown_name("notebook", name, known)


def _code_cells(path: Path) -> list[tuple[str, list[str]]]:
    text = read_text(path, MAX_FILE_BYTES)
    try:
        cells = [cell for cell in json.loads(text)["cells"] if _IS_CODE[cell["cell_type"]]]
        return [("".join(cell["source"]), list(cell.get("metadata", {}).get("tags", []))) for cell in cells]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise DaydreamError(f"{path} is not a Jupyter notebook; name a .ipynb file.") from error


def _typed(name: str, text: str, default: Any) -> Any:
    """A value from the command line, in the type of its default. A release "1.10" must stay as typed."""
    if text == "None":
        return None
    if isinstance(default, bool):
        return parameters.as_flag(name, text)
    if isinstance(default, int | float):
        try:
            return int(text) if text.lstrip("-").isdigit() else float(text)
        except ValueError:
            raise DaydreamError(f"The parameter {name} is a number, not {text!r}.") from None
    return text


def run(notebook: str, options: Mapping[str, Any], typed: Mapping[str, str]) -> dict[str, Any]:
    """Run the notebook and return its variables. ``typed`` holds the ``-p`` values, which are text."""
    path = _find(notebook)
    cells = [(source, tags) for source, tags in _code_cells(path) if "injected-parameters" not in tags]
    at = next((index for index, (_, tags) in enumerate(cells) if "parameters" in tags), -1)
    declared = parameters.assigned(cells[at][0]) if at >= 0 else []
    parameters.check(typed, declared)
    for name in options:
        if name not in (*declared, *parameters.READING):
            flag = FLAGS.get(name, f"--{name}")
            raise UsageError(f"The notebook {path.stem} has no parameter {name}; leave out {flag}.")

    # What a cell shows has nowhere to go here; the report is the output.
    namespace: dict[str, Any] = {
        "__name__": "__main__",
        "display": lambda *values, **keywords: None,
        **options,
    }
    invoked = invocation.Invocation(notebook, dict(options))
    with redirect_stdout(sys.stderr), invocation.running(invoked):
        for index, (source, _) in enumerate(cells):
            try:
                code = compile(source, f"{path.name}, code cell {index + 1}", "exec")
            except SyntaxError as error:
                raise DaydreamError(
                    f"{path}, code cell {index + 1}, line {error.lineno}, is not plain Python ({error.msg}); "
                    "run a notebook that uses magics through papermill."
                ) from error
            exec(code, namespace)
            if index == at:
                invoked.given |= {name: _typed(name, text, namespace[name]) for name, text in typed.items()}
                namespace |= invoked.given
    return namespace
