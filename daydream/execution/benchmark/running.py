"""``benchmark run``: enter a run in the ledger, record each trial as it ends, and resume one cut short."""

import json
import uuid
from collections.abc import Callable
from dataclasses import replace

from daydream.errors import DaydreamError
from daydream.evidence.readers.workspace import defects, results
from daydream.evidence.readers.workspace.results import Attempt, Results, Run
from daydream.evidence.readers.workspace.store import now
from daydream.execution import process
from daydream.execution.benchmark import harbor_dataset, on_host
from daydream.execution.benchmark.containers import docker_engine, harbor_job, image_files
from daydream.execution.benchmark.plan import BenchmarkPlan
from daydream.support.progress import notice, progress


def start(plan: BenchmarkPlan, announce: Callable[[Run], None]) -> tuple[Run, Results]:
    """Run to the end, or resume an unfinished run of the same plan. The caller holds ``running``."""
    if plan.local and plan.profile.judge and not plan.oracle and not plan.has_receipt():
        notice("The Oracle has not passed for this dataset and judge, so it goes first.")
        start(replace(plan, oracle=True, attempts=1, label=None), lambda run: None)
    run, recorded = _open(plan)
    announce(run)
    with process.deferring_signals() as cancel, progress("Trials", recorded.planned) as advance:
        advance(len(recorded.attempts))

        def record(attempts: list[Attempt]) -> None:
            known = {attempt.trial for attempt in recorded.attempts}
            for attempt in attempts:
                if attempt.trial not in known:
                    recorded.attempts.append(attempt)
                    results.save_results(plan.workspace, run, recorded)
                    notice(f"[{len(recorded.attempts)}/{recorded.planned}] {_line(attempt)}")
                    advance(1)

        try:
            (on_host if plan.local else harbor_job).run_trials(
                plan, run, list(recorded.attempts), record, cancel
            )
            if len(recorded.attempts) != recorded.planned and not cancel.is_set():
                raise DaydreamError(
                    f"Only {len(recorded.attempts)} of {recorded.planned} trials ended; run it again."
                )
        except DaydreamError as error:
            run.state, run.error = "cleanup_pending", str(error)
            results.save_run(plan.workspace, run)
            raise
    if len(recorded.attempts) < recorded.planned:
        notice(f"{len(recorded.attempts)} of {recorded.planned} trials are kept; the same command resumes.")
        raise KeyboardInterrupt
    _close(plan, run, recorded)
    return run, recorded


def _open(plan: BenchmarkPlan) -> tuple[Run, Results]:
    workspace, profile = plan.workspace, plan.profile
    identity = profile.judge_identity() | ({} if plan.oracle else profile.reviewer_identity())
    if plan.local:
        code, inputs = image_files.own_code()[1], harbor_dataset.gold_digest(plan.cases)
    else:
        code = harbor_dataset.build(workspace, plan.cases, profile)["daydream"]["sha256"]
        inputs = defects.sha256(workspace.path(harbor_dataset.LOCK).read_bytes())
        identity["harbor_version"] = docker_engine.HARBOR_VERSION
    identity |= {"compiled_lock_sha256": inputs, "daydream_wheel_sha256": code, "attempts": plan.attempts}
    identity |= {
        "mode": "oracle" if plan.oracle else "benchmark",
        "label": plan.label,
        "isolated": not plan.local,
    }
    run = Run(run_id=str(uuid.uuid4()), started_at=now(), plan_sha256=defects.digest(identity), **identity)
    rows = results.ledger(workspace).runs
    for earlier in reversed(rows):
        if earlier.plan_sha256 == run.plan_sha256 and earlier.state in ("running", "cleanup_pending"):
            recorded = results.load_results(workspace, earlier)
            if not recorded.complete:
                notice(f"Resuming: {len(recorded.attempts)} of {recorded.planned} trials have ended.")
                return earlier, recorded
    if rows and rows[-1].state == "running":
        notice(f"Run {rows[-1].run_id} is left unfinished: its options, cases or code were not the same.")
    gold = {case.case_id: case.gold() for case in plan.cases}
    recorded = Results(schema_version=1, planned=len(gold) * plan.attempts, gold=gold)
    run.job_dir = str(workspace.path(run.job))
    results.save_results(workspace, run, recorded)
    results.save_run(workspace, run)
    return run, recorded


def _close(plan: BenchmarkPlan, run: Run, recorded: Results) -> None:
    missed = [
        _line(attempt) for attempt in recorded.attempts if not attempt.reward or attempt.reward.reward < 1
    ]
    failed = plan.oracle and missed
    run.state, run.error = ("cleanup_pending", "The Oracle failed.") if failed else ("complete", None)
    recorded.complete = True
    results.save_results(plan.workspace, run, recorded)
    results.save_run(plan.workspace, run)
    if failed:
        raise DaydreamError(
            "The Oracle failed: the judge did not match the gold with itself. Check the judge with "
            "`calibrate-judge`, or word these cases' gold more clearly.\n  " + "\n  ".join(missed[:10])
        )
    if plan.oracle:
        receipt = {"schema_version": 1, "run_id": run.run_id, "timestamp": now(), **run.identity()}
        plan.workspace.write(plan.receipt(local=plan.local), json.dumps(receipt, indent=2) + "\n")


def _line(attempt: Attempt) -> str:
    if not (reward := attempt.reward):
        return f"{attempt.case_id}: unscored. {attempt.error or ''}".strip()
    failure = f" {attempt.error}" if attempt.status == "failed" else ""
    return f"{attempt.case_id}: {reward.tp} found, {reward.fp} false, {reward.fn} missed.{failure}"
