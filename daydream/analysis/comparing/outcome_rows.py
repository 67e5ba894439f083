"""Which runs take part in a comparison of outcomes, and how much each of them counts."""

from dataclasses import replace

import numpy as np

from daydream.analysis.metric_values import Measure
from daydream.analysis.stats.intervals import Codes


def per_case(measure: Measure, case: Codes, sides: tuple[Codes, Codes]) -> Measure:
    """A count per pull request: on each side, a case's reviews share a denominator of one.

    A clean review is known at once, while one with findings waits for an answer. So that clean cases do
    not crowd out the others, they count only as much as the share of the others that was answered.
    """
    assert measure.unsettled is not None
    denominator = np.zeros(len(case))
    for rows in sides:
        known, commented = ~np.isnan(measure.numerator[rows]), ~np.isnan(measure.unsettled[rows])
        index = np.unique(case[rows], return_inverse=True)[1]
        has_findings, has_answer = (np.bincount(index, flags) > 0 for flags in (commented, commented & known))
        answered = has_answer.sum() / has_findings.sum() if has_findings.any() else 1.0
        weight = np.where(has_findings, has_answer, answered)
        denominator[rows] = known * (weight / np.maximum(np.bincount(index, known), 1))[index]
    numerator = np.where(denominator > 0, measure.numerator, np.nan)
    return replace(measure, numerator=numerator, denominator=denominator)
