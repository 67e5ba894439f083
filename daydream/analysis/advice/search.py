"""Choosing the clauses of a rule, and measuring the choice on pull requests that it did not see."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from daydream.analysis.stats.intervals import Codes, Flags, Floats

MOST_CLAUSES = 6
_OTHERS_WEIGHT, _MOST_BORROWED_HITS = 0.25, 500
"""Other reviewers' findings on the searched pull requests count a quarter, up to this many hits in all."""
_PRICES = (0.5, 0.65, 0.8)
_FOLDS = 10
_SEARCH_SHARE = 0.6
_ENOUGH_TO_SPLIT = 2000
_SHUFFLES = 199
LEVEL = 0.03
"""The risk of advice where there is nothing to find. It leaves a margin under one in twenty."""


@dataclass(frozen=True)
class Goal:
    """The most noise removed while keeping a share of the hits or, given ``beta``, the best F-beta."""

    keep_hits: float
    beta: float | None = None
    misses_per_hit: float = 0.0


@dataclass(frozen=True, eq=False)
class Part:
    """Findings to search on, and findings of other pull requests to measure on."""

    searched: Flags
    unseen: Flags


def parts_of(
    findings: pl.DataFrame, is_own: pl.Expr, *, may_cross_validate: bool = True
) -> tuple[list[Part], str]:
    """How the pull requests are divided, and the design's name.

    With dates, the earlier ones are searched and the ``later`` ones measured. Without, a large set is
    ``split`` once. A small one is ``cross-validated``: each tenth is measured with the rule from the others.
    """
    own = findings.filter(is_own)
    cases = own.group_by("case_id").agg(pl.col("started_at").min()).sort("case_id")
    is_dated = cases["started_at"].null_count() <= cases.height / 10 and cases["started_at"].n_unique() > 2
    shuffled = cases[np.random.default_rng(0).permutation(cases.height)]
    ordered = (cases.sort("started_at", "case_id") if is_dated else shuffled)["case_id"]
    order = pl.col("case_id").replace_strict(ordered, range(cases.height), default=-1, return_dtype=pl.Int64)
    place = findings.select(order).to_series().to_numpy()
    if is_dated or own.height >= _ENOUGH_TO_SPLIT or not may_cross_validate:
        unseen = place >= round(cases.height * _SEARCH_SHARE)
        return [Part((place >= 0) & ~unseen, unseen)], "later" if is_dated else "split"
    folds = [(place >= 0) & (place % _FOLDS == fold) for fold in range(min(_FOLDS, cases.height))]
    return [Part(~unseen, unseen) for unseen in folds], "cross-validated"


