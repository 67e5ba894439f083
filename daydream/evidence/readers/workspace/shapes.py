"""The schemas of ``benchmark.yaml``, ``imports/`` and ``cases/``. Unknown keys are kept as they are."""

import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveInt, model_validator

from daydream.errors import DaydreamError
from daydream.evidence.readers.workspace import defects

MAX_GOLD = 50
Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]
CaseId = Annotated[str, Field(pattern=r"^pr-\d{6,}-[0-9a-f]{12}$")]
Severity = Literal["high", "medium", "low"]
CommentReason = Literal[
    "fixed_before_snapshot", "not_actionable", "incorrect", "duplicate", "style_only", "out_of_scope", "other"
]
CaseReason = Literal["unreplayable", "not_suitable", "duplicate_case", "other"]


def host_name(text: str) -> str:
    """The host alone, from a name or an address."""
    host = re.sub(r"^(?:[a-z][a-z0-9+.-]*://)?(?:[^/@]*@)?|(?::\d*)?(?:[/?#].*)?$", "", text.strip().lower())
    if not re.fullmatch(r"[a-z0-9_-]+(\.[a-z0-9_-]+)+", host):
        raise DaydreamError(
            f"{host!r} is not a host to allow; name one in full, such as openrouter.ai or 127.0.0.1, "
            "without wildcards."
        )
    return host


def _inside(path: str) -> str:
    if not defects.is_relative(path):
        raise ValueError(f"the path {path!r} leaves the workspace")
    return path


Host = Annotated[str, AfterValidator(host_name)]
InnerPath = Annotated[str, AfterValidator(_inside)]


def case_id_of(number: int, head_sha: str) -> str:
    return f"pr-{number:06}-{head_sha[:12]}"


class Stored(BaseModel):
    model_config = ConfigDict(extra="allow")


class Versioned(Stored):
    """A whole file. One from a later release is refused before its content is judged."""

    VERSION: ClassVar[int] = 1
    schema_version: PositiveInt

    @model_validator(mode="before")
    @classmethod
    def _not_newer(cls, data: Any) -> Any:
        version = data.get("schema_version") if isinstance(data, dict) else None
        if isinstance(version, int) and version > cls.VERSION:
            raise ValueError(f"it has schema version {version}, from a later release; upgrade Daydream")
        return data


class Origin(Stored):
    provider: Literal["github"] = "github"
    hostname: str = "github.com"
    repository: Annotated[str, Field(pattern=r"^[\w.-]+/[\w.-]+$")]
    repository_id: str | None = None
    visibility: Literal["unresolved", "public", "private"] = "unresolved"


class Privacy(Stored):
    classification: str = "confidential"
    reviewer_data: str = "source_snapshot"
    reviewer_allowed_hosts: Annotated[list[Host], Field(min_length=1)]
    judge_data: str = "finding_text_and_location_only"
    judge_allowed_hosts: Annotated[list[Host], Field(min_length=1)]
    archive: str = "disabled"
    uploads: str = "disabled"


class PullEntry(Stored):
    number: PositiveInt
    import_state: Literal["pending", "fetched", "fetch_failed"] = "pending"
    import_file: InnerPath | None = None
    import_sha256: str | None = None
    error: dict[str, Any] | None = None
    latest_error: dict[str, Any] | None = None
    requested_heads: list[str] = []
    case_ids: list[CaseId] = []


class CaseEntry(Stored):
    case_id: CaseId
    pr_number: PositiveInt
    case_file: InnerPath


class WorkspaceManifest(Versioned):
    benchmark_id: str
    created_at: str
    source: Origin
    privacy: Privacy
    pull_requests: list[PullEntry] = []
    cases: list[CaseEntry] = []


class Author(Stored):
    login: str | None = None
    type: str | None = None


class Ref(Stored):
    sha: Sha
    ref: str | None = None


class PullRequest(Stored):
    number: PositiveInt
    title: str
    body: str | None = ""
    html_url: str | None = None
    base: Ref
    head: Ref
    author: Author | None = None


class Comment(Stored):
    source_id: str
    kind: Literal["review", "inline_comment", "issue_comment", "thread_comment"]
    database_id: int
    author: Author
    is_bot: bool
    body: str
    created_at: str | None = None
    url: str | None = None
    state: str | None = None
    commit_id: str | None = None
    original_commit_id: str | None = None
    path: str | None = None
    original_line: int | None = None
    original_start_line: int | None = None
    side: str | None = None
    start_side: str | None = None
    reply_to_id: str | None = None
    resolved: bool = False
    outdated: bool = False
    dismissed: bool = False

    @property
    def commit(self) -> str | None:
        """The commit that it was written on. GitHub moves an inline comment's ``commit_id`` forward."""
        return self.commit_id if self.kind == "review" else self.original_commit_id


