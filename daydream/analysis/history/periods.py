"""One period beside the equally long ones before it, for a regular digest."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from daydream.analysis.labels import UNKNOWN, case_key
from daydream.analysis.stats.intervals import t_quantile
from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.model import Evidence, findings_for, reviews_only
from daydream.evidence.schema import COUNT, NUMBER, TEXT, TIME
from daydream.evidence.vocabulary import OUTCOMES
from daydream.support.dates import Moment, Period

_DAY, _WEEK = timedelta(days=1), timedelta(days=7)
_FEWEST_PERIODS = 3
_ALARM = 0.01
"""The chance that one measure is called unusual in an ordinary period. A digest has about five."""
_MOVEMENT = {
    **dict.fromkeys(("reviewer", "measure"), TEXT),
    **dict.fromkeys(("value", "usual", "lowest", "highest"), NUMBER),
    "earlier": COUNT,
    "movement": TEXT,
}
ORDINARY, HIGH, LOW = "ordinary", "unusually high", "unusually low"
NOT_KNOWN, TOO_LITTLE = "not known yet", "too little history"


def pull_requests_by_period(
    evidence: Evidence, since: Moment = None, until: Moment = None, earlier: int = 8
) -> pl.DataFrame:
    """Place each pull request in the period of its first review: the chosen one, or one of those before it.

    Young outcomes are biased, since only quickly closed pull requests have settled. So in every period
    ``comparable`` marks those that had closed as soon as the chosen period's have had to. Without closing
    dates it marks those with a settled finding or with none, and in a period that lags far behind, none at
    all.

    Args:
        evidence: Dated reviews, not yet narrowed to the period.
        since: The period's first day. By default a week before its end.
        until: Its last day. By default that of the newest review, and yesterday at the latest.
        earlier: How many equally long periods to add before it, as far as the history reaches.

    Returns:
        A row for each ``reviewer`` and ``case_id``, with its period's ``start`` and ``end`` (not included),
        its ``reviews``, ``findings``, ``acted_on`` and ``cost_usd``, and ``comparable``. A pull request that
        an import saw closed without a review has 0 ``reviews``. An empty period has one row without a
        ``case_id``.

    Example:
        >>> rows = daydream.pull_requests_by_period(daydream.load("data/sample"), "2026-08-15", "2026-08-21")
        >>> [f"{start:%d %b}" for start in rows["start"].unique().sort()]
        ['01 Aug', '08 Aug', '15 Aug']
    """
    evidence = reviews_only(evidence)
    runs = evidence.runs.filter(run_kind="review").drop_nulls("started_at")
    if runs.is_empty():
        raise DaydreamError("A digest needs reviews with dates; give the runs a `started_at`.")
    runs = runs.with_columns(pl.col("reviewer").fill_null(UNKNOWN), case_id=case_key())
    start, end = _bounds(Period.parse(since, until), runs["started_at"].sort()[-1])
    starts = pl.Series("start", [start - back * (end - start) for back in range(earlier, -1, -1)], TIME)
    calendar = (
        runs.group_by("reviewer")
        .agg(began=pl.col("started_at").min().dt.truncate("1d"))
        .join(starts.to_frame().with_columns(end=pl.col("start") + (end - start)), how="cross")
        .filter(pl.col("began") < end, (pl.col("start") >= pl.col("began")) | (pl.col("start") == start))
        .drop("began")
    )
    cases = pl.concat([_reviewed(evidence, runs), _never_reviewed(evidence)], how="diagonal_relaxed")
    placed = (
        cases.filter(pl.col("at") < end)
        .sort("at")
        .join_asof(starts.to_frame(), left_on="at", right_on="start")
    )
    newest = runs.select(pl.max_horizontal("started_at", "closed_at").max()).item()
    rows = calendar.join(placed, on=["reviewer", "start"], how="left")
    rows = rows.with_columns(comparable=_comparable(max(newest - end, timedelta(0)), start).fill_null(False))
    kept = [
        "reviewer",
        "start",
        "end",
        "case_id",
        "reviews",
        "findings",
        "acted_on",
        "cost_usd",
        "comparable",
    ]
    return rows.select(kept).sort("reviewer", "start", "case_id")


def _bounds(period: Period, newest: datetime) -> tuple[datetime, datetime]:
    """Today is left out unless it is asked for, since part of a day would look like a fall."""
    today, last_day = (
        moment.replace(hour=0, minute=0, second=0, microsecond=0) for moment in (datetime.now(UTC), newest)
    )
    if period.until:
        end = period.until + timedelta(microseconds=1)
    elif period.since:
        end = max(min(max(last_day + _DAY, period.since + _WEEK), today), period.since + _DAY)
    else:
        end = min(last_day + _DAY, today)
    return period.since or end - _WEEK, end


def _reviewed(evidence: Evidence, runs: pl.DataFrame) -> pl.DataFrame:
    outcome = pl.col("outcome")
    fates = (
        findings_for(evidence, None)
        .group_by("run_id")
        .agg(acted_on=(outcome == "acted_on").sum().cast(COUNT), settled=outcome.is_in(OUTCOMES).sum())
    )
    return (
        runs.drop("acted_on", "settled", strict=False)
        .join(fates, on="run_id", how="left")
        .group_by("reviewer", "case_id")
        .agg(
            pl.col("acted_on", "settled").sum(),
            pl.col("closed_at").max(),
            at=pl.col("started_at").min(),
            reviews=pl.len().cast(COUNT),
            findings=pl.when(~pl.col("finding_count").has_nulls()).then(pl.col("finding_count").sum()),
            cost_usd=pl.when(~pl.col("cost_usd").has_nulls()).then(pl.col("cost_usd").sum()),
        )
        .with_columns(acted_on=pl.when(pl.col("settled").sum().over("reviewer") > 0).then("acted_on"))
    )


def _never_reviewed(evidence: Evidence) -> pl.DataFrame:
    passed_over = evidence.pull_requests.filter(pl.col("state") != "open", reviews=0)
    return passed_over.select("reviewer", "case_id", "reviews", at="opened_at")


def _comparable(waited: timedelta, start: datetime) -> pl.Expr:
    """``waited`` is how long after the chosen period's end the evidence goes on."""
    is_tracked = pl.col("acted_on").is_not_null()
    has_closed = pl.col("closed_at") <= pl.col("end") + waited
    has_settled = (pl.col("settled") > 0) | (pl.col("findings") == 0)
    is_earlier = pl.col("start") < start
    usual = has_settled.filter(is_earlier).mean().over("reviewer").fill_null(0)
    keeps_up = has_settled.mean().over("reviewer", "start") >= 0.8 * usual
    has_dates = pl.col("closed_at").count().over("reviewer") > 0
    return is_tracked & pl.when(has_dates).then(has_closed).otherwise(has_settled & (is_earlier | keeps_up))


