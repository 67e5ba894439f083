"""Whether a workspace is sound, what state it is in, and what to do next."""

import hashlib
from dataclasses import dataclass, field
from typing import get_args

from daydream.errors import DaydreamError
from daydream.evidence.readers.workspace import defects, results
from daydream.evidence.readers.workspace.manifest import WorkspaceManifest
from daydream.evidence.readers.workspace.shapes import PULL_CASE_VERSION, Case, CaseKind
from daydream.evidence.readers.workspace.store import Workspace


@dataclass
class Health:
    manifest: WorkspaceManifest
    cases: list[Case] = field(default_factory=list)
    runs: list[results.Run] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """What is corrupt, a sentence each."""

    @property
    def unfetched(self) -> list[int]:
        return [entry.number for entry in self.manifest.pull_requests if entry.import_state != "fetched"]

    @property
    def ready(self) -> list[Case]:
        return [case for case in self.cases if case.curation.state == "ready"]

    @property
    def state(self) -> str:
        states = {case.curation.state for case in self.cases}
        tests = {
            "corrupt": self.faults,
            "collecting": self.unfetched,
            "curating": states & {"draft", "unreplayable"},
            "stale": "stale" in states,
            "ready": "ready" in states,
        }
        return next((state for state, applies in tests.items() if applies), "empty")

    def require_sound(self) -> "Health":
        if self.faults:
            raise DaydreamError("The workspace is corrupt.\n  " + "\n  ".join(self.faults))
        return self


def is_legacy(case: Case) -> bool:
    """Whether ``upgrade`` has something to repair that needs no git history."""
    snapshot = case.snapshot
    if snapshot.status == "unreplayable":
        return case.schema_version < PULL_CASE_VERSION or case.curation.state == "draft"
    return case.schema_version < PULL_CASE_VERSION or snapshot.requested_base_sha is None


def examine(workspace: Workspace) -> Health:
    """Read everything that the manifest names, and check the digests. Nothing is written."""
    health = Health(manifest := workspace.manifest())
    pending = health.unfetched  # an import that was killed, or that failed, may have left half its files

    def check_digest(name: str | None, expected: str | None, number: int | None) -> None:
        try:
            with workspace.path(name or "").open("rb") as file:
                cause = "has changed" if hashlib.file_digest(file, "sha256").hexdigest() != expected else None
        except (OSError, DaydreamError):
            cause = "is missing"
        if cause and number not in pending:
            remedy = (
                f"run `import-prs --pr {number} --refresh`" if number else "delete it and make the case again"
            )
            health.faults.append(f"{name} {cause}; restore it, or {remedy}.")

    for pull in manifest.pull_requests:
        if pull.import_state == "fetched":
            check_digest(pull.import_file, pull.import_sha256, pull.number)
    indexed = [entry.case_id for entry in manifest.cases]
    if len(set(indexed)) < len(indexed):
        health.faults.append("benchmark.yaml lists a case twice; keep one.")
    for entry in manifest.cases:
        try:
            health.cases.append(case := workspace.case(entry.case_id))
        except DaydreamError as error:
            health.faults.append(str(error))
            continue
        if case.snapshot.status == "ready":
            check_digest(case.snapshot.bundle_file, case.snapshot.bundle_sha256, entry.pr_number)
        if case.schema_version >= PULL_CASE_VERSION and any(
            gold.finding_id != defects.finding_id(case.case_id, gold.defect())
            for gold in case.curation.findings
        ):
            health.faults.append(
                f"{entry.case_file} has a finding that does not match its id, as after an edit by hand; "
                "run `upgrade` to accept the edit."
            )
    # A command that was killed may have left a case that it had not listed yet, and makes it again.
    excused = (*(f"pr-{number:06}-" for number in pending), *(f"{kind}-" for kind in get_args(CaseKind)))
    for path in sorted(workspace.path("cases").glob("[!.]*")):
        is_listed = path.name.removesuffix(".yaml") in indexed
        if not is_listed and not path.name.startswith(excused):
            health.faults.append(f"cases/{path.name} is not listed in benchmark.yaml; move it away.")
    try:
        health.runs = results.ledger(workspace).runs
    except DaydreamError as error:
        health.faults.append(str(error))
    return health


def next_step(health: Health, folder: str) -> str:
    """The command to run next, with its reason."""
    command = f"daydream benchmark {{}} {folder.replace('{', '{{').replace('}', '}}')}".format
    finished = [run for run in health.runs if run.state in ("complete", "cleaned") and not run.error]
    if health.unfetched:
        numbers = " ".join(f"--pr {number}" for number in health.unfetched)
        return f"{command('import-prs')} {numbers}   (or, to give one up, delete its entry in benchmark.yaml)"
    if health.state == "empty" and health.manifest.source.provider == "git":
        return f"{command('mine')} --from-git PATH"
    if health.state == "empty":
        return f"{command('import-prs')} --since 90d --limit 20"
    if health.state != "ready":
        return command("curate")
    if health.runs and health.runs[-1].state == "running":
        return f"{command('run')} with the same options   (it resumes the last run, which did not finish)"
    if any(run.mode == "benchmark" for run in finished):
        return f"daydream report {folder}"
    if any(run.isolated for run in finished):  # an Oracle on the host proves nothing of the containers
        return f"{command('run')} --label NAME"
    if not health.manifest.privacy.judge_allowed_hosts:
        return f"daydream replay {folder} --baseline CMD --candidate CMD"
    return f"{command('run')} --oracle   (or without Docker: --local --command CMD)"
