"""The whole of a ``manifest.json``: the records that its reader knows, with the fields that only we write."""

from msgspec import UNSET, Struct, UnsetType

from daydream.evidence.readers.archive import shapes


class Run(shapes.RunSettings, frozen=True, kw_only=True):
    skill: None = None
    effort: str | None
    per_stack_review_backend: str
    review_only: bool
    deep: bool


class Git(shapes.Git, frozen=True, kw_only=True):
    source_path: str
    remote_url: str | None
    base_branch: str


class CodeContext(shapes.CodeContext, frozen=True, kw_only=True):
    branch: str | None
    base_branch: str
    base_sha: str
    head_sha: str


class PhaseState(shapes.PhaseState, frozen=True, kw_only=True):
    ran: bool


class PhaseStates(shapes.PhaseStates, frozen=True, kw_only=True):
    fix: PhaseState
    test: PhaseState


class Timing(Struct):
    wall_clock_seconds: float = 0
    occurrences: int = 0


class Metrics(shapes.StoredMetrics, frozen=True, kw_only=True):
    phase_timings: dict[str, Timing]
    total_findings: int | None = None
    grounding_rate: float | None = None
    coverage_ratio: float | None = None
    cost_per_finding_usd: float | None = None


class Label(shapes.HumanLabel, frozen=True):
    labeled_at: None = None
    composite_reward: None = None


class Manifest(shapes.RunManifest, frozen=True, kw_only=True):
    archive_status: str
    recommended_patch_supported: bool = True
    recommended_patch_capture: str | UnsetType = UNSET
    fix_leftover_untracked: list[str] | None
    fix_quality_gate: None = None
