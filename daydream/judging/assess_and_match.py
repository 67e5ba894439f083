"""Both jobs under one budget, as a report or a comparison needs them."""

from pathlib import Path

import polars as pl

from daydream.errors import DaydreamError
from daydream.evidence.model import Evidence
from daydream.evidence.vocabulary import OFFLINE
from daydream.judging import names
from daydream.judging.assessing import assess_with
from daydream.judging.classifying import with_cached_kinds
from daydream.judging.fix_checking import with_fixes_checked
from daydream.judging.match_inputs import matchable
from daydream.judging.matching import match_with
from daydream.judging.model.budget import Budget
from daydream.judging.model.packets import assessable
from daydream.judging.resolve import Options
from daydream.support.progress import warn
from daydream.support.wording import counted


def judged(
    evidence: Evidence,
    judge: str | None = None,
    *,
    output_dir: str | Path | None = None,
    force: bool = False,
    max_cost: float | None = None,
    scheduler: str | None = None,
) -> Evidence:
    """Assess and match. With no ``judge`` that is done offline, and matching only where verdicts lack.

    A model or an agent also decides whether imported findings were really fixed.
    """
    options = Options(output_dir, force, Budget(max_cost), scheduler)
    evidence = assess_with(evidence, judge or OFFLINE, options)
    if judge or lacks_verdicts(evidence):
        evidence = match_with(evidence, judge or OFFLINE, options)
    evidence = with_fixes_checked(evidence, judge, options)
    evidence = with_cached_kinds(evidence, judge, output_dir)
    checked_fixes = evidence.findings["outcome_basis"].eq("judge").any()
    if judge and names.split(judge)[0] == names.AGENT and evidence.runs.height and not checked_fixes:
        _require_verdicts(evidence, judge)
    for sentence in left_by_agents(evidence):
        warn(sentence)
    return evidence


def _require_verdicts(evidence: Evidence, judge: str) -> None:
    present = pl.concat([evidence.judgments["judge"], evidence.scores["judge"]]).drop_nulls().unique()
    if not names.resolve(judge, present):
        raise DaydreamError(
            "The agent has judged none of the selected runs; run `daydream judge prepare` for them, "
            "then `daydream judge store`."
        )


def left_by_agents(evidence: Evidence) -> list[str]:
    """A sentence for each job that an agent has done in part. Its other runs have no row in any table."""
    by_agents = evidence.judgments.filter(
        pl.col("judge").str.starts_with(f"{names.AGENT}:"), pl.col("reused").is_not_null()
    )
    sentences = []
    for judge in by_agents["judge"].unique().sort():
        for job, verb, eligible in (("assess", "assessed", assessable), ("match", "matched", matchable)):
            runs = eligible(evidence)
            if left := runs.join(by_agents.filter(judge=judge, job=job), on="run_id", how="anti").height:
                sentences.append(
                    f"{judge} has not {verb} {left:,} of {counted(runs.height, 'run')}, so they have no "
                    "score; `daydream judge prepare` lists them."
                )
    return sentences


def lacks_verdicts(evidence: Evidence) -> bool:
    """Whether some run has findings and gold that no judge has been asked about."""
    asked = evidence.judgments.filter(pl.col("job") == "match")
    runs = matchable(evidence).join(evidence.runs.filter(status="failed"), on="run_id", how="anti")
    return not runs.join(asked, on=["run_id", "gold_version"], how="anti", nulls_equal=True).is_empty()
