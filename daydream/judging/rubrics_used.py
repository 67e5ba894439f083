"""What follows from ``judgments.rubric``: which dimensions there are, and whose scores must stay apart."""

import polars as pl

from daydream.evidence import model
from daydream.evidence.model import Evidence
from daydream.evidence.vocabulary import DIMENSIONS
from daydream.judging import names

FUNCTION = "function"
"""The ``rubric`` of a judge that is a Python function."""


def dimensions_of(evidence: Evidence) -> list[str]:
    """The seven dimensions, then the user's own: whatever else a judge with a rubric has scored."""
    judges = evidence.judgments.filter(pl.col("rubric").is_not_null())["judge"].unique()
    if judges.is_empty():
        return [*DIMENSIONS]
    scored = evidence.scores.filter(pl.col("judge").is_in(judges.implode()))["metric"].drop_nulls()
    return [*dict.fromkeys([*DIMENSIONS, *scored.unique(maintain_order=True)])]


def with_rubrics_apart(evidence: Evidence, current: str | None = None) -> Evidence:
    """Where a judge has used several rubrics, rename it for all but one, as in ``model:m (rubric 1)``.

    The rubric ``current`` keeps the plain name, or else the latest edition does.
    """
    if not evidence.judgments["rubric"].count():
        return evidence
    rubric, judge = pl.col("rubric"), pl.col("judge")
    is_paid = judge.str.starts_with(f"{names.MODEL}:") | judge.str.starts_with(f"{names.AGENT}:")
    plain = pl.coalesce(rubric.filter(rubric.eq_missing(current)).first(), rubric.max()).over("judge")
    renamed = (
        evidence.judgments.filter(is_paid, job="assess")
        .with_columns(rubric.fill_null("1"))  # the first edition's judgments do not name it
        .filter(rubric != plain)
        .select("run_id", "judge", renamed=pl.format("{} (rubric {})", judge, rubric))
        .unique(["run_id", "judge"])
    )
    if renamed.is_empty():
        return evidence

    def rename(frame: pl.DataFrame, applies: pl.Expr) -> pl.DataFrame:
        joined = frame.join(renamed, on=["run_id", "judge"], how="left", maintain_order="left")
        return joined.with_columns(judge=pl.coalesce(pl.when(applies).then("renamed"), judge)).drop("renamed")

    return model.with_tables(
        evidence,
        judgments=rename(evidence.judgments, pl.col("job") == "assess"),
        scores=rename(evidence.scores, pl.lit(True)),
    )
