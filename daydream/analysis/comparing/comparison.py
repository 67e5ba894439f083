"""``daydream.compare``: did the candidate do better than the baseline?"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from daydream.analysis.comparing.comparer import Comparer, Comparison
from daydream.analysis.comparing.ordinary import QuietEras
from daydream.analysis.comparing.sides import MeasuredSides, measured
from daydream.analysis.doubts import doubts, left_aside
from daydream.analysis.gold.counting import ONE_TO_ONE
from daydream.analysis.labels import as_text, find_value, noun
from daydream.analysis.metric_values import Measurer
from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.model import Evidence, only_runs, reviews_only
from daydream.evidence.schema import COUNT, NUMBER
from daydream.evidence.vocabulary import SIDE_MODES
from daydream.support.wording import counted, listed

__all__ = ["Comparison", "cases_won_and_lost", "compare", "compare_by_repository", "comparison", "two_sides"]


def _names(given: str | Iterable[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def two_sides(
    evidence: Evidence, by: str, baseline: Any, candidate: Any
) -> tuple[Evidence, tuple[str | None, str | None]]:
    """The evidence of the two sides alone, and the label's values that were meant."""
    if not evidence.runs.height:
        reasons = listed(sorted(evidence.excluded["reason"].unique()), most=3)
        total = counted(evidence.excluded.height, "run")
        why = f"None of the {total} is selected ({reasons})" if reasons else "There are no runs to compare"
        raise DaydreamError(f"{why}; check the sources, the period and the modes.")
    values = find_value(evidence.runs, by, baseline), find_value(evidence.runs, by, candidate)
    if values[0] == values[1]:
        raise DaydreamError(
            f"The baseline and the candidate are the same {noun(by)}; name two different ones."
        )
    column = as_text(evidence.runs, by)
    keep = column.eq_missing(values[0]) | column.eq_missing(values[1])
    return evidence if keep.all() else only_runs(evidence, evidence.runs["run_id"].filter(keep)), values


def _other_eras(history: Evidence, sides: MeasuredSides) -> tuple[QuietEras, list[int]]:
    """The rest of a history, measured as the two sides were. No judge is asked about it."""
    measures = [measure for measure in sides.measures if measure.metric.basis != "gold"]
    assessor = next((measure.judge for measure in measures if measure.judge), None)
    measurer = Measurer(history, assessor=assessor)
    known = measurer.names()
    names = [measure.metric.name for measure in measures if measure.metric.name in known]
    compared = np.flatnonzero(history.runs["run_id"].is_in(sides.runs["run_id"].implode()).to_numpy())
    return Comparer(history.runs, measurer.measure(names)).other_eras(compared)


def comparison(
    evidence: Evidence,
    by: str,
    baseline: Any,
    candidate: Any,
    metrics: str | Iterable[str] | None = None,
    judge: str | None = None,
    counting: str = ONE_TO_ONE,
    *,
    lower_is_better: str | Iterable[str] = (),
    effects: Mapping[str, float] | None = None,
    split: tuple[float, float] | None = None,
    history: Evidence | None = None,
) -> Comparison:
    """Compare two sides as ``compare`` does, and also say the result in words.

    Unlike ``compare``, this uses every run that it is given. Call ``select`` first to leave out chatter and
    unfinished reviews.

    Args:
        evidence, by, baseline, candidate: The runs and their two sides, as for ``compare``.
        metrics, judge, counting, lower_is_better, effects, split: As for ``compare``.
        history: The wider evidence, if ``evidence`` was already narrowed to the two sides.

    Returns:
        An object whose ``table`` is the frame of ``compare``. It also has the overall ``verdict``, its
        ``basis``, a ``headline``, a ``summary``, the ``sentences`` behind them and ``notes`` on the method.

    Example:
        >>> result = daydream.comparison(daydream.load("data/sample").select(), "prompt", "a1b2", "c3d4")
        >>> result.basis, "cost_usd" in result.table["metric"]
        ('outcomes', True)
    """
    names, history = _names(metrics), history or evidence
    evidence, values = two_sides(evidence, by, baseline, candidate)
    sides = measured(evidence, by, values, names, judge, counting, _names(lower_is_better))
    compared = [measure.metric.name for measure in sides.measures]
    for name, size in (effects or {}).items():
        if name not in compared:
            raise unknown_name("compared metric", name, compared)
        if not 0 < size < np.inf:
            raise DaydreamError(f"The effect to look for in {name} is {size}; give a size above 0.")
    if split is not None and not (len(split) == 2 and all(0 < share < np.inf for share in split)):
        raise DaydreamError(f"The split is {split}; give two shares above 0, such as (90, 10).")
    wider = history.runs.height > sides.runs.height
    others = partial(_other_eras, history, sides) if wider else None
    found = Comparer(sides.runs, sides.measures, others).compare(
        by, values, sides.rows, named=bool(names), wanted=effects, judging=sides.judging, split=split
    )
    if not found.results:
        raise DaydreamError(
            "No metric is recorded on both sides; assess the runs, or add gold or a column of numbers."
        )
    named = [measure.metric for measure in sides.measures] if names else None
    return replace(
        found,
        doubts=doubts(history, sides.runs["run_id"], by, named, paired=found.design == "paired"),
        left_aside=left_aside(history, by, values),
    )


