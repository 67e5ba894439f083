"""The variance of a regression's estimate, when runs come in clusters and the clusters may be few.

This is the bias-reduced variance CR2 with Satterthwaite's degrees of freedom (Bell and McCaffrey;
Pustejovsky and Tipton), and two rules for few clusters: ``_evened`` and ``_by_side``.
"""

import numpy as np

from daydream.analysis.stats.intervals import Flags, Floats, variances_differ

FEW_DEGREES = 30
"""Below this many degrees of freedom, the rules for few clusters apply."""
_SMALL_LEVERAGE = 0.01
_SERIES = (1 / 2, 3 / 8, 5 / 16)
"""Coefficients of (1 - h) ** -0.5. Below ``_SMALL_LEVERAGE`` they are exact to eight digits."""


class Groups:
    """Consecutive runs that belong together. Runs lie along the last axis of every array."""

    def __init__(self, opens: Flags) -> None:
        self.starts = np.flatnonzero(opens)
        self.sizes = np.diff(self.starts, append=len(opens))

    def sums(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts, axis=-1)

    def spread(self, values: Floats) -> Floats:
        return np.repeat(values, self.sizes, axis=-1)


def _corrected(contrast: Floats, basis: Floats, clusters: Groups) -> Floats:
    """The contrast, with each cluster's part multiplied by (I - H) ** -0.5 of that cluster."""
    corrected, power = contrast.copy(), contrast
    small = clusters.sums(np.einsum("ij,ij->j", basis, basis)) <= _SMALL_LEVERAGE
    for coefficient in _SERIES if small.any() else ():
        power = np.einsum("ij,ij->j", basis, clusters.spread(clusters.sums(basis * power)))
        corrected += coefficient * power
    for size in np.unique(clusters.sizes[~small]):
        rows = clusters.starts[~small & (clusters.sizes == size)][:, None] + np.arange(size)
        vectors, singular, _ = np.linalg.svd(basis.T[rows], full_matrices=False)
        left, part = 1 - singular**2, contrast[rows]
        gain = np.where(left > 1e-9, np.maximum(left, 1e-9) ** -0.5, 0) - 1
        along = gain * np.einsum("gik,gi->gk", vectors, part)
        corrected[rows] = part + np.einsum("gik,gk->gi", vectors, along)
    return np.asarray(corrected)


