"""The runs of the one reviewer that advice is about."""

import polars as pl

from daydream.analysis.labels import case_key, configurations
from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.model import Evidence, only_runs, reviews_only
from daydream.evidence.schema import COUNT, TEXT
from daydream.evidence.vocabulary import OUTCOMES
from daydream.support.wording import listed

SIZE = "size"
_SIZE_BANDS = (
    (20, "under 20 lines"),
    (100, "20 to 99 lines"),
    (500, "100 to 499 lines"),
    (float("inf"), "500 lines or more"),
)


def reviews(evidence: Evidence) -> pl.DataFrame:
    """The runs that are reviews, with the leaderboard's name for each as ``setup``."""
    runs = evidence.runs.filter(pl.col("run_kind") != "task")
    return runs.with_columns(setup=configurations(runs))


def runs_of(evidence: Evidence, reviewer: str | None) -> pl.DataFrame:
    """The runs of a reviewer, named as in ``runs.reviewer``, or of one set-up on the leaderboard."""
    runs = reviews(evidence)
    names = sorted(runs.select(pl.coalesce("reviewer", "setup")).to_series().unique())
    if reviewer is None:
        if len(names) > 1:
            raise DaydreamError(f"There are several reviewers; name one of {listed(names, most=20)}.")
        return runs.drop("setup")
    own = runs.filter((pl.col("reviewer") == str(reviewer)) | (pl.col("setup") == str(reviewer)))
    if own.is_empty():
        raise unknown_name("reviewer", str(reviewer), sorted({*names, *runs["setup"]}))
    return own.drop("setup")


def reviewers(evidence: Evidence) -> pl.DataFrame:
    """The reviewers that can be advised, because they have gold or outcomes.

    Args:
        evidence: Any runs.

    Returns:
        A row for each ``reviewer`` with its number of such ``runs`` and their ``findings``, the most first.

    Example:
        >>> from daydream import advice
        >>> advice.reviewers(daydream.load("data/sample"))["reviewer"][0]
        'house-bot'
    """
    if not evidence.cases.height and not evidence.findings["outcome"].count():
        return pl.DataFrame(schema={"reviewer": TEXT, "runs": COUNT, "findings": COUNT})
    return (
        reviews(reviews_only(evidence))
        .filter(_is_rated(evidence))
        .group_by(pl.coalesce("reviewer", "setup"))
        .agg(runs=pl.len().cast(COUNT), findings=pl.col("finding_count").sum())
        .sort("runs", "findings", "reviewer", descending=[True, True, False])
    )


def _is_rated(evidence: Evidence) -> pl.Expr:
    settled = evidence.findings.filter(pl.col("outcome").is_in(OUTCOMES))["run_id"].implode()
    return pl.col("case_id").is_in(evidence.cases["case_id"].implode()) | pl.col("run_id").is_in(settled)


def on_newest_cases(evidence: Evidence, reviewer: str | None, count: int) -> Evidence:
    """Every reviewer's runs on the newest pull requests for which this one has gold or outcomes."""
    rated = runs_of(reviews_only(evidence), reviewer).filter(_is_rated(evidence)).sort("started_at", "run_id")
    newest = rated.select(case_key()).to_series().unique(maintain_order=True).tail(count)
    if len(newest) < count:
        return evidence
    return only_runs(evidence, evidence.runs.filter(case_key().is_in(newest.implode()))["run_id"])


def with_change_labels(runs: pl.DataFrame) -> pl.DataFrame:
    """Add each change's ``language`` and ``size``: the source's labels, or else a band of changed lines."""
    lines = pl.col("lines_changed")
    band = pl.coalesce(pl.when(lines < most).then(pl.lit(name)) for most, name in _SIZE_BANDS)
    given = {
        name: pl.col(name).cast(TEXT) if name in runs.columns else pl.lit(None, TEXT)
        for name in ("language", SIZE)
    }
    return runs.with_columns(given["language"].alias("language"), pl.coalesce(given[SIZE], band).alias(SIZE))