class Imported(Versioned):
    repository: dict[str, Any]
    pull_request: PullRequest
    evidence: list[Comment]


class Location(Stored):
    path: str
    start_line: PositiveInt
    end_line: PositiveInt


class Described(Stored):
    title: str
    body: str
    severity: Severity | None = None
    location: Location | None = None

    def defect(self) -> dict[str, Any]:
        place = {name: getattr(self.location, name, None) for name in Location.model_fields}
        return {"title": self.title, "body": self.body, "severity": self.severity, **place}


class Candidate(Described):
    """A past comment that could become gold."""

    source_id: str
    exact_acceptable: bool
    not_exact_reason: str | None = None
    followed_by_fix: bool | None = None


class Provenance(Stored):
    kind: Literal["historical", "edited", "authored"] = "authored"
    source_ids: list[str] = []


class Gold(Described):
    finding_id: str = ""
    provenance: Provenance = Provenance()
    optional: bool = False
    promoted_from: str | None = None
    """The reviewer whose unmatched finding this was."""

    @model_validator(mode="after")
    def _valid(self) -> Self:
        if cause := defects.fault(self.defect()):
            raise ValueError(cause)
        return self


class Exclusion(Stored):
    source_id: str
    reason: CommentReason
    note: str | None = None


class CaseExclusion(Stored):
    reason: CaseReason
    note: str | None = None


class Curation(Stored):
    state: Literal["draft", "ready", "stale", "excluded", "unreplayable"] = "draft"
    snapshot_attested: bool = False
    clean_attested: bool = False
    gold_status: Literal["findings", "clean"] | None = None
    gold_mode: str | None = None
    findings: Annotated[list[Gold], Field(max_length=MAX_GOLD)] = []
    exclusions: list[Exclusion] = []
    case_exclusion: CaseExclusion | None = None
    seen_findings: list[str] = []
    """Ids of reviewers' unmatched findings that a curator has looked at."""

    def settled(self) -> set[str]:
        """The ids of the comments and findings that need not be offered again."""
        used = {name for gold in self.findings for name in (gold.finding_id, *gold.provenance.source_ids)}
        return {*used, *self.seen_findings, *(exclusion.source_id for exclusion in self.exclusions)}


class Snapshot(Stored):
    status: Literal["ready", "unreplayable", "imported"]
    policy: str
    requested_head: str
    requested_base_sha: Sha | None = None
    original_base_sha: Sha | None = None
    original_head_sha: Sha
    base_resolution: str | None = None
    base_tree_sha: Sha | None = None
    head_tree_sha: Sha | None = None
    diff_sha256: str | None = None
    bundle_file: InnerPath | None = None
    bundle_sha256: str | None = None
    changed_files: list[str] = []
    lines_changed: int | None = None
    error: dict[str, Any] | None = None


class Case(Versioned):
    VERSION = 2
    case_id: CaseId
    pull_request: PullRequest
    snapshot: Snapshot
    source: dict[str, Any]
    curation: Curation
    candidates: list[Candidate] = []

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        curation, snapshot = self.curation, self.snapshot
        if self.case_id != case_id_of(self.pull_request.number, snapshot.original_head_sha):
            raise ValueError("case_id does not match the pull request and the head commit")
        frozen = (
            snapshot.base_tree_sha,
            snapshot.head_tree_sha,
            snapshot.bundle_file,
            snapshot.bundle_sha256,
        )
        if snapshot.status == "ready" and not all(frozen):
            raise ValueError("a ready snapshot needs its two trees, its bundle and the bundle's digest")
        if curation.state == "ready" and not (
            snapshot.status == "ready"
            and curation.snapshot_attested
            and bool(curation.findings) != curation.clean_attested
        ):
            raise ValueError("a ready case needs an attested snapshot, and either findings or clean_attested")
        if len({defects.content(gold.defect()) for gold in curation.findings}) < len(curation.findings):
            raise ValueError("two of its findings are the same")
        return self

    def gold(self) -> list[dict[str, Any]]:
        """The gold as it is scored: flat, by id, with ids that name the task and not the case."""
        key = defects.task_key(self.case_id)
        entries = [
            {"finding_id": defects.finding_id(key, gold.defect()), **gold.defect()}
            | ({"optional": True} if gold.optional else {})
            for gold in self.curation.findings
        ]
        return sorted(entries, key=lambda entry: entry["finding_id"])
