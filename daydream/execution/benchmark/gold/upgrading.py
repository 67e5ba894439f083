"""``benchmark upgrade``: repair cases in older forms. Curated text is never altered."""

from contextlib import suppress

from daydream.evidence.readers.workspace import defects
from daydream.evidence.readers.workspace.shapes import PULL_CASE_VERSION, Case
from daydream.evidence.readers.workspace.store import Workspace
from daydream.execution.benchmark.gold import case_bundles
from daydream.execution.git import GitError
from daydream.execution.importing.mirror import Mirror


def upgrade(workspace: Workspace, case_id: str, *, dry_run: bool) -> list[str]:
    """Repair one case, and say what that took."""
    with workspace.locked():
        case = workspace.case(case_id)
        repairs = _repair(case, Mirror(workspace.path(case_bundles.MIRROR)))
        if repairs and not dry_run:
            workspace.save_case(case)
    return repairs


def _repair(case: Case, mirror: Mirror) -> list[str]:
    snapshot, curation, repairs = case.snapshot, case.curation, []
    ids = [defects.finding_id(case.case_id, gold.defect()) for gold in curation.findings]
    if case.schema_version < PULL_CASE_VERSION or ids != [gold.finding_id for gold in curation.findings]:
        case.schema_version = max(case.schema_version, PULL_CASE_VERSION)
        for gold, finding_id in zip(curation.findings, ids, strict=True):
            gold.finding_id = finding_id
        repairs.append("finding ids computed afresh")
    if snapshot.status != "unreplayable" and not snapshot.requested_base_sha and snapshot.original_base_sha:
        snapshot.requested_base_sha = snapshot.original_base_sha
        repairs.append("requested base recorded")
    if snapshot.status == "ready" and not snapshot.base_resolution:
        # Without the mirror the marker stays off. The bundle is right either way.
        with suppress(GitError):
            base = mirror.merge_base(snapshot.requested_base_sha or "", snapshot.original_head_sha)
            recorded = (snapshot.base_tree_sha, snapshot.head_tree_sha)
            if base and case_bundles.trees(mirror.folder, base, snapshot.original_head_sha) == recorded:
                snapshot.original_base_sha, snapshot.base_resolution = base, case_bundles.MERGE_BASE
                repairs.append("merge base recorded")
    if snapshot.status == "unreplayable" and curation.state == "draft":
        curation.state, curation.snapshot_attested, curation.clean_attested = "unreplayable", False, False
        repairs.append("marked unreplayable")
    return repairs
