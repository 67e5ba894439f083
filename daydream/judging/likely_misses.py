"""What people raised and got fixed, and a bot that reviewed the same pull request did not mention."""

from typing import Any

import polars as pl

from daydream.evidence import model
from daydream.evidence.model import Evidence
from daydream.evidence.vocabulary import OFFLINE
from daydream.judging.matching import match

_CONTENT = ("title", "body", "severity", "path", "start_line", "end_line")


def likely_misses(
    evidence: Evidence, judge: str = OFFLINE, *, matched_too: bool = False, **options: Any
) -> pl.DataFrame:
    """List people's acted-on comments that no finding of a bot on the same pull request matches.

    Args:
        evidence: Runs from ``daydream import``.
        judge: Who decides whether a finding and a comment are about one problem, as for ``daydream.match``.
        matched_too: Also list the comments that a finding does match, and add the column ``matched``.
        **options: Passed to ``daydream.match``, such as ``output_dir`` and ``max_cost``.

    Returns:
        A row for each bot and comment: the ``reviewer``, the columns of ``people_comments``, the ``run_id``
        of the bot's nearest review, and ``saw_the_commit``, which says that this review was of the very
        commit that the person commented on. A pull request with a review whose findings are unknown is left
        out.

    Example:
        >>> from daydream.evidence.model import from_frames
        >>> runs = pl.DataFrame({"run_id": "1", "reviewer": "bot", "case_id": "shop#1", "finding_count": 0})
        >>> raised = {"case_id": "shop#1", "comment_id": "7", "title": "This leaks", "outcome": "acted_on"}
        >>> evidence = from_frames(runs=runs, people_comments=pl.DataFrame(raised))
        >>> daydream.likely_misses(evidence).select("reviewer", "title").rows()
        [('bot', 'This leaks')]
    """
    has_text = pl.col("title").is_not_null() | pl.col("body").is_not_null()
    comments = evidence.people_comments.filter(has_text, outcome="acted_on")
    sitting = ["reviewer", "case_id"]
    runs = (
        evidence.runs.join(comments, on="case_id", how="semi")
        .filter(pl.col("finding_count").is_not_null().all().over(sitting))
        .select(
            "run_id",
            *sitting,
            "started_at",
            reviewed="head_sha",
            together=pl.col("run_id").min().over(sitting),
        )
    )
    saw = pl.col("head_sha").eq(pl.col("reviewed")).fill_null(False)
    pairs = (
        comments.join(runs, on="case_id")
        .with_columns(saw_the_commit=saw)
        .sort(~pl.col("saw_the_commit"), (pl.col("at") - pl.col("started_at")).abs(), "run_id")
        .unique([*sitting, "comment_id"], keep="first")
    )
    matched = pl.lit(False)
    if pairs.height:
        judged = match(_as_benchmark(evidence, runs, comments), judge, **options)
        # A pull request that the judge failed on, or has yet to see, shows no miss.
        scored = judged.judgments.filter(job="match", state="scored")["run_id"]
        pairs = pairs.filter(pl.col("together").is_in(scored.implode()))
        found = judged.matches.select(pl.struct(together="run_id", comment_id="gold_id")).to_series()
        matched = pl.struct("together", "comment_id").is_in(found.implode())
    columns = ["reviewer", *comments.columns, "run_id", "saw_the_commit"]
    table = pairs.select(*columns, matched=matched).sort("reviewer", "at", "case_id", "comment_id")
    return table if matched_too else table.filter(~pl.col("matched")).drop("matched")


def _as_benchmark(evidence: Evidence, runs: pl.DataFrame, comments: pl.DataFrame) -> Evidence:
    """People's comments as gold, and all of one bot's reviews of a pull request as one run."""
    findings = model.findings_for(evidence, None).join(runs.select("run_id", "together"), on="run_id")
    return model.from_frames(
        runs=runs.select("case_id", run_id="together", finding_count=0).unique().sort("run_id"),
        findings=findings.select(
            *_CONTENT, run_id="together", finding_id=pl.format("{}/{}", "run_id", "finding_id")
        ),
        gold=comments.select("case_id", *_CONTENT, gold_id="comment_id", gold_version=pl.lit("people")),
    )
