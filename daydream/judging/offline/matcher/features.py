"""Numbers that describe each pair of one run. They draw on that run's findings and its case's gold alone."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from daydream.judging.offline.matcher.terms import Terms, common_stems

Grid = NDArray[np.float64]
"""A row for each gold entry, and a column for each finding."""

_VIEWS = ("names", "prose", "concepts", "meanings", "fragments", "neighbours")
_COMMON_WEIGHT = 0.4


def features(gold: Sequence[Terms], findings: Sequence[Terms]) -> dict[str, Grid]:
    masses = [
        _masses(tuple(getattr(each, view) for each in gold), [getattr(each, view) for each in findings])
        for view in _VIEWS
    ]
    table, singles = np.array(masses), len(gold) + len(findings)
    in_gold, in_findings = table[:, : len(gold)], table[:, len(gold) : singles]
    shared = table[:, singles:].reshape(len(_VIEWS), len(gold), len(findings))
    # Adding one keeps a single shared term of two short texts from counting as everything.
    of_gold, of_finding = shared / (1 + in_gold[:, :, None]), shared / (1 + in_findings[:, None, :])
    overlaps = {"of gold": of_gold, "of finding": of_finding, "in common": np.sqrt(of_gold * of_finding)}
    found: dict[str, Grid] = {
        f"{view} {name}": grids[index]
        for index, view in enumerate(_VIEWS)
        for name, grids in overlaps.items()
    }
    found["gold's opening found"] = np.array([_opening(entry, findings) for entry in gold])
    found["finding's opening found"] = np.array([_opening(finding, gold) for finding in findings]).T
    found["names conflict"] = np.array([[_conflict(g, f) for f in findings] for g in gold])
    found |= _competition((found["meanings in common"] + found["fragments in common"]) / 2)
    return found


def _lowered(weights: dict[str, float], side: Sequence[frozenset[str]]) -> dict[str, float]:
    """A term that several findings, or several gold entries, share says less about which pair is meant."""
    seen: set[str] = set()
    counts: dict[str, int] = {}
    for terms in side:
        for term in seen & terms:
            counts[term] = counts.get(term, 1) + 1
        seen |= terms
    lowered = dict.fromkeys(common_stems() & seen, _COMMON_WEIGHT)
    lowered.update(weights)
    for term, count in counts.items():
        lowered[term] = lowered.get(term, 1.0) / math.sqrt(count)
    return lowered


@lru_cache(maxsize=4096)
def _weights_in_gold(gold: tuple[frozenset[str], ...]) -> dict[str, float]:
    return _lowered({}, gold)


def _masses(gold: tuple[frozenset[str], ...], findings: list[frozenset[str]]) -> list[float]:
    """The summed weights of each gold entry's terms, then each finding's, then each pair's shared ones."""
    weight, otherwise = _lowered(_weights_in_gold(gold), findings).get, repeat(1.0)

    shared = [theirs & ours for theirs in gold for ours in findings]
    # fsum does not depend on a set's order, which changes from one process to the next.
    return [
        math.fsum(map(weight, terms, otherwise)) if terms else 0.0 for terms in (*gold, *findings, *shared)
    ]


def _opening(one: Terms, others: Sequence[Terms]) -> list[float]:
    """How much of one text's opening each of the others holds."""
    common = one.opening & common_stems()
    telling = one.opening - common
    whole = 1 + len(telling) + _COMMON_WEIGHT * len(common)
    return [
        (len(telling & other.stems) + _COMMON_WEIGHT * len(common & other.stems)) / whole for other in others
    ]


def _conflict(one: Terms, other: Terms) -> float:
    """Both name code, and neither names any of the other's."""
    apart = other.words.keys().isdisjoint(one.names) and one.words.keys().isdisjoint(other.names)
    return float(bool(one.names and other.names) and apart)


def _competition(likeness: Grid) -> dict[str, Grid]:
    rival_finding, rival_gold = _best_other(likeness), _best_other(likeness.T).T
    best_finding, best_gold = likeness >= rival_finding, likeness >= rival_gold
    return {
        "best rival finding": rival_finding,
        "best rival gold": rival_gold,
        "behind a rival finding": np.maximum(rival_finding - likeness, 0),
        "behind rival gold": np.maximum(rival_gold - likeness, 0),
        "is the best finding": best_finding.astype(float),
        "is the best gold": best_gold.astype(float),
        "mutually best": (best_finding & best_gold).astype(float),
    }


def _best_other(grid: Grid) -> Grid:
    """For each cell, the largest of the other cells in its row, or 0."""
    ranked = np.sort(np.concatenate([grid, np.zeros((len(grid), 1))], axis=1), axis=1)
    return np.where(grid >= ranked[:, -1:], ranked[:, -2:-1], ranked[:, -1:])
