"""Estimates of what a change did to each metric, before any verdict."""

from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np

from daydream.analysis.comparing.outcome_rows import per_case
from daydream.analysis.metric_values import Measure
from daydream.analysis.metrics import ACTED_ON_PER_CASE, Metric
from daydream.analysis.stats.design import SIZE, SIZES, Covariates, Design, distinct, overlap, plan
from daydream.analysis.stats.intervals import (
    MIN_CASES,
    Codes,
    Estimate,
    Flags,
    Floats,
    binary_allowance,
    is_binary,
)
from daydream.analysis.stats.paired import Pairs, paired_estimate
from daydream.analysis.stats.regression import USUAL_LIKENESS, Regression, sizes_differ

REPEATS = "repeats"


@dataclass(frozen=True)
class Side:
    value: float | None
    cases: int
    """The cases that the comparison rests on."""
    scored: int
    unscored: int
    unjudged: int
    stale: int
    """Those of the unjudged that were scored against other gold."""


@dataclass(frozen=True)
class Effect:
    """What is known of one metric. ``estimate`` is None when there is too little to go on."""

    metric: Metric
    judge: str | None
    design: str
    baseline: Side
    candidate: Side
    estimate: Estimate | None
    extremes: tuple[float, float]
    """The lowest and highest value that an unscored run could have had."""
    confounders: tuple[str, ...] = ()
    companions: tuple[str, ...] = ()
    unpaired_cases: int | None = None
    adjusted_for: tuple[str, ...] = ()
    gap: dict[str, float] = field(default_factory=dict)
    """How much of the raw difference each thing adjusted for explains."""
    at_extremes: tuple[Estimate, ...] = ()
    """The estimates if the runs without a score had all favoured one side, and then the other."""

    @property
    def rule_based(self) -> bool:
        """Whether it is the offline judge's estimate, which describes wording."""
        return self.metric.basis == "rules"

    @property
    def mostly_unscored(self) -> bool:
        """What is left when most of a side's runs could not be scored is no sample of anything."""
        return any(side.unscored > side.scored for side in (self.baseline, self.candidate))

    @property
    def raw_difference(self) -> float | None:
        if self.baseline.value is None or self.candidate.value is None:
            return None
        return self.candidate.value - self.baseline.value


def _usable_size(size: Floats, treated: Flags) -> Floats | None:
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


class _Adjustment:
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
        self.names = (*factors, *[SIZE] * (size is not None))

    def regression_for(self, values: Floats) -> Regression | None:
        usual = self._regression(USUAL_LIKENESS)
        if not usual.usable:
            return None
        fitted = self._regression(usual.likeness(values))
        return fitted if fitted.usable else usual


