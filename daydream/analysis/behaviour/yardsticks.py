"""What an imported bot's acted-on rate can be held against, and how much of the work it saw."""

import polars as pl

from daydream.analysis.stats.intervals import pooled
from daydream.evidence import model
from daydream.evidence.model import Evidence
from daydream.evidence.schema import COUNT, NUMBER, TEXT
from daydream.evidence.vocabulary import OUTCOMES

_SCHEMA = {
    **dict.fromkeys(("reviewer", "yardstick", "of"), TEXT),
    **dict.fromkeys(("rate", "rate_low", "rate_high"), NUMBER),
    **dict.fromkeys(("rate_n", "cases"), COUNT),
}


def yardsticks(evidence: Evidence) -> pl.DataFrame:
    """Hold each imported bot's findings against chance, and against people's comments.

    Args:
        evidence: Runs from ``daydream import``.

    Returns:
        Up to four rows for each reviewer, with a ``rate``, its 95% limits ``rate_low`` and ``rate_high``,
        its count ``rate_n``, and the pull requests that it rests on (``cases``). Under the ``yardstick``
        ``chance``, the rows ``of`` ``findings`` and of ``uncommented lines`` say how often each changed
        later. Under ``people``, the rows of ``findings`` and of ``people's comments`` say how often each was
        acted on, in the pull requests that have both; a bot's own notes and a judge's verdicts are not
        counted there, since people's comments have neither.

    Example:
        >>> from daydream.evidence.model import from_frames
        >>> runs = pl.DataFrame({"run_id": "1", "reviewer": "bot", "case_id": "shop#1"})
        >>> counts = {"similar_spans": 4, "similar_spans_changed": 1}
        >>> findings = pl.DataFrame({"run_id": "1", "code_outcome": ["acted_on", "ignored"], **counts})
        >>> daydream.yardsticks(from_frames(runs=runs, findings=findings)).select("of", "rate").rows()
        [('findings', 0.5), ('uncommented lines', 0.25)]
    """
    own = [
        "run_id",
        "outcome_basis",
        "thread_outcome",
        "code_outcome",
        "similar_spans",
        "similar_spans_changed",
    ]
    runs = evidence.runs.select("run_id", "reviewer", "case_id")
    findings = evidence.findings.select(own).drop_nulls("code_outcome").join(runs, on="run_id")
    compared = findings.filter(pl.col("similar_spans") > 0)
    people = evidence.people_comments.filter(pl.col("outcome").is_in(OUTCOMES)).select("case_id", "outcome")
    beside = findings.join(people, on="case_id", how="semi")
    people = people.join(beside.select("reviewer", "case_id").unique(), on="case_id")
    unjudged = pl.when(pl.col("outcome_basis") == "judge").then("code_outcome").otherwise("thread_outcome")
    parts = [
        ("chance", "findings", compared, pl.col("code_outcome") == "acted_on"),
        # Each finding's spans together count once, as the finding does.
        ("chance", "uncommented lines", compared, pl.col("similar_spans_changed") / pl.col("similar_spans")),
        ("people", "findings", beside, unjudged == "acted_on"),
        ("people", "people's comments", people, pl.col("outcome") == "acted_on"),
    ]
    frames = [
        _rates(rows, value).with_columns(yardstick=pl.lit(yardstick), of=pl.lit(of)).select(*_SCHEMA)
        for yardstick, of, rows, value in parts
        if rows.height
    ]
    table = pl.concat([pl.DataFrame(schema=_SCHEMA), *frames], how="vertical_relaxed")
    return table.sort("reviewer", maintain_order=True)


def _rates(rows: pl.DataFrame, value: pl.Expr) -> pl.DataFrame:
    shares = pooled(rows, ["reviewer"], value.cast(NUMBER), pl.lit(1.0))
    counts = rows.group_by("reviewer").agg(rate_n=pl.len().cast(COUNT))
    named = shares.rename({"value": "rate", "low": "rate_low", "high": "rate_high"})
    return named.join(counts, on="reviewer", nulls_equal=True)


def pull_requests_in_scope(evidence: Evidence) -> pl.DataFrame:
    """The rows of ``pull_requests`` for the selected bots, repositories and period.

    ``before_its_time`` marks those that had closed before the bot's first selected review in that repository.
    """
    since = evidence.runs.group_by("tenant", "reviewer").agg(since=pl.col("started_at").min())
    pulls = evidence.pull_requests.join(since, on=["tenant", "reviewer"], maintain_order="left")
    if until := model.period_of(evidence).until:
        pulls = pulls.filter(pl.col("opened_at") <= until)
    is_selected = pl.col("case_id").is_in(evidence.runs["case_id"].implode())
    is_earlier = (pl.col("closed_at") < pl.col("since")).fill_null(False)
    return pulls.with_columns(before_its_time=is_earlier & ~is_selected).drop("since")


def reach(pulls: pl.DataFrame) -> pl.DataFrame:
    """For each bot, how many of these pull requests it never reviewed, and how soon it reviewed the others.

    An open pull request without a review is not counted, since one may still come.
    """
    is_reviewed, wait = pl.col("reviews") > 0, pl.col("first_comment_s")
    counted = pulls.filter(~pl.col("before_its_time"), is_reviewed | (pl.col("state") != "open"))
    return (
        counted.group_by("reviewer")
        .agg(
            pull_requests=pl.len().cast(COUNT),
            never_reviewed=(~is_reviewed).sum().cast(COUNT),
            median_wait_s=wait.median(),
            slow_wait_s=wait.quantile(0.9, "linear"),
            timed=wait.count().cast(COUNT),
        )
        .sort("reviewer")
    )
