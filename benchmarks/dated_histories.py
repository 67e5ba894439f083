"""Simulated histories with dates and authors, for benchmarks/calibration.py."""

from dataclasses import dataclass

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
    days_open: float = 0.0
    """The median time to close. Slow pull requests are acted on more, and open ones have no outcome."""
    closing_dates: bool = True
    concurrent: bool = False
    """The sides run at once, and the candidate's share grows from a tenth to nine tenths."""
    looks: int = 1
    """The verdict is read after each of this many last weeks."""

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
            before, after = (random.choice(20, self.cases, p=mix) for mix in random.dirichlet([1] * 20, 2))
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
        return PullRequests(day, closed, author, treated, acted * settled, findings * settled, 1.0 - settled)
