"""Both jobs under one budget, as a report or a comparison needs them."""

from pathlib import Path

import polars as pl

from daydream.evidence.model import Evidence
from daydream.evidence.vocabulary import OFFLINE
from daydream.judging.assessing import assess_with
from daydream.judging.choosing import Options
from daydream.judging.contests import matchable
from daydream.judging.matching import match_with
from daydream.judging.paying import Budget


def judged(
    evidence: Evidence,
    judge: str | None = None,
    *,
    output_dir: str | Path | None = None,
    force: bool = False,
    max_cost: float | None = None,
    scheduler: str | None = None,
) -> Evidence:
    """Assess and match. With no ``judge`` that is done offline, and matching only where verdicts lack."""
    options = Options(output_dir, force, Budget(max_cost), scheduler)
    evidence = assess_with(evidence, judge or OFFLINE, options)
    if judge or lacks_verdicts(evidence):
        evidence = match_with(evidence, judge or OFFLINE, options)
    return evidence


def lacks_verdicts(evidence: Evidence) -> bool:
    """Whether some run has findings and gold that no judge has been asked about."""
    asked = evidence.judgments.filter(pl.col("job") == "match")
    runs = matchable(evidence).join(evidence.runs.filter(status="failed"), on="run_id", how="anti")
    return not runs.join(asked, on=["run_id", "gold_version"], how="anti", nulls_equal=True).is_empty()
