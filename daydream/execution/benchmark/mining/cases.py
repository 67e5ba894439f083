"""Walk a history's fixes, the newest first, and make a case of each bug that can be placed."""

import time
from collections import Counter, deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime

from daydream.errors import DaydreamError
from daydream.evidence.readers.workspace import defects
from daydream.evidence.readers.workspace.shapes import CaseOrigin, Gold, Location
from daydream.execution import git
from daydream.execution.benchmark.gold.local_cases import NewCase
from daydream.execution.benchmark.mining import culprits, edits, messages, replanting
from daydream.execution.benchmark.mining.culprits import Bug
from daydream.execution.benchmark.mining.history import Commit, History
from daydream.support.parallel import local_workers
from daydream.support.progress import notice, progress, warn
from daydream.support.redaction import redact
from daydream.support.wording import counted, listed

KINDS = ("named", "traced", "replanted")
_SECONDS_BETWEEN_NOTICES = 10
_UNSHALLOW = "is a shallow clone, which lacks the older commits; run `git fetch --unshallow` there."


@dataclass
class Mined:
    """The cases, and how the search went."""

    cases: list[NewCase] = field(default_factory=list)
    commits: int = 0
    fixes: int = 0
    unreadable: int = 0

    def summary(self) -> str:
        kinds = Counter[str](case.origin.kind for case in self.cases)
        split = listed([f"{kinds[kind]:,} {kind}" for kind in KINDS if kinds[kind]])
        read = f"{counted(self.commits, 'commit')}"
        if not self.fixes:
            return f"No fix was found among {read}: no message speaks of a fix, a bug or a revert."
        if not self.cases:
            return (
                f"None of the {counted(self.fixes, 'fix', 'fixes')} among {read} could be made a fair case."
            )
        return f"Found {counted(len(self.cases), 'case')} ({split}) in a history of {read}."


def mine(history: History, kinds: Sequence[str], since: datetime | None, limit: int) -> Mined:
    """Each fix gives at most one bug, of the first of ``kinds`` that fits. A commit's bugs share a case."""
    earliest = since.timestamp() if since else float("-inf")
    recent = [commit for commit in history.commits.values() if commit.time >= earliest]
    fixes = [commit for commit in recent if len(commit.parents) == 1 and messages.is_fix(commit.message)]
    mined = Mined(commits=len(recent), fixes=len(fixes))
    if fixes:
        notice(f"Looking for {counted(limit, 'case')} among {counted(len(fixes), 'fix', 'fixes')}.")
    by_change: dict[str, list[Bug]] = {}
    subjects: set[tuple[str, str]] = set()
    said = time.monotonic()
    with progress("Cases", limit) as advance, closing(_blamed(history, fixes, kinds)) as searches:
        for number, (fix, search) in enumerate(searches, 1):
            try:
                bug = search.result()
                if not bug and "replanted" in kinds:
                    bug = replanting.replanted(history, fix, by_change)
            except git.GitError:
                mined.unreadable += 1
                continue
            # A fix that was picked onto several branches is one bug.
            if bug and (key := (fix.message, bug.places[0].path)) not in subjects:
                subjects.add(key)
                held = by_change.setdefault(bug.change.sha, [])
                advance(not held)
                if not held or _belongs(bug, held):
                    held.append(bug)
            if len(by_change) == limit:
                break
            if time.monotonic() - said > _SECONDS_BETWEEN_NOTICES:
                notice(f"{len(by_change)} of {limit} cases, after {counted(number, 'fix', 'fixes')}.")
                said = time.monotonic()
    mined.cases = [_case(history, bugs) for bugs in by_change.values()]
    _mention_gaps(history, mined)
    return mined


