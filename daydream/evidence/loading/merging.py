"""From the shards of every source to one set of tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from daydream.evidence.loading import duplicates
from daydream.evidence.loading.same_attempts import moved_trajectories
from daydream.evidence.loading.shards import (
    INDEX,
    LARGE_TABLES,
    Part,
    StoredTable,
    compact,
    in_run_order,
    placed,
    scan_parts,
    taken,
    tidy,
)
from daydream.evidence.model import Evidence, Table, with_tables
from daydream.evidence.rows import UNIT, redacted
from daydream.evidence.schema import ACCOUNT, RUN_TABLES, SCHEMAS, TABLES, TEXT, conform, empty
from daydream.support.wording import counted

_PULL_REQUEST_KEYS = {"pull_requests": ["case_id", "reviewer"], "people_comments": ["case_id", "comment_id"]}
"""These tables belong to no run. Two imports of one repository give each row once."""


def _live_rows(table: str, parts: Mapping[str, Part], units: pl.DataFrame) -> pl.DataFrame:
    """A shard may still hold rows of units that have since changed or gone."""
    if not parts:
        return empty(table).with_columns(pl.lit(None, TEXT).alias(UNIT))
    live = dict(units.group_by("shard").agg(UNIT).iter_rows())
    frames = pl.collect_all(
        scan_parts([part]).filter(pl.col(UNIT).is_in(live.get(shard, []))) for shard, part in parts.items()
    )
    return compact(pl.concat(frames, how="diagonal_relaxed"))


def _of_unit(units: pl.DataFrame, name: str) -> pl.Expr:
    """A column of ``units``, for each row of another table. A join would copy all that table's columns."""
    return pl.col(UNIT).replace_strict(units[UNIT], units[name], default=None, return_dtype=TEXT)


def _owned(name: str, rows: pl.DataFrame, owners: pl.DataFrame) -> pl.DataFrame:
    """The rows of the runs that count, under those runs' final ids and in their order."""
    if not rows.height:
        return tidy(name, rows.drop(UNIT))
    places = placed(rows.select(UNIT, "run_id"), owners.select(UNIT, "run_id", "_id"), on=[UNIT, "run_id"])
    return tidy(name, taken(rows.drop(UNIT), places[INDEX]).with_columns(run_id=places["_id"]))


def _cases_and_gold(cases: pl.DataFrame, gold: pl.DataFrame) -> dict[str, Table]:
    version = ["case_id", "gold_version"]
    listed = cases.drop(UNIT).sort("current", descending=True, maintain_order=True)
    every = pl.concat([listed, conform("cases", gold.select(version))], how="diagonal_relaxed")
    entry = [*version, "gold_id", "title", "body", "severity"]
    distinct = gold.drop(UNIT).unique(entry, keep="first", maintain_order=True)
    return {
        "cases": tidy("cases", every.unique(version, keep="first", maintain_order=True).sort(version)),
        "gold": tidy("gold", distinct.sort(version, maintain_order=True)),
    }


def merge(
    shards: Mapping[str, Mapping[str, Part]],
    units: pl.DataFrame,
    problems: Sequence[Mapping[str, Any]],
    unused: Mapping[str, str],
) -> Evidence:
    """``units`` has a row per unit: its token, ``shard``, ``key``, ``format`` and ``source``.

    ``unused`` has the files that no reader took, each with the reason.
    """
    parts = {
        table: {shard: tables[table] for shard, tables in shards.items() if table in tables}
        for table in (*TABLES, ACCOUNT)
    }
    small = {name: _live_rows(name, parts[name], units) for name in parts if name not in LARGE_TABLES}

    runs = small.pop("runs").with_columns(
        pl.coalesce(name, _of_unit(units, name)) for name in ("format", "source")
    )
    nameless = runs.filter(pl.col("run_id").is_null()).select(
        UNIT, message=pl.lit("A run has no id; it is left out."), affects_verdict=True
    )
    records = runs.height - nameless.height
    runs, clashes = duplicates.resolve(runs.drop_nulls("run_id"), small["findings"], small["scores"])
    runs = taken(runs, runs.select(pl.arg_sort_by("started_at", "_id", nulls_last=True)).to_series())
    repeats = records - runs.height
    moved = moved_trajectories(runs, parts["steps"])
    if moved.height:
        runs = runs.filter(~pl.col("_id").is_in(moved["_id"].implode()))
    owners = runs.select(UNIT, "run_id", "_id", shard=_of_unit(units, "shard"))
    if clashes:
        # When one unit holds two runs with one id, their other rows cannot be told apart: the first has them.
        owners = owners.unique([UNIT, "run_id"], keep="first", maintain_order=True)
    if moved.height:
        adopted = moved.filter("lacks_steps").select(
            UNIT, "run_id", _id="trial", shard=_of_unit(units, "shard")
        )
        owners = pl.concat([owners, adopted])

    tables: dict[str, Table] = {"runs": tidy("runs", runs.with_columns(run_id="_id").drop(UNIT, "_id"))}
    for name in RUN_TABLES:
        if name in LARGE_TABLES:
            tables[name] = StoredTable(name, parts[name], owners)
        elif name != "runs":
            tables[name] = _owned(name, small[name], owners)
    tables |= _cases_and_gold(small["cases"], small["gold"])
    for name, keys in _PULL_REQUEST_KEYS.items():
        tables[name] = tidy(name, small[name].drop(UNIT).unique(keys, keep="first").sort(keys))

    found = pl.DataFrame([*problems, *clashes], schema={**SCHEMAS["problems"], UNIT: TEXT})
    tables["problems"] = (
        pl.concat([small["problems"], redacted(found), nameless], how="diagonal_relaxed")
        .join(units.select(UNIT, "key"), on=UNIT, how="left")
        .with_columns(
            path=pl.coalesce("path", "key"), affects_verdict=pl.col("affects_verdict").fill_null(False)
        )
        .select(*SCHEMAS["problems"])
    )
    counted_once = moved.select(
        path=_of_unit(units, "key"), reading=pl.format("counted as the Harbor trial {}", "trial")
    )
    repeated = [(counted(repeats, "record"), "of a run that is there already")] if repeats else []
    unread = pl.DataFrame([*unused.items(), *repeated], {"path": TEXT, "reading": TEXT}, orient="row")
    tables[ACCOUNT] = pl.concat([small[ACCOUNT].drop(UNIT), counted_once, redacted(unread)], how="diagonal")
    return Evidence(tables)


def in_order(evidence: Evidence) -> Evidence:
    """Put the rows and columns that were added after merging in an order that depends on content alone."""
    return with_tables(
        evidence,
        runs=tidy("runs", evidence.runs),
        scores=in_run_order("scores", evidence.scores, evidence.runs["run_id"], then=("judge", "metric")),
        problems=evidence.problems.unique().sort(pl.all()),
    )
