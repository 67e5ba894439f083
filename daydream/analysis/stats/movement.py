"""How much a measure moves by itself, and the step at a change once that is allowed for.

Pull requests are not independent draws. This is a linear mixed model in which a case's value is its side's
level, plus its author's habit, plus that author's day, plus the week's shock, plus a slow drift, plus noise.
The sizes of those parts are not known, and a short history says little about them. So the step is estimated
under each of a grid of sizes, and the estimates are averaged by how well each size fits the history
(restricted likelihood) and how usual it is (the priors below).

Cases are summed into authors and periods first, so the matrices have a row per period at any number of runs.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from daydream.analysis.stats.design import dense
from daydream.analysis.stats.intervals import Codes, Flags, Floats

WEEK = 7.0
_QUARTER = 12 * WEEK

# Each size is a variance, as a multiple of the noise of one pull request. After it comes its prior weight.
_AUTHORS = np.array([(0.0, 4), (0.05, 3), (0.2, 3), (0.6, 1), (2.0, 0.2)])
_BURSTS = np.array([(0.0, 6), (0.1, 3), (0.3, 2), (1.0, 0.5), (3.0, 0.1)])
_SHOCKS = np.array([(0.0, 4), (0.005, 2), (0.015, 2), (0.04, 2), (0.1, 1), (0.3, 0.3), (1.0, 0.05)])
_DRIFTS = np.array(
    [
        # Over twelve weeks: the variance of a random walk, that of a steady slope, and the weight.
        (0.0, 0.0, 1),
        (0.01, 0.01, 1),
        (0.05, 0.05, 1),
        (0.01, 0.3, 2.5),
        (0.2, 0.2, 1),
        (0.02, 1.5, 1.2),
        (1.0, 1.0, 0.2),
        (0.2, 10.0, 0.1),
        (5.0, 5.0, 0.02),
    ]
)
_SHOCK_DAYS = 10.0
"""How long a shock lasts: a week's shock is correlated about 0.5 with the week's before."""
_OWN_PERIODS = 12
"""This many periods on each side of the change stand alone. Further away they are merged, more and more."""
_MOST_AUTHORS = 1000
_SLIGHT = 0.25
"""A correction under this many standard errors widens the interval instead, so that in a calm history the
difference stays the one that a reader can work out by hand."""
_LIKENESS_OF_REVIEWS, _LIKENESS_OF_FINDINGS = 0.5, 0.3


@dataclass(frozen=True)
class Step:
    """What allowing for time and people does to a plain difference between the sides."""

    correction: float
    """To be added to the difference."""
    variance: float
    independent_variance: float
    """The variance if pull requests were independent."""


@dataclass(frozen=True)
class _Periods:
    """The mean of each period on each side, net of authors, and what is known of its noise."""

    means: Floats
    covariance: Floats
    """In units of the noise's variance."""
    squares: float
    """The sum of squares that is left within the periods."""


def _weights(log_likelihood: Floats, prior: Floats) -> Floats:
    weights = np.exp(log_likelihood - log_likelihood.max()) * prior
    return np.asarray(weights / weights.sum())


class _Authors:
    """Bursts of work, explained by a level for each period and a random effect for each author.

    Every result has a row for each of the ``sizes`` that the authors' effects may have.
    """

    def __init__(self, weight: Floats, author: Codes, cell: Codes, sizes: Floats, determinant: float) -> None:
        self._weight, self._author, self._cell = weight, author, cell
        cells, writers = int(cell.max()) + 1, int(author.max()) + 1
        self._table = table = np.bincount(author * cells + cell, weight, writers * cells).reshape(
            writers, cells
        )
        work = sizes[:, None] * table.sum(axis=1)
        self._shrink = sizes[:, None] / (1 + work)
        precision = np.diag(table.sum(axis=0)) - (table.T * self._shrink[:, None]) @ table
        self.covariance = np.linalg.inv(precision)
        self.determinant = determinant + np.log1p(work).sum(axis=1) + np.linalg.slogdet(precision)[1]

    def fit(self, means: Floats, squares: float) -> tuple[Floats, Floats]:
        """Each period's level, and the sum of squares that is left. ``squares`` is that within bursts."""
        weighted = self._weight * means
        totals = np.bincount(self._author, weighted)
        score = np.bincount(self._cell, weighted) - (self._shrink * totals) @ self._table
        levels = np.einsum("gij,gj->gi", self.covariance, score)
        left = squares + weighted @ means - self._shrink @ totals**2 - (levels * score).sum(axis=1)
        return levels, np.maximum(left, 1e-12)


