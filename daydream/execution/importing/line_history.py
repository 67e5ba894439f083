"""Follow commented lines through the later commits of a pull request. Standard library only."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Protocol

from daydream.support.diff import HUNK_HEADER

WHOLE_FILE = range(1, sys.maxsize // 2)
_DISTINCTIVE = 12
"""Lines with fewer characters than this, such as a closing brace, prove nothing by turning up elsewhere."""


class Edit(NamedTuple):
    """Lines that were replaced. An empty range is the gap before its start."""

    old: range
    new: range


class FileChange(NamedTuple):
    path: str
    """The file's name afterwards."""
    edits: Sequence[Edit]


class History(Protocol):
    def change(self, old: str, new: str, path: str) -> FileChange: ...
    def lines(self, commit: str, path: str) -> list[str]: ...
    def merge_base(self, one: str, other: str) -> str | None: ...


@dataclass(frozen=True)
class Anchor:
    """Where a comment was written."""

    commit: str
    path: str
    lines: range = WHOLE_FILE
    old_side: bool = False
    """The lines count in the file before the pull request."""


class Fate(NamedTuple):
    state: Literal["applied", "changed", "rebased", "unchanged"]
    """``applied`` is the comment's own suggestion. ``rebased`` lines changed only with the base."""
    commit: str | None = None


def parse_edits(patch: str) -> list[Edit]:
    """The hunks of a diff that has no context lines."""

    def span(start: str, count: str) -> range:
        first = int(start) + (count == "0")
        return range(first, first + int(count or 1))

    return [Edit(span(*hunk[:2]), span(*hunk[2:])) for hunk in HUNK_HEADER.findall(patch)]


def _touches(edit: Edit, lines: range) -> bool:
    if not lines:
        return edit.old.start <= lines.start <= edit.old.stop
    return edit.old.start < lines.stop and lines.start < edit.old.stop


def _carried(lines: range, edits: Sequence[Edit]) -> range:
    """Where the lines are after the edits. Lines that were replaced become their replacement."""
    start, stop = lines.start, lines.stop
    for edit in edits:
        shift = edit.new.stop - edit.old.stop
        if edit.old.stop <= lines.start:
            start = lines.start + shift
        elif edit.old.start <= lines.start:
            start = edit.new.start
        if edit.old.start < lines.stop:
            stop = max(lines.stop + shift, edit.new.stop)
    return range(start, max(start, stop) if lines else start)


def _places(block: list[str], lines: list[str]) -> list[range]:
    starts = (index for index, line in enumerate(lines) if block and line == block[0])
    return [
        range(start + 1, start + 1 + len(block))
        for start in starts
        if lines[start : start + len(block)] == block
    ]


def _step(history: History, anchor: Anchor, commit: str) -> tuple[Anchor, list[Edit]]:
    """The anchor in another commit, and the edits that altered its lines. Moving them alters nothing."""
    path, edits = history.change(anchor.commit, commit, anchor.path)
    touching = [edit for edit in edits if _touches(edit, anchor.lines)]
    if touching and anchor.lines != WHOLE_FILE:
        before = history.lines(anchor.commit, anchor.path)
        block = before[anchor.lines.start - 1 : anchor.lines.stop - 1]
        if len("".join(block).replace(" ", "")) >= _DISTINCTIVE:
            places = _places(block, history.lines(commit, path))
            if len(places) == len(_places(block, before)) == 1:
                return Anchor(commit, path, places[0]), []
    lines = WHOLE_FILE if anchor.lines == WHOLE_FILE else _carried(anchor.lines, edits)
    return Anchor(commit, path, lines), touching


def carried_to(history: History, anchor: Anchor, commit: str) -> Anchor:
    """Where the lines are in another commit, earlier or later."""
    return _step(history, anchor, commit)[0]


def _came_with_base(history: History, anchor: Anchor, commit: str, edits: list[Edit], base: str) -> bool:
    """Whether the base branch changed the same places, so that taking it in explains every edit."""
    fork, later_fork = history.merge_base(anchor.commit, base), history.merge_base(commit, base)
    if not fork or not later_fork or fork == later_fork:
        return False
    path, undone = history.change(anchor.commit, fork, anchor.path)
    upstream = history.change(fork, later_fork, path).edits
    commented = (
        range(max(edit.old.start, anchor.lines.start), min(edit.old.stop, anchor.lines.stop))
        for edit in edits
    )
    origins = (_carried(lines, undone) for lines in commented)
    return all(any(_touches(edit, origin) for edit in upstream) for origin in origins)


def _was_applied(history: History, before: Anchor, after: Anchor, suggestion: str | None) -> bool:
    """Whether the suggested lines have appeared where the comment was."""
    if suggestion is None:
        return False
    block = suggestion.split("\n")
    if not suggestion:
        return bool(before.lines) and not after.lines and bool(history.lines(after.commit, after.path))

    def present(anchor: Anchor) -> bool:
        places = _places(block, history.lines(anchor.commit, anchor.path))
        return any(_touches(Edit(place, place), anchor.lines) for place in places)

    return present(after) and not present(before)


def follow(
    history: History, anchor: Anchor, later: Sequence[str], base: str, suggestion: str | None = None
) -> Fate:
    """What became of the lines in ``later``, the pull request's later heads in order, up to its last.

    ``base`` is a commit of the base branch. A change that was later undone does not count.
    """
    if not later or later[-1] == anchor.commit:
        return Fate("unchanged")
    if anchor.old_side and (fork := history.merge_base(anchor.commit, base)):
        old_path = history.change(anchor.commit, fork, anchor.path).path
        anchor = replace(
            anchor, lines=_carried(anchor.lines, history.change(fork, anchor.commit, old_path).edits)
        )
    final, altered = _step(history, anchor, later[-1])
    applied = _was_applied(history, anchor, final, suggestion)
    if not altered and not applied:
        return Fate("unchanged")
    fate = Fate("unchanged")
    for commit in later:
        moved, edits = _step(history, anchor, commit)
        if edits and _came_with_base(history, anchor, commit, edits, base):
            fate = fate if fate.state == "changed" else Fate("rebased", commit)
        elif applied and _was_applied(history, anchor, moved, suggestion):
            return Fate("applied", commit)
        elif edits and fate.state != "changed":
            fate = Fate("changed", commit)
            if not applied:
                break
        anchor = moved
    return fate
