"""What each of a reviewer's runs cost and what it bought."""

import polars as pl

from daydream.analysis.advice.rated import Record, record_of
from daydream.analysis.advice.reviewers import SIZE, with_change_labels
from daydream.analysis.labels import case_key
from daydream.evidence.model import Evidence
from daydream.evidence.schema import COUNT
from daydream.evidence.vocabulary import OUTCOMES

SLICES = (SIZE, "round", "tenant", "model", "status")


def spend(
    evidence: Evidence, reviewer: str | None = None, *, judge: str | None = None, basis: str | None = None
) -> pl.DataFrame:
    """Each run's cost beside the number of useful findings that it bought.

    Runs are left out while their cost, their score or any of their outcomes is unknown.

    Args:
        evidence: Runs that have costs, and gold or outcomes.
        reviewer: The reviewer. It may be left out when there is only one.
        judge: The judge whose matches are used. By default it is chosen as ``leaderboard`` chooses it.
        basis: ``gold`` or ``outcomes``, as for ``rated_findings``.

    Returns:
        A row for each run: ``cost_usd``, ``useful``, and labels to group by: the change's ``size``, the
        ``round`` (``first review`` or ``re-review``), ``tenant``, ``model`` and ``status``.

    Example:
        >>> from daydream import advice
        >>> runs = pl.DataFrame({"run_id": ["r1", "r2"], "cost_usd": [0.5, 2.0]})
        >>> findings = pl.DataFrame({"run_id": ["r1", "r2"], "outcome": ["acted_on", "ignored"]})
        >>> evidence = daydream.Evidence.from_frames(runs=runs, findings=findings)
        >>> advice.spend(evidence).select("cost_usd", "useful").rows()
        [(0.5, 1), (2.0, 0)]
    """
    return spend_of(record_of(evidence, reviewer, judge, basis))


def spend_of(record: Record) -> pl.DataFrame:
    """``spend`` on a record that is already made."""
    # Every attempt at a benchmark's case is a first review.
    is_again = (pl.col("run_kind") == "review") & (pl.int_range(pl.len()).over("case_id", "run_kind") > 0)
    runs = (
        with_change_labels(record.runs)
        .with_columns(case_id=case_key())
        .sort("started_at", "run_id")
        .with_columns(round=pl.when(is_again).then(pl.lit("re-review")).otherwise(pl.lit("first review")))
    )
    if record.gold:
        runs = runs.join(record.gold.runs.filter(state="scored"), on="run_id", how="semi")
    else:
        waiting = record.evidence.findings.filter(~pl.col("outcome").is_in(OUTCOMES).fill_null(False))
        runs = runs.filter(pl.col("finding_count").is_not_null(), run_kind="review").join(
            waiting, on="run_id", how="anti"
        )
    bought = record.results.group_by("run_id").agg(pl.col("useful").sum().cast(COUNT))
    return (
        runs.drop_nulls("cost_usd")
        .select("run_id", "case_id", "started_at", *SLICES, "cost_usd")
        .join(bought, on="run_id", how="left")
        .with_columns(pl.col("useful").fill_null(0))
        .sort("started_at", "run_id")
    )
