"""The difference between two sides that ran different cases, holding other things equal.

This is weighted least squares with repositories absorbed, the bias-reduced clustered variance CR2, and
Satterthwaite's degrees of freedom (Bell and McCaffrey; Pustejovsky and Tipton). Nothing here is larger than
runs by columns, so thousands of pull requests and repositories cost little.
"""

import numpy as np

from daydream.analysis.design import SIZE, dense
from daydream.analysis.intervals import Codes, Flags, Floats

_MOST_LEVELS = 30
_SMALL_LEVERAGE = 0.02
_SERIES = (1 / 2, 3 / 8, 5 / 16, 35 / 128)
"""Coefficients of (1 - h) ** -0.5. Below ``_SMALL_LEVERAGE`` they are exact to nine digits."""
_CORRELATION = 0.5
"""Assumed between reviews of one pull request, for the weights alone. The variance does not rely on it."""


def repeat_weights(case: Codes, treated: Flags) -> Floats:
    """Weights under which a pull request that was reviewed ten times counts for about two, not ten."""
    cell = dense(case, treated.astype(np.intp))
    return 1 / (1 + _CORRELATION * (np.bincount(cell)[cell] - 1))


def _indicators(codes: Codes, treated: Flags) -> Floats:
    """A column for each level. With very many, those least shared are lumped together on each side."""
    codes = dense(codes)
    levels = int(codes.max()) + 1
    if levels > _MOST_LEVELS:
        shared = np.minimum(*(np.bincount(codes[side], minlength=levels) for side in (treated, ~treated)))
        place = np.argsort(np.argsort(-shared, kind="stable"))[codes]
        codes, levels = np.where(place < _MOST_LEVELS, place, _MOST_LEVELS + treated), _MOST_LEVELS + 2
    return np.asarray(codes[:, None] == np.arange(1, levels), float)


def _size_columns(size: Floats) -> Floats:
    missing = np.isnan(size)
    return np.column_stack([np.where(missing, 0, size), missing] if missing.any() else [size])