@dataclass(frozen=True, eq=False)
class Search:
    """A search among some clauses. Arrays have an entry for each finding of any reviewer."""

    fits: sparse.csr_array
    """A row per clause. Findings that must stay are fitted by none."""
    doubts: Floats
    """Each clause's ``doubt``."""
    own: Flags
    reviewer: Codes
    review: Codes
    parts: list[Part]
    goal: Goal

    def rule(self, useful: Flags) -> list[int]:
        """The clauses to propose. After cross-validation, the same search is run on everything."""
        searched = self.parts[0].searched if len(self.parts) == 1 else np.ones_like(self.own)
        return self._choose(useful, searched)

    def dropped_unseen(self, useful: Flags) -> Flags:
        """The reviewer's findings that were dropped by a rule which had not seen their pull request."""
        dropped = np.zeros_like(self.own)
        for part in self.parts:
            dropped |= self.dropped_by(self._choose(useful, part.searched)) & part.unseen & self.own
        return dropped

    def instability(self, useful: Flags, among: Flags) -> float:
        """How far the proposed rule is from the measured ones, in the share of these findings that it drops.

        It is 0 unless the rules were cross-validated, since otherwise the proposed rule is the measured one.
        """
        if len(self.parts) == 1:
            return 0.0
        rules = [self.rule(useful), *(self._choose(useful, part.searched) for part in self.parts)]
        proposed, *measured = (self.dropped_by(rule)[among & self.own].mean() for rule in rules)
        return float(np.sqrt(np.mean((np.array(measured) - proposed) ** 2)))

    def dropped_by(self, clauses: list[int]) -> Flags:
        dropped = np.zeros_like(self.own)
        for clause in clauses:
            dropped[self._members(clause)] = True
        return dropped

    def chance(self, useful: Flags, dropped: Flags) -> float:
        """How often a rule spares as many hits when they are shuffled among each review's findings.

        That is the test against dropping as many findings at random. After cross-validation each shuffle is
        searched anew, because each pull request helped to choose the rules of the others.
        """
        random = np.random.default_rng(0)
        if len(self.parts) == 1:
            tallies = np.array([np.bincount(self.review, flags) for flags in (useful, ~useful, dropped)], int)
            hits, noise, gone = tallies[:, tallies[2] > 0]
            lost = random.hypergeometric(hits, noise, gone, (_SHUFFLES, len(gone))).sum(axis=1)
            return (int((lost <= (useful & dropped).sum()).sum()) + 1) / (_SHUFFLES + 1)

        rows = np.flatnonzero(self.own)
        rows = rows[np.argsort(self.review[rows], kind="stable")]
        observed, as_good = self._hits_spared(useful, dropped), 0
        for done in range(1, _SHUFFLES + 1):
            shuffled = useful.copy()
            shuffled[rows] = useful[rows[np.argsort(self.review[rows] + random.random(len(rows)))]]
            as_good += self._hits_spared(shuffled, self.dropped_unseen(shuffled)) >= observed - 1e-9
            if as_good >= LEVEL * (_SHUFFLES + 1) and done < _SHUFFLES:  # it can no longer pass
                return as_good / done
        return (as_good + 1) / (_SHUFFLES + 1)

    def _hits_spared(self, useful: Flags, dropped: Flags) -> float:
        """How many fewer hits were lost than if as many of each review's findings had gone at random."""
        size, hits, gone = (np.bincount(self.review, weights) for weights in (None, useful, dropped))
        return float((gone * hits / np.maximum(size, 1)).sum() - (useful & dropped).sum())

    def _members(self, clause: int) -> NDArray[np.int32]:
        return self.fits.indices[self.fits.indptr[clause] : self.fits.indptr[clause + 1]]

    @cached_property
    def _reviewers(self) -> int:
        return int(self.reviewer.max()) + 1

    def _choose(self, useful: Flags, searched: Flags) -> list[int]:
        ours = searched & self.own
        hits, size = int((useful & ours).sum()), int(ours.sum())
        if not 0 < hits < size:
            return []
        rate, others = hits / size, searched & ~self.own
        borrowed = min(_OTHERS_WEIGHT, _MOST_BORROWED_HITS / max(int((useful & others).sum()), 1))
        weight = ours + borrowed * others
        found, made = (
            np.bincount(self.reviewer, flags, self._reviewers) for flags in (useful & searched, searched)
        )
        usual = (found / np.maximum(made, 1))[self.reviewer]
        tallies = np.column_stack([ours, weight * useful, weight * usual])
        if (beta := self.goal.beta) is not None:
            # Dropping a finding raises F-beta when its chance of being a hit is under F / (1 + beta squared).
            worthwhile = hits / (beta**2 * hits * (1 + self.goal.misses_per_hit) + size)
            return self._greedily(tallies, worthwhile / rate, np.inf)[1]
        allowance = (1 - self.goal.keep_hits) * size
        return max(self._greedily(tallies, price, allowance) for price in _PRICES)[1]

    def _greedily(self, tallies: Floats, price: float, allowance: float) -> tuple[float, list[int]]:
        """Add the best clause until none pays. Returns how many findings they drop, and the clauses.

        A clause's ``lift`` is its hit rate as a multiple of the usual one. It pays when that is under
        ``price``. ``allowance`` is how many findings of the usual worth may be lost.
        """
        tallies, chosen, total = tallies.copy(), list[int](), 0.0
        while len(chosen) < MOST_CLAUSES:
            size, hits, expected = (self.fits @ tallies).T
            lift = (hits + self.doubts) / (expected + self.doubts)
            gain = np.where(size * lift <= allowance, size * (price - lift), 0)
            best = int(gain.argmax())
            if gain[best] <= max(0.5, 0.02 * total):
                break
            chosen.append(best)
            total, allowance = total + size[best], allowance - size[best] * lift[best]
            tallies[self._members(best)] = 0
        return total, chosen
