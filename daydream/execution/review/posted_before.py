"""Which findings a reviewer has already posted on a pull request, and which of its comments are outdated."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Earlier:
    """A finding that was posted before, as a comment of its own or in a review's text."""

    fingerprint: str
    comment_id: str | None = None
    can_hide: bool = False


class Reconciled(NamedTuple):
    new: list[dict[str, Any]]
    outdated: list[Earlier]


def needs_lines(findings: Sequence[dict[str, Any]], earlier: Sequence[Earlier]) -> bool:
    """Whether a fingerprint that was posted occurs more than once, so that only lines can tell which hit."""
    posted = [note.fingerprint for note in earlier]
    found = [finding["fingerprint"] for finding in findings]
    return any(max(found.count(mark), posted.count(mark)) > 1 for mark in set(posted) & set(found))


def reconcile(
    findings: Sequence[dict[str, Any]], earlier: Sequence[Earlier], lines: Mapping[str | None, int | None]
) -> Reconciled:
    """Pair each earlier comment with at most one finding of its fingerprint, the nearest first.

    ``lines`` has the line that each comment stands on now, by its id.
    """
    by_fingerprint = defaultdict(list)
    for index, note in enumerate(earlier):
        by_fingerprint[note.fingerprint].append(index)
    candidates = sorted(
        (_distance(finding["line"], lines.get(earlier[index].comment_id)), number, index)
        for number, finding in enumerate(findings)
        for index in by_fingerprint[finding["fingerprint"]]
    )
    paired_findings: set[int] = set()
    paired_notes: set[int] = set()
    for _, number, index in candidates:
        if number not in paired_findings and index not in paired_notes:
            paired_findings.add(number)
            paired_notes.add(index)
    return Reconciled(
        new=[finding for number, finding in enumerate(findings) if number not in paired_findings],
        outdated=[note for index, note in enumerate(earlier) if index not in paired_notes and note.can_hide],
    )


def _distance(first: int | None, second: int | None) -> float:
    if first is None or second is None:
        return 0 if first == second else float("inf")
    return abs(first - second)
