"""The judging that a command does before it compares."""

from collections.abc import Sequence
from typing import Any

from daydream.analysis.judges import choice
from daydream.analysis.metrics import ACCURACY, METRICS
from daydream.evidence.model import Evidence
from daydream.evidence.vocabulary import DIMENSIONS, OFFLINE
from daydream.judging.assess_and_match import judged, lacks_verdicts
from daydream.judging.assessing import assess
from daydream.judging.matching import match


def judged_for(evidence: Evidence, metrics: Sequence[str], judge: str | None, **options: Any) -> Evidence:
    """Have the judge do the jobs that these metrics need and no other, since it may be paid by the run."""
    scores, accuracy = (not metrics or bool(set(metrics) & set(names)) for names in (DIMENSIONS, ACCURACY))
    # A name that nothing holds yet may be a dimension of the user's own rubric.
    scores = scores or bool(
        judge and set(metrics) - {*METRICS, *evidence.runs.columns, *evidence.scores["metric"].unique()}
    )
    if judge is None:
        # Estimates must not stand in for a recorded judge that saw only one side: that is refused instead.
        scores = scores and not choice.judges_of(evidence, "assess")
        accuracy = accuracy and lacks_verdicts(evidence)
    if scores and accuracy:
        return judged(evidence, judge, **options)
    if scores or accuracy:
        return (assess if scores else match)(evidence, judge or OFFLINE, **options)
    return evidence