class MovementModel:
    """The layout of some runs in time and among authors, ready for any measure that they have.

    ``day`` is each run's time in days, and ``author`` its code, with 0 for unknown. Either may be None.
    ``counts`` are the denominators of a pooled rate. With ``drifting`` false the sides ran at the same
    time, so that only authors can set them apart.
    """

    def __init__(
        self,
        treated: Flags,
        case: Codes,
        day: Floats | None,
        author: Codes | None,
        counts: Floats | None,
        *,
        drifting: bool = True,
    ) -> None:
        self._case = dense(case, treated.astype(np.intp))
        self._counts = np.ones(len(case)) if counts is None else counts
        self._totals = np.bincount(self._case, self._counts)
        likeness = _LIKENESS_OF_REVIEWS if counts is None else _LIKENESS_OF_FINDINGS
        weight = self._totals / (1 + (self._totals - 1) * likeness)
        self._weight = weight / weight.mean()

        cases = len(weight)
        side, writer = np.zeros(cases, np.intp), np.zeros(cases, np.intp)
        side[self._case] = treated
        if author is not None:
            np.maximum.at(writer, self._case, author)
        self._side = side
        since = np.zeros(cases)
        if day is not None:
            since = np.full(cases, np.inf)
            np.minimum.at(since, self._case, day)
            since -= max(since[side == level].min() for level in (0, side.max()))

        # A burst is one author's cases of one day. Without dates, each case is one.
        date = np.arange(cases) if day is None else np.floor(since).astype(np.intp)
        self._burst = dense(writer, date - date.min(), side)
        self._burst_weight = np.bincount(self._burst, self._weight)
        self._bursts = _BURSTS if day is not None else _BURSTS[:1]
        self._authors = _AUTHORS if author is not None else _AUTHORS[:1]

        period, width = _periods(since if drifting else np.zeros(cases))
        cell = dense(period, side)
        self._cell_of, self._author_of = (self._per_burst(codes) for codes in (cell, _busiest(writer)))
        cell_side = np.zeros(cell.max() + 1)
        cell_side[cell] = side
        self._levels = np.column_stack([np.ones(len(cell_side)), cell_side][: 1 + bool(treated.any())])
        self._movements, self._prior = np.zeros((1, len(cell_side), len(cell_side))), np.ones(1)
        if day is not None and drifting:
            centres = np.bincount(cell, self._weight * since) / np.bincount(cell, self._weight)
            self._movements, self._prior = _movements(centres, np.bincount(cell, width) / np.bincount(cell))

    def _per_burst(self, codes: Codes) -> Codes:
        chosen = np.zeros(len(self._burst_weight), np.intp)
        chosen[self._burst] = codes
        return chosen

    def _of_cases(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self._case, values * self._counts) / self._totals)

    def _among_authors(self, burst: float, sizes: Floats) -> _Authors:
        weight = 1 / (1 / self._burst_weight + burst)
        determinant = float(np.log1p(burst * self._burst_weight).sum())
        return _Authors(weight, self._author_of, self._cell_of, sizes, determinant)

    @cached_property
    def _candidates(self) -> list[_Authors]:
        return [self._among_authors(burst, self._authors[:, 0]) for burst in self._bursts[:, 0]]

    def _periods_of(self, values: Floats) -> _Periods:
        """The periods at the expected sizes of authors and bursts, which the spread within periods shows."""
        means = np.bincount(self._burst, self._weight * values) / self._burst_weight
        squares = float(self._weight @ (values - means[self._burst]) ** 2)
        free = len(values) - len(self._levels)
        fits = [
            -(each.determinant + free * np.log(each.fit(means, squares)[1])) / 2 for each in self._candidates
        ]
        weights = _weights(np.array(fits), np.outer(self._bursts[:, 1], self._authors[:, 1]))
        burst, author = weights.sum(axis=1) @ self._bursts[:, 0], weights.sum(axis=0) @ self._authors[:, 0]
        chosen = self._among_authors(burst, np.array([author]))
        levels, left = chosen.fit(means, squares)
        return _Periods(levels[0], chosen.covariance[0], float(left[0]))

    def _fit(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """For each size of movement: its log likelihood, the last level's estimate, and its variance."""
        periods = self._periods_of(values)
        covariance = periods.covariance + self._movements
        columns = np.column_stack([self._levels, periods.means])
        gram = columns.T @ np.linalg.solve(covariance, columns)
        inverse, cross = np.linalg.inv(gram[:, :-1, :-1]), gram[:, :-1, -1]
        levels = np.einsum("gij,gj->gi", inverse, cross)
        free = len(values) - self._levels.shape[1]
        noise = np.maximum(periods.squares + gram[:, -1, -1] - (levels * cross).sum(axis=1), 1e-12) / free
        determinant = np.linalg.slogdet(covariance)[1] - np.linalg.slogdet(inverse)[1]
        return -(determinant + free * np.log(noise)) / 2, levels[:, -1], noise * inverse[:, -1, -1]

    def log_likelihood(self, residuals: Floats) -> Floats | None:
        """How well each size of movement fits runs in which nothing changed. None if they do not vary."""
        values = self._of_cases(residuals)
        spread = float(values.std())
        return self._fit(values / spread)[0] if spread else None

    def step(self, residuals: Floats, elsewhere: Floats | None = None) -> Step | None:
        """``residuals`` are what the regression left. ``elsewhere`` is the other eras' log likelihood."""
        values = self._of_cases(residuals)
        weight = np.bincount(self._side, self._weight)
        values = values - (np.bincount(self._side, self._weight * values) / weight)[self._side]
        noise = float(self._weight @ values**2) / (len(values) - 2)
        if not noise:
            return None
        fit, steps, variances = self._fit(values / np.sqrt(noise))
        weights = _weights(fit if elsewhere is None else fit + elsewhere, self._prior)
        step = float(weights @ steps)
        variance = float(weights @ (variances + (steps - step) ** 2))
        if abs(step) < _SLIGHT * np.sqrt(variance):
            step, variance = 0.0, variance + step**2
        return Step(step * noise**0.5, variance * noise, float((1 / weight).sum()) * noise)


def _busiest(author: Codes) -> Codes:
    """Codes from 0. Beyond the busiest authors, the rest count as one."""
    codes = dense(author)
    place = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
    return np.asarray(np.minimum(place, _MOST_AUTHORS)[codes])


def _periods(since: Floats) -> tuple[Codes, Floats]:
    """Each case's period, and its width in days. A short history is cut finer than into weeks."""
    days = float(np.clip(np.ceil(np.ptp(since) / 12), 1, WEEK))
    edges = np.arange(_OWN_PERIODS + 1) * days
    while edges[-1] <= np.abs(since).max():
        edges = np.append(edges, np.ceil(edges[-1] * 1.4))
    edges = np.concatenate([-edges[:0:-1], edges])
    period = np.searchsorted(edges, since, side="right") - 1
    return period, np.diff(edges)[period]


def _movements(centres: Floats, widths: Floats) -> tuple[Floats, Floats]:
    """The covariance between periods under each size of shock and of drift, and the prior of each."""
    apart = np.abs(centres[:, None] - centres)
    # A period longer than a week averages several shocks, and so moves less.
    calm = np.sqrt((2 * _SHOCK_DAYS + WEEK) / (2 * _SHOCK_DAYS + np.maximum(widths, WEEK)))
    shock = np.exp(-apart / _SHOCK_DAYS) * np.outer(calm, calm)
    walk = (np.abs(centres)[:, None] + np.abs(centres) - apart) / (2 * _QUARTER)
    slope = np.outer(centres, centres) / _QUARTER**2
    drifts = _DRIFTS[:, 0, None, None] * walk + _DRIFTS[:, 1, None, None] * slope
    movements = _SHOCKS[:, 0, None, None, None] * shock + drifts
    return movements.reshape(-1, *apart.shape), np.outer(_SHOCKS[:, 1], _DRIFTS[:, 2]).ravel()
