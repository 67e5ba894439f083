"""The cases of a replay, from a git repository, an imported history or a workspace."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from daydream.errors import DaydreamError
from daydream.evidence.readers.workspace import defects
from daydream.evidence.readers.workspace.shapes import Case
from daydream.evidence.readers.workspace.store import MANIFEST, Workspace
from daydream.execution.benchmark.gold import local_cases, reviewed_commits
from daydream.execution.benchmark.gold.validation import examine
from daydream.execution.benchmark.mining import cases as mining
from daydream.execution.benchmark.mining import history
from daydream.support.digests import sha256
from daydream.support.progress import notice, warn
from daydream.support.wording import counted

_WITHOUT_GOLD = "so there is no verdict on quality, only the findings gained and lost."


@dataclass(frozen=True)
class Choice:
    """Which cases the user asked for."""

    kinds: Sequence[str] = ()
    since: datetime | None = None
    limit: int | None = None
    reviewed_by: str | None = None


def is_workspace(source: Path) -> bool:
    return (source / MANIFEST).is_file() and b"benchmark_id" in (source / MANIFEST).read_bytes()


def folder_name(source: Path) -> str:
    """A name that is the same each time for a source, and differs between two clones of one name."""
    return f"{source.name.removesuffix('.git') or 'repository'}-{sha256(str(source))[:8]}"


def from_repository(source: Path, folder: Path, choice: Choice) -> tuple[Workspace, list[Case]]:
    limit = choice.limit or local_cases.DEFAULT_LIMIT
    with history.opened(source) as commits:
        mined = mining.mine(commits, choice.kinds or mining.KINDS, choice.since, limit)
        notice(mined.summary())
        if not (new := mined.cases):
            if not (new := mining.recent_changes(commits, choice.since, limit)):
                raise DaydreamError(
                    f"{source} has no commit that changes its code, so there is nothing to replay."
                )
            warn(f"Its {counted(len(new), 'latest commit')} will be reviewed instead, {_WITHOUT_GOLD}")
        workspace = local_cases.open_or_create(folder, commits.name)
        return workspace, _ready(workspace, local_cases.store(workspace, new))


def from_history(source: Path, folder: Path, choice: Choice) -> tuple[Workspace, list[Case]]:
    limit = choice.limit or local_cases.DEFAULT_LIMIT
    with reviewed_commits.as_cases(source, choice.since, limit, reviewed_by=choice.reviewed_by) as new:
        workspace = local_cases.open_or_create(folder, new[0].origin.repository or source.name)
        return workspace, _ready(workspace, local_cases.store(workspace, new))


def from_workspace(source: Path, choice: Choice) -> tuple[Workspace, list[Case]]:
    """The ready cases. If there is none, the drafts are reviewed as cases without gold."""
    workspace = Workspace.open(source)
    cases = [
        case
        for case in examine(workspace).require_sound().cases
        if case.curation.state != "excluded" and case.snapshot.status == "ready"
        if not choice.kinds or (case.origin and case.origin.kind in choice.kinds)
    ]
    if not cases:
        raise DaydreamError(
            f"{source} has no {'such ' if choice.kinds else ''}case to replay; add some with "
            f"`daydream benchmark mine {source} --from-git PATH`."
        )
    if any(case.curation.state == "ready" for case in cases):
        cases = _ready(workspace, cases)
    else:
        warn(f"No case in {source} is ready, {_WITHOUT_GOLD}")
        for case in cases:
            case.curation.findings, case.curation.complete = [], False
    # By their keys, so that a limit takes the same cases each time and favours no kind.
    return workspace, sorted(cases, key=lambda case: defects.task_key(case.case_id))


def _ready(workspace: Workspace, cases: list[Case]) -> list[Case]:
    ready = [case for case in cases if case.curation.state == "ready"]
    if not ready:
        raise DaydreamError(
            f"None of these cases is ready in {workspace.root}; see `daydream benchmark status`."
        )
    if left_out := len(cases) - len(ready):
        notice(f"Leaving out {counted(left_out, 'case')} that curation has excluded or not finished.")
    return ready