class Regression:
    """A design, ready for any metric that these runs have. ``usable`` says whether it can be trusted."""

    def __init__(
        self, treated: Flags, case: Codes, weights: Floats, factors: dict[str, Codes], size: Floats | None
    ) -> None:
        tenant = factors.get("tenant", np.zeros(len(case), np.intp))
        self._order = order = np.lexsort((case, tenant))
        self._treated, self._root = treated[order], np.sqrt(weights[order])
        new_tenant = np.diff(tenant[order], prepend=-1) != 0
        new_cluster = new_tenant | (np.diff(case[order], prepend=-1) != 0)
        self._tenant_starts, self._starts = np.flatnonzero(new_tenant), np.flatnonzero(new_cluster)
        self._tenant, self._cluster = np.cumsum(new_tenant) - 1, np.cumsum(new_cluster) - 1
        self._level = self._root / np.sqrt(np.add.reduceat(weights[order], self._tenant_starts))[self._tenant]

        self._blocks = {
            name: _indicators(codes[order], self._treated)
            for name, codes in factors.items()
            if name != "tenant"
        }
        if size is not None:
            self._blocks[SIZE] = _size_columns(size[order])
        weighted = np.column_stack([*self._blocks.values(), self._treated]) * self._root[:, None]
        within = self._absorb(weighted / np.maximum(np.linalg.norm(weighted, axis=0), 1e-300))
        others, effect = within[:, :-1], self._absorb(weighted[:, -1:])[:, 0]
        spread, directions = np.linalg.eigh(others.T @ others)
        rotation = directions[:, spread > 1e-10] / np.sqrt(spread[spread > 1e-10])
        self._others = others @ rotation
        self._to_coefficients = (
            rotation / np.maximum(np.linalg.norm(weighted[:, :-1], axis=0), 1e-300)[:, None]
        )
        effect = effect - self._others @ (self._others.T @ effect)

        information = float(effect @ effect)
        self.usable, self.degrees_of_freedom = False, 0.0
        if information > 1e-8:
            self._contrast = effect / information
            self._basis = np.column_stack([self._others, effect / np.sqrt(information)])
            self._prepare_variance(1 / information)

    def _absorb(self, columns: Floats) -> Floats:
        """Weighted columns, less their repository's mean."""
        level = self._level[:, None]
        return columns - level * np.add.reduceat(level * columns, self._tenant_starts)[self._tenant]

    def _prepare_variance(self, true_variance: float) -> None:
        # A cluster lies inside one repository, so all the absorbed columns act on it as a single one.
        columns = np.column_stack([self._basis, self._level])
        self._corrected = self._correct(columns)
        loads = np.add.reduceat(columns * self._corrected[:, None], self._starts)
        own = np.add.reduceat(self._corrected**2, self._starts)
        explained = (loads**2).sum(axis=1)
        by_tenant = np.add.reduceat(loads * loads[:, -1:], np.searchsorted(self._starts, self._tenant_starts))
        shared = loads[:, :-1].T @ loads[:, :-1]
        mean = float((own - explained).sum())
        square = (own * (own - 2 * explained)).sum() + (shared**2).sum()
        square += 2 * (by_tenant[:, :-1] ** 2).sum() + (by_tenant[:, -1] ** 2).sum()
        # When the estimate leans on a case that nothing else can check, no residual shows that case's noise.
        seen = mean / true_variance
        if seen > 0.8 and square > 0:
            self._inflation, self.degrees_of_freedom = 1 / seen, float(mean**2 / square)
            self.usable = self.degrees_of_freedom >= 2

    def _correct(self, columns: Floats) -> Floats:
        """The contrast, with each cluster's part multiplied by (I - H) ** -0.5 of that cluster."""
        corrected, power = self._contrast.copy(), self._contrast
        leverage = np.add.reduceat(np.einsum("ij,ij->i", columns, columns), self._starts)
        if (leverage <= _SMALL_LEVERAGE).any():
            for coefficient in _SERIES:
                loads = np.add.reduceat(columns * power[:, None], self._starts)
                power = np.einsum("ij,ij->i", columns, loads[self._cluster])
                corrected += coefficient * power
        sizes = np.where(leverage > _SMALL_LEVERAGE, np.diff(self._starts, append=len(corrected)), 0)
        for size in np.unique(sizes[sizes > 0]):
            rows = self._starts[sizes == size][:, None] + np.arange(size)
            vectors, singular, _ = np.linalg.svd(columns[rows], full_matrices=False)
            left = 1 - singular**2
            gain = np.where(left > 1e-9, np.maximum(left, 1e-9) ** -0.5, 0) - 1
            part = self._contrast[rows]
            corrected[rows] = part + np.einsum(
                "gik,gk->gi", vectors, gain * np.einsum("gik,gi->gk", vectors, part)
            )
        return corrected

    def fit(self, values: Floats) -> tuple[float, float]:
        """The adjusted difference and its variance."""
        outcome = self._absorb((values[self._order] * self._root)[:, None])[:, 0]
        residuals = outcome - self._basis @ (self._basis.T @ outcome)
        scores = np.add.reduceat(self._corrected * residuals, self._starts)
        return float(self._contrast @ outcome), float(scores @ scores) * self._inflation

    def explain(self, values: Floats, sizes: Floats, difference: float) -> dict[str, float]:
        """How much of the raw difference each factor accounts for. ``sizes`` weigh the raw means."""
        values, sizes = values[self._order], sizes[self._order]
        raw = np.where(
            self._treated, sizes / sizes[self._treated].sum(), -sizes / sizes[~self._treated].sum()
        )
        rest = values - difference * self._treated
        coefficients = self._to_coefficients @ (self._others.T @ (rest * self._root))
        parts, start = {}, 0
        for name, block in self._blocks.items():
            fitted = block @ coefficients[start : start + block.shape[1]]
            parts[name], rest, start = float(raw @ fitted), rest - fitted, start + block.shape[1]
        means = np.add.reduceat(rest * self._level**2, self._tenant_starts)
        return parts | {"tenant": float(raw @ means[self._tenant])}
