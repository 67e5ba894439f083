"""Numbers that describe each pair of one run. They draw on that run's findings and its case's gold alone."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from daydream.judging.offline.matcher.terms import Terms, common_stems

Grid = NDArray[np.float64]
"""A row for each gold entry, and a column for each finding."""

_VIEWS = ("names", "prose", "concepts", "meanings", "fragments", "neighbours")
_COMMON_WEIGHT = 0.4


def features(gold: Sequence[Terms], findings: Sequence[Terms]) -> dict[str, Grid]:
    found: dict[str, Grid] = {}
    for view in _VIEWS:
        theirs, ours = ([getattr(each, view) for each in side] for side in (gold, findings))
        found |= {f"{view} {name}": grid for name, grid in _overlap(theirs, ours)}
    found["gold's opening found"] = np.array([[_opening(g, f) for f in findings] for g in gold])
    found["finding's opening found"] = np.array([[_opening(f, g) for f in findings] for g in gold])
    found["names conflict"] = np.array([[_conflict(g, f) for f in findings] for g in gold])
    found |= _competition((found["meanings in common"] + found["fragments in common"]) / 2)
    return found


def _overlap(gold: list[frozenset[str]], findings: list[frozenset[str]]) -> Iterator[tuple[str, Grid]]:
    """A term that several findings, or several gold entries, share says less about which pair is meant."""
    in_gold, in_findings = (Counter(term for each in side for term in each) for side in (gold, findings))
    weight = dict.fromkeys([*in_gold, *in_findings], 1.0)
    weight |= dict.fromkeys(common_stems() & weight.keys(), _COMMON_WEIGHT)
    for counts in (in_gold, in_findings):
        for term, count in counts.items():
            if count > 1:
                weight[term] /= math.sqrt(count)

    def mass(terms: frozenset[str]) -> float:
        # fsum does not depend on a set's order, which changes from one process to the next.
        return math.fsum(map(weight.__getitem__, terms))

    shared = np.array([[mass(theirs & ours) for ours in findings] for theirs in gold])
    # Adding one keeps a single shared term of two short texts from counting as everything.
    of_gold = shared / (1 + np.array([*map(mass, gold)]))[:, None]
    of_finding = shared / (1 + np.array([*map(mass, findings)]))
    yield "of gold", of_gold
    yield "of finding", of_finding
    yield "in common", np.sqrt(of_gold * of_finding)


def _opening(one: Terms, other: Terms) -> float:
    def mass(stems: frozenset[str]) -> float:
        return len(stems) - (1 - _COMMON_WEIGHT) * len(stems & common_stems())

    return mass(one.opening & other.stems) / (1 + mass(one.opening))


def _conflict(one: Terms, other: Terms) -> float:
    """Both name code, and neither names any of the other's."""
    apart = one.names.isdisjoint(other.words) and other.names.isdisjoint(one.words)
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
    ranked = np.sort(np.pad(grid, ((0, 0), (1, 0))), axis=1)
    return np.where(grid >= ranked[:, -1:], ranked[:, -2:-1], ranked[:, -1:])
