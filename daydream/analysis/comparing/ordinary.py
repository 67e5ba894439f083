"""What the quiet stretches of a history say about how much a measure moves when nothing is changed."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from daydream.analysis.metric_values import Measure
from daydream.analysis.stats.design import SETTINGS, Covariates, dense, distinct
from daydream.analysis.stats.intervals import MIN_CASES, Codes, Flags, Floats
from daydream.analysis.stats.movement import WEEK, MovementModel

_MOST_ERAS, _FEWEST_CASES, _SHORTEST_DAYS = 8, 20, 2 * WEEK
_LONGEST_STRETCH = 6


@dataclass(frozen=True)
class Weeks:
    """An unchanged set-up, week by week: the summed residuals, their weight, and the number of cases."""

    sums: Floats
    weights: Floats
    cases: Floats

    def moves(self, length: int) -> Floats:
        """At each week's end, the mean of the next ``length`` weeks less the mean of the last."""
        if len(self.sums) < 2 * length:
            return np.empty(0)
        sums, weights, cases = (
            np.convolve(part, np.ones(length), "valid") for part in (self.sums, self.weights, self.cases)
        )
        means = np.where(cases >= MIN_CASES, sums / np.maximum(weights, 1e-12), np.nan)
        moves = means[length:] - means[:-length]
        return np.asarray(moves[~np.isnan(moves)])


class Calendar:
    """The week of each run, counted from the start of its side. ``counts`` weigh a pooled rate's runs."""

    def __init__(self, day: Floats, case: Codes, treated: Flags, counts: Floats | None) -> None:
        self._counts, self._week = counts, np.zeros(len(day), np.intp)
        self._ends = [0]
        for side in filter(np.any, (~treated, treated)):
            self._week[side] = self._ends[-1] + ((day[side] - day[side].min()) / WEEK).astype(np.intp)
            self._ends.append(int(self._week[side].max()) + 1)
        self._weights = np.bincount(self._week, counts).astype(float)
        self._cases = np.bincount(self._week, 1 / np.bincount(case)[case]).astype(float)

    def weeks(self, residuals: Floats) -> list[Weeks]:
        """One for each side."""
        sums = np.bincount(self._week, residuals if self._counts is None else residuals * self._counts)
        parts = (sums.astype(float), self._weights, self._cases)
        return [Weeks(*(part[start:end] for part in parts)) for start, end in pairwise(self._ends)]


@dataclass(frozen=True)
class OrdinaryMoves:
    """Differences between neighbouring stretches of ``weeks`` weeks, at dates when nothing was changed."""

    weeks: int
    moves: tuple[float, ...]

    @classmethod
    def of(cls, sides: list[Weeks], others: list[Weeks]) -> "OrdinaryMoves | None":
        """Stretches are as long as the shorter side, or else as long as still gives a few of them."""
        longest = min(_LONGEST_STRETCH, *(len(side.sums) for side in sides))
        for length in range(longest, 0, -1):
            moves = np.concatenate([era.moves(length) for era in (*sides, *others)])
            if len(moves) >= 4:
                return cls(length, tuple(map(float, moves)))
        return None

    @property
    def reach(self) -> float:
        """The size that nineteen in twenty of them stay within."""
        return float(np.quantile(np.abs(self.moves), 0.95, method="higher"))


@dataclass(frozen=True)
class QuietEra:
    log_likelihood: Floats
    """How well each size of movement fits it."""
    weeks: Weeks


def net_of_mix(values: Floats, kind: Codes, size: Floats, weights: Floats) -> Floats:
    """The values less what their kind (such as repository and mode) and their size account for."""
    known = ~np.isnan(size)
    size = np.where(known, size, size[known].mean() if known.any() else 0)
    total = np.maximum(np.bincount(kind, weights), 1e-12)
    values, size = (part - (np.bincount(kind, part * weights) / total)[kind] for part in (values, size))
    slope = float((weights * size) @ values) / max(float(weights @ size**2), 1e-9)
    return np.asarray(values - slope * size)


class QuietEras:
    """A history's eras of one unchanged set-up. Each is fitted once, whichever changes ask about it."""

    def __init__(self, covariates: Covariates, measures: list[Measure]) -> None:
        self._covariates = covariates
        self._measures = {(measure.metric.name, measure.judge): measure for measure in measures}
        self._fitted: dict[tuple[str, int], QuietEra | None] = {}
        self._layouts: dict[int, tuple[bytes, Codes, MovementModel, Calendar]] = {}

    @cached_property
    def _era(self) -> Codes:
        return dense(*(self._covariates.labels[name] for name in SETTINGS))

    @cached_property
    def _rows(self) -> dict[int, Codes]:
        """The dated runs of each era that is long enough to learn from."""
        day = self._covariates.day
        dated = np.flatnonzero(~np.isnan(day))
        dated = dated[np.argsort(self._era[dated], kind="stable")]
        eras = np.split(dated, np.flatnonzero(np.diff(self._era[dated])) + 1)
        return {
            int(self._era[rows[0]]): rows
            for rows in eras
            if len(rows) >= _FEWEST_CASES and np.ptp(day[rows]) >= _SHORTEST_DAYS
        }

    def beside(self, compared: Codes) -> list[int]:
        """The same reviewer's eras that have none of these runs, the nearest in time first."""
        day, reviewer = self._covariates.day, self._covariates.labels["reviewer"]
        taken, reviewers = (np.flatnonzero(np.bincount(codes[compared])) for codes in (self._era, reviewer))
        others = [
            era for era, rows in self._rows.items() if era not in taken and reviewer[rows[0]] in reviewers
        ]
        middle = np.nanmean(day[compared])
        return sorted(others, key=lambda era: abs(day[self._rows[era]].mean() - middle))[:_MOST_ERAS]

    def fitted(self, measure: Measure, eras: list[int]) -> list[QuietEra]:
        own = self._measures.get((measure.metric.name, measure.judge))
        if own is None:
            return []
        for era in eras:
            if (own.metric.name, era) not in self._fitted:
                self._fitted[own.metric.name, era] = self._fit(own, era)
        return [found for era in eras if (found := self._fitted[own.metric.name, era])]

    def _fit(self, measure: Measure, era: int) -> QuietEra | None:
        known, rows = self._covariates, self._rows[era]
        has = ~np.isnan(measure.numerator[rows]) & (measure.denominator[rows] > 0)
        rows = rows[has]
        if len(rows) < _FEWEST_CASES or distinct(known.case[rows]) < _FEWEST_CASES:
            return None
        weights = measure.denominator[rows]
        counts = weights if measure.metric.pooled else None
        key = has.tobytes() + (b"" if counts is None else counts.tobytes())
        if era not in self._layouts or self._layouts[era][0] != key:  # most metrics have the same runs
            day, case, author = known.day[rows], known.case[rows], known.author[rows]
            one_side = np.zeros(len(rows), bool)
            self._layouts[era] = (
                key,
                dense(known.labels["tenant"][rows], known.labels["mode"][rows]),
                MovementModel(one_side, case, day, author if author.any() else None, counts),
                Calendar(day, case, one_side, counts),
            )
        _, kind, model, calendar = self._layouts[era]
        values = measure.numerator[rows] / weights
        residuals = net_of_mix(values, kind, known.size[rows], weights)
        if residuals.std() <= 1e-9 * np.abs(values).max():
            return None
        fit = model.log_likelihood(residuals)
        return None if fit is None else QuietEra(fit, calendar.weeks(residuals)[0])
