"""A run's trials as a Harbor job, watched from outside."""

import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from daydream.errors import DaydreamError
from daydream.evidence.readers.workspace import defects, results
from daydream.evidence.readers.workspace.results import Attempt, Run
from daydream.execution import process
from daydream.execution.benchmark import host_scoring
from daydream.execution.benchmark.containers import docker_engine
from daydream.execution.benchmark.plan import BenchmarkPlan, Record
from daydream.support.redaction import redact

_PLUGIN = "daydream.execution.benchmark.containers.harbor_plugin"


def _job(plan: BenchmarkPlan, run: Run) -> dict[str, Any]:
    closed: dict[str, list[str]] = {"destinations": [], "variables": []}
    edges = {
        "reviewer": closed if plan.oracle else plan.profile.reviewer_edge(),
        "judge": plan.profile.judge_edge() if plan.profile.judge else closed,
    }
    return {
        "job_name": run.run_id,
        "jobs_dir": "jobs",
        "n_attempts": plan.attempts,
        "n_concurrent_trials": plan.concurrency,
        "quiet": True,
        "environment": {
            "import_path": f"{_PLUGIN}:GatedDocker",
            "kwargs": {"run_id": run.run_id, "edges": edges},
        },
        "verifier": {"disable": not plan.profile.judge},  # the offline judge works on the host
        "agents": [{"name": "oracle"} if plan.oracle else {"import_path": f"{_PLUGIN}:Reviewer"}],
        "tasks": [{"path": defects.task_key(case.case_id)} for case in plan.cases],
    }


def run_trials(
    plan: BenchmarkPlan, run: Run, ended: list[Attempt], record: Record, cancel: process.Interruption
) -> None:
    workspace, job = plan.workspace, plan.workspace.folder(run.job)
    case_ids = [case.case_id for case in plan.cases]
    # Harbor resumes only under the same configuration, and runs again each trial whose folder is gone.
    if not workspace.path(f"{run.job}.json").exists():
        workspace.write(f"{run.job}.json", json.dumps(_job(plan, run), indent=2))
    kept = {attempt.trial for attempt in ended}
    for folder in job.glob("case-*"):
        if folder.name not in kept:
            shutil.rmtree(folder)
    for path in job.glob("*.json"):
        try:
            json.loads(path.read_bytes())
        except ValueError:  # Harbor was killed as it wrote this, and makes it again
            path.unlink()
    keys = {
        "DAYDREAM_REVIEW_API_KEY": plan.profile.backend.api_key,
        "DAYDREAM_JUDGE_API_KEY": plan.profile.judge.api_key if plan.profile.judge else None,
    }
    variables = os.environ | {name: key for name, key in keys.items() if key}
    variables |= {"HARBOR_TELEMETRY": "off", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    passed = [] if plan.oracle else plan.profile.passed()
    secrets = [*plan.profile.backend.secrets, *(os.environ[name] for name in passed)]
    command = [sys.executable, "-P", "-m", _PLUGIN, "run", "--config", f"jobs/{run.run_id}.json", "--yes"]
    with docker_engine.connected() as client, ThreadPoolExecutor(1) as pool:
        docker_engine.sweep(client, run.run_id)
        # With no grace, Harbor cannot record the trials that we cut short as the reviewer's failures.
        harbor = pool.submit(
            process.run, command, cwd=job.parents[1], env=variables, cancel=cancel, merge_stderr=True, grace=0
        )
        try:
            while not cancel.is_set():
                is_over = wait([harbor], timeout=1).done
                if {path.parent.name for path in job.glob("*/result.json")} - kept:
                    attempts = results.read_job(job, case_ids, kept)
                    record([_scored(plan, job, attempt) for attempt in attempts])
                    kept |= {attempt.trial for attempt in attempts}
                if is_over:
                    break
        except BaseException:
            cancel.set()
            raise
        finally:
            wait([harbor])
            _scrub(job, secrets)
            docker_engine.sweep(client, run.run_id)
    if not (finished := harbor.result()).ok and not cancel.is_set():
        said = redact(finished.complaint(), secrets)
        raise DaydreamError(
            f"Harbor stopped with status {finished.returncode}: {said} The same command resumes the run."
        )


def _scored(plan: BenchmarkPlan, job: Path, attempt: Attempt) -> Attempt:
    """With no model judge there is no verifier. A trial whose reviewer never started stays unscored."""
    has_run = (job / attempt.trial / "agent/account.json").exists() or "AgentTimeout" in (attempt.error or "")
    if plan.profile.judge or not has_run:
        return attempt
    case = next(case for case in plan.cases if case.case_id == attempt.case_id)
    return host_scoring.score(plan.profile, case, job / attempt.trial, attempt.attempt, attempt.error)


def _scrub(job: Path, secrets: list[str]) -> None:
    """A reviewer of the user's own can write anything into its log folder, its key included."""
    for path in job.rglob("*"):
        if path.is_file() and not path.is_symlink():
            clean = data = path.read_bytes()
            for secret in secrets:
                clean = (
                    clean.replace(secret.encode(), b"[REDACTED_CREDENTIAL]") if len(secret) >= 12 else clean
                )
            if clean != data:
                path.unlink()
                path.write_bytes(clean)
