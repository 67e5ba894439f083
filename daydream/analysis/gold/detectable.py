"""How large a change in recall a paired run could show, before anything has been run."""

from math import sqrt

from daydream.analysis.stats.intervals import MIN_CASES, Estimate

DISAGREEMENT = 0.3
"""The assumed share of cases in which one side finds the defect and the other does not."""


def detectable_recall(cases: int) -> float | None:
    """The difference that would get a verdict four times in five. None when the cases are too few for one.

    The sides disagree at least as often as they differ, so a large difference raises the assumed share.
    """
    if cases < MIN_CASES:
        return None
    for percent in range(1, 101):
        difference = percent / 100
        error = sqrt((max(DISAGREEMENT, difference) - difference**2) / (cases - 1))
        if difference >= Estimate(difference, error, cases - 1, 0).detectable(1):
            return difference
    return 1.0