class EffectEstimator:
    """Two sides, as rows of the runs. Metrics that the same runs have share the work of one design."""

    def __init__(self, covariates: Covariates, by: str, baseline: Codes, candidate: Codes) -> None:
        self._covariates, self._by, self._sides = covariates, by, (baseline, candidate)
        self._rows = np.concatenate(self._sides)
        self._whole = plan(covariates, by, self._sides)
        self._plans = {np.ones(len(self._rows), bool).tobytes(): self._whole}
        self._pairs: dict[bytes, Pairs] = {}
        self._adjustments: dict[tuple[bytes, bytes, bool], _Adjustment] = {}

    def _of(self, flags: Flags) -> tuple[Codes, Codes]:
        baseline, candidate = self._sides
        return baseline[flags[: len(baseline)]], candidate[flags[len(baseline) :]]

    def plan_for(self, measure: Measure) -> tuple[Design, Flags]:
        """The design for a metric, and which of the sides' runs have a value."""
        has = ~np.isnan(measure.numerator[self._rows])
        due = has | measure.unscored[self._rows]
        if (key := due.tobytes()) not in self._plans:
            self._plans[key] = plan(self._covariates, self._by, self._of(due), self._whole.design == "paired")
        return self._plans[key], has

    def pairs(self, chosen: Design, has: Flags) -> Pairs:
        if (key := has.tobytes() + repr(chosen.keys).encode()) not in self._pairs:
            self._pairs[key] = Pairs(self._covariates, chosen.keys, self._of(has))
        return self._pairs[key]

    def effect(self, measure: Measure) -> Effect:
        if measure.metric.name == ACTED_ON_PER_CASE:
            measure = per_case(measure, self._covariates.case, self._sides)
        effect = self._effect(measure)
        absent = (measure.unscored | measure.unjudged) & np.isnan(measure.numerator)
        if effect.estimate is None or not absent[self._rows].any():
            return effect
        filled = (self._filled(measure, absent, ends) for ends in (effect.extremes, effect.extremes[::-1]))
        estimates = (self._effect(supposed).estimate for supposed in filled)
        return replace(effect, at_extremes=tuple(estimate for estimate in estimates if estimate))

    def _filled(self, measure: Measure, absent: Flags, values: tuple[float, float]) -> Measure:
        """The measure with a value for each side's absent runs, which weigh as much as its usual run."""
        top, bottom = measure.numerator.copy(), measure.denominator.copy()
        for rows, value in zip(self._sides, values, strict=True):
            weight = bottom[rows][~np.isnan(top[rows])].mean()
            top[rows[absent[rows]]], bottom[rows[absent[rows]]] = value * weight, weight
        return replace(measure, numerator=top, denominator=bottom, unscored=np.zeros_like(absent))

    def _effect(self, measure: Measure) -> Effect:
        chosen, has = self.plan_for(measure)
        counts = has & (measure.denominator[self._rows] > 0)
        values = measure.numerator[self._rows[counts]] / measure.denominator[self._rows[counts]]
        seen = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
        bounds = measure.metric.bounds or seen
        extremes = min(bounds[0], seen[0]), max(bounds[1], seen[1])
        scale = extremes[1] - extremes[0] or abs(extremes[1]) or 1.0
        baseline, candidate = (
            self._side(measure, *rows)
            for rows in zip(self._sides, self._of(has), self._of(counts), strict=True)
        )
        effect = Effect(
            *(measure.metric, measure.judge, chosen.design, baseline, candidate, None),
            *(extremes, chosen.confounders, chosen.companions),
        )
        if chosen.design == "paired":
            effect = self._paired(effect, measure, self.pairs(chosen, has), scale)
        elif min(baseline.cases, candidate.cases) >= MIN_CASES:
            effect = self._adjusted(effect, measure, chosen, counts, scale)
        return replace(effect, estimate=None) if effect.mostly_unscored else effect

    def _side(self, measure: Measure, rows: Codes, scored: Codes, counted: Codes) -> Side:
        total = measure.denominator[counted].sum()
        return Side(
            float(measure.numerator[counted].sum() / total) if total else None,
            distinct(self._covariates.case[counted]),
            len(scored),
            int(measure.unscored[rows].sum()),
            int(measure.unjudged[rows].sum()),
            0 if measure.stale is None else int(measure.stale[rows].sum()),
        )

    def _paired(self, effect: Effect, measure: Measure, pairs: Pairs, scale: float) -> Effect:
        totals = pairs.totals(measure)
        baseline, candidate = (
            replace(
                side, cases=len(top), value=float(top.sum() / bottom.sum()) if bottom.any() else side.value
            )
            for side, top, bottom in zip(
                (effect.baseline, effect.candidate), totals[::2], totals[1::2], strict=True
            )
        )
        estimate = paired_estimate(totals, scale)
        return replace(
            effect, baseline=baseline, candidate=candidate, estimate=estimate, unpaired_cases=pairs.unpaired
        )

    def _adjusted(
        self, effect: Effect, measure: Measure, chosen: Design, counts: Flags, scale: float
    ) -> Effect:
        rows = self._rows[counts]
        sizes = measure.denominator[rows]
        values = measure.numerator[rows] / sizes
        with_size = not {self._by, measure.metric.name} & set(SIZES)
        key = (counts.tobytes(), sizes.tobytes() if measure.metric.pooled else b"", with_size)
        if key not in self._adjustments:
            treated = (np.arange(len(counts)) >= len(self._sides[0]))[counts]
            self._adjustments[key] = _Adjustment(
                treated,
                self._covariates.case[rows],
                {name: codes[rows] for name, codes in chosen.factors.items()},
                _usable_size(self._covariates.size[rows], treated) if with_size else None,
                sizes if measure.metric.pooled else None,
            )
        adjustment = self._adjustments[key]
        confounders = (*chosen.confounders, *adjustment.tangled)
        effect = replace(effect, adjusted_for=adjustment.names, confounders=confounders)
        if (regression := adjustment.regression_for(values)) is None:
            return effect
        difference, variance, degrees = regression.fit(values)
        cases = effect.baseline.cases, effect.candidate.cases
        if measure.metric.unit != "count" and is_binary(values):
            variance += binary_allowance(*cases)
        estimate = Estimate.of(difference, variance, degrees, min(cases), scale)
        gap = regression.explain(values, difference)
        gap[REPEATS] = (effect.raw_difference or 0) - difference - sum(gap.values())
        return replace(effect, estimate=estimate, gap=gap)
