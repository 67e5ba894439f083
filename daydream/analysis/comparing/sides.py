"""The two sides of a comparison, measured on common ground: one judge, and the same gold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from daydream.analysis.behaviour.common_evidence import on_common_evidence
from daydream.analysis.judges import choice, offline_fallback
from daydream.analysis.labels import as_text, noun, short
from daydream.analysis.metric_values import Measure, Measurer
from daydream.analysis.stats.intervals import Codes
from daydream.errors import DaydreamError
from daydream.evidence.model import Evidence
from daydream.evidence.vocabulary import DIMENSIONS, OFFLINE
from daydream.support.wording import listed


@dataclass(frozen=True)
class MeasuredSides:
    runs: pl.DataFrame
    rows: tuple[Codes, Codes]
    """The baseline's rows of ``runs``, and the candidate's."""
    measures: list[Measure]
    judging: list[str]
    """How the judges were chosen, and which evidence of outcomes was left out."""


def measured(
    evidence: Evidence,
    by: str,
    values: tuple[str | None, str | None],
    metrics: Sequence[str],
    judge: str | None,
    counting: str,
    lower_is_better: Sequence[str],
) -> MeasuredSides:
    """Measure the runs that have these values. With no ``metrics``, the usual ones that they have."""
    wants_scores = (judge == OFFLINE and not metrics) or set(metrics) & set(DIMENSIONS)
    if wants_scores and judge in (None, OFFLINE) and not choice.choose_judge(evidence, "assess", judge):
        evidence = offline_fallback.assessed(evidence)
    evidence, caveats = on_common_evidence(evidence) if by == "reviewer" else (evidence, [])
    column = as_text(evidence.runs, by)
    first, second = (np.flatnonzero(column.eq_missing(value).to_numpy()) for value in values)
    ids = [evidence.runs["run_id"][rows] for rows in (first, second)]
    measurer = Measurer(evidence, judge, counting, ids)
    usual = [name for name in dict.fromkeys([*measurer.usual(), *lower_is_better]) if name != by]
    measures = measurer.measure(metrics or usual, lower_is_better)
    if absent := [name for name in metrics if name not in {measure.metric.name for measure in measures}]:
        present = [measure.metric.name for measure in measurer.measure(usual)]
        remedy = f"choose from {', '.join(present)}" if present else "they have no metric at all"
        under = f" from the judge {judge}" if judge else ""
        raise DaydreamError(f"These runs have no {listed(absent)}{under}; {remedy}.")
    for measure in measures:
        for value, rows, run_ids in zip(values, (first, second), ids, strict=True):
            if how := _other_ground(evidence, measure, rows, run_ids):
                raise DaydreamError(
                    f"The runs of {noun(by)} {short(by, value)} were scored {how}, so the two sides "
                    f"cannot be compared on {measure.metric.name}; have one judge score both, such as "
                    "--judge offline."
                )
    return MeasuredSides(evidence.runs, (first, second), measures, [*measurer.notes, *caveats])


def _other_ground(evidence: Evidence, measure: Measure, rows: Codes, run_ids: pl.Series) -> str | None:
    """How a side was scored, when none of it was scored as this measure is."""
    if not measure.unjudged[rows].any() or not np.isnan(measure.numerator[rows]).all():
        return None
    if measure.stale is not None and measure.stale[rows].any():
        return "against other gold than the current"
    judged = choice.judged_runs(evidence, "match" if measure.metric.basis == "gold" else "assess")
    others = set(judged.filter(pl.col("run_id").is_in(run_ids.implode()))["judge"]) - {measure.judge}
    if others and not measure.unscored[rows].any():
        return f"by {listed(sorted(others))} and not by the judge {measure.judge}"
    return None
