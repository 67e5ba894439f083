"""From estimates to verdicts: the decision rules of ``compare``."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from daydream.analysis.comparing.effects import Effect
from daydream.analysis.stats.intervals import ALPHA, MIN_CASES, Estimate, holm

BETTER, WORSE, INCONCLUSIVE, CONFOUNDED, TOO_FEW = "better", "worse", "inconclusive", "confounded", "too_few"
HIGHER, LOWER = "higher", "lower"
"""A clear change in a metric that has no good direction."""


@dataclass(frozen=True)
class Result:
    """An effect and what may be said of it. The numbers are None for ``too_few``."""

    effect: Effect
    verdict: str
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    p_adjusted: float | None = None
    tests: int = 1
    """How many metrics of its family were tested together."""
    detectable: float | None = None
    wanted: float | None = None
    """The effect that ``cases_needed`` is for."""
    chosen: bool = False
    """Whether the user chose that effect."""
    cases_needed: int | None = None
    fragile: bool = False
    """Whether the runs that have no score could change the verdict."""

    @property
    def decided(self) -> bool:
        return self.verdict in (BETTER, WORSE)

    @property
    def moved(self) -> bool:
        """Whether the change is clear, whether or not one direction is the good one."""
        return self.verdict in (BETTER, WORSE, HIGHER, LOWER)

    @property
    def loss(self) -> float:
        """The estimated change in the bad direction. A gain is negative. With no direction, its size."""
        if self.effect.metric.higher_is_better is None:
            return abs(self.difference or 0.0)
        return (self.difference or 0.0) * (-1 if self.effect.metric.higher_is_better else 1)

    @property
    def largest_loss(self) -> float:
        """The end of the interval that lies in the bad direction, as a loss."""
        if self.effect.metric.higher_is_better is None:
            return max(-(self.low or 0.0), self.high or 0.0)
        return -(self.low or 0.0) if self.effect.metric.higher_is_better else self.high or 0.0


def wanted_effect(effect: Effect) -> float | None:
    """A change that would matter: half a point, five in a hundred, or else a tenth of the baseline."""
    if effect.metric.unit == "points":
        return 0.5
    if effect.metric.unit == "share" or effect.extremes == (0, 1):
        return 0.05
    return float(f"{abs(effect.baseline.value or 0) / 10:.2g}") or None


def repeats_reward(effect: Effect, effects: Sequence[Effect]) -> bool:
    """Where every reward is 0 or 1, success is the same measure under another name, and not a second test."""
    return (
        effect.metric.name == "success"
        and effect.estimate is not None
        and any(other.metric.name == "reward" and other.estimate == effect.estimate for other in effects)
    )


def _family(effect: Effect) -> str:
    """Metrics are corrected for one another only within these groups, so that none offsets real evidence."""
    metric = effect.metric
    if metric.decides:
        return "quality"
    return "cost" if metric.family == "cost" else metric.basis


def decide(effects: Sequence[Effect], wanted: Mapping[str, float] | None = None) -> list[Result]:
    """Verdicts on these effects, with Holm's correction within each family of metrics."""
    adjusted: dict[int, tuple[float, int]] = {}
    for family in set(map(_family, effects)):
        tested = {
            index: effect.estimate.p_value
            for index, effect in enumerate(effects)
            if effect.estimate and _family(effect) == family and not repeats_reward(effect, effects)
        }
        corrected = holm(list(tested.values()))
        adjusted |= {index: (p_value, len(tested)) for index, p_value in zip(tested, corrected, strict=True)}
    names = [effect.metric.name for effect in effects]
    for index, effect in enumerate(effects):
        if repeats_reward(effect, effects):
            adjusted[index] = adjusted[names.index("reward")]
    return [
        _result(effect, *adjusted.get(index, (1.0, 1)), (wanted or {}).get(effect.metric.name))
        for index, effect in enumerate(effects)
    ]


def _result(effect: Effect, p_adjusted: float, tests: int, wanted: float | None) -> Result:
    estimate, cases = effect.estimate, min(effect.baseline.cases, effect.candidate.cases)
    if estimate is None:
        return Result(effect, TOO_FEW, cases_needed=max(MIN_CASES - cases, 0) or None)
    verdict = CONFOUNDED if effect.confounders else _verdict(effect, estimate.difference, p_adjusted)
    chosen, wanted = bool(wanted), wanted or wanted_effect(effect)
    low, high = _limits(effect, estimate)
    result = Result(
        effect=effect,
        verdict=verdict,
        difference=estimate.difference,
        low=low,
        high=high,
        p_adjusted=p_adjusted,
        tests=tests,
        detectable=estimate.detectable(tests),
        wanted=wanted,
        chosen=chosen,
    )
    if verdict == INCONCLUSIVE and wanted:
        needed = estimate.cases_for(wanted, cases, tests, effect.drift_variance)
        result = replace(result, cases_needed=None if needed is None else max(needed - cases, 0))
    if verdict != CONFOUNDED and effect.at_extremes:
        correction = p_adjusted / estimate.p_value if 0 < p_adjusted < 1 else tests
        others = {_verdict(effect, e.difference, e.p_value * correction) for e in effect.at_extremes}
        result = replace(result, fragile=others != {verdict})
    return result


def _verdict(effect: Effect, difference: float, p_adjusted: float) -> str:
    if p_adjusted >= ALPHA:
        return INCONCLUSIVE
    if effect.metric.higher_is_better is None:
        return HIGHER if difference > 0 else LOWER
    return BETTER if (difference > 0) == effect.metric.higher_is_better else WORSE


def _limits(effect: Effect, estimate: Estimate) -> tuple[float, float]:
    """The 95% limits, kept to what a bounded metric can move by."""
    low, high = estimate.difference - estimate.half_width, estimate.difference + estimate.half_width
    if not effect.metric.bounds and effect.extremes != (0, 1):
        return low, high
    most = max(effect.extremes[1] - effect.extremes[0], abs(estimate.difference))
    return max(low, -most), min(high, most)
