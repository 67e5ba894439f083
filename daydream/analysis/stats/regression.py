"""The difference between two sides that ran different cases, holding other things equal.

This is generalised least squares with repositories absorbed. Nothing here is larger than runs by columns,
so thousands of pull requests and repositories cost little.
"""

import numpy as np

from daydream.analysis.stats.cluster_variance import ClusteredVariance, Groups
from daydream.analysis.stats.design import SIZE, dense, distinct
from daydream.analysis.stats.intervals import Codes, Flags, Floats

USUAL_LIKENESS = 1.0
"""The variance between pull requests over that between reviews of one: here a correlation of a half.

It only sets the weights. The variance of the estimate does not rely on it.
"""
_REPEATS_TO_LEARN, _RUNS_TO_SPARE = 20, 2000
_MOST_LEVELS = 30
_CASES_TO_BEND, _ERRORS_APART = 30, 4


def _indicators(codes: Codes, treated: Flags) -> Floats:
    """A column for each level. With very many, those least shared are lumped together on each side."""
    codes = dense(codes)
    levels = int(codes.max()) + 1
    if levels > _MOST_LEVELS:
        shared = np.minimum(*(np.bincount(codes[side], minlength=levels) for side in (treated, ~treated)))
        place = np.argsort(np.argsort(-shared, kind="stable"))[codes]
        codes, levels = np.where(place < _MOST_LEVELS, place, _MOST_LEVELS + treated), _MOST_LEVELS + 2
    return np.asarray(codes == np.arange(1, levels)[:, None], float)


def sizes_differ(size: Floats, treated: Flags, case: Codes) -> bool:
    """Whether one side plainly reviewed larger changes, with enough cases to learn how size matters.

    A wrong guess at the shape then passes for an effect: cost grows with the lines, not their logarithm.
    """
    known = ~np.isnan(size)
    before, after = known & ~treated, known & treated
    first, second = distinct(case[before]), distinct(case[after])
    error = np.sqrt(size[known].var() * (1 / first + 1 / second))
    apart = abs(size[after].mean() - size[before].mean()) > _ERRORS_APART * error
    return bool(apart) and first + second >= _CASES_TO_BEND


def _size_columns(size: Floats, bent: bool) -> Floats:
    """The logarithm of the size. To bend it, also the size itself and a change of slope at each quartile."""
    missing, columns = np.isnan(size), [size]
    if bent:
        quartiles = np.nanquantile(size, (0.25, 0.5, 0.75))
        columns += [np.exp(size), *(np.maximum(size - quartile, 0) for quartile in quartiles)]
    known = np.where(missing, 0, columns)
    return np.vstack([known, missing]) if missing.any() else known


