"""Tidy frames for an analyst to roll up: every run's metrics, and every finding's outcome."""

from collections.abc import Sequence

import polars as pl

from daydream.analysis.behaviour.outcomes import findings_with_runs, with_areas
from daydream.analysis.history.eras import LABELS
from daydream.analysis.judges.choice import judges_of
from daydream.analysis.metric_values import per_run
from daydream.evidence.model import Evidence, findings_for
from daydream.judging.rubrics_used import dimensions_of


def measure(
    evidence: Evidence, metrics: str | Sequence[str] | None = None, judge: str | None = None
) -> pl.DataFrame:
    """Give each run's value of some metrics, wherever in the evidence they are kept.

    Args:
        evidence: The runs.
        metrics: Any that ``compare`` takes: a score, a numeric column of ``runs``, ``recall``,
            ``acted_on_rate`` and so on. By default the dimensions, which need ``assess`` first.
        judge: The judge whose scores and matches are used. By default the one that scored the most runs.

    Returns:
        A row for each run and metric that has a value: ``run_id``, ``metric``, ``numerator``,
        ``denominator`` and their ratio, ``value``. To pool a rate over runs, divide the two sums.

    Example:
        >>> runs = pl.DataFrame({"run_id": ["r1", "r2"], "cost_usd": [0.25, None]})
        >>> daydream.measure(daydream.load(runs), "cost_usd").select("run_id", "value").rows()
        [('r1', 0.25)]
    """
    if metrics is None:
        metrics = dimensions_of(evidence) if judges_of(evidence, "assess") else ()
    return per_run(evidence, [metrics] if isinstance(metrics, str) else metrics, judge)


def outcomes(evidence: Evidence) -> pl.DataFrame:
    """List what developers did with each finding.

    Args:
        evidence: The runs. A source that records no outcomes is left out, so that its findings do not seem
            to be waiting for one.

    Returns:
        A row for each finding: its own columns, among them ``outcome`` (``acted_on``, ``dismissed``,
        ``ignored``, or anything else while it is not settled); the ``area`` of its path; and its run's
        ``case_id``, ``started_at``, ``reviewer``, ``tenant``, ``prompt``, ``model`` and ``release``. A run
        without a case counts as a case of its own.

    Example:
        >>> findings = daydream.outcomes(daydream.load("data/sample"))
        >>> "acted_on" in findings["outcome"]
        True
    """
    keys = ["run_id", "finding_id"]
    findings = findings_for(evidence, None)
    tracked = findings_with_runs(evidence)
    findings = (
        findings.join(tracked, on=keys, how="semi", maintain_order="left")
        if tracked.height
        else findings.clear()
    )
    runs = evidence.runs.select(
        "run_id", pl.coalesce("case_id", "run_id"), "started_at", "reviewer", "tenant", *LABELS
    )
    return with_areas(findings.join(runs, on="run_id", suffix="_of_run", maintain_order="left"))
