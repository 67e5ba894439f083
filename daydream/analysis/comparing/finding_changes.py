"""The findings that one side of a comparison raised and the other did not. This needs no gold."""

import polars as pl

from daydream.evidence.model import Evidence, findings_for
from daydream.judging.match_inputs import MatchInput
from daydream.judging.model.pair_question import CONTENT
from daydream.judging.offline.matcher.model import chances, fitted
from daydream.judging.one_to_one import one_to_one

GAINED, LOST, SHARED = "gained", "lost", "shared"
_SAME = ["case_id", "path", "start_line", "title", "body"]
_NEAR_LINES = 5


def finding_changes(evidence: Evidence, sides: pl.DataFrame) -> pl.DataFrame:
    """Each distinct finding on the commits that both sides reviewed, with its ``change``.

    ``sides`` has ``run_id`` and ``is_candidate``. A finding is ``shared`` when any attempt of the other side
    has the same one, or one nearby that the offline judge takes for the same. Otherwise it is ``gained`` or
    ``lost``. Failed reviews are left out, since they say nothing about what the reviewer would raise.
    """
    runs = (
        evidence.runs.filter(pl.col("finding_count").is_not_null(), status="complete")
        .drop_nulls("case_id")
        .select("run_id", "case_id", "head_sha", case_title="title")
        .join(sides, on="run_id")
        .filter(pl.col("is_candidate").n_unique().over("case_id", "head_sha") == 2)
    )
    every = findings_for(evidence, None)
    rule = pl.col("rule") if "rule" in every.columns else pl.lit(None)
    findings = (
        every.select("run_id", "finding_id", *CONTENT, "category", rule=rule.cast(pl.String))
        .join(runs, on="run_id")
        .sort("case_id", "path", "start_line", "run_id", "finding_id")
        .unique([*_SAME, "is_candidate"], keep="first", maintain_order=True)
        .with_columns(is_shared=pl.len().over(_SAME) == 2)
        .with_row_index("row")
    )
    is_shared = pl.col("is_shared") | pl.col("row").is_in(_reworded(findings.filter(~pl.col("is_shared"))))
    own = pl.when("is_candidate").then(pl.lit(GAINED)).otherwise(pl.lit(LOST))
    return findings.with_columns(change=pl.when(is_shared).then(pl.lit(SHARED)).otherwise(own)).drop(
        "row", "is_shared"
    )


def _reworded(findings: pl.DataFrame) -> list[int]:
    """The rows that the other side says in other words. Only findings that stand together are compared."""
    line = pl.col("start_line").fill_null(-_NEAR_LINES)
    cluster = (line.diff().fill_null(0) > _NEAR_LINES).cum_sum().over("case_id", "path")
    keys = ["case_id", "path", "cluster"]
    contested = findings.with_columns(cluster=cluster).filter(
        pl.col("is_candidate").n_unique().over(keys) == 2
    )
    rows: list[int] = []
    for group in contested.partition_by(keys):
        ours, theirs = (
            {str(each["row"]): each for each in group.filter(is_candidate=side).iter_rows(named=True)}
            for side in (True, False)
        )
        if (question := MatchInput("", None, ours, theirs)).is_too_large:
            continue
        odds = sorted(zip(chances(question, fitted()), question.pairs, strict=True), reverse=True)
        edges = [
            (one, other)
            for chance, (one, other) in odds
            if chance >= fitted().threshold
            if len({ours[one]["rule"], theirs[other]["rule"]} - {None}) < 2  # two rules make two findings
        ]
        rows += [int(row) for pair in one_to_one(edges, optional=set()).matched.items() for row in pair]
    return rows