def _reviews(evidence: Evidence, by: str, baseline: Any, candidate: Any) -> Evidence:
    """Chatter and unfinished reviews take part only when they are what is being compared."""
    asked_for = by == "status" or (by == "mode" and {baseline, candidate} & set(SIDE_MODES))
    return evidence if asked_for else reviews_only(evidence)


def compare(
    evidence: Evidence,
    by: str,
    baseline: Any,
    candidate: Any,
    metrics: str | Iterable[str] | None = None,
    judge: str | None = None,
    counting: str = ONE_TO_ONE,
    *,
    lower_is_better: str | Iterable[str] = (),
    effects: Mapping[str, float] | None = None,
    split: tuple[float, float] | None = None,
) -> pl.DataFrame:
    """Say, for each metric, whether the runs labelled ``candidate`` did better than the ``baseline``.

    Sides that ran the same cases are paired. Sides that ran at the same time are compared within periods.
    A before and an after are adjusted for the work reviewed, for drift over time and for the authors.

    The command ``daydream compare`` does one thing first: it has ``--judge``, by default the offline one,
    assess and match whatever has no verdict yet. Here, call ``assess`` and ``match`` first for the same rows.
    Without that, only gold and any dimension that you name are judged offline.

    Args:
        evidence: The runs. Other eras in it show how much each metric moves by itself.
        by: Any column of ``runs``, such as ``prompt``, ``model`` or ``reviewer``.
        baseline: Its value before the change.
        candidate: Its value after the change.
        metrics: The metrics to compare. By default, all that both sides have.
        judge: Whose scores and matches to use. By default, the judge that scored the most runs.
        counting: ``one-to-one``, or ``published`` for the counts against gold that the source recorded.
        lower_is_better: Metrics of your own that should fall.
        effects: For a metric, the size of change that ``cases_needed`` is worked out for.
        split: In a live trial, the planned shares of the baseline and the candidate. By default, equal.

    Returns:
        A row per metric, the strongest evidence first, with its ``basis``, ``design``, ``difference``, 95%
        limits ``low`` and ``high``, ``verdict`` and ``summary``. ``overall_verdict`` is the same in every
        row: the one verdict on quality, which rule-based estimates, volume and cost never decide.
        ``doubts`` counts the rows of ``problems`` that could change it.

    Example:
        >>> rows = daydream.compare(daydream.load("data/sample"), "prompt", "a1b2", "c3d4")
        >>> rows.select("metric", "basis", "verdict", "overall_verdict").row(0)
        ('acted_on_rate', 'outcomes', 'better', 'better')
    """
    return comparison(
        _reviews(evidence, by, baseline, candidate),
        by,
        baseline,
        candidate,
        metrics,
        judge,
        counting,
        lower_is_better=lower_is_better,
        effects=effects,
        split=split,
    ).table


