"""The public frames on judges: how far they agree, and whether it matters."""

import polars as pl

from daydream.analysis.judges import sensitivity
from daydream.analysis.judges.agreement import agreement as agreement_in
from daydream.evidence.model import Evidence, with_rows
from daydream.judging.labelling import FOUND, RATINGS
from daydream.judging.panel import Panel


def agreement(evidence: Evidence, labels: pl.DataFrame | None = None) -> pl.DataFrame:
    """Measure how far every two judges agree, on the runs that both have scored.

    Args:
        evidence: Runs with the scores or matches of several judges. Calling ``assess`` or ``match`` once
            for each judge collects them.
        labels: People's ratings, with ``judge``, ``run_id``, ``metric`` and ``value``. For the metric
            ``found``, ``gold_id`` names the known defect and the value is 1 or 0.

    Returns:
        A row for each ``metric`` and two judges, ``first`` and ``second``: the ``count`` of ratings and of
        ``cases``; ``kappa``, which is agreement beyond chance; ``bias``, the second's mean minus the first's;
        and ``distance``, their mean gap. From five cases on, kappa and bias have 95% intervals.

    Example:
        >>> scores = pl.DataFrame({
        ...     "run_id": ["r1", "r2", "r1", "r2"],
        ...     "judge": ["a", "a", "b", "b"],
        ...     "metric": "readability",
        ...     "value": [4, 8, 5, 9],
        ... })
        >>> evidence = daydream.Evidence.from_frames(runs=scores.select("run_id").unique(), scores=scores)
        >>> daydream.agreement(evidence).select("first", "second", "bias").rows()
        [('a', 'b', 1.0)]
    """
    none = pl.DataFrame(schema=RATINGS)
    given = none if labels is None else pl.concat([none, labels], how="diagonal_relaxed").select(*RATINGS)
    scores = given.filter(pl.col("metric") != FOUND).drop("gold_id")
    scores = scores.join(evidence.scores, on=["judge", "run_id", "metric"], how="anti")
    return agreement_in(Panel(with_rows(evidence, scores=scores), labels=given, repeats=none)).between


def rankings_by_judge(evidence: Evidence) -> pl.DataFrame:
    """Rank the reviewers under each judge of matches, on the runs that all those judges scored.

    Args:
        evidence: Runs on cases with gold, matched by two judges or more.

    Returns:
        A row for each ``judge`` and ``reviewer``: ``f1``, ``rank``, ``cases`` and whom it is ``tied_with``.
        It is empty with fewer than two judges.

    Example:
        >>> evidence = daydream.match(daydream.load("data/sample"), "offline")
        >>> daydream.rankings_by_judge(evidence).columns[:4]
        ['judge', 'reviewer', 'f1', 'rank']
    """
    return sensitivity.rankings(evidence)


def verdicts_by_judge(evidence: Evidence, rankings: pl.DataFrame | None = None) -> pl.DataFrame:
    """Work out every verdict again under each judge: on each change, and on every two reviewers.

    Args:
        evidence: Runs that two judges or more have scored.
        rankings: The rows of ``rankings_by_judge`` to compare. By default all of them.

    Returns:
        A row for each ``question``, ``metric`` and ``judge``, with its ``verdict`` and ``difference``.
        ``changed`` marks the questions on which the judges' verdicts are not all the same.

    Example:
        >>> daydream.verdicts_by_judge(daydream.load("data/sample")).columns
        ['question', 'metric', 'judge', 'verdict', 'difference', 'changed']
    """
    return sensitivity.verdicts(evidence, sensitivity.rankings(evidence) if rankings is None else rankings)
