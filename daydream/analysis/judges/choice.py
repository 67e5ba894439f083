"""The rule that chooses one judge. Scores of different judges are never pooled."""

from collections.abc import Sequence

import polars as pl

from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.model import Evidence
from daydream.evidence.vocabulary import OFFLINE, RECORDED
from daydream.judging.names import resolve

RULE = (
    "Of several judges, the one that scored the most runs is used, and on a tie the first by name. "
    "The offline judge is used only when no other scored at least half as many."
)


def judged_runs(evidence: Evidence, job: str) -> pl.DataFrame:
    """Each ``judge`` and ``run_id`` that has a result for the job, ``assess`` or ``match``."""
    if job == "assess":
        scored = evidence.scores.lazy().filter(pl.col("judge") != RECORDED)
    else:
        scored = match_judgments(evidence).lazy().filter(state="scored")
    return scored.select("judge", "run_id").unique().collect()


def match_judgments(evidence: Evidence) -> pl.DataFrame:
    """The judgments of matching. Matches brought with no judgments at all cover every run that has gold."""
    judgments = evidence.judgments.filter(job="match")
    bare = evidence.matches.select("judge").drop_nulls().unique().join(judgments, on="judge", how="anti")
    if not bare.height:
        return judgments
    runs = evidence.runs.join(evidence.cases, on="case_id", how="semi").select("run_id")
    implied = bare.join(runs, how="cross").with_columns(job=pl.lit("match"), state=pl.lit("scored"))
    return pl.concat([judgments, implied], how="diagonal")


def judges_of(evidence: Evidence, job: str) -> list[str]:
    """Every judge that was given this job, whether or not it succeeded."""
    results = evidence.scores if job == "assess" else evidence.matches
    names = pl.concat(
        [evidence.judgments["job", "judge"].filter(job=job)["judge"].unique(), results["judge"].unique()]
    )
    return sorted(set(names.drop_nulls()) - {RECORDED})


def choose_judge(evidence: Evidence, job: str, judge: str | None = None) -> str | None:
    """The judge that was asked for, or else one by ``RULE``. None when there is none for this job."""
    present = judges_of(evidence, job)
    if judge is None:
        return (
            best_judge(judged_runs(evidence, job), present)
            if len(present) > 1
            else min(present, default=None)
        )
    return resolve(judge, present)


def best_judge(judged: pl.DataFrame, present: Sequence[str], sides: Sequence[pl.Series] = ()) -> str | None:
    """Apply ``RULE``. Given the run ids of a comparison's sides, a judge counts for its weaker side."""
    parts = [judged.filter(pl.col("run_id").is_in(side.implode())) for side in sides] or [judged]
    tallies = [dict(part["judge"].value_counts().iter_rows()) for part in parts]
    reach = {name: min(tally.get(name, 0) for tally in tallies) for name in present}
    if OFFLINE in reach:
        reach[OFFLINE] = (reach[OFFLINE] - 0.5) / 2 if reach[OFFLINE] else 0
    return max(sorted(reach), key=reach.__getitem__, default=None)


def unknown_judge(evidence: Evidence, judge: str) -> DaydreamError:
    known = sorted({*judges_of(evidence, "assess"), *judges_of(evidence, "match"), OFFLINE})
    return unknown_name("judge of these runs called", judge, known)
