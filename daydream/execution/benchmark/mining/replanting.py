"""Undo a small fix inside a real change from about the same time, so that the bug is there for certain."""

from collections.abc import Collection, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from daydream.execution.benchmark.mining import edits, messages
from daydream.execution.benchmark.mining.culprits import Bug
from daydream.execution.benchmark.mining.edits import FileEdits
from daydream.execution.benchmark.mining.history import Commit, History
from daydream.support.line_spans import Span, spans_of

_MAX_FIX_LINES, _MAX_FIX_SPAN = 12, 40
_CONTEXT = 3
_NEARBY_COMMITS = 12
_TRIES = 4
_AMPLE_COVER_LINES, _MAX_COVER_LINES = 15, 400
"""How large the real change should be: enough to hide the bug in, and still one change to read."""


class _Passage(NamedTuple):
    """The lines of a file that a fix is about, with a few on either side."""

    path: str
    forms: list[list[bytes]]
    """The ways in which the passage may be found: as it was before the fix, and after it."""
    mended: list[bytes]
    """The fixed passage without the fix's comments, which would give the bug away."""
    wrong_lines: list[int]
    """Where the bug is, counted from the passage's first line."""

    def put(self, content: bytes | None, wanted: list[bytes]) -> tuple[bytes, int] | None:
        """A file with the passage in the wanted form, and its first line. None unless it is there once."""
        text = b"\n" + (content or b"") + b"\n"
        for form in sorted(self.forms, key=len, reverse=True):
            if text.count(sought := b"\n".join([b"", *form, b""])) == 1:
                before, _, after = text.partition(sought)
                return b"\n".join([before, *wanted, after])[1:-1], before.count(b"\n") + 1
        return None


def replanted(history: History, fix: Commit, taken: Collection[str]) -> Bug | None:
    """``taken`` are the commits that are cases already."""
    if messages.is_revert(fix.message) or not (passage := _passage(history, fix)):
        return None
    nearby = [(commit, later) for commit, later in _nearby(history, fix) if commit.sha not in taken]
    ranked = [(rank, *each) for each in nearby if (rank := _fitness(history, *each, passage.path))]
    for _, commit, is_later in sorted(ranked, key=lambda each: each[0], reverse=True)[:_TRIES]:
        base = passage.put(history.read(commit.parent, passage.path), passage.mended)
        head = passage.put(history.read(commit.sha, passage.path), passage.forms[0])
        hidden = _other_files(history, fix, commit, passage.path) if is_later else {}
        if base and head and hidden is not None:
            places: list[Span] = spans_of(
                passage.path, (head[1] + line for line in passage.wrong_lines), gap=2
            )
            base_files, head_files = (hidden | {passage.path: side[0]} for side in (base, head))
            return Bug("replanted", fix, commit, places, base_files, head_files)
    return None


def _passage(history: History, fix: Commit) -> _Passage | None:
    files = edits.program_files(history, fix)
    if len(files) != 1 or files[0].path != files[0].old_path:
        return None
    if files[0].added + files[0].removed > 3 * _MAX_FIX_LINES:  # comments may be most of it
        return None
    if not (read := edits.read_edits(history, fix, files)) or not _is_small(file := read[0]):
        return None
    old, new = (history.read(commit, file.file.path) for commit in (fix.parent, fix.sha))
    if not old or not new:
        return None
    old_lines, new_lines = old.split(b"\n"), new.split(b"\n")
    # The passage runs from the first line that differs to the last, so that it takes in the fix's comments.
    start = _common(old_lines, new_lines)
    tail = _common(old_lines[start:][::-1], new_lines[start:][::-1])
    if len(old_lines) - start - tail > _MAX_FIX_SPAN:
        return None
    start, tail = max(start - _CONTEXT, 0), max(tail - _CONTEXT, 0)
    buggy, fixed = (lines[start : len(lines) - tail] for lines in (old_lines, new_lines))
    bare = edits.without_comments(file.file.path, new.decode("latin-1")).encode("latin-1").split(b"\n")
    mended = []
    for line, code in zip(fixed, bare[start:], strict=False):
        if line in buggy or line == code:
            mended.append(line)
        elif code.strip():
            mended.append(code.rstrip() + line[len(line.rstrip(b"\r")) :])
    wrong = [number - 1 - start for edit in file.edits for number in file.around(edit)]
    return _Passage(file.file.path, [buggy, fixed], mended, wrong) if wrong else None


def _is_small(file: FileEdits) -> bool:
    return sum(len(edit.removed) + len(edit.added) for edit in file.edits) <= _MAX_FIX_LINES


def _common(one: list[bytes], other: list[bytes]) -> int:
    """How many lines two files open with in common."""
    different = (index for index, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(different, min(len(one), len(other)))


def _nearby(history: History, fix: Commit) -> Iterator[tuple[Commit, bool]]:
    """The commits before and after the fix, the nearest first, each with whether it is the later."""
    commit = fix
    for _ in range(_NEARBY_COMMITS):
        if not commit.parents or commit.parent not in history.commits:
            break
        yield (commit := history.commits[commit.parent]), False
    commit = fix
    for _ in range(_NEARBY_COMMITS):
        if not (child := history.child_of(commit)):
            break
        yield (commit := child), True


def _fitness(history: History, commit: Commit, is_later: bool, path: str) -> tuple[bool, ...] | None:
    """How well a commit would hide the bug; None if it would not do. An earlier one cannot hint at a fix."""
    if len(commit.parents) != 1 or messages.is_revert(commit.message):
        return None
    if is_later and (messages.is_fix(commit.message) or messages.blamed_commits(commit.message)):
        return None
    lines = sum(file.added + file.removed for file in history.changed_files(commit.parent, commit.sha))
    files = edits.program_files(history, commit)
    if not files or lines > _MAX_COVER_LINES:
        return None
    paths = [file.path for file in files]
    return (
        not messages.is_chore(commit.message),
        sum(file.added + file.removed for file in files) >= _AMPLE_COVER_LINES,
        not is_later,
        path in paths,
        PurePosixPath(path).parent in {PurePosixPath(each).parent for each in paths},
    )


def _other_files(history: History, fix: Commit, later: Commit, path: str) -> dict[str, bytes | None] | None:
    """The fix's tests and notes as they were before it. None if they have changed since, and must stay."""
    others = [file for file in history.changed_files(fix.parent, fix.sha) if file.path != path]
    if not others:
        return {}
    since = {
        file.old_path for end in (later.parent, later.sha) for file in history.changed_files(fix.sha, end)
    }
    if any(file.path in since or file.path != file.old_path for file in others):
        return None
    return {file.path: history.read(fix.parent, file.path) for file in others}
