"""Estimates of what a change did to each metric, before any verdict."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from daydream.analysis.comparing.adjustment import Adjustment, TimeAndPeople, usable_size
from daydream.analysis.comparing.ordinary import OrdinaryMoves, QuietEra, QuietEras
from daydream.analysis.comparing.outcome_rows import Maturity, matured, per_case
from daydream.analysis.metric_values import Measure
from daydream.analysis.metrics import ACTED_ON_PER_CASE, Metric
from daydream.analysis.stats.concurrent import weekly_looks
from daydream.analysis.stats.design import SIZES, Covariates, Design, distinct, plan
from daydream.analysis.stats.intervals import MIN_CASES, Codes, Estimate, Flags, binary_allowance, is_binary
from daydream.analysis.stats.paired import Pairs, paired_estimate

REPEATS, MOVEMENT, AGE = "repeats", "movement", "age"
OtherEras = Callable[[], tuple[QuietEras, list[int]]]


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
    allowed_for: tuple[str, ...] = ()
    """Which of time and authors the estimate allows for."""
    unchecked: tuple[str, ...] = ()
    """Which of them it should have allowed for, but the runs do not record."""
    ordinary: OrdinaryMoves | None = None
    maturity: Maturity | None = None
    drift_variance: float = 0.0
    """The part of the estimate's variance that comes from time and people, which more cases do not remove."""

    @property
    def rule_based(self) -> bool:
        """Whether it is the offline judge's estimate, which describes wording."""
        return self.metric.basis == "rules"

    @property
    def too_young(self) -> bool:
        """Whether all that confounds it is that one side's outcomes have had too little time."""
        return self.confounders == (AGE,)

    @property
    def mostly_unscored(self) -> bool:
        """What is left when most of a side's runs could not be scored is no sample of anything."""
        return any(side.unscored > side.scored for side in (self.baseline, self.candidate))

    @property
    def raw_difference(self) -> float | None:
        if self.baseline.value is None or self.candidate.value is None:
            return None
        return self.candidate.value - self.baseline.value


class EffectEstimator:
    """Two sides, as rows of the runs. Metrics that the same runs have share the work of one design."""

    def __init__(
        self,
        covariates: Covariates,
        by: str,
        baseline: Codes,
        candidate: Codes,
        history: OtherEras | None = None,
    ) -> None:
        """``history`` gives the other eras, and is asked only when one side ran before the other."""
        self._covariates, self._by, self._history = covariates, by, history
        self._sides = baseline, candidate
        self._whole = plan(covariates, by, self._sides)
        if span := self._whole.span:
            day = covariates.day
            baseline, candidate = (
                side[(day[side] >= span[0]) & (day[side] < span[1])] for side in self._sides
            )
            self._sides = baseline, candidate
            self._whole = plan(covariates, by, self._sides)
        self._rows = np.concatenate(self._sides)
        self._plans = {np.ones(len(self._rows), bool).tobytes(): self._whole}
        self._pairs: dict[bytes, Pairs] = {}
        self._adjustments: dict[tuple[bytes, bytes, bool], tuple[Adjustment, TimeAndPeople]] = {}

    @property
    def sides(self) -> tuple[Codes, Codes]:
        """The rows that are compared: for concurrent sides, those of the time that they shared."""
        return self._sides

    @property
    def design(self) -> str:
        return self._whole.design

    @cached_property
    def _other_eras(self) -> tuple[QuietEras, list[int]] | None:
        return self._history() if self._history else None

    def _elsewhere(self, measure: Measure) -> list[QuietEra]:
        return self._other_eras[0].fitted(measure, self._other_eras[1]) if self._other_eras else []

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
        maturity = None
        if measure.unsettled is not None and self._whole.design == "adjusted":
            measure, maturity = matured(measure, self._covariates, self._sides)
        if measure.metric.name == ACTED_ON_PER_CASE:
            measure = per_case(measure, self._covariates.case, self._sides)
        effect = replace(self._effect(measure), maturity=maturity)
        if maturity and maturity.too_young:
            effect = replace(effect, confounders=(*effect.confounders, AGE))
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
            metric=measure.metric,
            judge=measure.judge,
            design=chosen.design,
            baseline=baseline,
            candidate=candidate,
            estimate=None,
            extremes=extremes,
            confounders=chosen.confounders,
            companions=chosen.companions,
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
            known, weights = self._covariates, sizes if measure.metric.pooled else None
            factors = {name: codes[rows] for name, codes in chosen.factors.items()}
            size = usable_size(known.size[rows], treated) if with_size else None
            self._adjustments[key] = (
                Adjustment(treated, known.case[rows], factors, size, weights),
                TimeAndPeople(known, chosen, self._by, rows, treated, weights),
            )
        adjustment, setting = self._adjustments[key]
        effect = replace(
            effect,
            adjusted_for=adjustment.names,
            confounders=(*chosen.confounders, *adjustment.tangled),
            allowed_for=setting.allowed_for,
            unchecked=setting.unchecked,
        )
        if (fit := adjustment.fit(values)) is None:
            return effect
        difference, variance, gap, residuals = fit.difference, fit.variance, dict(fit.gap), fit.residuals
        gap[REPEATS] = (effect.raw_difference or 0) - difference - sum(gap.values())
        if np.abs(residuals).max() > 1e-9 * scale:
            allowance = setting.allowance(residuals, self._elsewhere(measure) if setting.drifting else [])
            effect = replace(effect, ordinary=allowance.ordinary)
            if step := allowance.step:
                # The regression's variance also knows of uneven spread, and of what adjusting costs.
                variance = step.variance + max(variance - step.independent_variance, 0)
                difference, gap[MOVEMENT] = difference + step.correction, -step.correction
            if step and setting.drifting:
                effect = replace(effect, drift_variance=max(step.variance - step.independent_variance, 0))
        cases = effect.baseline.cases, effect.candidate.cases
        if measure.metric.unit != "count" and is_binary(values):
            variance += binary_allowance(*cases)
        estimate = Estimate.of(difference, variance, fit.degrees_of_freedom, min(cases), scale)
        if chosen.span:
            estimate = estimate.after_looks(weekly_looks(chosen.span[1] - chosen.span[0] - 1))
        return replace(effect, estimate=estimate, gap=gap)
