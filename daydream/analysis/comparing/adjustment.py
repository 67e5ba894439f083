"""Everything that sides on different cases are adjusted for: the mix of work, then time and people."""

from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np

from daydream.analysis.comparing.ordinary import Calendar, OrdinaryMoves, QuietEra
from daydream.analysis.stats.bundles import MANY_RUNS, Bundles
from daydream.analysis.stats.design import SIZE, Covariates, Design, distinct, overlap
from daydream.analysis.stats.intervals import MIN_CASES, Codes, Flags, Floats
from daydream.analysis.stats.movement import MovementModel, Step
from daydream.analysis.stats.regression import USUAL_LIKENESS, Regression, sizes_differ

TIME, AUTHORS = "time", "authors"
_MOSTLY = 0.8


def usable_size(size: Floats, treated: Flags) -> Floats | None:
    """The sizes, unless they are all equal or only one side recorded them."""
    known = [float((~np.isnan(size[side])).mean()) for side in (treated, ~treated)]
    if not min(known) or abs(known[0] - known[1]) > 0.5 or np.nanmax(size) == np.nanmin(size):
        return None
    return size


def _apart(first: Floats, second: Floats) -> bool:
    """Whether the sides share no size, and are too unlike for the slope within each to bridge the gap."""
    smaller, larger = sorted((side[~np.isnan(side)] for side in (first, second)), key=np.mean)
    if smaller.max() >= larger.min():
        return False
    return bool(larger.mean() - smaller.mean() > np.log(2) or np.ptp(smaller) == np.ptp(larger) == 0)


@dataclass(frozen=True)
class Fit:
    difference: float
    variance: float
    degrees_of_freedom: float
    gap: dict[str, float]
    """How much of the raw difference each factor accounts for."""
    residuals: Floats


class Adjustment:
    """As many of the factors as these runs can separate from the change. The rest are ``tangled`` with it."""

    def __init__(
        self,
        treated: Flags,
        case: Codes,
        factors: dict[str, Codes],
        size: Floats | None,
        counts: Floats | None,
    ) -> None:
        self.tangled: list[str] = []
        if size is not None and _apart(size[treated], size[~treated]):
            self.tangled, size = [SIZE], None
        bent = size is not None and sizes_differ(size, treated, case)
        self._bundles = None
        if len(case) > MANY_RUNS:
            self._bundles = bundles = Bundles(treated, case, factors, size, counts)
            treated, case, factors = bundles.treated, bundles.cluster, bundles.factors
            size, counts = bundles.size, bundles.counts
        while True:
            self._regression = cache(partial(Regression, treated, case, factors, size, counts, bent=bent))
            if self._regression(USUAL_LIKENESS).usable:
                break
            if bent:
                bent = False
                continue
            left = {name: overlap(codes[~treated], codes[treated]) for name, codes in factors.items()}
            least = min(left, key=left.__getitem__, default=None)
            # With plenty of overlap and few cases, the trouble is the lack of cases.
            if least is None or (left[least] > 0.25 and distinct(case) < 4 * MIN_CASES):
                break
            self.tangled.append(least)
            factors = {name: codes for name, codes in factors.items() if name != least}
        self.names = tuple(factors) if size is None else (*factors, SIZE)

    def fit(self, values: Floats) -> Fit | None:
        """None when the runs cannot show the estimate's noise."""
        regression = self._regression(USUAL_LIKENESS)
        if not regression.usable:
            return None
        rows = self._bundles.means(values) if self._bundles else values
        if (reweighted := self._regression(regression.likeness(rows))).usable:
            regression = reweighted
        difference, variance, degrees = regression.fit(rows)
        gap, residuals = regression.explain(rows, difference)
        if self._bundles:
            residuals = values - (rows - residuals)[self._bundles.of_run]
        return Fit(difference, variance, degrees, gap, residuals)


@dataclass(frozen=True)
class Allowance:
    """What time and people do to one measure's estimate."""

    step: Step | None
    ordinary: OrdinaryMoves | None


class TimeAndPeople:
    """The dates and authors of the runs that two sides are compared on, as far as both sides have them."""

    def __init__(
        self, known: Covariates, chosen: Design, by: str, rows: Codes, treated: Flags, counts: Floats | None
    ) -> None:
        self._treated, self._counts, self._case = treated, counts, known.case[rows]
        self._concurrent = chosen.design == "concurrent"
        day, author = known.day[rows], known.author[rows]
        self._day: Floats | None = None
        self._author: Codes | None = None
        if self._on_both_sides(~np.isnan(day), _MOSTLY) and np.nanmax(day) > np.nanmin(day):
            # The few runs without a date are put in the middle of their side.
            middles = np.where(treated, np.nanmean(day[treated]), np.nanmean(day[~treated]))
            self._day = np.where(np.isnan(day), middles, day)
        # One name on each side is no mix of people: it is the bot's own, or the very thing compared.
        if by != "author" and self._on_both_sides(author > 0, 0.5):
            several = max(distinct(author[side]) for side in (treated, ~treated)) > 1
            self._author = author if several else None
        recorded = {TIME: self._day is not None, AUTHORS: self._author is not None}
        self.allowed_for = tuple(name for name, has in recorded.items() if has)
        self.unchecked: tuple[str, ...] = ()
        if not known.replayed[rows].all():
            lacks = {TIME: self._day is None, AUTHORS: not self._on_both_sides(author > 0, 0.5)}
            self.unchecked = tuple(name for name, lacking in lacks.items() if lacking)

    def _on_both_sides(self, flags: Flags, share: float) -> bool:
        return bool(min(flags[self._treated].mean(), flags[~self._treated].mean()) >= share)

    @property
    def drifting(self) -> bool:
        """Whether one side ran before the other."""
        return self._day is not None and not self._concurrent

    @cached_property
    def _model(self) -> MovementModel | None:
        if not self.drifting and self._author is None:
            return None
        layout = (self._treated, self._case, self._day, self._author, self._counts)
        return MovementModel(*layout, drifting=self.drifting)

    @cached_property
    def _calendar(self) -> Calendar:
        assert self._day is not None
        return Calendar(self._day, self._case, self._treated, self._counts)

    def allowance(self, residuals: Floats, others: list[QuietEra]) -> Allowance:
        """``residuals`` are what the regression left, and ``others`` the history's other eras."""
        if self._model is None:
            return Allowance(None, None)
        if self._day is None or not self.drifting:
            return Allowance(self._model.step(residuals), None)
        elsewhere = np.sum([era.log_likelihood for era in others], axis=0) if others else None
        sides = self._calendar.weeks(residuals)
        ordinary = OrdinaryMoves.of(sides, [era.weeks for era in others])
        return Allowance(self._model.step(residuals, elsewhere), ordinary)
