"""The rows of one run of Daydream's reviewer, from its manifest, trajectories and review files."""

from pathlib import Path
from typing import Any

import msgspec

from daydream.errors import DaydreamError
from daydream.evidence.pricing.price_list import REPORTED
from daydream.evidence.readers.archive.folder import (
    RunFolder,
    add_candidates,
    add_diff,
    add_findings,
    add_inspections,
    path_of,
)
from daydream.evidence.readers.archive.index import Indexed
from daydream.evidence.readers.archive.shapes import PostedFindings, Quality, RunManifest, StoredEvaluation
from daydream.evidence.readers.atif.shapes import Result
from daydream.evidence.readers.atif.steps import add_trajectory, model_of
from daydream.evidence.readers.atif.tool_reads import checkout_prefixes
from daydream.evidence.readers.atif.trajectory import MAIN, Trajectory, read_run_files
from daydream.evidence.rows import Rows
from daydream.evidence.vocabulary import RECORDED
from daydream.support.dates import as_utc
from daydream.support.wording import listed

_MODES = {"ttt": "review", "deep": "review-and-fix", "normal": "shallow", "pr": "feedback"}
_LATER_LAYOUTS = {"evidence.otlp.jsonl", "run.jsonl", "runs.jsonl"}
_MERGE = "__merge__"


def _manifest(folder: RunFolder, indexed: Indexed) -> RunManifest:
    manifest = folder.json("manifest.json", RunManifest)
    if manifest is None:
        return msgspec.convert(indexed.as_manifest(), RunManifest, strict=False)
    if str(manifest.schema_version or 1).partition(".")[0] != "1":
        raise DaydreamError(
            f"Its manifest has version {manifest.schema_version}, and this release reads 1.x; upgrade."
        )
    return manifest


def read_run(rows: Rows, folder: RunFolder, indexed: Indexed) -> None:
    """Add the run in a folder, or as much of it as the index remembers."""
    manifest = _manifest(folder, indexed)
    trajectory = read_run_files(*folder.trajectory_files(), manifest.session_id)
    if trajectory.agents or manifest.session_id:
        add_run(rows, folder, trajectory, manifest, indexed)
        return
    if later := _LATER_LAYOUTS & folder.files.keys():
        raise DaydreamError(
            f"It holds {min(later)}, a layout that this Daydream does not read; export it as ATIF."
        )
    unusable = [(str(folder.path), "It has neither a manifest nor a trajectory, so it is not a run.")]
    for path, message in [*folder.problems, *trajectory.problems] or unusable:
        rows.problem(path, message, affects_verdict=True)


def add_run(
    rows: Rows, folder: RunFolder, trajectory: Trajectory, manifest: RunManifest, indexed: Indexed
) -> None:
    root = trajectory.root
    run_id = manifest.session_id or str(root.session_id or Path(folder.path or "").resolve().name)
    prefixes = checkout_prefixes(root.extra.target_dir)
    contents: dict[str, Result] = {}
    measured = add_trajectory(rows, run_id, trajectory, contents=contents)
    posted = folder.json("findings.json", PostedFindings)
    shipped = folder.shipped(posted)
    fix_failures = manifest.fix_failures or folder.json("deep/fix-failures.json", dict[str, Any])
    status, error = _status(
        folder, trajectory, manifest, has_findings=shipped is not None, fix_failed=bool(fix_failures)
    )
    ending = manifest.terminal_result or (posted.terminal_result if posted else None)
    if status == "complete" and ending and ending.analysis_state not in (None, "complete"):
        status = "failed" if ending.analysis_state == "failed" else "partial"
        error = error or f"It records its analysis as {ending.analysis_state}."
    if status == "failed" and not shipped:
        shipped = None  # an empty list would pass for a clean review

    cited = {path for issue in shipped or () if (path := path_of(issue, prefixes))}
    add_findings(rows, run_id, shipped or [], prefixes)
    add_candidates(rows, run_id, folder, prefixes)
    add_inspections(rows, run_id, contents, cited)
    size = add_diff(rows, run_id, folder, cited)
    _add_code_health(rows, run_id, folder, manifest)

    has_root = bool(trajectory.agents) and trajectory.agents[0].name == MAIN
    whole = has_root and not trajectory.lacks_files
    backend = manifest.run.backend or root.extra.backend
    labels = manifest.outcome.labels if indexed.labels is None else indexed.labels
    changed = manifest.code_context.changed_files
    starts = [as_utc(call.started_at) for call in root.extra.subtrajectories or () if call.started_at]
    run = (
        measured
        | _identity(trajectory, manifest, posted or PostedFindings(), indexed)
        | {
            "files_changed": len(changed) if changed else None,
            "lines_changed": manifest.code_context.lines_changed,
        }
        | size
    )
    if not has_root:
        run |= _stored_usage(manifest, backend, measured)
    if not whole:
        run["duration_s"] = manifest.metrics.wall_clock_seconds
    # The root alone gives the start, so that a copy of it agrees with the whole folder.
    run["started_at"] = min(starts, default=run["started_at"]) or manifest.started_at or manifest.archived_at
    if fix_failures:
        failed = (
            f"The fix failed for {listed(list(fix_failures))}; the recommended patch may hold a broken edit."
        )
        error = f"{error.rstrip('.')}. {failed}" if error else failed
    rows.add(
        "runs",
        **run,
        run_id=run_id,
        status=status,
        error=error,
        finding_count=None if shipped is None else len(shipped),
        outcome=",".join(label for label in labels or () if label != "unknown"),
        limitation=" ".join(_limitations(trajectory, whole, shipped is not None, bool(size))),
        backend=backend,
        branch=manifest.git.branch,
        pipeline_status=manifest.pipeline_status,
        # A lone copy of the root must not contradict the folder that has its children.
        reads_recorded=(whole and backend != "command") if whole or folder.path else None,
    )
    for path, message in folder.problems:
        rows.problem(path, message, run_id, affects_verdict=True)


