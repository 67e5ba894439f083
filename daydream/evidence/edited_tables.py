"""Tables that a user made or edited: their checks, and the counts that must follow an edit."""

from collections.abc import Mapping

import polars as pl

from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.rows import redacted
from daydream.evidence.schema import COUNT, SCHEMAS, TABLES, TEXT, TIME, conform
from daydream.evidence.vocabulary import SEVERITY_OF
from daydream.support.dates import parse_time

Frames = Mapping[str, pl.DataFrame]

_REQUIRED = {
    "runs": ["run_id"],
    "findings": ["run_id", "finding_id"],
    "cases": ["case_id"],
    "gold": ["case_id", "gold_id"],
    "judgments": ["run_id", "judge", "job"],
    "matches": ["run_id", "judge", "finding_id", "gold_id"],
    "scores": ["run_id", "judge", "metric"],
    "steps": ["run_id"],
    "tool_calls": ["run_id"],
    "context": ["run_id", "kind"],
    "pull_requests": ["case_id"],
    "people_comments": ["case_id", "comment_id"],
    "problems": ["message"],
}
_UNIQUE = {
    "runs": ["run_id"],
    "findings": ["run_id", "extractor", "finding_id"],
    "cases": ["case_id", "gold_version"],
    "gold": ["case_id", "gold_version", "gold_id"],
}
_NUMBERED_WITHIN = {"findings": ("finding_id", "run_id"), "gold": ("gold_id", "case_id")}


def checked(table: str, given: object) -> pl.DataFrame:
    """The frame with the table's columns and types. Anything that would be lost or misread is an error."""
    if table not in TABLES:
        raise unknown_name("table", table, TABLES)
    if not isinstance(given, pl.DataFrame | pl.LazyFrame):
        raise DaydreamError(f"The table {table} must be a Polars frame, not {type(given).__name__}.")
    frame = given.lazy().collect()
    if table in _NUMBERED_WITHIN:
        id_column, owner = _NUMBERED_WITHIN[table]
        if id_column not in frame.columns and owner in frame.columns:
            frame = frame.with_columns(pl.int_range(1, pl.len() + 1).over(owner).alias(id_column))
    for name in _REQUIRED[table]:
        if name not in frame.columns and frame.width:
            needed = ", ".join(_REQUIRED[table])
            raise DaydreamError(f"The table {table} has no column {name!r}; it needs {needed}.")

    typed = [_typed(table, frame[name], kind) for name, kind in SCHEMAS[table].items() if name in frame]
    frame = conform(table, frame.with_columns(typed))
    for name in _REQUIRED[table]:
        if frame[name].has_nulls():
            row = frame[name].is_null().arg_true()[0] + 1
            raise DaydreamError(f"Row {row} of the table {table} has no {name}; give every row one.")
    if table in _UNIQUE and (repeated := frame.filter(pl.struct(_UNIQUE[table]).is_duplicated())).height:
        first = repeated.select(_UNIQUE[table]).row(0, named=True)
        key = " and ".join(f"{name} {value!r}" for name, value in first.items() if value is not None)
        raise DaydreamError(f"The table {table} has several rows with {key}; keep one, or change their ids.")
    return redacted(frame)


def _typed(table: str, column: pl.Series, kind: pl.DataType) -> pl.Series:
    """The column in its declared type."""
    if column.dtype == TEXT:
        column = column.replace("", None)
    try:
        if kind == TIME and column.dtype == TEXT:
            typed = pl.Series(column.name, [parse_time(text) for text in column], TIME)
        elif kind == TIME and column.dtype.is_numeric():
            typed = pl.Series(column.name, [None] * len(column), TIME)  # a number's unit is not known
        else:
            typed = column.cast(kind, strict=False)
    except pl.exceptions.PolarsError:
        raise DaydreamError(
            f"{table}.{column.name} has the type {column.dtype}, and must be {kind}; cast the column."
        ) from None

    lost, expected = typed.is_null() & column.is_not_null(), f"a value of type {kind}"
    if kind == COUNT and column.dtype.is_float():
        lost = column.fill_nan(None) != typed
    if column.name == "severity":
        lost = ~typed.str.strip_chars().str.to_lowercase().is_in(list(SEVERITY_OF))
        expected = f"one of {', '.join(dict.fromkeys(SEVERITY_OF.values()))}"
    if lost.any():
        row = lost.arg_true()[0]
        raise DaydreamError(
            f"{table}.{column.name} holds {column[row]!r} in row {row + 1}; write {expected}, or null."
        )
    return typed


