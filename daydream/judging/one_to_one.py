"""Maximum one-to-one matching of a run's findings to its case's gold. Imports only the standard library."""

from collections import deque
from collections.abc import Collection, Iterable
from typing import NamedTuple


class Pairing(NamedTuple):
    """What became of the findings that have an edge. Each field maps a finding to a gold entry."""

    matched: dict[str, str]
    """True positives."""
    excused: dict[str, str]
    """Paired with optional gold: neither true nor false positives."""
    duplicates: dict[str, str]
    """False positives that repeat a gold entry which another finding took."""


def one_to_one(edges: Iterable[tuple[str, str]], optional: Collection[str] = ()) -> Pairing:
    """Pair as many required gold entries as possible, and then as many ``optional`` ones.

    ``edges`` are (finding id, gold id). Give the most confident first: the order decides which pairs are
    chosen, and never how many.
    """
    candidates: dict[str, list[str]] = {}
    first_choice: dict[str, str] = {}
    for finding, gold in edges:
        candidates.setdefault(gold, []).append(finding)
        first_choice.setdefault(finding, gold)
    taken: dict[str, str] = {}
    # Augmenting never unpairs a gold entry, so optional ones, which come last, cannot cost a true positive.
    for gold in sorted(candidates, key=lambda gold: gold in optional):
        _augment(gold, candidates, taken)
    return Pairing(
        matched={finding: gold for finding, gold in taken.items() if gold not in optional},
        excused={finding: gold for finding, gold in taken.items() if gold in optional},
        duplicates={finding: gold for finding, gold in first_choice.items() if finding not in taken},
    )


def _augment(start: str, candidates: dict[str, list[str]], taken: dict[str, str]) -> None:
    """Find ``start`` a finding by the shortest chain of swaps, if there is one."""
    wanted_by: dict[str, str] = {}
    holds: dict[str, str] = {}
    waiting = deque([start])
    while waiting:
        gold = waiting.popleft()
        for finding in candidates[gold]:
            if finding in wanted_by:
                continue
            wanted_by[finding] = gold
            if finding in taken:
                holds[taken[finding]] = finding
                waiting.append(taken[finding])
                continue
            freed: str | None = finding
            while freed is not None:
                taken[freed] = wanted_by[freed]
                freed = holds.get(wanted_by[freed])
            return
