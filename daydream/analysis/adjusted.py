"""The difference between two sides that ran different cases, holding other things equal.

This is generalised least squares with repositories absorbed, the bias-reduced clustered variance CR2, and
Satterthwaite's degrees of freedom (Bell and McCaffrey; Pustejovsky and Tipton). Nothing here is larger than
runs by columns, so thousands of pull requests and repositories cost little.
"""

import numpy as np

from daydream.analysis.design import SIZE, dense, distinct
from daydream.analysis.intervals import Codes, Flags, Floats

USUAL_LIKENESS = 1.0
"""The variance between pull requests over that between reviews of one: here a correlation of a half.

It only sets the weights. The variance of the estimate does not rely on it.
"""
FEW_DEGREES = 30
"""Below this many degrees of freedom, a side's cases share their residuals."""
_REPEATS_TO_LEARN, _RUNS_TO_SPARE = 20, 2000
_MOST_LEVELS = 30
_CASES_TO_BEND, _ERRORS_APART = 30, 4
_SMALL_LEVERAGE = 0.01
_SERIES = (1 / 2, 3 / 8, 5 / 16)
"""Coefficients of (1 - h) ** -0.5. Below ``_SMALL_LEVERAGE`` they are exact to eight digits."""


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


class _Groups:
    """Consecutive runs that belong together. Runs lie along the last axis of every array."""

    def __init__(self, opens: Flags) -> None:
        self.starts = np.flatnonzero(opens)
        self.sizes = np.diff(self.starts, append=len(opens))

    def sums(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts, axis=-1)

    def spread(self, values: Floats) -> Floats:
        return np.repeat(values, self.sizes, axis=-1)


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
        self._tenants = _Groups(new_tenant)
        self._clusters = _Groups(new_tenant | (np.diff(case[order], prepend=-1) != 0))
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
        self.usable, self.degrees_of_freedom = False, 0.0
        if information > 1e-8:
            self._contrast = effect / information
            # A cluster lies inside one repository, so all the absorbed columns act on it as a single one.
            self._basis = np.vstack([others, effect / np.sqrt(information), self._level])
            self._prepare_variance(1 / information)

    def _whiten(self, values: Floats) -> Floats:
        if self._root is not None:
            return values * self._root
        return values - self._clusters.spread(self._shrink * self._clusters.sums(values))

    def _absorb(self, values: Floats) -> Floats:
        """Whitened values, less their repository's mean."""
        return values - self._level * self._tenants.spread(self._tenants.sums(self._level * values))

    def _prepare_variance(self, true_variance: float) -> None:
        self._corrected = self._correct()
        loads = self._clusters.sums(self._basis * self._corrected)
        own = self._clusters.sums(self._corrected**2)
        influence = np.maximum(own - (loads**2).sum(axis=0), 0)
        # When the estimate leans on a case that nothing else can check, no residual shows that case's noise.
        if influence.sum() < 0.8 * true_variance:
            return
        self._weights = np.full(len(own), true_variance / influence.sum())
        self.degrees_of_freedom = self._satterthwaite(own, loads)
        self.usable = self.degrees_of_freedom >= 2
        if self.degrees_of_freedom < FEW_DEGREES and self._root is None:
            self._weights *= self._evened(influence)
            self.degrees_of_freedom = self._satterthwaite(own, loads)

    def _correct(self) -> Floats:
        """The contrast, with each cluster's part multiplied by (I - H) ** -0.5 of that cluster."""
        basis, clusters = self._basis, self._clusters
        corrected, power = self._contrast.copy(), self._contrast
        small = clusters.sums(np.einsum("ij,ij->j", basis, basis)) <= _SMALL_LEVERAGE
        for coefficient in _SERIES if small.any() else ():
            power = np.einsum("ij,ij->j", basis, clusters.spread(clusters.sums(basis * power)))
            corrected += coefficient * power
        for size in np.unique(clusters.sizes[~small]):
            rows = clusters.starts[~small & (clusters.sizes == size)][:, None] + np.arange(size)
            vectors, singular, _ = np.linalg.svd(basis.T[rows], full_matrices=False)
            left, part = 1 - singular**2, self._contrast[rows]
            gain = np.where(left > 1e-9, np.maximum(left, 1e-9) ** -0.5, 0) - 1
            along = gain * np.einsum("gik,gi->gk", vectors, part)
            corrected[rows] = part + np.einsum("gik,gk->gi", vectors, along)
        return np.asarray(corrected)

    def _evened(self, influence: Floats) -> Floats:
        """Factors that give a side's cases an equal say in its variance, unless they hardly bear on it.

        CR2 weighs each residual by its case's influence. Among few cases two or three then decide the
        variance, and most of what the rest know of the noise is thrown away.
        """
        share = self._clusters.sums(self._treated.astype(float)) / self._clusters.sizes
        sides = [share == 0, share == 1, (share > 0) & (share < 1)]
        # Cases that span the change stay apart when the sides are unequal, where mixing spreads does harm.
        if 1 / 2 <= sides[0].sum() / max(sides[1].sum(), 1) <= 2:
            sides = [share == 0, share > 0]
        factors = np.ones(len(influence))
        for side in sides:
            part = influence[side]
            if part.sum() > 1e-9 * influence.sum():
                capped = 1 / np.maximum(part, 0.1 * (part @ part) / part.sum())
                factors[side] = capped * part.sum() / (capped @ part)
        return factors

    def _satterthwaite(self, own: Floats, loads: Floats) -> float:
        own, loads = own * self._weights, loads * np.sqrt(self._weights)
        explained = (loads**2).sum(axis=0)
        first_clusters = np.searchsorted(self._clusters.starts, self._tenants.starts)
        by_tenant = np.add.reduceat(loads * loads[-1], first_clusters, axis=1)
        square = (own * (own - 2 * explained)).sum() + ((loads[:-1] @ loads[:-1].T) ** 2).sum()
        square += 2 * (by_tenant[:-1] ** 2).sum() + (by_tenant[-1] ** 2).sum()
        return float((own - explained).sum() ** 2 / square)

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

    def fit(self, values: Floats) -> tuple[float, float]:
        """The adjusted difference and its variance."""
        outcome, residuals = self._residuals(values)
        scores = self._clusters.sums(self._corrected * residuals)
        return float(self._contrast @ outcome), float(self._weights @ scores**2)

    def explain(self, values: Floats, difference: float) -> dict[str, float]:
        """How much of the raw difference each factor accounts for (Gelbach's decomposition)."""
        treated, rest = self._treated, values[self._order] - difference * self._treated
        sizes = np.ones(len(rest)) if self._root is None else self._root**2
        raw = np.where(treated, sizes / sizes[treated].sum(), -sizes / sizes[~treated].sum())
        coefficients = self._to_coefficients @ (self._basis[:-2] @ self._whiten(rest))
        parts = {}
        for name, block in self._blocks.items():
            fitted, coefficients = coefficients[: len(block)] @ block, coefficients[len(block) :]
            parts[name], rest = float(raw @ fitted), rest - fitted
        means = self._tenants.sums(self._whiten(rest) * self._level) / self._tenant_norms
        return parts | {"tenant": float(self._tenants.sums(raw) @ means)}