class Regression:
    """A design, ready for any metric that these runs have. ``usable`` says whether it can be trusted.

    ``counts`` are the denominators of a pooled rate, which weigh its runs. Without them, a pull request's
    reviews are taken to be alike, so that at the usual ``likeness`` ten of them count for about two.
    """

    def __init__(
        self,
        treated: Flags,
        case: Codes,
        factors: dict[str, Codes],
        size: Floats | None,
        counts: Floats | None,
        likeness: float = USUAL_LIKENESS,
        *,
        bent: bool = False,
    ) -> None:
        tenant = factors.get("tenant", np.zeros(len(case), np.intp))
        self._order = order = np.lexsort((case, tenant))
        self._treated = treated[order]
        new_tenant = np.diff(tenant[order], prepend=-1) != 0
        self._tenants = Groups(new_tenant)
        self._clusters = Groups(new_tenant | (np.diff(case[order], prepend=-1) != 0))
        self._root = None if counts is None else np.sqrt(counts[order])
        reviews = self._clusters.sizes
        self._shrink = (1 - (1 + reviews * likeness) ** -0.5) / reviews
        constant = self._whiten(np.ones(len(case)))
        self._tenant_norms = np.sqrt(self._tenants.sums(constant**2))
        self._level = constant / self._tenants.spread(self._tenant_norms)

        self._blocks = {
            name: _indicators(codes[order], self._treated)
            for name, codes in factors.items()
            if name != "tenant"
        }
        if size is not None:
            self._blocks[SIZE] = _size_columns(size[order], bent)
        columns = self._whiten(np.vstack([*self._blocks.values(), self._treated], dtype=float))
        norms = np.maximum(np.linalg.norm(columns[:-1], axis=1), 1e-300)
        columns = self._absorb(columns)
        others, effect = columns[:-1] / norms[:, None], columns[-1]
        spread, directions = np.linalg.eigh(others @ others.T)
        rotation = directions[:, spread > 1e-10] / np.sqrt(spread[spread > 1e-10])
        others, self._to_coefficients = rotation.T @ others, rotation / norms[:, None]
        effect = effect - (others @ effect) @ others

        information = float(effect @ effect)
        self.usable = False
        if information > 1e-8:
            self._contrast = effect / information
            # A cluster lies inside one repository, so all the absorbed columns act on it as a single one.
            self._basis = np.vstack([others, effect / np.sqrt(information), self._level])
            sides = self._treated if counts is None else None
            self._variance = ClusteredVariance(
                self._contrast, self._basis, self._clusters, self._tenants, sides
            )
            self.usable = self._variance.usable

    def _whiten(self, values: Floats) -> Floats:
        if self._root is not None:
            return values * self._root
        return values - self._clusters.spread(self._shrink * self._clusters.sums(values))

    def _absorb(self, values: Floats) -> Floats:
        """Whitened values, less their repository's mean."""
        return values - self._level * self._tenants.spread(self._tenants.sums(self._level * values))

    def _residuals(self, values: Floats) -> tuple[Floats, Floats]:
        outcome, basis = self._absorb(self._whiten(values[self._order])), self._basis[:-1]
        return outcome, outcome - (basis @ outcome) @ basis

    def likeness(self, values: Floats) -> float:
        """How alike a pull request's reviews are in this metric, to the nearest power of two.

        Ask a regression that has the usual likeness. That stays when there are too few repeats to learn from,
        or so many runs that better weights would not be worth a second fit.
        """
        reviews = self._clusters.sizes
        repeats = len(values) - len(reviews)
        if self._root is not None or repeats < _REPEATS_TO_LEARN or len(values) > _RUNS_TO_SPARE:
            return USUAL_LIKENESS
        residuals = self._residuals(values)[1]
        squares = self._clusters.sums(residuals) ** 2 / reviews
        leverage = float((self._clusters.sums(self._basis) ** 2 / reviews).sum())
        within = (residuals @ residuals - squares.sum()) / repeats
        if within <= 1e-12 * squares.sum() or len(reviews) - leverage < 1:
            return USUAL_LIKENESS
        between = squares.sum() * len(reviews) / (len(reviews) - leverage)
        scale = 1 + reviews * USUAL_LIKENESS
        ratio = (between / within - (1 / scale).sum()) / (reviews / scale).sum()
        return float(2 ** np.round(np.log2(np.clip(ratio, 1 / 8, 4))))

    def fit(self, values: Floats) -> tuple[float, float, float]:
        """The adjusted difference, its variance, and the degrees of freedom of that."""
        outcome, residuals = self._residuals(values)
        return float(self._contrast @ outcome), *self._variance.of(residuals)

    def _parts(self, values: Floats, difference: float) -> dict[str, Floats]:
        """What each factor adds to each run's value, in the regression's order of the runs."""
        rest = values[self._order] - difference * self._treated
        coefficients = self._to_coefficients @ (self._basis[:-2] @ self._whiten(rest))
        parts = {}
        for name, block in self._blocks.items():
            parts[name], coefficients = coefficients[: len(block)] @ block, coefficients[len(block) :]
            rest = rest - parts[name]
        means = self._tenants.sums(self._whiten(rest) * self._level) / self._tenant_norms
        return parts | {"tenant": self._tenants.spread(means)}

    def explain(self, values: Floats, difference: float) -> tuple[dict[str, float], Floats]:
        """Each factor's part in the raw difference (Gelbach's decomposition), and each run's residual."""
        treated, parts = self._treated, self._parts(values, difference)
        sizes = np.ones(len(values)) if self._root is None else self._root**2
        raw = np.where(treated, sizes / sizes[treated].sum(), -sizes / sizes[~treated].sum())
        residuals = values.copy()
        residuals[self._order] -= sum(parts.values(), difference * treated)
        return {name: float(raw @ part) for name, part in parts.items()}, residuals
