"""Runs of lines in files: whether a comment points at them, and how often it would by luck."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

SLACK = 1
"""A comment this many lines from a span still points at it."""


class Span(NamedTuple):
    path: str
    first: int
    last: int

    def touches(self, path: str, first: int, last: int) -> bool:
        return path == self.path and first <= self.last + SLACK and last >= self.first - SLACK


def spans_of(path: str, lines: Iterable[int], gap: int = 0) -> list[Span]:
    """The lines as spans. Lines with at most ``gap`` others between them share a span."""
    spans: list[Span] = []
    for line in sorted(set(lines)):
        if spans and line - spans[-1].last <= gap + 1:
            spans[-1] = spans[-1]._replace(last=line)
        else:
            spans.append(Span(path, line, line))
    return spans


def as_text(spans: Iterable[Span]) -> str:
    """One ``path:first-last`` on each line."""
    return "\n".join(f"{span.path}:{span.first}-{span.last}" for span in spans)


def from_text(text: str | None) -> list[Span]:
    found = re.findall(r"(?m)^(.+):(\d+)(?:-(\d+))?\s*$", text or "")
    return [Span(path, int(first), int(last or first)) for path, first, last in found]


def width(comment: Mapping[str, Any]) -> int:
    """How many lines a comment covers. One that names no line counts as covering one."""
    first, last = comment["start_line"], comment["end_line"]
    return max(1, int(last - first + 1)) if first and last else 1


def points_at(comment: Mapping[str, Any], spans: Iterable[Span]) -> bool:
    path, first = comment["path"], comment["start_line"]
    return bool(first) and any(span.touches(path, first, first + width(comment) - 1) for span in spans)


def is_within(comment: Mapping[str, Any], spans: list[Span]) -> bool:
    """Whether a comment points at the spans, at one of their files as a whole, or at no file."""
    if comment["start_line"] and comment["path"]:
        return points_at(comment, spans)
    return not comment["path"] or any(span.path == comment["path"] for span in spans)


def lines_pointing_at(targets: list[Span], changed: Iterable[Span]) -> int:
    """On how many of the changed lines a comment would point at one of the targets."""
    paths = {target.path for target in targets}
    return sum(
        any(target.touches(span.path, line, line) for target in targets)
        for span in changed
        if span.path in paths
        for line in range(span.first, span.last + 1)
    )


def chance_of_hit(widths: Iterable[int], target_lines: int, changed_lines: int) -> float:
    """The chance that comments of these widths, dropped at random on the changed lines, reach the target.

    No two of them fall on the same line, so for comments of one line this is the hypergeometric chance, and
    it is 1 for a reviewer that comments on every line.
    """
    if not target_lines:
        return 0.0
    missed, free = 1.0, changed_lines
    for lines in sorted(widths):
        if (reach := target_lines + lines - 1) >= free:
            return 1.0
        missed *= 1 - reach / free
        free -= lines
    return 1 - missed
