"""From a fix to the commit that brought the bug in, and to the lines of that commit that were wrong."""

from dataclasses import dataclass, field
from typing import NamedTuple

from daydream.execution.benchmark.mining import edits, messages
from daydream.execution.benchmark.mining.edits import Edit, FileEdits
from daydream.execution.benchmark.mining.history import Commit, History, Line
from daydream.support.line_spans import Span, spans_of

MAX_CHANGE_LINES, MAX_CHANGE_FILES = 1000, 40
"""A larger commit is not one change that a reviewer could be asked to read."""
_MAX_NAMED_FIX_LINES, _MAX_NAMED_FIX_FILES = 400, 20
_MAX_TRACED_FIX_LINES, _MAX_TRACED_FIX_FILES = 120, 5
_MAX_TRACED_AGE = 3 * 365 * 86_400
_UNDISTURBED_LINES = 3
_MOVED_PASSAGE_LINES = 4
_FEW_LATER_COMMITS = 3
_MAX_REFORMATTINGS = 3


@dataclass(frozen=True)
class Bug:
    """A defect that a fix mended, as a change in which a reviewer could have found it."""

    kind: str
    fix: Commit
    change: Commit
    places: list[Span]
    """The wrong lines as they stand after the change, the likeliest first."""
    base_files: dict[str, bytes | None] = field(default_factory=dict)
    """Files to put in the place of those before the change."""
    head_files: dict[str, bytes | None] = field(default_factory=dict)


class _Suspect(NamedTuple):
    """A line that the fix changed or stands beside, and what is known of its writing."""

    mended_by: Edit
    line: Line | None
    """None when it is older than the search went."""
    written_by: Edit | None = None


def is_reviewable(history: History, commit: Commit) -> bool:
    if not commit.parents:
        return False
    files = history.changed_files(commit.parent, commit.sha)
    lines = sum(file.added + file.removed for file in files)
    return 0 < lines <= MAX_CHANGE_LINES and len(files) <= MAX_CHANGE_FILES


def named_culprits(history: History, fix: Commit) -> list[Commit]:
    found = map(history.named, messages.blamed_commits(fix.message))
    return [commit for commit in found if commit and commit != fix]


def named(history: History, fix: Commit) -> Bug | None:
    """The first commit that the fix names, and among whose lines it made a change."""
    culprits = [commit for commit in named_culprits(history, fix) if is_reviewable(history, commit)]
    mended = _mended(history, fix, _MAX_NAMED_FIX_FILES, _MAX_NAMED_FIX_LINES) if culprits else []
    for culprit in culprits:
        own = {commit.sha: commit.time for commit in history.log(f"{culprit.parent}..{culprit.sha}")}
        since = min(own.values())  # a merge stands for all the commits that it brought in
        places = []
        for file in mended:
            numbers = sorted({number for edit in file.edits for number in file.around(edit)})
            blamed = history.blame(fix.parent, file.file.old_path, numbers, since=since)
            places += [line for line in blamed.values() if line.commit in own]
        if len(culprit.parents) > 1:
            places = _at_merge(history, culprit, places, since)
        if messages.is_revert(fix.message) and not places:
            places = _removals(history, culprit)
        if places:
            return Bug("named", fix, culprit, _spans(places))
    return None


def traced(history: History, fix: Commit) -> Bug | None:
    """The culprit by blame alone, if the signs agree. What the message names plays no part."""
    mended = _mended(history, fix, _MAX_TRACED_FIX_FILES, _MAX_TRACED_FIX_LINES)
    changes_lines = any(edit.removed for file in mended for edit in file.edits)
    lines = _by_one_commit(history, fix, mended, changes_lines)
    if not lines and not changes_lines and len(mended) == 1:
        lines = _just_written(history, fix, mended[0])
    if lines and is_reviewable(history, culprit := history.commits[lines[0].commit]):
        return Bug("traced", fix, culprit, _spans(lines))
    return None


def _by_one_commit(history: History, fix: Commit, mended: list[FileEdits], changes_lines: bool) -> list[Line]:
    """The lines that the fix changed, or for one that only adds, those around, if one commit wrote all.

    No later commit may have changed the code right beside them. And either the culprit's edit accounts for
    what the fix had to do, or few commits have touched those files since.
    """
    suspects: list[_Suspect] = []
    for file in mended:
        chosen = [edit for edit in file.edits if edit.removed or not changes_lines]
        suspects += _suspects(history, fix, file, chosen)
        authors = {suspect.line and suspect.line.commit for suspect in suspects}
        if len(authors) > 1 or None in authors:
            return []
    if not (lines := [suspect.line for suspect in suspects if suspect.line]):
        return []
    culprit = history.commits[lines[0].commit]
    if any(_has_rival(history, fix, culprit, file) for file in mended):
        return []
    paths = [file.file.old_path for file in mended]
    is_plain = (
        any(map(_explains, suspects))
        or history.count_touching(culprit.sha, fix.parent, paths) <= _FEW_LATER_COMMITS
    )
    return lines if is_plain else []


def _just_written(history: History, fix: Commit, file: FileEdits) -> list[Line]:
    """The lines beside a fix's additions that the last commit to touch their file wrote."""
    path = file.file.old_path
    last = history.last_touching(fix.parent, path)
    if not last or len(last.parents) != 1 or fix.time - last.time > _MAX_TRACED_AGE:
        return []
    numbers = sorted({number for edit in file.edits for number in file.around(edit)})
    blamed = history.blame(fix.parent, path, numbers, since=last.time, after=last.parent)
    return list(_writing_edits(history, [line for line in blamed.values() if line.commit == last.sha]))