class ClusteredVariance:
    """For the estimate ``contrast @ outcome``. ``usable`` says whether the residuals can show its noise.

    ``basis`` is an orthonormal basis of the design, whose last row stands for a column for each of the
    ``tenants``. ``treated`` turns the rules for few clusters on.
    """

    def __init__(
        self, contrast: Floats, basis: Floats, clusters: Groups, tenants: Groups, treated: Flags | None
    ) -> None:
        self._clusters, self._first_clusters = clusters, np.searchsorted(clusters.starts, tenants.starts)
        self._corrected = _corrected(contrast, basis, clusters)
        self._loads = clusters.sums(basis * self._corrected)
        self._own = clusters.sums(self._corrected**2)
        self._influence = np.maximum(self._own - (self._loads**2).sum(axis=0), 0)
        self._sides: tuple[Flags, Flags] | None = None
        true_variance = float(contrast @ contrast)
        # When the estimate leans on a case that nothing else can check, no residual shows that case's noise.
        self.usable = bool(self._influence.sum() >= 0.8 * true_variance)
        if not self.usable:
            return
        self._weights = np.full(len(self._own), true_variance / self._influence.sum())
        self._degrees = self._satterthwaite(self._weights)
        self.usable = self._degrees >= 2
        if self._degrees < FEW_DEGREES and treated is not None:
            share = clusters.sums(treated.astype(float)) / clusters.sizes
            before, after = share == 0, share == 1
            self._weights *= self._evened(before, after)
            self._degrees = self._satterthwaite(self._weights)
            if all(self._bears(side) for side in (before, after)):
                self._sides = before, after
                self._side_degrees = [self._satterthwaite(self._weights * side) for side in self._sides]
                self._borrowed = [
                    self._borrowed_share(side, basis * rows, tenants)
                    for side, rows in ((before, treated), (after, ~treated))
                ]

    def of(self, residuals: Floats) -> tuple[float, float]:
        """The variance and its degrees of freedom."""
        parts = self._weights * self._clusters.sums(self._corrected * residuals) ** 2
        by_side = self._sides and self._by_side(parts, *self._sides)
        return by_side or (float(parts.sum()), self._degrees)

    def _bears(self, cases: Flags) -> bool:
        return bool(self._influence[cases].sum() > 1e-9 * self._influence.sum())

    def _satterthwaite(self, weights: Floats) -> float:
        own, loads = self._own * weights, self._loads * np.sqrt(weights)
        explained = (loads**2).sum(axis=0)
        by_tenant = np.add.reduceat(loads * loads[-1], self._first_clusters, axis=1)
        square = (own * (own - 2 * explained)).sum() + ((loads[:-1] @ loads[:-1].T) ** 2).sum()
        square += 2 * (by_tenant[:-1] ** 2).sum() + (by_tenant[-1] ** 2).sum()
        return float((own - explained).sum() ** 2 / square)

    def _evened(self, before: Flags, after: Flags) -> Floats:
        """Factors that give a side's cases an equal say in its variance, unless they hardly bear on it.

        CR2 weighs each residual by its case's influence. Among few cases two or three then decide the
        variance, and most of what the rest know of the noise is thrown away.
        """
        # Cases that span the change stay apart when the sides are unequal, where mixing spreads does harm.
        alike = 1 / 2 <= int(before.sum()) / max(int(after.sum()), 1) <= 2
        factors = np.ones(len(before))
        for side in filter(self._bears, [before, ~before] if alike else [before, after, ~before & ~after]):
            part = self._influence[side]
            capped = 1 / np.maximum(part, 0.1 * (part @ part) / part.sum())
            factors[side] = capped * part.sum() / (capped @ part)
        return factors

    def _borrowed_share(self, side: Flags, others: Floats, tenants: Groups) -> float:
        """How much of a side's residuals is the other side's noise. ``others`` is the basis on that side."""
        columns, level = others[:-1], others[-1]
        loads, own_level = self._loads[:-1], self._loads[-1]
        of_cluster = np.searchsorted(tenants.starts, self._clusters.starts, side="right") - 1
        by_tenant = tenants.sums(others * level)[:, of_cluster]
        squares = (loads * (columns @ columns.T @ loads + 2 * own_level * by_tenant[:-1])).sum(axis=0)
        squares += own_level**2 * by_tenant[-1]
        weights = self._weights * side
        return float(weights @ squares / (weights @ self._influence))

    def _by_side(self, parts: Floats, before: Flags, after: Flags) -> tuple[float, float] | None:
        """The variance and degrees of freedom when one side is the noisier, in the manner of Welch's test.

        That side's cases then decide the variance, and they are fewer than all. The few that span the change
        cannot show their own noise, so they are taken to have at least as much.
        """
        expected, spanning = self._weights * self._influence, ~before & ~after
        first, second = (float(parts[side].sum() / expected[side].sum()) for side in (before, after))
        if not variances_differ(first, second, *self._side_degrees):
            return None
        # Through the shared coefficients each side's residuals hold some of the other's noise. Undo that.
        gap = (first - second) / max(1 - sum(self._borrowed), 0.5)
        first, second = max(first + self._borrowed[0] * gap, 0), max(second - self._borrowed[1] * gap, 0)
        larger = max(first, second)
        spreads = np.select([before, after], [first, second], larger)
        supposed = expected * spreads
        variance = supposed[~spanning].sum() + max(parts[spanning].sum(), supposed[spanning].sum())
        return float(variance), min(self._degrees, self._satterthwaite(self._weights * spreads / larger))
