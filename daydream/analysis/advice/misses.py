"""The defects that a reviewer could have found, and what it was doing when it missed one."""

import polars as pl

from daydream.analysis.advice import facts
from daydream.analysis.advice.rated import Record, record_of
from daydream.analysis.advice.reviewers import SIZE, with_change_labels
from daydream.analysis.behaviour.files_read import were_read
from daydream.analysis.gold.hits import hits_of
from daydream.evidence.model import Evidence, findings_for, only_runs
from daydream.evidence.schema import COUNT, FLAG, SCHEMAS, TEXT, conform
from daydream.judging.likely_misses import likely_misses

FAILED, SILENT, UNREAD, NEARBY, ELSEWHERE = CAUSES = (
    "the review failed",
    "it said nothing",
    "it never read the file",
    "it commented nearby",
    "it commented on other things",
)
_NEAR_LINES = 10
_DEFECT = ["case_id", "gold_id"]
COLUMNS = {
    **dict.fromkeys(("case_id", "run_id", "gold_id"), TEXT),
    "found": FLAG,
    **dict.fromkeys(("cause", "text", "kind", "theme", "severity", "path"), TEXT),
    "start_line": COUNT,
    **dict.fromkeys(("language", SIZE), TEXT),
    "found_by": pl.List(TEXT),
    "they_wrote": TEXT,
}


def known_defects(
    evidence: Evidence, reviewer: str | None = None, *, judge: str | None = None, basis: str | None = None
) -> pl.DataFrame:
    """Each defect that a reviewer could have found, and for each miss, what the reviewer did instead.

    With gold these are the gold entries of its cases. With outcomes they are the comments by people that were
    acted on, where an import recorded them.

    Args:
        evidence: Runs that have gold, or an imported history.
        reviewer: The reviewer. It may be left out when there is only one.
        judge: The judge whose matches are used. By default it is chosen as ``leaderboard`` chooses it.
        basis: ``gold`` or ``outcomes``, as for ``rated_findings``.

    Returns:
        A row for each run and defect: ``found``; the ``cause`` of a miss; the defect's ``text``, ``kind``,
        ``theme`` and ``severity``; the change's ``language`` and ``size``; the others that it was
        ``found_by``, and what one of them wrote. The gold's own further columns follow.

    Example:
        >>> from daydream import advice
        >>> evidence = daydream.Evidence.from_frames(
        ...     runs=pl.DataFrame({"run_id": ["a", "b"], "reviewer": ["ours", "theirs"], "case_id": "#1"}),
        ...     findings=pl.DataFrame({"run_id": ["b"], "title": "The retry loop leaks a socket"}),
        ...     gold=pl.DataFrame({"case_id": ["#1"], "title": "Retry loop leaks a socket"}),
        ... )
        >>> advice.known_defects(evidence, "ours").select("found", "cause", "found_by").row(0)
        (False, 'it said nothing', ['theirs'])
    """
    return defects_of(record_of(evidence, reviewer, judge, basis))


def defects_of(record: Record) -> pl.DataFrame:
    """``known_defects`` on a record that is already made."""
    defects = _gold(record) if record.gold else _comments_by_people(record)
    if defects.is_empty():
        return pl.DataFrame(schema=COLUMNS)
    runs = with_change_labels(record.runs).select("run_id", "status", "language", SIZE)
    defects = facts.with_kinds(defects.drop("language", SIZE, "status", strict=False)).join(runs, on="run_id")
    said = findings_for(record.evidence, record.gold.judge if record.gold else None).filter(record.is_own)
    cause = (
        pl.when(pl.col("status") == "failed")
        .then(pl.lit(FAILED))
        .when(~pl.col("run_id").is_in(said["run_id"].implode()))
        .then(pl.lit(SILENT))
        .when(_has_comment_nearby(defects, said))
        .then(pl.lit(NEARBY))
        .when(~were_read(record.evidence, defects))
        .then(pl.lit(UNREAD))
        .otherwise(pl.lit(ELSEWHERE))
    )
    defects = defects.with_columns(
        cause=pl.when(~pl.col("found")).then(cause),
        text=facts.TEXT_OF_DEFECT,
        language=pl.coalesce("language", pl.col("path").str.extract(r"(\.\w+)$")),
    )
    further = [
        name for name in record.evidence.gold.columns if name not in SCHEMAS["gold"] and name not in COLUMNS
    ]
    kept = [*COLUMNS, *(further if record.gold else [])]
    return defects.select(kept).sort("case_id", "gold_id", "run_id")


def _gold(record: Record) -> pl.DataFrame:
    assert record.gold
    chances = hits_of(record.gold).drop_nulls("gold_id").filter(pl.col("result").is_in(["hit", "missed"]))
    theirs = (
        chances.filter(~record.is_own, result="hit")
        .group_by(_DEFECT, maintain_order=True)
        .agg(found_by=pl.col("reviewer").unique().sort(), they_wrote=facts.TEXT_OF_DEFECT.first())
    )
    return (
        chances.filter(record.is_own)
        .select("run_id", *_DEFECT, found=pl.col("result") == "hit")
        .join(record.gold.gold, on=_DEFECT)
        .join(theirs, on=_DEFECT, how="left")
        .with_columns(pl.col("found_by").fill_null([]))
    )


def _comments_by_people(record: Record) -> pl.DataFrame:
    """People's acted-on comments, as if they were gold."""
    own = only_runs(record.evidence, record.runs["run_id"])
    comments = likely_misses(own, matched_too=True).rename({"comment_id": "gold_id", "matched": "found"})
    comments = conform("gold", comments)
    return comments.with_columns(found_by=pl.lit(["a person"]), they_wrote=pl.lit(None, TEXT))


def _has_comment_nearby(defects: pl.DataFrame, said: pl.DataFrame) -> pl.Series:
    """Whether the run commented in the defect's file, within a few lines where both have lines."""
    place: list[str | pl.Expr] = [
        "run_id",
        "path",
        "start_line",
        pl.coalesce("end_line", "start_line").alias("last"),
    ]
    gap = pl.max_horizontal("start_line", "start_line_right") - pl.min_horizontal("last", "last_right")
    near = (
        defects.select(*place, row=pl.row_index())
        .join(said.select(place), on=["run_id", "path"])
        .filter((gap <= _NEAR_LINES) | pl.col("start_line").is_null())
        .filter(pl.col("start_line_right").is_not_null() | pl.col("start_line").is_null())
    )
    return defects.select(pl.row_index().is_in(near["row"].implode())).to_series()
