"""``--where COLUMN=VALUE``: the evidence about one repository, reviewer or other slice of the runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from daydream.analysis.labels import UNKNOWN, as_text, find_value
from daydream.errors import DaydreamError, UsageError, unknown_name
from daydream.evidence import model
from daydream.evidence.model import Evidence
from daydream.evidence.readers.tables.cells import column_key
from daydream.evidence.schema import RUN_TABLES, SCHEMAS
from daydream.support.wording import listed

OUTSIDE_SLICE = "outside the slice that was asked for"
_OTHER_NAMES = {"repository": "tenant", "repo": "tenant", "case": "case_id", "commit": "head_sha"}

Where = Sequence[tuple[str, str]]
"""Columns and values as they were typed. Values of one column are alternatives."""


def parse_where(given: Any) -> Where:
    """From ``"tenant=shop"``, a list of those, or a mapping from columns to a value or a list of values."""
    if isinstance(given, Mapping):
        return [
            (str(column), UNKNOWN if value is None else str(value))
            for column, values in given.items()
            for value in (values if isinstance(values, list | tuple) else [values])
        ]
    conditions = []
    for entry in given if isinstance(given, list | tuple) else [given]:
        column, sign, value = str(entry).partition("=")
        if not column.strip() or not sign or column.endswith(("!", "<", ">")):
            raise UsageError(f"--where takes COLUMN=VALUE, such as tenant=shop, not {entry!r}.")
        conditions.append((column.strip(), value or UNKNOWN))
    return conditions


def in_words(where: Where) -> str:
    """Such as ``tenant shop or api, prompt v2``."""
    values: dict[str, list[str]] = {}
    for column, value in where:
        values.setdefault(column, []).append(value)
    return ", ".join(f"{column} {listed(each, joint='or')}" for column, each in values.items())


def sliced(evidence: Evidence, where: Where) -> Evidence:
    """The runs that meet every column's condition, with the gold and pull requests that belong to them.

    Failed runs and chatter stay; ``select`` decides on those.
    """
    if not where:
        return evidence
    runs = evidence.runs
    wanted: dict[str, list[str | None]] = {}
    for typed, value in where:
        column = _column(runs, typed)
        wanted.setdefault(column, []).append(find_value(runs, column, value))
    inside = _meets(runs, wanted)
    if not inside.any():
        raise DaydreamError(f"No run has {in_words(where)} all at once; leave out a --where.")

    part = model.only_runs(evidence, runs["run_id"].filter(inside))
    has_run = pl.col("case_id").is_in(part.runs["case_id"].implode())
    by_case = {
        name: model.table(evidence, name).filter(has_run)
        for name, columns in SCHEMAS.items()
        if "case_id" in columns and name not in RUN_TABLES
    }
    # Pull requests that were never reviewed have no run, so their own columns decide where they can.
    if wanted.keys() <= SCHEMAS["pull_requests"].keys():
        by_case["pull_requests"] = evidence.pull_requests.filter(_meets(evidence.pull_requests, wanted))
    outside = runs.filter(~inside).select("run_id", reason=pl.lit(OUTSIDE_SLICE))
    return replace(model.with_tables(part, **by_case), excluded=pl.concat([evidence.excluded, outside]))


def _column(runs: pl.DataFrame, typed: str) -> str:
    known = [name for name in runs.columns if runs[name].count()]
    alike = [name for name in runs.columns if column_key(name) == column_key(typed)]
    column = typed if typed in runs.columns else next(iter(alike), _OTHER_NAMES.get(typed.lower()))
    if column not in known:
        raise unknown_name("column of the runs with values called", typed, known)
    return column


def _meets(table: pl.DataFrame, wanted: Mapping[str, list[str | None]]) -> pl.Series:
    tests = [as_text(table, column).is_in(values, nulls_equal=True) for column, values in wanted.items()]
    return pl.select(pl.all_horizontal(tests)).to_series()
