"""Cases whose commits are on this machine: mined, taken from an imported history, or added by hand."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from daydream.errors import DaydreamError
from daydream.evidence.readers.workspace import defects
from daydream.evidence.readers.workspace.manifest import CaseEntry, Origin, Privacy
from daydream.evidence.readers.workspace.shapes import (
    MAX_GOLD,
    Case,
    CaseExclusion,
    CaseOrigin,
    Change,
    Curation,
    Gold,
    RecordedReview,
    Snapshot,
)
from daydream.evidence.readers.workspace.store import MANIFEST, Workspace
from daydream.execution.benchmark.gold import case_bundles, curation
from daydream.execution.git import GitError
from daydream.support.parallel import local_workers
from daydream.support.progress import progress, warn
from daydream.support.redaction import redact
from daydream.support.wording import counted

DEFAULT_LIMIT = 50


@dataclass
class NewCase:
    """A case that has not been stored yet."""

    origin: CaseOrigin
    repository: Path
    """A scratch repository that can read ``base`` and ``head``, and may be written to."""
    base: str
    head: str
    """The commit that the reviewer sees. For a replanted bug it is not the origin's own."""
    title: str
    body: str
    gold: list[Gold] = field(default_factory=list)
    url: str | None = None
    confirmed_by: str | None = None
    recorded_reviews: list[RecordedReview] = field(default_factory=list)

    @property
    def case_id(self) -> str:
        base = f"-{self.base[:7]}" if self.origin.kind == "manual" else ""
        return f"{self.origin.kind}{base}-{self.origin.head_commit[:12]}"

    @property
    def is_refuted(self) -> bool:
        """A judge saw none of its bugs."""
        return bool(self.confirmed_by) and not self.gold

    def listing(self) -> dict[str, object]:
        """The case as ``mine --json`` gives it."""
        gold = [
            entry.model_dump(include={"title", "body", "fix_commit", "places"}) | entry.defect()
            for entry in self.gold
        ]
        origin = self.origin.model_dump(include={"kind", "fix_commit", "head_commit"})
        return {"case_id": self.case_id, **origin, "title": self.title, "gold": gold}


def open_or_create(folder: str | Path, repository: str) -> Workspace:
    """The workspace in a folder, made for the repository of this name if there is none yet."""
    if Path(folder, MANIFEST).expanduser().exists():
        return Workspace.open(folder)
    name = re.sub(r"[^\w./-]+", "-", repository).strip("/") or "repository"
    return Workspace.create(folder, Origin(provider="git", hostname="", repository=name), Privacy())


def store(workspace: Workspace, cases: Sequence[NewCase]) -> list[Case]:
    """Freeze and list the cases. One that the workspace has already is returned as it is, with its edits."""
    listed = {entry.case_id for entry in workspace.manifest().cases}
    cases = [case for case in cases if not _is_known_otherwise(case, listed)]
    new = [case for case in cases if case.case_id not in listed and not case.is_refuted]
    for case in cases:
        if case.confirmed_by and case.case_id in listed:
            _reword(workspace, case)
    faults: list[str] = []
    with ThreadPoolExecutor(local_workers()) as pool, progress("Freezing cases", len(new)) as advance:
        try:
            for frozen in [pool.submit(_freeze, workspace, case) for case in new]:
                try:
                    listed.add(_save(workspace, frozen.result()))
                except GitError as error:
                    faults.append(str(error))
                advance(1)
        finally:
            pool.shutdown(cancel_futures=True)
    if faults:
        cause = f"as happens in a clone made with --filter; use a full clone. {faults[0]}"
        if not any(case.case_id in listed for case in cases):
            raise DaydreamError(f"No case could be frozen, because git cannot read its files, {cause}")
        warn(f"{counted(len(faults), 'case')} left out, because git cannot read all the files, {cause}")
    return [workspace.case(case.case_id) for case in cases if case.case_id in listed]


def _is_known_otherwise(case: NewCase, listed: set[str]) -> bool:
    """A culprit that was named and is now traced, or the other way round, is still one case."""
    twins = {f"{kind}-{case.origin.head_commit[:12]}" for kind in ("named", "traced")}
    return case.case_id in twins - listed and bool(twins & listed)


def _reword(workspace: Workspace, new: NewCase) -> None:
    """Take a judge's wording, or its refusal, into a case that no person has looked at."""
    with workspace.editing(new.case_id) as case:
        if not case.curation.automatic or case.curation.state != "ready":
            return
        if new.is_refuted:
            note = f"{new.confirmed_by} could not see the bug in the change."
            curation.exclude_case(case, CaseExclusion(reason="other", note=note))
        else:
            case.curation.findings, case.curation.confirmed_by = _with_ids(new), new.confirmed_by


def _with_ids(new: NewCase) -> list[Gold]:
    distinct = {defects.finding_id(new.case_id, gold.defect()): gold for gold in new.gold}
    return [gold.model_copy(update={"finding_id": name}) for name, gold in distinct.items()][:MAX_GOLD]


def _freeze(workspace: Workspace, new: NewCase) -> Case:
    snapshot = Snapshot(
        status="imported",
        policy=case_bundles.LOCAL,
        requested_head=new.origin.head_commit,
        requested_base_sha=new.base,
        original_base_sha=new.base,
        original_head_sha=new.origin.head_commit,
    )
    case_bundles.write_bundle(workspace, new.case_id, snapshot, new.repository, new.base, new.head)
    findings = _with_ids(new)
    ready = Curation(
        state="ready",
        snapshot_attested=True,
        gold_status="findings" if findings else None,
        findings=findings,
        complete=False,
        automatic=True,
        confirmed_by=new.confirmed_by,
    )
    return Case(
        schema_version=Case.VERSION,
        case_id=new.case_id,
        origin=new.origin,
        pull_request=Change(title=redact(new.title), body=redact(new.body), html_url=new.url),
        snapshot=snapshot,
        source={},
        curation=ready,
        recorded_reviews=new.recorded_reviews,
    )


def _save(workspace: Workspace, case: Case) -> str:
    with workspace.locked():
        manifest = workspace.manifest()
        if all(entry.case_id != case.case_id for entry in manifest.cases):
            workspace.save_case(case)
            manifest.cases.append(CaseEntry(case_id=case.case_id, case_file=f"cases/{case.case_id}.yaml"))
            workspace.save_manifest(manifest)
    return case.case_id
