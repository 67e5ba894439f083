"""Whether a ranking or a verdict changes with the judge. Judges are compared on runs that all scored."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import polars as pl

from daydream.analysis.gold.counting import GoldBasis
from daydream.analysis.gold.leaderboard import standings
from daydream.analysis.history.change_verdicts import judged_changes
from daydream.analysis.judges.choice import judged_runs
from daydream.analysis.metrics import ACCURACY
from daydream.evidence import model
from daydream.evidence.model import Evidence
from daydream.evidence.schema import COUNT, NUMBER, TEXT
from daydream.judging.rubrics_used import dimensions_of

_RANKINGS = {
    "judge": TEXT,
    "reviewer": TEXT,
    "f1": NUMBER,
    "rank": COUNT,
    "cases": COUNT,
    "tied_with": pl.List(TEXT),
}
_VERDICTS = {"question": TEXT, "metric": TEXT, "judge": TEXT, "verdict": TEXT, "difference": NUMBER}


def _common_ground(evidence: Evidence, job: str) -> tuple[list[str], Evidence]:
    """The runs that all judges scored, leaving out any judge that saw too few to draw conclusions from."""
    judged = judged_runs(evidence, job)
    if job == "assess":
        judged = judged.join(evidence.scores.drop_nulls("value"), on=["judge", "run_id"], how="semi")
    reach = judged["judge"].value_counts()
    # The offline judge scores everything, so the widest reach says little; the second widest sets the bar.
    bar = reach["count"].top_k(2).min() if reach.height > 1 else None
    judges = sorted(reach.filter(2 * pl.col("count") >= bar)["judge"]) if bar else []
    shared = judged.filter(pl.col("judge").is_in(judges)).filter(pl.len().over("run_id") == len(judges))
    return (judges if shared.height else []), model.only_runs(evidence, shared["run_id"].unique())


def rankings(evidence: Evidence) -> pl.DataFrame:
    """Each reviewer's F1 and rank under each judge of matches."""
    judges, shared = _common_ground(evidence, "match")
    rank = pl.col("f1").round(9).rank("min", descending=True).cast(COUNT)
    boards = [
        standings(GoldBasis(shared, judge)).drop_nulls("f1").with_columns(rank=rank) for judge in judges
    ]
    return pl.concat([pl.DataFrame(schema=_RANKINGS), *(board.select(*_RANKINGS) for board in boards)])


def verdicts(evidence: Evidence, ranked: pl.DataFrame) -> pl.DataFrame:
    """Each judge's verdict on every change in the history, and on every two of the ``ranked`` reviewers.

    ``changed`` marks the questions on which the judges' verdicts are not all the same.
    """
    rows = pl.DataFrame([*_on_changes(evidence), *_on_reviewers(ranked)], schema=_VERDICTS)
    question = ["question", "metric"]
    return rows.filter(pl.len().over(question) > 1).with_columns(
        changed=pl.col("verdict").n_unique().over(question) > 1
    )


def _on_changes(evidence: Evidence) -> Iterator[dict[str, Any]]:
    for job, metrics in (("assess", dimensions_of(evidence)), ("match", ACCURACY)):
        judges, shared = _common_ground(evidence, job)
        for judge in judges:
            for change in judged_changes(shared, judge=judge):
                whose = (
                    f"{change.reviewer}: "
                    if shared.runs["reviewer"].n_unique() > 1 and change.reviewer
                    else ""
                )
                question = f"{whose}{change.title} on {change.at:%Y-%m-%d}"
                for row in change.comparison.table.iter_rows(named=True):
                    if row["metric"] in metrics:
                        yield row | {"question": question, "judge": judge}


def _on_reviewers(ranked: pl.DataFrame) -> Iterator[dict[str, Any]]:
    order = ranked.group_by("reviewer").agg(pl.col("f1").mean()).sort(-pl.col("f1"), "reviewer")["reviewer"]
    for board in ranked.partition_by("judge"):
        rows = {row["reviewer"]: row for row in board.iter_rows(named=True)}
        for one, other in combinations([name for name in order if name in rows], 2):
            lead, tied = rows[one]["f1"] - rows[other]["f1"], other in rows[one]["tied_with"]
            yield {
                "question": f"{one} against {other}",
                "metric": "f1",
                "judge": rows[one]["judge"],
                "verdict": "inconclusive" if tied else "better" if lead > 0 else "worse",
                "difference": lead,
            }
