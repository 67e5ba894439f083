"""A run's trials without Docker: the reviewer runs on this machine, and could read the gold if it looked."""

import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path

from daydream.evidence.readers.workspace import defects, results
from daydream.evidence.readers.workspace.results import Attempt, Run
from daydream.evidence.readers.workspace.shapes import Case
from daydream.execution import process
from daydream.execution.benchmark import harbor_dataset, host_scoring
from daydream.execution.benchmark.commands import anchored
from daydream.execution.benchmark.containers import entry_points
from daydream.execution.benchmark.plan import BenchmarkPlan, Record
from daydream.execution.benchmark.profile import NEVER_FOR_REVIEWERS
from daydream.support.files import write_atomic, write_json
from daydream.support.redaction import redact


def run_trials(
    plan: BenchmarkPlan, run: Run, ended: list[Attempt], record: Record, cancel: process.Interruption
) -> None:
    done = {(attempt.case_id, attempt.attempt) for attempt in ended}
    with ThreadPoolExecutor(plan.concurrency) as pool:
        trials = [
            pool.submit(_trial, plan, run, case, number, cancel)
            for number in range(1, plan.attempts + 1)
            for case in plan.cases
            if (case.case_id, number) not in done
        ]
        try:
            for trial in as_completed(trials):
                record([attempt] if (attempt := trial.result()) else [])
        except BaseException:
            cancel.set()
            raise


def _trial(
    plan: BenchmarkPlan, run: Run, case: Case, number: int, cancel: process.Interruption
) -> Attempt | None:
    if cancel.is_set():
        return None
    key, gold, error = defects.task_key(case.case_id), case.gold(), None
    folder = plan.workspace.path(f"{run.job}/{key}__{number}")
    shutil.rmtree(folder, ignore_errors=True)
    plan.workspace.folder(f"{run.job}/{folder.name}")
    if plan.oracle:
        write_json(folder / results.REVIEW, defects.review_of(key, gold))
    else:
        error = _review(plan, case, folder, cancel)
    if cancel.is_set():
        return None
    return host_scoring.score(plan.profile, case, folder, number, error)


def _review(plan: BenchmarkPlan, case: Case, trial: Path, cancel: process.Interruption) -> str | None:
    """Review in a folder away from the workspace. The result is why the reviewer did not end well."""
    backend = plan.profile.backend
    profile = replace(plan.profile, backend=replace(backend, command=anchored(backend.command or "") or None))
    variables = {name: value for name, value in os.environ.items() if not NEVER_FOR_REVIEWERS.fullmatch(name)}
    variables |= {"DAYDREAM_REVIEW_API_KEY": backend.api_key} if backend.api_key else {}
    with tempfile.TemporaryDirectory(prefix="daydream-case-", ignore_cleanup_errors=True) as task:
        for name, data in harbor_dataset.reviewer_files(plan.workspace, case, profile).items():
            write_atomic(Path(task, name), harbor_dataset.content(data), durable=False)
        command = [sys.executable, "-P", "-m", entry_points.__name__, "review-here", task, str(trial)]
        finished = process.run(command, env=variables, timeout=backend.timeout, cancel=cancel, grace=5)
    if finished.stopped == "timeout":
        shutil.rmtree(trial / "agent", ignore_errors=True)  # its account says only that it was stopped
        return f"The reviewer gave no answer within {backend.timeout:g} seconds; mend it, or raise --timeout."
    return None if finished.ok else redact(finished.complaint(), backend.secrets)
