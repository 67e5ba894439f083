"""From the shards of every source to one set of tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from daydream.evidence.loading import duplicates
from daydream.evidence.loading.shards import LARGE_TABLES, Part, StoredTable, in_run_order, scan_parts, tidy
from daydream.evidence.model import Evidence, Table, with_tables
from daydream.evidence.rows import UNIT, redacted
from daydream.evidence.schema import ACCOUNT, RUN_TABLES, SCHEMAS, TABLES, TEXT, conform, empty

_PULL_REQUEST_KEYS = {"pull_requests": ["case_id", "reviewer"], "people_comments": ["case_id", "comment_id"]}
"""These tables belong to no run. Two imports of one repository give each row once."""


def _live_rows(table: str, parts: Mapping[str, Part], units: pl.DataFrame) -> pl.DataFrame:
    """A shard may still hold rows of units that have since changed or gone."""
    if not parts:
        return empty(table).with_columns(pl.lit(None, TEXT).alias(UNIT))
    frames = pl.collect_all(
        scan_parts([part]).with_columns(_shard=pl.lit(shard)) for shard, part in parts.items()
    )
    live = units.select(UNIT, _shard="shard")
    rows = pl.concat(frames, how="diagonal_relaxed")
    return rows.join(live, on=[UNIT, "_shard"], how="semi", maintain_order="left").drop("_shard")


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
    shards: Mapping[str, Mapping[str, Part]], units: pl.DataFrame, problems: Sequence[Mapping[str, Any]]
) -> Evidence:
    """``units`` has a row per unit: its token, ``shard``, ``key``, ``format`` and ``source``."""
    parts = {
        table: {shard: tables[table] for shard, tables in shards.items() if table in tables}
        for table in (*TABLES, ACCOUNT)
    }
    small = {name: _live_rows(name, parts[name], units) for name in parts if name not in LARGE_TABLES}

    origins = units.select(UNIT, _format="format", _source="source")
    runs = (
        small["runs"]
        .join(origins, on=UNIT, maintain_order="left")
        .with_columns(format=pl.coalesce("format", "_format"), source=pl.coalesce("source", "_source"))
        .drop("_format", "_source")
    )
    nameless = runs.filter(pl.col("run_id").is_null()).select(
        UNIT, message=pl.lit("A run has no id; it is left out."), affects_verdict=True
    )
    runs, clashes = duplicates.resolve(runs.drop_nulls("run_id"), small["findings"], small["scores"])
    runs = runs.sort("started_at", "_id", nulls_last=True)
    # When one unit holds two runs with one id, their other rows cannot be told apart: the first has them.
    owners = (
        runs.select(UNIT, "run_id", "_id")
        .unique([UNIT, "run_id"], keep="first", maintain_order=True)
        .join(units.select(UNIT, "shard"), on=UNIT, maintain_order="left")
    )

    tables: dict[str, Table] = {"runs": tidy("runs", runs.with_columns(run_id="_id").drop(UNIT, "_id"))}
    for name in RUN_TABLES:
        if name in LARGE_TABLES:
            tables[name] = StoredTable(name, parts[name], owners)
        elif name != "runs":
            owned = small[name].join(owners.drop("shard"), on=[UNIT, "run_id"], maintain_order="left")
            tables[name] = in_run_order(
                name, owned.with_columns(run_id="_id").drop(UNIT, "_id"), owners["_id"]
            )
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
    tables[ACCOUNT] = small[ACCOUNT].drop(UNIT)
    return Evidence(tables)


def in_order(evidence: Evidence) -> Evidence:
    """Put the rows and columns that were added after merging in an order that depends on content alone."""
    return with_tables(
        evidence,
        runs=tidy("runs", evidence.runs),
        scores=in_run_order("scores", evidence.scores.sort("judge", "metric"), evidence.runs["run_id"]),
        problems=evidence.problems.unique().sort(pl.all()),
    )
