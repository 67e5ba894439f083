"""The difference between two sides that ran the same cases."""

from typing import Any

import numpy as np

from daydream.analysis.metric_values import Measure
from daydream.analysis.metrics import ACTED_ON_PER_CASE
from daydream.analysis.stats.design import Covariates, distinct, pair_units
from daydream.analysis.stats.intervals import MIN_CASES, Codes, Estimate, Floats, binary_allowance, is_binary


def jackknife(
    baseline_top: Floats, baseline_bottom: Floats, candidate_top: Floats, candidate_bottom: Floats
) -> tuple[Any, Any, Any]:
    """The difference of two pooled ratios, its jackknife variance, and the number of cases that bear on it.

    Cases lie along the last axis. With denominators of 1 this is exactly the paired t-test.
    """
    present = (baseline_bottom > 0) | (candidate_bottom > 0)
    cases = present.sum(axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        baseline, without_baseline = _leave_one_out(baseline_top, baseline_bottom)
        candidate, without_candidate = _leave_one_out(candidate_top, candidate_bottom)
        left_out = np.where(present, without_candidate - without_baseline, 0)
        centred = np.where(present, left_out - (left_out.sum(axis=-1) / cases)[..., None], 0)
        return candidate - baseline, (cases - 1) / cases * (centred**2).sum(axis=-1), cases


def _leave_one_out(top: Floats, bottom: Floats) -> tuple[Any, Floats]:
    tops, bottoms = top.sum(axis=-1, keepdims=True), bottom.sum(axis=-1, keepdims=True)
    return (tops / bottoms)[..., 0], (tops - top) / (bottoms - bottom)


class Pairs:
    """The runs of two sides that have a partner. Repeats are averaged, and a pull request counts once."""

    def __init__(self, covariates: Covariates, keys: tuple[str, ...], sides: tuple[Codes, Codes]) -> None:
        units = pair_units(covariates, keys, sides)
        self.rows = [
            side[np.isin(own, other)] for side, own, other in zip(sides, units, units[::-1], strict=True)
        ]
        self.cases, index = np.unique(covariates.case[np.concatenate(self.rows)], return_inverse=True)
        self.unpaired = distinct(covariates.case[np.concatenate(sides)]) - len(self.cases)
        self._case = np.split(index, [len(self.rows[0])])
        kept = [own[np.isin(own, other)] for own, other in zip(units, units[::-1], strict=True)]
        self._weight = [1 / np.bincount(own)[own] for own in kept]

    def totals(self, measure: Measure) -> list[Floats]:
        """Each case's numerator and denominator on the baseline, and then on the candidate."""
        totals: list[Floats] = []
        for rows, case, weight in zip(self.rows, self._case, self._weight, strict=True):
            top, bottom = (
                np.bincount(case, values[rows] * weight, len(self.cases)).astype(float)
                for values in (measure.numerator, measure.denominator)
            )
            if measure.metric.name == ACTED_ON_PER_CASE:
                totals += [top, np.ones(len(top))]
            elif measure.metric.pooled:
                totals += [top, bottom]
            else:
                totals += [top / bottom, np.ones(len(top))]
        return totals


def paired_estimate(totals: list[Floats], scale: float) -> Estimate | None:
    """None when too few cases bear on the metric."""
    if min(np.count_nonzero(totals[1]), np.count_nonzero(totals[3])) < MIN_CASES:
        return None
    difference, variance, cases = jackknife(*totals)
    if is_binary(np.concatenate(totals[::2])) and (np.concatenate(totals[1::2]) == 1).all():
        variance += binary_allowance(cases, cases) / 2
    return Estimate.of(difference, variance, float(cases - 1), int(cases), scale)
