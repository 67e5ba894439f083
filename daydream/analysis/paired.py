"""The difference between two sides that ran the same cases."""

from typing import Any

import numpy as np

from daydream.analysis.intervals import Floats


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