def _blamed(
    history: History, fixes: list[Commit], kinds: Sequence[str]
) -> Generator[tuple[Commit, Future[Bug | None]], None, None]:
    """Each fix in turn with the search for its culprit. A few searches run ahead, as they wait on git."""

    def search(fix: Commit) -> Bug | None:
        if "named" in kinds and culprits.named_culprits(history, fix):
            return culprits.named(history, fix)
        return culprits.traced(history, fix) if "traced" in kinds else None

    ahead: deque[tuple[Commit, Future[Bug | None]]] = deque()
    with ThreadPoolExecutor(local_workers()) as pool:
        for fix in fixes:
            ahead.append((fix, pool.submit(search, fix)))
            if len(ahead) > local_workers():
                yield ahead.popleft()
        yield from ahead


def _belongs(bug: Bug, held: list[Bug]) -> bool:
    """A second bug joins a case of its own kind, unless it is another go at the same lines."""
    same_lines = any(
        place.touches(*other) for place in bug.places for earlier in held for other in earlier.places
    )
    return bug.kind == held[0].kind and not same_lines


def _mention_gaps(history: History, mined: Mined) -> None:
    if history.is_shallow:
        if not mined.cases:
            raise DaydreamError(f"{history.source} {_UNSHALLOW}")
        warn(f"{history.source} {_UNSHALLOW}")
    if mined.unreadable:
        warn(
            f"git could not read the files of {counted(mined.unreadable, 'fix', 'fixes')} in "
            f"{history.source}, as happens in a clone made with --filter; a full clone has them."
        )


def _case(history: History, bugs: list[Bug]) -> NewCase:
    first = bugs[0]
    change = first.change
    origin = {"kind": first.kind, "head_commit": change.sha, "fix_commit": first.fix.sha}
    return NewCase(
        origin=CaseOrigin.model_validate(origin),
        repository=history.folder,
        base=history.with_files(change.parent, first.base_files),
        head=history.with_files(change.sha, first.head_files),
        title=change.subject,
        body=_body(change),
        gold=[_gold(bug) for bug in bugs],
    )


def _body(commit: Commit) -> str:
    return messages.without_trailers(commit.message).partition("\n")[2].strip()


def _gold(bug: Bug) -> Gold:
    places = [Location(path=path, start_line=first, end_line=last) for path, first, last in bug.places]
    title = redact(bug.fix.subject)[: defects.MAX_TITLE] or "Untitled"
    return Gold(
        title=title,
        body=defects.clip(redact(_body(bug.fix)), defects.MAX_BODY_BYTES).strip() or title,
        location=places[0],
        places=places,
        fix_commit=bug.fix.sha,
    )


def by_hand(history: History, revision: str) -> NewCase:
    """A case with no gold yet, of one commit, or of ``BASE..HEAD`` from where the two parted."""
    start, dots, end = revision.replace("...", "..").rpartition("..")
    head = history.resolve(end or "HEAD")
    [commit] = history.log("-1", head)
    if dots:
        fork = git.attempt(history.folder, "merge-base", history.resolve(start or "HEAD"), head)
        base = fork.stdout.decode().strip()
    else:
        base = commit.parent if commit.parents else ""
    if not base and history.is_shallow:
        raise DaydreamError(f"{history.source} {_UNSHALLOW}")
    if not base:
        raise DaydreamError(f"{revision} has no earlier commit to be compared with; choose another.")
    if not history.changed_files(base, head):
        raise DaydreamError(f"{revision} changes nothing; write a range as BASE..HEAD, the older first.")
    others = [each.subject for each in history.log("-50", f"{base}..{head}")[1:]]
    body = "\n".join([_body(commit), *(f"- {subject}" for subject in others)]).strip()
    origin = CaseOrigin(kind="manual", head_commit=head)
    return NewCase(origin, history.folder, base, head, commit.subject, body)


def recent_changes(history: History, since: datetime | None, limit: int) -> list[NewCase]:
    """The newest commits that change the program and are of a size to review, as cases with no gold."""
    cases: list[NewCase] = []
    for commit in history.commits.values():
        if len(cases) == limit or (since and commit.time < since.timestamp()):
            break
        is_change = len(commit.parents) == 1 and culprits.is_reviewable(history, commit)
        if is_change and edits.program_files(history, commit):
            cases.append(by_hand(history, commit.sha))
    return cases
