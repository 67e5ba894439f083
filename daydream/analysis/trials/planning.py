"""``daydream.plan_trial``: how many weeks a live trial needs, from the team's own history."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from daydream.analysis.comparing.amounts import amount, change
from daydream.analysis.comparing.effects import Effect, EffectEstimator
from daydream.analysis.comparing.verdicts import wanted_effect
from daydream.analysis.labels import find_value
from daydream.analysis.metric_values import Measurer
from daydream.analysis.stats.concurrent import weekly_looks
from daydream.analysis.stats.design import Covariates
from daydream.analysis.stats.intervals import ALPHA, MIN_CASES, POWER, t_quantile
from daydream.errors import DaydreamError
from daydream.evidence.model import Evidence, only_runs, reviews_only
from daydream.evidence.schema import COUNT, NUMBER, TEXT
from daydream.support.wording import counted

_RECENT = timedelta(weeks=12)
_MOST_WEEKS = 520
_COLUMNS = {
    "metric": TEXT,
    **dict.fromkeys(["level", "effect", "cases_per_week"], NUMBER),
    **dict.fromkeys(["weeks", "cases"], COUNT),
    "summary": TEXT,
}


def plan_trial(
    evidence: Evidence,
    metrics: str | Iterable[str] | None = None,
    *,
    effects: Mapping[str, float] | None = None,
    share: float = 0.5,
    reviewer: str | None = None,
    judge: str | None = None,
) -> pl.DataFrame:
    """Say how many weeks two set-ups must run at once for a change to get a verdict four times in five.

    The pace of pull requests and the noise of each metric come from the last twelve weeks of reviews. The
    answer allows for reading the result every week, and for testing all these metrics together.

    Args:
        evidence: A history of reviews with ``started_at``.
        metrics: What the trial will be judged on. By default, the metrics of ``effects``, or else every
            measure of quality that the history has.
        effects: For a metric, the size of change to find, in its own units. By default it is 0.05 for a
            share, half a point for a score, and otherwise a tenth of the present level.
        share: The candidate's share of the pull requests.
        reviewer: Whose history to use. By default, the reviewer with the most reviews.
        judge: Whose scores to use.

    Returns:
        A row per metric: its present ``level``, the ``effect``, ``cases_per_week`` that have a value,
        the ``weeks`` and ``cases`` needed in both arms together, and a ``summary``. ``weeks`` is null
        beyond ten years.

    Example:
        >>> plan = daydream.plan_trial(daydream.load("data/sample"), effects={"acted_on_rate": 0.2})
        >>> plan.select("metric", "weeks").rows()
        [('acted_on_rate', 3)]
    """
    effects = dict(effects or {})
    if not 0 < share < 1:
        raise DaydreamError(f"The candidate's share is {share}; give one between 0 and 1, such as 0.5.")
    if wrong := [name for name, size in effects.items() if not 0 < size < np.inf]:
        raise DaydreamError(f"The effect to look for in {wrong[0]} is not above 0; give its size.")
    recent, weeks = _recent_reviews(reviews_only(evidence), reviewer)
    names = [*([metrics] if isinstance(metrics, str) else metrics or ()), *effects]
    measurer = Measurer(recent, judge)
    measures = [m for m in measurer.measure(names or measurer.usual()) if names or m.metric.decides]
    if absent := [name for name in names if name not in {measure.metric.name for measure in measures}]:
        raise DaydreamError(f"The recent reviews have no {absent[0]}; plan for a metric that they have.")
    if not measures:
        raise DaydreamError(
            "The recent reviews have no measure of quality; import their outcomes, or name a metric."
        )
    # A trial in which nothing differs, run on the past: alternate cases go to each arm. Time and authors
    # fall on both arms alike in a real trial, so they are left out here and count as noise.
    known = Covariates.of(recent.runs)
    known = replace(known, day=np.full_like(known.day, np.nan), author=np.zeros_like(known.author))
    first, second = (np.flatnonzero(known.case % 2 == arm) for arm in (0, 1))
    estimator = EffectEstimator(known, "arm", first, second)
    rows = [
        _row(estimator.effect(measure), effects.get(measure.metric.name), weeks, share, len(measures))
        for measure in measures
    ]
    return pl.DataFrame(rows, schema=_COLUMNS, orient="row")


def _recent_reviews(evidence: Evidence, reviewer: str | None) -> tuple[Evidence, float]:
    """One reviewer's latest reviews, and how many weeks they span."""
    runs = evidence.runs.filter(pl.col("started_at").is_not_null(), run_kind="review")
    if runs.height:
        name = find_value(runs, "reviewer", reviewer) if reviewer else runs["reviewer"].mode().sort()[0]
        runs = runs.filter(pl.col("reviewer").eq_missing(name))
        runs = runs.filter(pl.col("started_at") >= pl.col("started_at").max() - _RECENT)
    times = runs["started_at"].sort()
    if runs.height < 4 * MIN_CASES or times[-1] - times[0] < timedelta(days=6):
        raise DaydreamError(
            f"There are {counted(runs.height, 'recent review')} with a date, which show no pace; a plan "
            f"needs at least {4 * MIN_CASES}, over a week or more."
        )
    return only_runs(evidence, runs["run_id"]), (times[-1] - times[0]) / timedelta(weeks=1)


def _row(effect: Effect, size: float | None, history: float, share: float, tests: int) -> tuple[object, ...]:
    metric, sides = effect.metric, (effect.baseline, effect.candidate)
    cases, size = sum(side.cases for side in sides), size or wanted_effect(effect)
    level = sum((side.value or 0) * side.cases for side in sides) / cases if cases else None
    pace = cases / history
    if effect.estimate is None or size is None:
        summary = f"Too few recent pull requests have a value for {metric.label} to plan on it."
        return metric.name, level, size, pace, None, None, summary
    weeks = np.arange(1, _MOST_WEEKS + 1)
    error = effect.estimate.standard_error * np.sqrt(history / weeks / (4 * share * (1 - share)))
    smaller = weeks * pace * min(share, 1 - share)
    degrees = np.maximum(smaller - 1, 1)
    looks = np.array([weekly_looks(7 * week) for week in weeks.tolist()])
    widening = t_quantile(degrees, 1 - ALPHA / 2 / looks) / t_quantile(degrees)
    needed = widening * t_quantile(degrees, 1 - ALPHA / 2 / tests) + t_quantile(degrees, POWER)
    enough = weeks[(needed * error <= size) & (smaller >= MIN_CASES)]
    wanted = change(size, metric, sign=False)
    goal = f"To see a change of {wanted} in {metric.label} (now {amount(level, metric)})"
    if not len(enough):
        return metric.name, level, size, pace, None, None, f"{goal} would take more than ten years."
    length = int(enough[0])
    total = round(length * pace)
    summary = f"{goal}, run both arms for {counted(length, 'week')}: about {counted(total, 'pull request')}."
    return metric.name, level, size, pace, length, total, summary