def _has_rival(history: History, fix: Commit, culprit: Commit, file: FileEdits) -> bool:
    """Whether a later commit changed code beside the fix, and so may as well have broken it."""
    mended = [line for edit in file.edits for line in file.around(edit)]
    beside = [number for number in _widened(file, mended, _UNDISTURBED_LINES) if file.old_code[number - 1]]
    blamed = history.blame(fix.parent, file.file.old_path, beside, since=culprit.time, after=culprit.sha)
    return bool(_writing_edits(history, list(blamed.values())))


def _widened(file: FileEdits, numbers: list[int], reach: int) -> list[int]:
    near = {other for number in numbers for other in range(number - reach, number + reach + 1)}
    return sorted(number for number in near if 1 <= number <= len(file.old_code))


def _mended(history: History, fix: Commit, max_files: int, max_lines: int) -> list[FileEdits]:
    files = edits.program_files(history, fix)
    if len(files) > max_files or sum(file.added + file.removed for file in files) > max_lines:
        return []
    return edits.read_edits(history, fix, files)


def _suspects(history: History, fix: Commit, file: FileEdits, chosen: list[Edit]) -> list[_Suspect]:
    """Blame the lines, and blame them again past each commit that only moved or reformatted one."""
    mended_by = {number: edit for edit in chosen for number in file.around(edit)}
    passed: list[str] = []
    for _ in range(_MAX_REFORMATTINGS + 1):
        if not (blamed := _blame_all(history, fix, file, sorted(mended_by), passed)):
            break
        written = _writing_edits(history, list(blamed.values()))
        idle = {line.commit for line in blamed.values()} - {line.commit for line in written}
        if not idle:
            return [_Suspect(mended_by[number], line, written.get(line)) for number, line in blamed.items()]
        if idle <= set(passed):
            break
        passed += sorted(idle)
    return [_Suspect(edit, None) for edit in chosen]


def _blame_all(
    history: History, fix: Commit, file: FileEdits, numbers: list[int], passed: list[str]
) -> dict[int, Line]:
    """Who wrote the lines; nothing if one is too old, or they have too many authors to be worth pursuing."""

    def blame(reach: int, since: int) -> dict[int, Line]:
        asked = _widened(file, numbers, reach)
        found = history.blame(fix.parent, file.file.old_path, asked, since=since, ignore=passed)
        return {number: found[number] for number in numbers} if found.keys() >= set(numbers) else {}

    earliest = fix.time - _MAX_TRACED_AGE
    blamed = blame(0, earliest)
    authors = {line.commit for line in blamed.values()}
    if not 0 < len(authors) <= _MAX_REFORMATTINGS:
        return {}
    # Git knows a moved passage only by its length, so it must be shown the lines around. Following those all
    # the way back is slow, and is done only when a short look shows that something was moved.
    is_unmoved = blame(_MOVED_PASSAGE_LINES, min(history.commits[sha].time for sha in authors)) == blamed
    return blamed if is_unmoved else blame(_MOVED_PASSAGE_LINES, earliest)


def _writing_edits(history: History, lines: list[Line]) -> dict[Line, Edit]:
    """The edit that wrote each line, unless it changed only the line's comment, layout or place."""
    written: dict[Line, Edit] = {}
    for sha in {line.commit for line in lines}:
        if len((commit := history.commits[sha]).parents) != 1:
            continue
        paths = {line.path for line in lines if line.commit == sha}
        files = [file for file in history.changed_files(commit.parent, sha) if file.path in paths]
        for file in edits.read_edits(history, commit, files):
            written |= {
                Line(sha, file.file.path, number): edit for edit in file.edits for number in edit.added
            }
    return {line: written[line] for line in lines if line in written}


def _explains(suspect: _Suspect) -> bool:
    """Whether the culprit's edit accounts for what the fix had to do, and did not merely touch the line."""
    fix, culprit = suspect.mended_by, suspect.written_by
    if culprit is None:
        return False
    return bool(
        not culprit.removed
        or culprit.tokens_added & fix.tokens_removed
        or culprit.tokens_removed & fix.tokens_added
    )


def _at_merge(history: History, merge: Commit, lines: list[Line], since: int) -> list[Line]:
    """Where lines that a merged branch wrote stand in the merge."""
    found = []
    for path in {line.path for line in lines}:
        if history.read(merge.sha, path) is not None:
            blamed = history.blame(merge.sha, path, None, since=since)
            found += [Line(merge.sha, path, number) for number, line in blamed.items() if line in lines]
    return found


def _removals(history: History, culprit: Commit) -> list[Line]:
    """Where a commit took out code. Blame cannot see what is no longer there."""
    return [
        Line(culprit.sha, file.file.path, min(max(edit.new.start - 1, 1), len(file.new_code)))
        for file in _mended(history, culprit, _MAX_NAMED_FIX_FILES, _MAX_NAMED_FIX_LINES)
        for edit in file.edits
        if file.new_code and not edit.added
    ]


def _spans(lines: list[Line]) -> list[Span]:
    """The longest first, since a fix's short edits tend to be imports and declarations."""
    paths = dict.fromkeys(line.path for line in lines)
    spans = [
        span
        for path in paths
        for span in spans_of(path, (line.number for line in lines if line.path == path), gap=2)
    ]
    return sorted(spans, key=lambda span: (span.first - span.last, -span.first))
