"""Simulated histories with dates and authors, for benchmarks/calibration.py."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class PullRequests:
    day: np.ndarray
    closed: np.ndarray
    author: np.ndarray
    treated: np.ndarray
    numerator: np.ndarray
    denominator: np.ndarray
    unsettled: np.ndarray | None


@dataclass(frozen=True)
class Timeline:
    """Pull requests over some weeks, with a change in the middle. Sizes are in standard deviations."""

    cases: int = 400
    weeks: int = 12
    effect: float = 0.0
    drift: float = 0.0
    """A steady rise over the whole period."""
    shocks: float = 0.0
    """Each week's shock, which is correlated 0.5 with the last."""
    authors: float = 0.0
    """How much 20 authors differ. Their shares of the work are drawn anew for each side."""
    pooled: bool = False
    """The measure is the share of findings acted on, in which one standard deviation is 0.3."""
    per_case: bool = False
    """The measure is the number of findings acted on in a pull request. One review in four is clean."""
    days_open: float = 0.0
    """The median time to close. Slow pull requests are acted on more, and open ones have no outcome."""
    closing_dates: bool = True
    concurrent: bool = False
    """The sides run at once, and the candidate's share grows from a tenth to nine tenths."""
    looks: int = 1
    """The verdict is read after each of this many last weeks."""

    @property
    def metric(self):
        return "acted_on_per_case" if self.per_case else "acted_on_rate" if self.pooled else "score"

    def pull_requests(self, random):
        days = 7 * self.weeks
        day = np.sort(random.uniform(0, days, self.cases))
        treated = random.random(self.cases) < 0.1 + 0.8 * day / days if self.concurrent else day >= days / 2
        weekly = random.normal(size=self.weeks)
        for week in range(1, self.weeks):
            weekly[week] = 0.5 * weekly[week - 1] + np.sqrt(0.75) * weekly[week]
        level = self.effect * treated + self.drift * (day / days - 0.5)
        level += self.shocks * weekly[(day // 7).astype(int)]
        author = np.zeros(self.cases, np.intp)
        if self.authors:
            before, after = (random.choice(20, self.cases, p=mix) for mix in random.dirichlet([0.5] * 20, 2))
            author = 1 + np.where(treated, after, before)
            level += random.normal(0, self.authors, 21)[author]
        unknown = np.full(self.cases, np.nan)
        if not self.pooled:
            values = level + random.normal(size=self.cases)
            return PullRequests(day, unknown, author, treated, values, np.ones(self.cases), None)

        slowness = random.normal(size=self.cases)
        closed = day + self.days_open * np.exp(1.2 * slowness)
        chance = (0.45 + 0.3 * level + (0.2 * slowness if self.days_open else 0)).clip(0.02, 0.98)
        findings = random.geometric(1 / 4, self.cases)
        acted = random.binomial(findings, random.beta(8 * chance, 8 * (1 - chance)))
        settled = closed <= days
        closed = np.where(settled, closed, np.nan) if self.days_open and self.closing_dates else unknown
        if self.per_case:
            clean = random.random(self.cases) < 0.25
            values = np.where(clean, 0, np.where(settled, acted, np.nan))
            unsettled = np.where(clean, np.nan, 1.0 - settled)
            return PullRequests(day, closed, author, treated, values, np.ones(self.cases), unsettled)
        return PullRequests(day, closed, author, treated, acted * settled, findings * settled, 1.0 - settled)


_MEANS = {
    "Nothing else": Timeline(),
    "Steady drift of 0.5": Timeline(drift=0.5),
    "Weekly shocks of 0.25": Timeline(shocks=0.25),
    "A new mix of authors": Timeline(authors=0.5),
    "12 weekly looks": Timeline(cases=600, weeks=24, looks=12),
    "Planted +0.8": Timeline(effect=0.8),
    "Planted +0.8, weekly shocks": Timeline(effect=0.8, shocks=0.25),
    "Planted +0.4": Timeline(effect=0.4),
    "Concurrent, drift of 1, 12 weekly looks": Timeline(concurrent=True, drift=1, looks=12),
    "Concurrent, planted +0.4": Timeline(concurrent=True, effect=0.4),
    "Harder: steady drift of 1": Timeline(drift=1),
    "Harder: drift, shocks and authors together": Timeline(drift=0.5, shocks=0.25, authors=0.5),
    "Harder: weekly shocks and 12 weekly looks": Timeline(cases=600, weeks=24, shocks=0.25, looks=12),
}
_UNSETTLED = Timeline(cases=2000, pooled=True, days_open=5)
TIMELINES = {
    **{f"{name}, mean": timeline for name, timeline in _MEANS.items()},
    **{f"{name}, pooled rate": replace(timeline, pooled=True) for name, timeline in _MEANS.items()},
    "Unsettled outcomes, pooled rate": _UNSETTLED,
    "Unsettled outcomes without closing dates, pooled rate": replace(_UNSETTLED, closing_dates=False),
    "Unsettled outcomes, per pull request": replace(_UNSETTLED, per_case=True),
}