def compare_by_repository(
    evidence: Evidence,
    by: str,
    baseline: Any,
    candidate: Any,
    metric: str | None = None,
    judge: str | None = None,
    counting: str = ONE_TO_ONE,
    *,
    limit: int = 50,
) -> pl.DataFrame:
    """Estimate a change's effect in each repository, and test whether the repositories really differ.

    Among several repositories one will always look best. Unless ``p_repositories_differ`` is below 0.05,
    the overall figure of ``compare`` is the better guide for each of them.

    Args:
        evidence, by, baseline, candidate, judge, counting: As for ``compare``.
        metric: The metric. By default, the one that leads the overall verdict.
        limit: How many of the busiest repositories to estimate.

    Returns:
        A row per repository with at least five cases on each side: ``tenant``, ``metric``, each side's
        value and cases, the ``difference`` with its 95% limits, and ``p_repositories_differ``.

    Example:
        >>> rows = daydream.compare_by_repository(daydream.load("data/sample"), "prompt", "a1b2", "c3d4")
        >>> rows["metric"][0], rows["p_repositories_differ"][0] < 0.05
        ('acted_on_rate', False)
    """
    reviews = _reviews(evidence, by, baseline, candidate)
    found = comparison(reviews, by, baseline, candidate, metric, judge, counting)
    return found.by_repository(limit).table


def cases_won_and_lost(
    evidence: Evidence,
    by: str,
    baseline: Any,
    candidate: Any,
    metric: str,
    judge: str | None = None,
    counting: str = ONE_TO_ONE,
    *,
    lower_is_better: str | Iterable[str] = (),
) -> pl.DataFrame:
    """Set the two sides against each other on every case that both ran.

    Args:
        evidence, by, baseline, candidate: The runs and their two sides, as for ``comparison``.
        metric: The metric that decides each case.
        judge, counting, lower_is_better: How to measure it, as for ``compare``.

    Returns:
        A row for each case, the candidate's largest win first: ``case_id``, ``title``, the ``baseline`` and
        ``candidate`` values, their ``difference``, the ``result`` (``won``, ``lost`` or ``tied``), and each
        side's run ids.

    Example:
        >>> runs = pl.DataFrame({"run_id": ["1", "2"], "case_id": "a", "model": ["x", "y"], "mark": [3, 5]})
        >>> cases = daydream.cases_won_and_lost(daydream.load(runs), "model", "x", "y", "mark")
        >>> cases.select("difference", "result").rows()
        [(2.0, 'won')]
    """
    evidence, values = two_sides(evidence, by, baseline, candidate)
    sides = measured(evidence, by, values, [metric], judge, counting, _names(lower_is_better))
    (measure,), runs, comparer = sides.measures, sides.runs, Comparer(sides.runs, sides.measures)
    study = comparer.study(by, *sides.rows)
    pairs = study.pairs(*study.plan_for(measure))
    totals = [pl.Series(total, dtype=NUMBER) for total in pairs.totals(measure)]
    # With nothing to find and nothing reported, a review of a clean case is perfect.
    blank = 1.0 if metric == "f1" else None
    table = pl.DataFrame({"case": pl.Series(pairs.cases, dtype=COUNT)}).with_columns(
        baseline=(totals[0] / totals[1]).fill_nan(blank), candidate=(totals[2] / totals[3]).fill_nan(blank)
    )
    runs = runs.select(
        "run_id",
        "title",
        case_id=pl.coalesce("case_id", "head_sha"),
        case=pl.Series(comparer.covariates.case, dtype=COUNT),
    )
    table = table.join(runs.group_by("case").agg(pl.col("case_id", "title").min()), on="case")
    for name, rows in zip(("baseline_runs", "candidate_runs"), pairs.rows, strict=True):
        table = table.join(runs[rows].group_by("case").agg(pl.col("run_id").alias(name)), on="case")
    difference = pl.col("candidate") - pl.col("baseline")
    gain = (difference * (-1 if measure.metric.higher_is_better is False else 1)).round(9).fill_null(0)
    result = (
        pl.when(gain > 0).then(pl.lit("won")).when(gain < 0).then(pl.lit("lost")).otherwise(pl.lit("tied"))
    )
    table = table.sort(-gain, "case_id").with_columns(difference=difference, result=result)
    return table[
        "case_id", "title", "baseline", "candidate", "difference", "result", "baseline_runs", "candidate_runs"
    ]
