"""Intervals and tests that stay honest with few cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
Flags = NDArray[np.bool_]

ALPHA = 0.05
POWER = 0.8
MIN_CASES = 5
"""With fewer cases on a side there is no verdict."""


def t_quantile(degrees_of_freedom: Any, probability: Any = 1 - ALPHA / 2) -> Any:
    from scipy import special  # slow to import

    return special.stdtrit(degrees_of_freedom, probability)


def two_sided_p(t: Any, degrees_of_freedom: Any) -> Any:
    from scipy import special

    return 2 * special.stdtr(degrees_of_freedom, -np.abs(t))


def variances_differ(first: float, second: float, first_degrees: float, second_degrees: float) -> bool:
    """The two-sided F test."""
    from scipy import special

    if not first or not second:
        return first != second
    below = float(special.fdtr(first_degrees, second_degrees, first / second))
    return 2 * min(below, 1 - below) < ALPHA


@dataclass(frozen=True)
class Estimate:
    """A difference, candidate minus baseline, with its uncertainty."""

    difference: float
    standard_error: float
    degrees_of_freedom: float
    p_value: float

    @classmethod
    def of(cls, difference: float, variance: float, degrees: float, cases: int, scale: float) -> "Estimate":
        """A t estimate. ``scale`` is how far apart two of the metric's values can be."""
        noise = 1e-9 * scale
        difference = 0.0 if abs(difference) <= noise else float(difference)
        if variance > noise**2:
            error = float(np.sqrt(variance))
            return cls(difference, error, degrees, float(two_sided_p(difference / error, degrees)))
        # Every case told the same story, which does not make it certain: this share of the cases that were
        # not seen could still tell another. The matching p-value is the sign test's.
        unseen = 1 - (ALPHA / 2) ** (1 / cases)
        half_width = unseen * (2 * abs(difference) or scale)
        p_value = 2.0 ** (1 - cases) if difference else 1.0
        return cls(difference, half_width / float(t_quantile(degrees)), degrees, p_value)

    @property
    def half_width(self) -> float:
        return float(t_quantile(self.degrees_of_freedom)) * self.standard_error

    def after_looks(self, looks: float) -> "Estimate":
        """The estimate for someone who has read it ``looks`` times as the data came in.

        Each look is another chance of a false verdict, so the error is widened until a 95% interval is one
        at the level ``ALPHA / looks``.
        """
        if looks <= 1:
            return self
        degrees = self.degrees_of_freedom
        error = self.standard_error * float(t_quantile(degrees, 1 - ALPHA / 2 / looks) / t_quantile(degrees))
        p_value = max(float(two_sided_p(self.difference / error, degrees)), self.p_value)
        return Estimate(self.difference, error, degrees, p_value)

    def detectable(self, tests: int) -> float:
        """The smallest difference that would get a verdict four times in five, as one of ``tests``."""
        level = t_quantile(self.degrees_of_freedom, 1 - ALPHA / 2 / tests)
        return float(level + t_quantile(self.degrees_of_freedom, POWER)) * self.standard_error

    def cases_for(self, effect: float, cases: int, tests: int, lasting: float = 0.0) -> int | None:
        """How many cases like the present ones it takes to make ``effect`` detectable, if any number does.

        ``lasting`` is the part of the variance that more cases do not remove.
        """
        level = NormalDist().inv_cdf(1 - ALPHA / 2 / tests)
        room = (effect / (level + NormalDist().inv_cdf(POWER))) ** 2 - lasting
        if room <= 0:
            return None
        ratio = max(self.standard_error**2 - lasting, 0) / room
        # The second term allows for estimating the variance (Guenther's correction).
        return int(min(np.ceil(cases * ratio + level**2 / 2), 1e15))


def is_binary(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def binary_allowance(baseline_cases: int, candidate_cases: int) -> float:
    """The variance to add for outcomes that are 0 or 1: that of one more surprising case on each side.

    A few such outcomes often agree by luck, and their own spread then understates the doubt.
    """
    return 1 / (baseline_cases + 2) ** 2 + 1 / (candidate_cases + 2) ** 2


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment, in the order given."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for step, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - step) * p_values[index]))
        adjusted[index] = highest
    return adjusted


def pooled(
    frame: pl.DataFrame,
    by: Sequence[str] = (),
    numerator: str | pl.Expr = "numerator",
    denominator: str | pl.Expr = "denominator",
    case: str | pl.Expr = "case_id",
    share: bool = True,
) -> pl.DataFrame:
    """For each group, the summed numerator over the summed denominator, with a 95% interval.

    The interval comes from leaving out one case at a time; a row without a case stands alone. A ``share``
    gets Wilson's interval at the sample size that this variance implies, so it stays between 0 and 1.
    """
    top, bottom, key = (
        pl.col(part) if isinstance(part, str) else part for part in (numerator, denominator, case)
    )
    groups = [*by, "_all"]
    cases = (
        frame.select(
            *by,
            _all=pl.lit(0),
            _case=key,
            _row=pl.when(key.is_null()).then(pl.int_range(pl.len())),
            numerator=top,
            denominator=bottom,
        )
        .drop_nulls(["numerator", "denominator"])
        .group_by(*groups, "_case", "_row")
        .agg(pl.col("numerator", "denominator").sum())
        .sort("numerator", "denominator")
    )
    top, bottom = pl.col("numerator"), pl.col("denominator")
    left_out = ((top.sum() - top) / (bottom.sum() - bottom)).filter(bottom > 0)
    sums = (
        cases.group_by(groups)
        .agg(
            top.sum(),
            bottom.sum(),
            cases=pl.len().cast(pl.Int64),
            _n=(bottom > 0).sum(),
            _var=left_out.var(ddof=0),
        )
        .sort(groups, nulls_last=True)
    )
    total, informative = (sums[name].to_numpy().astype(float) for name in ("denominator", "_n"))
    with np.errstate(divide="ignore", invalid="ignore"):
        value = np.where(total > 0, sums["numerator"].to_numpy() / total, np.nan)
        variance = (informative - 1) * sums["_var"].to_numpy()
        quantile = t_quantile(np.maximum(informative - 1, 1))
        if share:
            low, high = _wilson(value, variance, quantile, total, informative)
        else:
            low, high = value - quantile * np.sqrt(variance), value + quantile * np.sqrt(variance)
    ends = {"value": value, "low": low, "high": high}
    return sums.drop("_all", "_n", "_var").with_columns(
        pl.Series(name, values, pl.Float64).fill_nan(None) for name, values in ends.items()
    )


def _wilson(
    share: Floats, variance: Floats, quantile: Floats, total: Floats, cases: Floats
) -> tuple[Floats, Floats]:
    """Wilson's interval at the effective sample size (Korn and Graubard)."""
    z = NormalDist().inv_cdf(1 - ALPHA / 2)
    implied = share * (1 - share) / variance * (z / quantile) ** 2
    # No more than the things counted, and no less than one a case. With one case, only the count is known.
    size = np.where(variance > 1e-18, np.clip(implied, cases, np.maximum(total, cases)), cases)
    size = np.where(cases < 2, total, size)
    centre = (share + z**2 / (2 * size)) / (1 + z**2 / size)
    half = z * np.sqrt(share * (1 - share) / size + z**2 / (4 * size**2)) / (1 + z**2 / size)
    return np.where(share <= 0, 0.0, centre - half), np.where(share >= 1, 1.0, centre + half)
