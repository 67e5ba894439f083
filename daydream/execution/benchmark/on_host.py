"""A run's trials without Docker: the reviewer runs on this machine, and could read the gold if it looked."""

import os
import re
import shlex
import shutil
import sys
import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from daydream.evidence.model import from_frames
from daydream.evidence.readers.workspace import defects, results
from daydream.evidence.readers.workspace.results import Attempt, Run
from daydream.evidence.readers.workspace.shapes import Case
from daydream.execution import process
from daydream.execution.benchmark import harbor_dataset
from daydream.execution.benchmark.containers import entry_points, verifier
from daydream.execution.benchmark.plan import BenchmarkPlan, Record
from daydream.execution.benchmark.profile import NEVER_FOR_REVIEWERS
from daydream.execution.benchmark.reward import Entry
from daydream.judging.matching import match
from daydream.support.files import write_atomic, write_json
from daydream.support.redaction import redact

_ONE_AT_A_TIME = threading.Lock()  # the offline judge's stemmer cannot be shared between threads
_PROGRAM = re.compile(r"\s*([\w./-]{1,255})(?: +([\w./-]{1,255}))?(?=\s|$)")
_INTERPRETER = re.compile(r"python[\d.]*|node|bash|sh|ruby|perl")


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
    judge = verifier.model_judge(plan.profile.judge) if plan.profile.judge else _offline_judge
    reward = verifier.verify(folder / results.REVIEW, key, gold, judge, folder / "verifier")
    return results.read_attempt(folder, case.case_id, number, reward, error)


def _anchored(command: str) -> str:
    """``./bot`` and ``python bot.py`` mean the user's own files here, though they run in a snapshot."""
    if not (start := _PROGRAM.match(command)):
        return command
    is_script = start[2] and _INTERPRETER.fullmatch(Path(start[1]).name)
    for word, is_path in ((2, is_script), (1, "/" in start[1])):
        if is_path and Path(start[word]).is_file():
            full = shlex.quote(str(Path(start[word]).absolute()))
            command = command[: start.start(word)] + full + command[start.end(word) :]
    return command


def _review(plan: BenchmarkPlan, case: Case, trial: Path, cancel: process.Interruption) -> str | None:
    """Review in a folder away from the workspace. The result is why the reviewer did not end well."""
    backend = plan.profile.backend
    profile = replace(
        plan.profile, backend=replace(backend, command=_anchored(backend.command or "") or None)
    )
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


def _offline_judge(findings: Sequence[Entry], gold: Sequence[Entry]) -> dict[str, Any]:
    evidence = from_frames(
        runs=pl.DataFrame([{"run_id": "run", "case_id": "case", "finding_count": len(findings)}]),
        findings=pl.DataFrame(
            [{**row, "run_id": "run", "finding_id": row["candidate_id"]} for row in findings]
        ),
        gold=pl.DataFrame([{**row, "case_id": "case", "gold_id": row["finding_id"]} for row in gold]),
    )
    with _ONE_AT_A_TIME:
        edges = match(evidence).matches.select("gold_id", candidate_id="finding_id", reasoning="reason")
    return {"verdicts": edges.with_columns(match=True, confidence=1.0).to_dicts()}
