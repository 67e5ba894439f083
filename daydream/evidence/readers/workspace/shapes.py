"""The schemas of ``imports/`` and ``cases/``. Unknown keys are kept as they are."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from daydream.evidence.readers.workspace import defects
from daydream.evidence.readers.workspace.stored import CaseId, InnerPath, Sha, Stored, Versioned
from daydream.support import line_spans

MAX_GOLD = 50
PULL_CASE_VERSION = 2
"""The version of a case that is made from a pull request. Cases with an ``origin`` need the next."""
CaseKind = Literal["named", "traced", "replanted", "history", "manual"]
Severity = Literal["high", "medium", "low"]
CommentReason = Literal[
    "fixed_before_snapshot", "not_actionable", "incorrect", "duplicate", "style_only", "out_of_scope", "other"
]
CaseReason = Literal["unreplayable", "not_suitable", "duplicate_case", "other"]


def case_id_of(number: int, head_sha: str) -> str:
    return f"pr-{number:06}-{head_sha[:12]}"


class Author(Stored):
    login: str | None = None
    type: str | None = None


class Ref(Stored):
    sha: Sha
    ref: str | None = None


class Change(Stored):
    """What a case says about its change. The reviewer is shown the title and the body."""

    title: str
    body: str | None = ""
    html_url: str | None = None
    author: Author | None = None


class PullRequest(Change):
    number: PositiveInt
    base: Ref
    head: Ref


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

    def span(self) -> line_spans.Span:
        return line_spans.Span(self.path, self.start_line, self.end_line)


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
    source_ids: list[str] = Field(default_factory=list)


class Gold(Described):
    finding_id: str = ""
    provenance: Provenance = Provenance()
    optional: bool = False
    promoted_from: str | None = None
    """The reviewer whose finding this was."""
    places: list[Location] = Field(default_factory=list)
    """The lines that a fix changed. For the offline judge, a finding that points at any has found it."""
    fix_commit: Sha | None = None
    noise: bool = False
    """Not a defect but a comment that developers dismissed or ignored. Repeating it is a false finding."""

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
    findings: Annotated[list[Gold], Field(max_length=MAX_GOLD)] = Field(default_factory=list)
    exclusions: list[Exclusion] = Field(default_factory=list)
    case_exclusion: CaseExclusion | None = None
    seen_findings: list[str] = Field(default_factory=list)
    """Ids of reviewers' unmatched findings that a curator has looked at."""

    complete: bool = True
    """False when the gold lists only some of the defects, so that other findings are unknown, not false."""
    automatic: bool = False
    """Made ready by a program. No person has looked at it yet."""
    confirmed_by: str | None = None
    """The judge that saw the gold's defects in the diff, and worded them."""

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
    changed_files: list[str] = Field(default_factory=list)
    lines_changed: int | None = None
    changed_spans: str | None = None
    """The lines of the head that the change added, or at which it removed some, as ``line_spans`` text."""
    error: dict[str, Any] | None = None


class CaseOrigin(Stored):
    """Where a case came from, unless ``import-prs`` made it."""

    kind: CaseKind
    head_commit: Sha
    fix_commit: Sha | None = None
    repository: str | None = None
    """Given when it is not the workspace's own."""


class RecordedReview(Stored):
    """What a bot said about the case's commit at the time."""

    reviewer: str
    started_at: str | None = None
    findings: list[dict[str, Any]] = Field(default_factory=list)


class Case(Versioned):
    VERSION = 3
    case_id: CaseId
    origin: CaseOrigin | None = None
    pull_request: Annotated[PullRequest | Change, Field(union_mode="left_to_right")]
    snapshot: Snapshot
    source: dict[str, Any]
    curation: Curation
    candidates: list[Candidate] = Field(default_factory=list)
    recorded_reviews: list[RecordedReview] = Field(default_factory=list)

    @property
    def number(self) -> int | None:
        """Of the pull request that ``import-prs`` made it from."""
        return self.pull_request.number if isinstance(self.pull_request, PullRequest) else None

    @property
    def heading(self) -> str:
        name = f"#{self.number}" if self.number else self.snapshot.original_head_sha[:12]
        return f"{name} {self.pull_request.title}"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        curation, snapshot = self.curation, self.snapshot
        if not self.origin and self.case_id != case_id_of(self.number or 0, snapshot.original_head_sha):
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
            and (bool(curation.findings) != curation.clean_attested or not curation.complete)
        ):
            raise ValueError("a ready case needs an attested snapshot, and either findings or clean_attested")
        if len({defects.content(gold.defect()) for gold in curation.findings}) < len(curation.findings):
            raise ValueError("two of its findings are the same")
        return self

    def gold(self) -> list[dict[str, Any]]:
        """The gold as it is scored: flat, by id, with ids that name the task and not the case."""
        key = defects.task_key(self.case_id)
        entries = []
        for gold in self.curation.findings:
            entry = {"finding_id": defects.finding_id(key, gold.defect()), **gold.defect()}
            if gold.optional or gold.noise:
                entry["optional"] = True
            if gold.noise:
                entry["noise"] = True
            if gold.places:
                entry["places"] = line_spans.as_text(place.span() for place in gold.places)
            if not self.curation.complete:
                entry |= self._odds(gold)
            entries.append(entry)
        return sorted(entries, key=lambda entry: entry["finding_id"])

    def _odds(self, gold: Gold) -> dict[str, int]:
        """What it takes to work out how often scattered comments would point at this gold."""
        changed = line_spans.from_text(self.snapshot.changed_spans)
        places = gold.places or ([gold.location] if gold.location else [])
        targets = [place.span() for place in places]
        return {
            "target_lines": line_spans.lines_pointing_at(targets, changed),
            "changed_lines": sum(span.last - span.first + 1 for span in changed),
        }
