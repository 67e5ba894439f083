"""A run's ``manifest.json``, version 1.0."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from daydream.evidence.readers.archive.shapes import PullRequest
from daydream.execution.review.recording import manifest_shape as shape
from daydream.execution.review.recording.outcome import ReviewResult
from daydream.execution.review.recording.trajectory import now
from daydream.support.diff import FileDiff
from daydream.support.redaction import redact_json

_EVALUATED = {
    "total_findings": ("findings", "total"),
    "grounding_rate": ("grounding", "grounding_rate"),
    "coverage_ratio": ("coverage", "coverage_ratio"),
    "cost_per_finding_usd": ("derived", "cost_per_finding_usd"),
    "erosion": ("quality", "erosion"),
    "verbosity": ("quality", "verbosity"),
}


@dataclass(frozen=True)
class Subject:
    """What was reviewed, as it stood before any fix."""

    source_path: str
    remote_url: str | None
    repo: str | None
    pr_number: int | None
    branch: str | None
    base_branch: str
    base_sha: str
    head_sha: str
    title: str | None
    files: list[FileDiff]

    @property
    def facts(self) -> dict[str, Any]:
        """The same, for a trajectory's ``extra``."""
        pull = {"pr_number": self.pr_number, "pr_repo": self.repo if self.pr_number else None}
        return {"title": self.title, "head_sha": self.head_sha, "repo_slug": self.repo, **pull}


@dataclass
class Fixes:
    """What the fix and test phases did."""

    attempted: list[str] = field(default_factory=list)
    """The files whose findings were given to an agent."""
    patch: bytes = b""
    failures: dict[str, str] = field(default_factory=dict)
    leftovers: list[str] = field(default_factory=list)
    test_verdict: dict[str, Any] | None = None
    test_output: str = ""

    @property
    def tests_failed(self) -> bool:
        return self.test_verdict is not None and not self.test_verdict["passed"]

    def deep_files(self) -> dict[str, Any]:
        outcomes = {path: "reverted" if path in self.failures else "finished" for path in self.attempted}
        files = {
            "fix-outcomes.json": outcomes,
            "fix-failures.json": self.failures,
            "test-verdict.json": self.test_verdict,
            "test-output.txt": self.test_output,
        }
        return {name: content for name, content in files.items() if content}


def build_manifest(
    subject: Subject,
    outcome: ReviewResult,
    fixes: Fixes,
    *,
    profile: dict[str, Any] | None,
    effort: str | None,
    installation: dict[str, Any],
) -> dict[str, Any]:
    """The manifest as it is without an evaluation."""
    recording, usage, ended = outcome.recording, outcome.usage, now()
    backend, merged = recording.facts["backend"], outcome.verdicts is not None
    status = "complete" if outcome.status == "complete" and not fixes.failures else "partial"
    timings: dict[str, shape.Timing] = {}
    for phase, first, last in recording.phases:
        timing = timings.setdefault(phase, shape.Timing())
        timing.wall_clock_seconds = round(timing.wall_clock_seconds + (last - first).total_seconds(), 3)
        timing.occurrences += 1
    # The wait for a person to confirm the fixes is no part of the run's time.
    busy = round(sum(timing.wall_clock_seconds for timing in timings.values()), 3)
    record = shape.Manifest(
        schema_version="1.0",
        session_id=recording.session_id,
        title=subject.title,
        status=status,
        archive_status=status,
        pipeline_status=_pipeline_status(outcome, fixes),
        review_status=outcome.status,
        error=outcome.error,
        phase_states=shape.PhaseStates(
            merge=_state(merged, "partial" if outcome.failures else None),
            fix=_state(bool(fixes.attempted), "partial" if fixes.failures else None),
            test=_state(fixes.test_verdict is not None, "failed" if fixes.tests_failed else None),
        ),
        run=shape.Run(
            flow=recording.flow,
            reviewer=outcome.reviewer,
            release=outcome.release,
            model=outcome.model,
            prompt=outcome.prompt,
            effort=effort,
            backend=backend,
            per_stack_review_backend=backend,
            per_stack_review_model=outcome.model,
            review_only=not fixes.attempted,
            deep=backend == "pi" and recording.flow != "normal",
        ),
        recommended_patch_capture="pre_test" if fixes.patch else msgspec.UNSET,
        fix_failures=fixes.failures or None,
        fix_leftover_untracked=fixes.leftovers or None,
        git=shape.Git(
            source_path=subject.source_path,
            remote_url=subject.remote_url,
            repo_slug=subject.repo,
            branch=subject.branch,
            base_branch=subject.base_branch,
            head_sha=subject.head_sha,
        ),
        code_context=shape.CodeContext(
            branch=subject.branch,
            base_branch=subject.base_branch,
            base_sha=subject.base_sha,
            head_sha=subject.head_sha,
            changed_files=[file.path for file in subject.files],
            lines_changed=sum(file.lines_changed for file in subject.files),
        ),
        pr=PullRequest(number=subject.pr_number, repo=subject.repo if subject.pr_number else None),
        metrics=shape.Metrics(
            total_cost_usd=usage.cost_usd,
            total_prompt_tokens=usage.input_tokens,
            total_completion_tokens=usage.output_tokens,
            total_cached_tokens=usage.cached_tokens,
            wall_clock_seconds=busy,
            phase_timings=timings,
        ),
        outcome=shape.Label(labels=[]),
    )
    manifest = msgspec.to_builtins(record) | {
        # The format writes UTC as +00:00 where msgspec would write Z, and the index sorts these as text.
        "started_at": recording.started_at.isoformat(),
        "archived_at": ended.isoformat(),
        # These two hold whatever describes the installation and the prompts.
        "daydream": {"version": recording.version, **installation},
        "profile": profile,
    }
    del manifest["profile_digest"]  # only older archives have it
    # Keys here can be file names, such as `auth`, which must not be taken for the names of secrets.
    redacted: dict[str, Any] = redact_json(manifest, recording.secrets, by_key=False)
    return redacted


def with_evaluation(manifest: dict[str, Any], evaluation: dict[str, Any]) -> dict[str, Any]:
    measured = {name: (evaluation.get(group) or {}).get(key) for name, (group, key) in _EVALUATED.items()}
    return manifest | {"metrics": manifest["metrics"] | measured}


def _state(ran: bool, trouble: str | None) -> shape.PhaseState:
    return shape.PhaseState(ran=ran, status=(trouble or "succeeded") if ran else "absent")


def _pipeline_status(outcome: ReviewResult, fixes: Fixes) -> str:
    if outcome.interrupted:
        return "cancelled"
    if outcome.status == "failed" or fixes.tests_failed:
        return "failed"
    return "partial" if outcome.failures or fixes.failures else "succeeded"