def check_runs_exist(table: str, frame: pl.DataFrame, run_ids: pl.Series) -> None:
    strays = frame.filter(~pl.col("run_id").is_in(run_ids.implode()))
    if strays.height:
        raise DaydreamError(
            f"The table {table} names the run {strays['run_id'][0]!r}, which is not in runs; add the run or "
            "drop its rows. `evidence.replace(runs=...)` drops a removed run's rows from every table."
        )


def with_cases_of(gold: pl.DataFrame, cases: pl.DataFrame) -> pl.DataFrame:
    """``cases`` with a row added for each case that only ``gold`` names."""
    keys = ["case_id", "gold_version"]
    named = gold.select(keys).unique(maintain_order=True)
    added = conform("cases", named.join(cases, on=keys, how="anti", nulls_equal=True))
    return pl.concat([cases, added], how="diagonal_relaxed")


def count_findings(runs: pl.DataFrame, findings: pl.DataFrame) -> pl.Series:
    """Each run's number of findings. Where several judges extracted them, the first by name is counted."""
    extractor = pl.col("extractor")
    seen = findings.filter(extractor.is_null() | (extractor == extractor.min().over("run_id")))
    counts = runs.select("run_id").join(
        seen.group_by("run_id").len(), on="run_id", how="left", maintain_order="left"
    )
    return counts["len"].fill_null(0).cast(COUNT).alias("finding_count")


def recounted(before: Frames, after: Frames) -> dict[str, pl.DataFrame]:
    """``runs``, ``matches`` and ``judgments``, brought into line with edited findings, gold or matches."""
    runs, findings = after["runs"], after["findings"]
    count = count_findings(runs, findings)
    changed = count != count_findings(runs, before["findings"])
    runs = runs.with_columns(finding_count=pl.when(changed).then(count).otherwise("finding_count"))

    removed = before["findings"].join(findings, on=["run_id", "finding_id"], how="anti")
    matches = after["matches"].join(removed, on=["run_id", "finding_id"], how="anti", maintain_order="left")

    # A source's own counts move by as much as the edit moved the rows behind them.
    keys, names = ["run_id", "judge", "gold_version"], ("tp", "fp", "fn")
    judgments = after["judgments"]
    counted = judgments.filter(pl.col("tp").is_not_null()).select(keys).unique()
    counted = counted.join(before["judgments"], on=keys, how="semi", nulls_equal=True)
    shifts = _tallies(counted, after).join(
        _tallies(counted, before), on=keys, suffix="_before", nulls_equal=True
    )
    shifts = shifts.select(*keys, *[(pl.col(n) - pl.col(f"{n}_before")).alias(f"_{n}") for n in names])
    judgments = (
        judgments.join(shifts, on=keys, how="left", nulls_equal=True, maintain_order="left")
        .with_columns((pl.col(name) + pl.col(f"_{name}").fill_null(0)).clip(0) for name in names)
        .select(judgments.columns)
    )
    return {"runs": runs, "matches": matches, "judgments": judgments}


def _tallies(judged: pl.DataFrame, tables: Frames) -> pl.DataFrame:
    """For each run and judge: required gold that is matched, unmatched findings, and unmatched gold."""
    keys = judged.columns
    judged = judged.join(tables["runs"].select("run_id", "case_id"), on="run_id")
    findings = judged.join(tables["findings"].select("run_id", "finding_id", "extractor"), on="run_id")
    findings = findings.filter(pl.col("extractor").is_null() | (pl.col("extractor") == pl.col("judge")))
    entries = tables["gold"].select("case_id", "gold_id", "optional", version="gold_version")
    gold = judged.join(entries, on="case_id").filter(
        pl.col("gold_version").is_null() | (pl.col("gold_version") == pl.col("version"))
    )
    by_finding, by_gold = ["run_id", "judge", "finding_id"], ["run_id", "judge", "gold_id"]
    edges = tables["matches"].join(findings, on=by_finding, how="semi").join(gold, on=by_gold, how="semi")
    required = gold.filter(~pl.col("optional"))
    parts = {
        "tp": required.join(edges, on=by_gold, how="semi"),
        "fp": findings.join(edges, on=by_finding, how="anti"),
        "fn": required.join(edges, on=by_gold, how="anti"),
    }
    for name, rows in parts.items():
        judged = judged.join(rows.group_by(keys).len(name), on=keys, how="left", nulls_equal=True)
    return judged.select(*keys, pl.col(*parts).cast(COUNT).fill_null(0))
