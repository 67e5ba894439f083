"""What the judges themselves cost, and what they failed on."""

import polars as pl

from daydream.evidence.model import Evidence
from daydream.evidence.vocabulary import OFFLINE
from daydream.judging.assess_and_match import left_by_agents
from daydream.report.document import Block, Bullets, Column, Table
from daydream.support.wording import counted

_JOBS = {"assess": "Seven dimensions", "match": "Matching to gold"}
_COLUMNS = (
    Column("judge", "Judge", note="job"),
    Column("scored", "Runs scored", "count"),
    Column("reused", "From the cache", "count"),
    Column("failed", "Unscored", "count"),
    Column("tokens", "Tokens", "count"),
    Column("cost_usd", "Cost in all", "usd"),
    Column("spent_usd", "Spent this time", "usd", note="calls"),
)


def spend(evidence: Evidence) -> list[Block]:
    """Nothing, unless a judge other than the offline one was at work, or recorded its usage or a failure."""
    rows = evidence.judgments.filter(pl.col("judge") != OFFLINE)
    failed = pl.col("state") == "failed"
    telling = pl.any_horizontal(pl.col("reused", "cost_usd", "input_tokens").is_not_null(), failed)
    if (rows := rows.filter(telling.any().over("judge", "job"))).is_empty():
        return []
    if "requests" not in rows.columns:
        rows = rows.with_columns(requests=pl.lit(0), spent_usd=pl.lit(None, pl.Float64))

    def known_sum(value: pl.Expr) -> pl.Expr:
        return pl.when(value.count() > 0).then(value.sum())

    requests = pl.col("requests").sum()
    totals = (
        rows.group_by("judge", pl.col("job").replace(_JOBS), maintain_order=True)
        .agg(
            scored=(~failed).sum(),
            reused=pl.col("reused").sum(),
            failed=failed.sum(),
            tokens=known_sum(pl.col("input_tokens") + pl.col("output_tokens")),
            cost_usd=known_sum(pl.col("cost_usd")),
            spent_usd=pl.when(requests == 0).then(0.0).otherwise(known_sum(pl.col("spent_usd"))),
            requests=requests,
        )
        .pipe(
            lambda frame: frame.with_columns(calls=pl.Series([counted(n, "call") for n in frame["requests"]]))
        )
    )
    caption = "Apart from what the reviews cost. A cost that was neither reported nor priced is n/a."
    errors = rows.filter(failed).drop_nulls("error").group_by("judge", "error").len()
    reasons = [
        f"{judge} left {counted(count, 'run')} unscored: {error.rstrip('.')}."
        for judge, error, count in errors.sort(-pl.col("len").cast(pl.Int64), "judge", "error")
        .head(5)
        .iter_rows()
    ] + left_by_agents(evidence)
    return [Table(totals, _COLUMNS, "What judging cost", caption), *([Bullets(reasons)] if reasons else [])]
