"""Erosion and verbosity of Python code, after SlopCodeBench (arXiv:2603.24755)."""

import ast
import math
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from daydream.analysis.behaviour.verbosity_patterns import Function, own_nodes, wordy_lines

HIGH_COMPLEXITY = 10
CLONE_LINES = 3
CALIBRATION = {"human_verbosity": 0.19, "human_erosion": 0.34, "paper": "arXiv:2603.24755"}
_BRANCHES = (
    ast.If,
    ast.For,
    ast.AsyncFor,
    ast.While,
    ast.ExceptHandler,
    ast.With,
    ast.AsyncWith,
    ast.Assert,
    ast.IfExp,
)


@dataclass
class _File:
    lines: dict[int, str]
    """The lines that are not blank, trimmed, by number."""
    flagged: set[int]
    functions: list[tuple[int, float]]
    """The complexity and the weight of each."""


def _branches(node: ast.AST) -> int:
    match node:
        case ast.BoolOp(values=values):
            return len(values) - 1
        case ast.comprehension(ifs=conditions):
            return 1 + len(conditions)
        case ast.match_case(pattern=ast.MatchAs(pattern=None, name=None)):
            return 0
    return isinstance(node, (*_BRANCHES, ast.match_case))


def _functions(tree: ast.Module) -> Iterator[tuple[int, float]]:
    for node in ast.walk(tree):
        if isinstance(node, Function):
            complexity = 1 + sum(map(_branches, own_nodes(node)))
            yield complexity, complexity * math.sqrt((node.end_lineno or node.lineno) - node.lineno + 1)


def _measure(text: str) -> _File | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # the code under review may have bad escapes
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    lines = {number: bare for number, line in enumerate(text.split("\n"), start=1) if (bare := line.strip())}
    return _File(lines, wordy_lines(tree) & lines.keys(), list(_functions(tree)))


def _flag_clones(files: Iterable[_File]) -> None:
    places: defaultdict[int, list[tuple[_File, range]]] = defaultdict(list)
    for file in files:
        for start in file.lines:
            numbers = range(start, start + CLONE_LINES)
            window = tuple(map(file.lines.get, numbers))
            if None not in window:
                places[hash(window)].append((file, numbers))
    for copies in places.values():
        if len(copies) > 1:
            for file, numbers in copies:
                file.flagged.update(numbers)


def share(part: float | None, whole: float | None) -> float | None:
    """A ratio to four places; None when either side is unknown or there is nothing to divide by."""
    return round(part / whole, 4) if part is not None and whole else None


def _pooled(files: list[_File]) -> dict[str, float | None]:
    functions = [function for file in files for function in file.functions]
    eroded = sum(weight for complexity, weight in functions if complexity > HIGH_COMPLEXITY)
    return {
        "erosion": share(eroded, sum(weight for _, weight in functions)),
        "verbosity": share(sum(len(file.flagged) for file in files), sum(len(file.lines) for file in files)),
    }


def code_health(sources: Iterable[tuple[str, str | None]]) -> dict[str, Any]:
    """An evaluation's ``quality``, from paths and texts. A file that does not parse is only counted."""
    measured = {path: None if text is None else _measure(text) for path, text in sources}
    files = {path: file for path, file in sorted(measured.items()) if file}
    _flag_clones(files.values())
    per_file = {
        path: {
            **_pooled([file]),
            "sloc": len(file.lines),
            "functions": len(file.functions),
            "high_cc_functions": sum(complexity > HIGH_COMPLEXITY for complexity, _ in file.functions),
        }
        for path, file in files.items()
    }
    return _pooled(list(files.values())) | {
        "per_file": per_file,
        "calibration": CALIBRATION,
        "scoped_files": len(measured),
    }
