"""A notebook's parameters: which ones it declares, and their values as Daydream needs them."""

import ast
import os
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from datetime import datetime, time
from itertools import pairwise
from typing import Any

import polars as pl

from daydream.analysis.gold.counting import ONE_TO_ONE, check_counting
from daydream.analysis.slices import Where, parse_where
from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.model import Evidence
from daydream.support.dates import Period

READING = ("output_dir", "logs", "columns", "changes", "scheduler", "force", "max_cost", "where")
"""Options that say what to read and how to judge it. Every notebook takes them, declared or not."""
_INJECTED = "# Parameters\n"
"""How papermill begins the cell that it injects."""


@dataclass(frozen=True)
class ReportSettings:
    """The parameters that every report understands."""

    sources: tuple[Any, ...] = ()
    since: str | None = None
    until: str | None = None
    modes: str | None = None
    where: Where = ()
    judge: str | None = None
    counting: str = ONE_TO_ONE
    share: bool = False
    output_dir: str | None = None
    force: bool = False
    max_cost: float | None = None
    logs: str | None = None
    columns: Mapping[str, str] | None = None
    changes: Any = None
    scheduler: str | None = None

    @classmethod
    def read(cls, namespace: Mapping[str, Any]) -> "ReportSettings":
        """From a report's arguments. Papermill makes a number of whatever looks like one."""
        given = {field.name: namespace.get(field.name) for field in fields(cls)}
        values: dict[str, Any] = {name: value for name, value in given.items() if not _absent(value)}
        for name, value in values.items():
            if name in ("share", "force"):
                values[name] = as_flag(name, value)
            elif name == "sources":
                values[name] = tuple(_source(item) for item in as_list(value))
            elif name == "modes":
                values[name] = ",".join(as_names(value))
            elif name == "where":
                values[name] = parse_where(value)
            elif name == "max_cost":
                values[name] = _dollars(value)
            elif name == "columns":
                values[name] = _mapping(value)
            elif name != "changes":
                values[name] = str(value)
        settings = cls(**values)
        Period.parse(settings.since, settings.until)
        check_counting(settings.counting)
        return settings

    def unshared(self) -> "ReportSettings":
        return replace(self, share=False)


def _absent(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value)


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | set) else [value]


def as_names(value: Any) -> list[str]:
    """Names from a list, or from a text with commas."""
    names = [] if value is None else [name for item in as_list(value) for name in str(item).split(",")]
    return [name.strip() for name in names if name.strip()]


def _source(value: Any) -> Any:
    if isinstance(value, Evidence):
        raise DaydreamError("Sources are paths or frames; give evidence that is already loaded as evidence=.")
    return value if isinstance(value, pl.DataFrame | os.PathLike) else str(value)


def _mapping(value: Any) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise DaydreamError(
            f"The parameter columns maps our names to yours, like {{'prompt': 'v'}}, not {value!r}."
        )
    return {str(ours): str(theirs) for ours, theirs in value.items()}


def as_flag(name: str, value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "1", "false", "no", "0"):
        raise DaydreamError(f"The parameter {name} is true or false, not {value!r}.")
    return word in ("true", "yes", "1")


def _dollars(value: Any) -> float:
    try:
        if (amount := float(value)) >= 0:
            return amount
    except (TypeError, ValueError):
        pass
    raise DaydreamError(f"The limit on a judge's cost is a number of dollars, such as 2.50, not {value!r}.")


def assigned(source: str) -> list[str]:
    """The names that a cell assigns at its top level."""
    try:
        statements = ast.parse(source).body
    except SyntaxError:
        return []
    assignments = [each for each in statements if isinstance(each, ast.Assign | ast.AnnAssign)]
    targets = [
        target
        for each in assignments
        for target in (each.targets if isinstance(each, ast.Assign) else [each.target])
    ]
    return [target.id for target in targets if isinstance(target, ast.Name)]


def check(given: Iterable[str], declared: list[str]) -> None:
    for name in given:
        if name not in declared:
            raise unknown_name("parameter", name, declared)


def injected(namespace: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that papermill set in a kernel. A mistyped one is an error.

    Papermill itself only warns. A kernel keeps the cells that it ran in ``In``, so the injected cell can be
    checked against the one before it, in a user's copy of a notebook too.
    """
    values: dict[str, Any] = {}
    for previous, cell in pairwise(namespace.get("In", [])):
        if cell.startswith(_INJECTED) and (declared := assigned(previous)):
            check(assigned(cell), declared)
            exec(cell, {}, values)  # only literals, and the notebook may have reused the names since
    return values


def own_values(given: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that are the notebook's own, and not settings of every report."""
    usual = {field.name for field in fields(ReportSettings)}
    return {name: value for name, value in given.items() if name not in usual}


def command(settings: ReportSettings, notebook: str, own: Mapping[str, Any]) -> str:
    """The command that makes the same report. For a shared one it names nothing but dates."""
    period = Period.parse(settings.since, settings.until)
    options: dict[str, Any] = {
        "--notebook": None if notebook == "benchmark" else notebook,
        "--from": _moment(period.since, time.min),
        "--to": _moment(period.until, time.max),
        "--counting": None if settings.counting == ONE_TO_ONE else settings.counting,
    }
    sources = ["SOURCE"] if settings.sources else []
    more = ["--share"]
    if not settings.share:
        sources = [_path(source) for source in settings.sources]
        options |= {"--modes": settings.modes, "--judge": settings.judge, "--logs": settings.logs}
        options |= {"--changes": None if settings.changes is None else _path(settings.changes)}
        options |= {"--out": settings.output_dir}
        more = [word for pair in (settings.columns or {}).items() for word in ("--map", "=".join(pair))]
        more += [word for pair in settings.where for word in ("--where", "=".join(pair))]
        more += [
            word for name, value in own.items() for word in ("-p", name, ",".join(map(str, as_list(value))))
        ]
    flags = [word for flag, value in options.items() if value for word in (flag, value)]
    return shlex.join(["daydream", "report", *sources, *flags, *more])


def _path(source: Any) -> str:
    return "FRAME" if isinstance(source, pl.DataFrame) else str(source)


def _moment(moment: datetime | None, edge: time) -> str | None:
    """A bound as it would be typed on another day, when 7d would mean something else."""
    return None if moment is None else (moment.date() if moment.time() == edge else moment).isoformat()