def _identity(
    trajectory: Trajectory, manifest: RunManifest, posted: PostedFindings, indexed: Indexed
) -> dict[str, Any]:
    """Who reviewed what. A live run has no manifest, and must come out as its archived copy does."""
    root, settings = trajectory.root, manifest.run
    extra = root.extra
    tenant = manifest.pr.repo or extra.pr_repo or posted.repo or manifest.git.repo_slug or extra.repo_slug
    number = manifest.pr.number or extra.pr_number or posted.pr_number
    digest = (manifest.profile and manifest.profile.digest) or manifest.profile_digest
    digest = digest or (indexed.row or {}).get("profile_digest")
    flows = (step.extra.daydream_run_flow for agent in trajectory.agents for step in agent.steps)
    flow = settings.flow or next(filter(None, flows), "")
    release = settings.release or extra.release or manifest.daydream.version or root.agent.version
    return {
        "reviewer": settings.reviewer or extra.reviewer or "daydream",
        "model": _model(trajectory, settings.model or settings.per_stack_review_model),
        "prompt": settings.prompt or extra.prompt or str(digest or "")[:12],
        "release": None if release in (None, "unknown") else str(release),
        "tenant": tenant,
        "case_id": f"{tenant}#{number}" if tenant and number else None,
        # The manifest's head is taken last, so after a fix commit it is not the one that was reviewed.
        "head_sha": posted.head_sha or extra.head_sha or manifest.git.head_sha,
        "mode": "diagram" if "diagram" in (posted.kind or "") + flow else _MODES.get(flow, flow),
        "title": manifest.title or extra.title,
    }


def _model(trajectory: Trajectory, configured: str | None) -> str | None:
    """The model that reviewed the stacks. Other phases may use others; ``steps`` has each."""
    reviewers = [agent for agent in trajectory.agents if agent.name.startswith("deep-")]
    stacks = [agent for agent in reviewers if not agent.name.startswith(("deep-structure", "deep-uncovered"))]
    seen = None if trajectory.lacks_files else model_of(stacks or reviewers or trajectory.agents)
    return seen if seen and (configured or "") in seen else configured


def _status(
    folder: RunFolder, trajectory: Trajectory, manifest: RunManifest, *, has_findings: bool, fix_failed: bool
) -> tuple[str, str | None]:
    extra = trajectory.root.extra
    failures: dict[str, Any] = folder.json("deep/per-stack-failures.json", dict[str, Any]) or {}
    causes = [
        f"{'Merging' if name == _MERGE else f'Stack {name}'} failed: {why}" for name, why in failures.items()
    ]
    error = manifest.error or (str(extra.error) if extra.error else None) or "; ".join(causes) or None
    if (stated := manifest.review_status or extra.review_status) in ("complete", "partial", "failed"):
        return stated, error
    if _MERGE in failures or manifest.phase_states.merge.status == "failed" or manifest.status == "failed":
        return "failed", error
    if not has_findings and folder.files:
        errors = (step.extra.error for agent in trajectory.agents[:1] for step in agent.steps)
        if (cause := next(filter(None, errors), None)) or manifest.pipeline_status == "failed":
            return "failed", error or (cause if isinstance(cause, str) else None)
    rootless = bool(trajectory.agents) and trajectory.agents[0].name != MAIN and manifest.status is None
    unfinished = manifest.status == "partial" or trajectory.partial or rootless
    if unfinished:
        error = error or "It stopped before the review was finished."
    return "partial" if unfinished or fix_failed or failures else "complete", error


def _stored_usage(manifest: RunManifest, backend: str | None, measured: dict[str, Any]) -> dict[str, Any]:
    """The manifest's totals, where they hold more than the trajectories that are left."""
    stored = manifest.metrics
    tokens, cost = stored.total_prompt_tokens, stored.total_cost_usd
    if backend == "pi" and not manifest.review_status:
        tokens, cost = (tokens or 0) + (stored.total_cached_tokens or 0), cost or None
    if not tokens or tokens < (measured["input_tokens"] or 0):
        return {}
    return {
        "input_tokens": tokens,
        "cached_tokens": stored.total_cached_tokens,
        "output_tokens": stored.total_completion_tokens,
        "cost_usd": cost,
        "cost_source": None if cost is None else REPORTED,
    }


def _limitations(trajectory: Trajectory, whole: bool, has_findings: bool, has_diff: bool) -> list[str]:
    lacks = {
        "It was interrupted, so its tokens and cost are lower bounds.": trajectory.partial,
        "Some or all of its trajectories are missing.": not whole,
        "Its final findings were not recorded.": not has_findings,
        "Its diff was not recorded.": not has_diff,
    }
    return [sentence for sentence, applies in lacks.items() if applies]


def _add_code_health(rows: Rows, run_id: str, folder: RunFolder, manifest: RunManifest) -> None:
    """Erosion and verbosity need the checkout, which is not archived, so the stored values stand."""
    quality: Quality = manifest.metrics
    if quality.erosion is None and quality.verbosity is None:
        stored = folder.json("evaluation.json", StoredEvaluation)
        quality = (stored and stored.quality) or quality
    for metric, value in (("erosion", quality.erosion), ("verbosity", quality.verbosity)):
        if value is not None:
            rows.add("scores", run_id=run_id, judge=RECORDED, metric=metric, value=value)
