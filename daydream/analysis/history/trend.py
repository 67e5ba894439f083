"""The trend line through a measure over time.

The page redraws this line whenever its filters change, so ``smoothed`` in ``report_templates/scripts`` does
the same calculation in the browser. A test holds the two to the same values.
"""

from collections.abc import Sequence

import numpy as np

from daydream.analysis.stats.intervals import Floats

FEWEST_RUNS = 5
_RUNS_IN_REACH = 12


def trend(
    times: Floats, values: Floats, changes: Sequence[float], least_reach: float
) -> tuple[Floats, Floats]:
    """A weighted running mean that starts afresh at each change, so that a step shows as a step.

    ``times`` and ``changes`` ascend. A stretch of fewer than five runs is carried on into the next. In the
    times and means that are returned, a mean of NaN marks a break in the line.
    """
    bounds = [0]
    for start in np.searchsorted(times, changes):
        if start - bounds[-1] >= FEWEST_RUNS:
            bounds.append(int(start))
    line = [np.empty((2, 0))]
    for start, end in zip(bounds, [*bounds[1:], len(times)], strict=True):
        if end - start >= FEWEST_RUNS:
            line.append(np.array(smoothed(times[start:end], values[start:end], least_reach)))
            line.append(np.array([[times[end - 1]], [np.nan]]))
    at, means = np.hstack(line)
    return at, means


def smoothed(times: Floats, values: Floats, least_reach: float) -> tuple[Floats, Floats]:
    """Means at even steps, weighted by a bell curve. Where hardly any run is near, the mean is NaN."""
    length = times[-1] - times[0]
    reach = max(least_reach, length / len(times) * _RUNS_IN_REACH)
    at = np.linspace(times[0], times[-1], max(1, int(np.ceil(length / (reach / 5)))) + 1)
    distance = (times - at[:, None]) / reach
    weights = np.where(np.abs(distance) <= 2.5, np.exp(-0.5 * distance**2), 0)
    total = weights.sum(axis=1)
    return at, weights @ values / np.where(total > 1, total, np.nan)
