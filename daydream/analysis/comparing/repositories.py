"""A change's effect in each repository, and whether the repositories really differ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from daydream.analysis.comparing.effects import Effect
from daydream.analysis.comparing.verdicts import decide
from daydream.analysis.metrics import Metric
from daydream.analysis.stats.design import Covariates, dense
from daydream.analysis.stats.intervals import ALPHA, MIN_CASES, Codes, Estimate
from daydream.evidence.schema import COUNT, NUMBER, TEXT
from daydream.support.wording import counted

_COLUMNS = {
    **dict.fromkeys(["tenant", "metric"], TEXT),
    **dict.fromkeys(["baseline", "candidate", "difference", "low", "high"], NUMBER),
    **dict.fromkeys(["baseline_cases", "candidate_cases"], COUNT),
    "p_repositories_differ": NUMBER,
}


def heterogeneity(estimates: Sequence[Estimate]) -> float:
    """The p-value for one common effect: Cochran's Q, with Welch's correction for estimated variances."""
    from scipy import special

    count = len(estimates)
    values, errors, degrees = np.array(
        [(each.difference, each.standard_error, each.degrees_of_freedom) for each in estimates]
    ).T
    weights = errors**-2
    spread = weights @ (values - np.average(values, weights=weights)) ** 2
    doubt = ((1 - weights / weights.sum()) ** 2 / degrees).sum()
    statistic = spread / (count - 1) / (1 + 2 * (count - 2) * doubt / (count**2 - 1))
    return float(special.fdtrc(count - 1, (count**2 - 1) / (3 * doubt), statistic))


@dataclass(frozen=True)
class ByRepository:
    metric: Metric
    effects: dict[str, Effect]
    """The repositories that have an estimate, the busiest first."""

    @classmethod
    def of(
        cls,
        metric: Metric,
        tenants: pl.Series,
        known: Covariates,
        sides: tuple[Codes, Codes],
        estimate: Callable[[Codes, Codes], Effect],
        limit: int,
    ) -> "ByRepository":
        """``estimate`` compares two sets of rows. It is asked about the ``limit`` busiest repositories."""
        codes = known.labels["tenant"]
        counts = []
        for rows in sides:
            firsts = rows[np.unique(dense(codes[rows], known.case[rows]), return_index=True)[1]]
            counts.append(np.bincount(codes[firsts], minlength=codes.max() + 1))
        cases = np.minimum(*counts)
        cases[0] = 0  # the runs with no repository
        effects = {}
        for code in np.argsort(-cases, kind="stable")[:limit]:
            if cases[code] >= MIN_CASES:
                baseline, candidate = (rows[codes[rows] == code] for rows in sides)
                if (effect := estimate(baseline, candidate)).estimate and not effect.confounders:
                    effects[tenants[int(baseline[0])]] = effect
        return cls(metric, effects)

    @property
    def p_value(self) -> float | None:
        """How easily one common effect would give estimates this far apart. None with under two."""
        estimates = [effect.estimate for effect in self.effects.values() if effect.estimate]
        return heterogeneity(estimates) if len(estimates) > 1 else None

    @property
    def differ(self) -> bool:
        return self.p_value is not None and self.p_value < ALPHA

    @property
    def sentence(self) -> str:
        total = counted(len(self.effects), "repository", "repositories")
        if not self.differ:
            return (
                f"The effects on {self.metric.label} in {total} are no further apart than chance would "
                "put them, so the overall figure is the better guide for each."
            )
        ranked = sorted(self.table["difference", "tenant"].rows())
        return (
            f"The effect on {self.metric.label} really differs among {total}: it is highest in "
            f"{ranked[-1][1]} and lowest in {ranked[0][1]}."
        )

    @property
    def table(self) -> pl.DataFrame:
        rows, p_value = [], self.p_value
        for tenant, effect in self.effects.items():
            (result,), before, after = decide([effect]), effect.baseline, effect.candidate
            figures = (before.value, after.value, result.difference, result.low, result.high)
            rows.append((tenant, self.metric.name, *figures, before.cases, after.cases, p_value))
        return pl.DataFrame(rows, schema=_COLUMNS, orient="row")
