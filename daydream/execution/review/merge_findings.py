"""Check findings' anchors against the diff, and merge duplicates. Imports only the standard library."""

import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from daydream.evidence.readers.findings.answer import Finding
from daydream.evidence.vocabulary import SEVERITIES
from daydream.support.diff import NEAR, FileDiff

_SAME_WORDS = 0.6
"""The share of words that two titles must have in common to be one finding."""


class Merged(NamedTuple):
    findings: list[Finding]
    """The most severe first."""
    verdicts: list[dict[str, Any]]
    """What became of each reviewer's each finding."""


def relative(finding: Finding, checkout: str, files: Mapping[str, FileDiff]) -> Finding:
    """The finding with its path as git names it, however the reviewer wrote it."""
    return replace(finding, path=git_path(finding.path, checkout, files)) if finding.path else finding


def git_path(written: str, checkout: str, files: Mapping[str, FileDiff]) -> str:
    if written in files:
        return written
    path = posixpath.normpath(written).removeprefix(f"{checkout}/")
    return path[2:] if path not in files and path.startswith(("a/", "b/")) and path[2:] in files else path


def anchored(
    finding: Finding, files: Mapping[str, FileDiff], line_count: Callable[[str], int | None]
) -> Finding:
    """Note an anchor outside the change, and drop lines that do not exist. No finding is dropped."""
    if not finding.path:
        return finding
    file, lines, start = files.get(finding.path), line_count(finding.path), finding.start_line
    if lines is None:
        note = "The file is gone after this change." if file else "There is no such file in the repository."
        return replace(finding, start_line=None, end_line=None, location_note=note)
    if start and start > lines:
        note = f"The reviewer cited line {start}, past the end of the file."
        return replace(finding, start_line=None, end_line=None, location_note=note)
    finding = replace(finding, end_line=finding.end_line and min(finding.end_line, lines))
    if not file:
        return replace(finding, location_note="The change does not touch this file.")
    if start and shown_line(finding, file) is None:
        return replace(finding, location_note="This line is outside the change.")
    return finding


def shown_line(finding: Finding, file: FileDiff) -> int | None:
    """The line of the diff that a comment on the finding belongs to, if there is one."""
    if not finding.start_line:
        return None
    cited = range(finding.start_line, (finding.end_line or finding.start_line) + 1)
    return file.nearest(cited.start) or next(
        (hunk[0] for hunk in file.hunks if hunk and hunk[0] in cited), None
    )


def merge(records: Mapping[str, list[Finding]], *, repeats: bool = False) -> Merged:
    """Keep the most severe of the findings that say the same about one place; with ``repeats``, all."""
    numbered = [(number, finding) for found in records.values() for number, finding in enumerate(found, 1)]
    kept: list[Finding] = []
    by_path: dict[str | None, list[int]] = {}
    verdicts = []
    for number, finding in sorted(numbered, key=lambda entry: _order(entry[1])):
        neighbours = by_path.setdefault(finding.path, [])
        twin = None if repeats else next((at for at in neighbours if _same(kept[at], finding)), None)
        if twin is None:
            neighbours.append(len(kept))
            kept.append(finding)
        verdicts.append(
            {
                "stack": finding.stack,
                "record": number,
                "verdict": "kept" if twin is None else "duplicate",
                "item": len(kept) if twin is None else twin + 1,
                "location_note": finding.location_note,
            }
        )
    return Merged(kept, verdicts)


def _order(finding: Finding) -> tuple[int, str, int]:
    rank = SEVERITIES.index(finding.severity) if finding.severity else len(SEVERITIES)
    return rank, finding.path or "", finding.start_line or 0


def _same(first: Finding, second: Finding) -> bool:
    # One reviewer that reports two like findings means two; two reviewers probably mean one.
    if first.stack == second.stack:
        return (first.start_line, first.title, first.body) == (second.start_line, second.title, second.body)
    if first.start_line and second.start_line and abs(first.start_line - second.start_line) > NEAR:
        return False
    ours, theirs = (set(re.findall(r"\w+", finding.title.lower())) for finding in (first, second))
    return len(ours & theirs) >= _SAME_WORDS * max(len(ours | theirs), 1)
