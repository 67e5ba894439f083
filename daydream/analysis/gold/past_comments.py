"""On cases from an imported history: which of the comments of the time a reviewer makes again."""

import polars as pl

from daydream.analysis.gold.counting import GoldBasis, finding_outcomes

KEPT, MISSED, DROPPED, REPEATED, NEW = FATES = ("kept", "missed", "dropped", "repeated", "new")


def past_comments(basis: GoldBasis) -> pl.DataFrame:
    """A row for each run and past comment, and for each finding that matches none, with its ``fate``.

    A comment that was acted on is ``kept`` or ``missed``. One that was dismissed or ignored is ``dropped`` or
    ``repeated``. A finding that stands for no settled comment is ``new``. The other columns are ``run_id``,
    ``reviewer``, ``case_id``, ``gold_id`` and ``finding_id``.
    """
    cases = basis.evidence.cases.filter("current", kind="history")["case_id"]
    runs = basis.runs.filter(pl.col("case_id").is_in(cases.implode()), state="scored")
    runs = runs.select("run_id", "reviewer", "case_id")
    findings = finding_outcomes(basis).join(runs, on="run_id")
    made = (
        findings.drop_nulls("result").select("run_id", "gold_id", "finding_id").unique(["run_id", "gold_id"])
    )
    was_made = pl.col("finding_id").is_not_null()
    comments = (
        runs.join(basis.gold.filter(pl.col("noise") | ~pl.col("optional")), on="case_id")
        .select(*runs.columns, "gold_id", "noise")
        .join(made, on=["run_id", "gold_id"], how="left")
        .with_columns(
            fate=pl.when("noise")
            .then(pl.when(was_made).then(pl.lit(REPEATED)).otherwise(pl.lit(DROPPED)))
            .otherwise(pl.when(was_made).then(pl.lit(KEPT)).otherwise(pl.lit(MISSED)))
        )
        .drop("noise")
    )
    new = findings.filter(pl.col("result").is_null()).with_columns(fate=pl.lit(NEW)).select(comments.columns)
    return pl.concat([comments, new]).sort("reviewer", "case_id", "run_id", "gold_id", "finding_id")
