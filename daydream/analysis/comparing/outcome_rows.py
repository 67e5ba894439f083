"""Which runs take part in a comparison of outcomes, and how much each of them counts.

Outcomes arrive late, and not at random: of last week's pull requests, only those that closed quickly have
settled. Set against an older era in which all have settled, they would show a change where there is none.
"""

from dataclasses import dataclass, replace

import numpy as np

from daydream.analysis.metric_values import Measure
from daydream.analysis.stats.design import Covariates, distinct
from daydream.analysis.stats.intervals import MIN_CASES, Codes, Flags, Floats

_NEGLIGIBLE = 0.02
"""Outcomes are left as they are when no more than this share of a side can still be waiting."""
_MORE_WAITING, _FEWEST_WAITING = 0.05, 2.0


@dataclass(frozen=True)
class Maturity:
    """How outcomes were made comparable between an older and a younger side."""

    left_out: int
    """The cases that have an outcome, and were left out all the same."""
    days: float | None = None
    """Only cases that closed within this many days, and had that long, count. None without ``closed_at``."""
    too_young: bool = False
    """Whether too few cases would be left, so that none was left out and age confounds the comparison."""


def matured(
    measure: Measure, known: Covariates, sides: tuple[Codes, Codes]
) -> tuple[Measure, Maturity | None]:
    """The measure without the cases whose outcomes cannot be compared between a before and an after."""
    assert measure.unsettled is not None
    rows = np.concatenate(sides)
    case = np.unique(known.case[rows], return_inverse=True)[1]
    opened, closed = np.full((2, case.max() + 1), np.nan)
    np.fmin.at(opened, case, known.day[rows])
    np.fmax.at(closed, case, known.closed[rows])
    commented = ~np.isnan(measure.unsettled[rows])
    with np.errstate(invalid="ignore"):
        waiting = np.bincount(case, np.nan_to_num(measure.unsettled[rows])) / np.bincount(case, commented)
    members = [np.bincount(part, minlength=len(opened)) > 0 for part in np.split(case, [len(sides[0])])]

    days, settled, lasted = None, waiting < 1, (closed - opened).clip(0)
    if all(2 * (side & settled & ~np.isnan(lasted)).sum() > (side & settled).sum() for side in members):
        keep, days = _closed_in_time(known.now - opened, lasted, members)
    else:
        keep = _before_the_backlog(opened, waiting, members)
    counted = ~np.isnan(measure.numerator[rows]) & (measure.denominator[rows] > 0)
    lost = counted & ~keep[case]
    if not lost.any():
        return measure, None
    left = np.split(np.where(counted & ~lost, case, -1), [len(sides[0])])
    if min(distinct(side[side >= 0]) for side in left) < MIN_CASES:
        return measure, Maturity(0, days, too_young=True)
    numerator, unsettled = measure.numerator.copy(), measure.unsettled.copy()
    numerator[rows[~keep[case]]] = unsettled[rows[~keep[case]]] = np.nan
    return replace(measure, numerator=numerator, unsettled=unsettled), Maturity(distinct(case[lost]), days)


def _closed_in_time(age: Floats, lasted: Floats, members: list[Flags]) -> tuple[Flags, float | None]:
    """Keep the cases that closed within some time and are at least that old: the time that keeps most."""
    durations = np.sort(lasted[~np.isnan(lasted)])
    slower = 1 - np.searchsorted(durations, np.nan_to_num(age), side="right") / len(durations)
    if max(slower[side].mean() for side in members) <= _NEGLIGIBLE:
        return ~np.isnan(lasted), None

    def noise(days: float) -> float:
        kept = (lasted <= days) & (age >= days)
        return sum(1 / max(int((kept & side).sum()), 0.1) for side in members)

    days = float(min(np.ceil(24 * np.quantile(durations, np.linspace(0.2, 1, 17))) / 24, key=noise))
    return (lasted <= days) & (age >= days), days


def _before_the_backlog(opened: Floats, waiting: Floats, members: list[Flags]) -> Flags:
    """Without closing dates: leave out the latest stretch in which more findings wait than used to."""
    commented = ~np.isnan(waiting) & ~np.isnan(opened)
    if not all((side & commented).any() for side in members):
        return np.ones(len(opened), bool)
    older = min(members, key=lambda side: opened[side & commented].max())
    usual = waiting[older & commented].mean()
    newest_first = np.flatnonzero(commented)[np.argsort(-opened[commented], kind="stable")]
    excess = np.cumsum(waiting[newest_first] - usual - _MORE_WAITING)
    # Where many findings never settle, their share wanders by chance, and the backlog must stand out.
    chance = 2 * waiting[older & commented].std() * np.sqrt(excess.argmax() + 1)
    if excess.max() < max(_FEWEST_WAITING, chance):
        return np.ones(len(opened), bool)
    return np.asarray(~(opened >= opened[newest_first[excess.argmax()]]))


def per_case(measure: Measure, case: Codes, sides: tuple[Codes, Codes]) -> Measure:
    """A count per pull request: on each side, a case's reviews share a denominator of one.

    A clean review is known at once, while one with findings waits for an answer. So that clean cases do
    not crowd out the others, they count only as much as the share of the others that was answered.
    """
    assert measure.unsettled is not None
    denominator = np.zeros(len(case))
    for rows in sides:
        known, commented = ~np.isnan(measure.numerator[rows]), ~np.isnan(measure.unsettled[rows])
        index = np.unique(case[rows], return_inverse=True)[1]
        has_findings, has_answer = (np.bincount(index, flags) > 0 for flags in (commented, commented & known))
        answered = has_answer.sum() / has_findings.sum() if has_findings.any() else 1.0
        weight = np.where(has_findings, has_answer, answered)
        denominator[rows] = known * (weight / np.maximum(np.bincount(index, known), 1))[index]
    numerator = np.where(denominator > 0, measure.numerator, np.nan)
    return replace(measure, numerator=numerator, denominator=denominator)
