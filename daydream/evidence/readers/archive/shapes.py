"""The files of a Daydream run folder other than its trajectories: the fields that the tables use."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from daydream.evidence.readers.atif.shapes import Count, Dollars


class _Part(Struct, frozen=True, gc=False):
    pass


class Release(_Part, frozen=True):
    version: str | None = None


class RunSettings(_Part, frozen=True):
    flow: str | None = None
    model: str | None = None
    per_stack_review_model: str | None = None
    backend: str | None = None
    reviewer: str | None = None
    prompt: str | None = None
    release: str | None = None


class RecordedProfile(_Part, frozen=True):
    digest: str | None = None


class Git(_Part, frozen=True):
    repo_slug: str | None = None
    branch: str | None = None
    head_sha: str | None = None


class CodeContext(_Part, frozen=True):
    changed_files: list[str] | None = None
    lines_changed: Count | None = None


class PullRequest(_Part, frozen=True):
    number: int | None = None
    repo: str | None = None


class Quality(_Part, frozen=True):
    erosion: float | None = None
    verbosity: float | None = None


class StoredMetrics(Quality, frozen=True):
    total_cost_usd: Dollars | None = None
    total_prompt_tokens: Count | None = None
    total_completion_tokens: Count | None = None
    total_cached_tokens: Count | None = None
    wall_clock_seconds: float | None = None


class HumanLabel(_Part, frozen=True):
    labels: list[str] | None = None


class PhaseState(_Part, frozen=True):
    status: str | None = None


class PhaseStates(_Part, frozen=True):
    merge: PhaseState = PhaseState()


class TerminalResult(_Part, frozen=True):
    """How a run of a later upstream release ended."""

    analysis_state: str | None = None


class RunManifest(_Part, frozen=True):
    schema_version: str | float | None = None
    session_id: str | None = None
    started_at: datetime | None = None
    archived_at: datetime | None = None
    status: str | None = None
    review_status: str | None = None
    pipeline_status: str | None = None
    title: str | None = None
    error: str | None = None
    fix_failures: dict[str, Any] | None = None
    profile_digest: str | None = None
    terminal_result: TerminalResult | None = None
    phase_states: PhaseStates = PhaseStates()
    daydream: Release = Release()
    run: RunSettings = RunSettings()
    profile: RecordedProfile | None = None
    git: Git = Git()
    code_context: CodeContext = CodeContext()
    pr: PullRequest = PullRequest()
    metrics: StoredMetrics = StoredMetrics()
    outcome: HumanLabel = HumanLabel()


class StoredEvaluation(_Part, frozen=True):
    quality: Quality | None = None


class Issue(_Part, frozen=True):
    """A finding, before or after merging."""

    id: int | str | None = None
    file: str | None = None
    line: Count | None = None
    end_line: Count | None = None
    severity: str | None = None
    confidence: str | None = None
    title: str | None = None
    description: str | None = None
    rationale: str | None = None
    suggestion: str | None = None
    lens: str | None = None
    category: str | None = None
    rule: str | None = None


class MergedItems(_Part, frozen=True):
    items: list[Issue] | None = None


class StackRecords(_Part, frozen=True):
    issues: list[Issue] | None = None


class Overlap(_Part, frozen=True):
    similarity: float | None = None


class Overlaps(_Part, frozen=True):
    record_alt_pairs: list[Overlap] | None = None
    record_duplicate_pairs: list[Overlap] | None = None


class PostedFinding(_Part, frozen=True):
    path: str | None = None
    line: Count | None = None
    title: str | None = None
    body: str | None = None
    severity: str | None = None
    confidence: str | None = None


class PostedFindings(_Part, frozen=True):
    kind: str | None = None
    terminal_result: TerminalResult | None = None
    repo: str | None = None
    pr_number: int | None = None
    head_sha: str | None = None
    findings: list[PostedFinding] | None = None
