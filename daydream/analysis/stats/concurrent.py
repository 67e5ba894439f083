"""Sides that ran at the same time: whether they did, the periods to compare within, and repeated looks."""

import numpy as np

from daydream.analysis.stats.intervals import MIN_CASES, Codes, Floats

_MOST_PERIODS, _CASES_A_PERIOD = 24, 10
_GOLDEN = (5**0.5 - 1) / 2


def shared_time(day: Floats, case: Codes, sides: tuple[Codes, Codes]) -> tuple[float, float] | None:
    """The first and last day on which both sides were at work, or None if one mostly followed the other.

    In order of time, sides that run together keep taking turns. The number of turns measures how much of
    the comparison is left when only neighbours in time are compared. A fifth is enough.
    """
    firsts = []
    for rows in sides:
        dated = rows[~np.isnan(day[rows])]
        start = np.full(case.max() + 1, np.inf)
        np.minimum.at(start, case[dated], day[dated])
        firsts.append(start[np.isfinite(start)])
    before, after = map(len, firsts)
    if min(before, after) < MIN_CASES:
        return None
    if firsts[0].max() <= firsts[1].min() or firsts[1].max() <= firsts[0].min():
        return None
    # Cases of one moment, as in a table of dates without times, are mixed evenly.
    place = np.arange(before + after)
    in_order = np.lexsort((place * _GOLDEN % 1, np.concatenate(firsts))) >= before
    turns = int(np.count_nonzero(np.diff(in_order)))
    if turns < max(MIN_CASES + 1, 0.2 * 2 * before * after / (before + after)):
        return None
    first = max(float(np.nanmin(day[rows])) for rows in sides)
    last = min(float(np.nanmax(day[rows])) for rows in sides)
    return first // 1, last // 1 + 1


def periods(day: Floats, span: tuple[float, float], cases: int) -> Codes:
    """A code for each run's day or week within the span, or for longer periods where cases are few."""
    most = min(max(cases // _CASES_A_PERIOD, 1), _MOST_PERIODS)
    days = np.ceil((span[1] - span[0]) / most)
    length = days if days < 4 else 7 * np.ceil(days / 7)
    return np.asarray(np.nan_to_num((day - span[0]) // length).clip(0, most) + 1, np.intp)


def weekly_looks(days: float) -> float:
    """How many times a result may have been read by now, by someone who looks at once and then weekly."""
    return 1 + days / 7
