"""A metric's values and changes, in words."""

import math

from daydream.analysis.metrics import ACCURACY, Metric
from daydream.support.wording import formatted


def _percent(metric: Metric) -> bool:
    return metric.unit == "share" and metric.name not in ACCURACY


def amount(value: float | None, metric: Metric) -> str:
    """A level of the metric, such as a side's mean."""
    if _percent(metric):
        return formatted(value, "percent")
    if metric.unit in ("usd", "seconds", "count"):
        return formatted(value, metric.unit)
    return formatted(value, "score" if metric.unit == "points" else "number")


def change(value: float | None, metric: Metric, *, sign: bool = True, unit: bool = True) -> str:
    """A difference in the metric. A small one keeps a digit, so that it is not read as none."""
    if value is None:
        return "n/a"
    size, suffix = abs(value), ""
    if metric.unit in ("usd", "seconds", "count"):
        text = formatted(size, metric.unit)
    elif metric.unit == "points":
        text, suffix = _rounded(size, 1), " points"
    elif _percent(metric):
        text, suffix = _rounded(100 * size, 0), " percentage points"
    else:
        text = _rounded(size, 2 if size < 10 else 1 if size < 100 else 0)
    if not unit:
        suffix = ""
    elif text == "1":
        suffix = suffix.removesuffix("s")
    if not text.strip("0.$ s") or (value > 0 and not sign):
        return text + suffix
    return ("−" if value < 0 else "+") + text + suffix


def chosen_size(value: float, metric: Metric) -> str:
    """A size that the user gave, such as a margin, with all of its digits."""
    if metric.unit == "usd":
        return f"${value:g}"
    if _percent(metric):
        return f"{100 * value:g} percentage points"
    return f"{value:g}" + {"points": " points", "seconds": " s"}.get(metric.unit, "")


def _rounded(size: float, digits: int) -> str:
    if 0 < size < 0.95 * 10**-digits:
        digits = min(-math.floor(math.log10(size)), digits + 2)
    return f"{size:,.{digits}f}"


def interval(low: float | None, high: float | None, metric: Metric) -> str:
    """The ends of an interval for a difference."""
    if low is None or high is None:
        return "n/a"
    return " to ".join(change(end, metric, sign=low < 0, unit=False) for end in (low, high))