def ordinary_movement(periods: pl.DataFrame, measures: Sequence[str] | None = None) -> pl.DataFrame:
    """Say whether the newest period's figures lie where the earlier ones lead one to expect.

    A figure is unusual when it is outside the 99% prediction interval of the earlier periods. Amounts that
    cannot be negative are compared by their square roots, since larger ones vary more. It takes three earlier
    periods.

    Args:
        periods: A row for each ``reviewer`` and ``start``, with a column for each figure.
        measures: The columns to judge. By default every numeric one.

    Returns:
        A row for each reviewer and ``measure``: the newest ``value``; the ``usual`` (median), ``lowest`` and
        ``highest`` of the ``earlier`` periods; and the ``movement``, which is ``ordinary``, ``unusually
        high``, ``unusually low``, ``not known yet`` or ``too little history``.

    Example:
        >>> weeks = pl.DataFrame({"reviewer": "bot", "start": range(5), "reviews": [40, 44, 38, 42, 3]})
        >>> daydream.ordinary_movement(weeks).select("value", "usual", "movement").row(0)
        (3.0, 41.0, 'unusually low')
    """
    numeric = [name for name, kind in periods.schema.items() if kind.is_numeric() and name != "start"]
    for name in ("reviewer", "start", *(measures or ())):
        if name not in periods.columns:
            raise unknown_name("column of the periods called", name, periods.columns)
    rows = []
    for (reviewer,), own in periods.sort("reviewer", "start").group_by("reviewer", maintain_order=True):
        for name in measures or numeric:
            values = own[name].cast(NUMBER).fill_nan(None)
            value, before = values[-1], values[:-1].drop_nulls()
            if value is not None or len(before):
                movement = _movement(value, before, is_count=own.schema[name].is_integer())
                rows.append(
                    (
                        reviewer,
                        name,
                        value,
                        before.median(),
                        before.min(),
                        before.max(),
                        len(before),
                        movement,
                    )
                )
    return pl.DataFrame(rows, schema=_MOVEMENT, orient="row")


def _movement(value: float | None, before: pl.Series, *, is_count: bool) -> str:
    if value is None:
        return NOT_KNOWN
    if len(before) < _FEWEST_PERIODS:
        return TOO_LITTLE
    values = np.append(before.to_numpy(), value)
    if values.min() >= 0:
        values = np.sqrt(values)
    earlier, count = values[:-1], len(before)
    # Periods that happened to agree do not make the next one certain. The root of a count varies by at least
    # a half, and any other figure is given a twentieth of its level.
    spread = max(earlier.std(ddof=1), 0.5 if is_count else abs(earlier.mean()) / 40)
    reach = t_quantile(count - 1, 1 - _ALARM / 2) * spread * np.sqrt(1 + 1 / count)
    gap = values[-1] - earlier.mean()
    return ORDINARY if abs(gap) <= reach else HIGH if gap > 0 else LOW
