"""``benchmark run``: enter a run in the ledger, record each trial as it ends, and resume one cut short."""

import json
import uuid
from collections.abc import Callable
from dataclasses import replace

from daydream.errors import DaydreamError
from daydream.evidence.readers.workspace import results
from daydream.evidence.readers.workspace.results import Attempt, Results, Run
from daydream.evidence.readers.workspace.store import now
from daydream.execution import process
from daydream.execution.benchmark import harbor_dataset, on_host
from daydream.execution.benchmark.containers import docker_engine, harbor_job, image_files
from daydream.execution.benchmark.holding_back import hold_back
from daydream.execution.benchmark.plan import BenchmarkPlan
from daydream.support.digests import ascii_digest, sha256
from daydream.support.progress import notice, progress
from daydream.support.wording import counted

_STOPPING = {
    401: "set a key that it accepts",
    402: "add credit to the account",
    404: "check the model's name and the endpoint's address",
}
"""A provider that answers one trial so will answer all the others the same."""

Watch = Callable[[Run, Results], None]
"""Called when a run's latest trial has been saved. It may stop the run with a ``DaydreamError``."""


def start(plan: BenchmarkPlan, announce: Callable[[Run], None]) -> tuple[Run, Results]:
    """Run to the end, or resume an unfinished run of the same plan. The caller holds ``running``."""
    if plan.local and plan.profile.judge and not plan.oracle and not plan.has_receipt():
        notice("The Oracle has not passed for this dataset and judge, so it goes first.")
        start(replace(plan, oracle=True, attempts=1, label=None, rule=None), lambda run: None)
    run, recorded = open_run(plan)
    announce(run)
    with process.deferring_signals() as cancel, progress("Trials", recorded.planned) as advance:
        advance(len(recorded.attempts))

        def watch(run: Run, recorded: Results) -> None:
            notice(f"[{len(recorded.attempts)}/{recorded.planned}] {line(recorded.attempts[-1])}")
            advance(1)

        finish(plan, run, recorded, watch, cancel)
    if not recorded.complete:
        notice(f"{len(recorded.attempts)} of {recorded.planned} trials are kept; the same command resumes.")
        raise KeyboardInterrupt
    return run, recorded


def finish(
    plan: BenchmarkPlan, run: Run, recorded: Results, watch: Watch, cancel: process.Interruption
) -> None:
    """Make the trials that a run lacks, saving each as it ends. The run stays open if it is cancelled."""
    cases = {case.case_id: case for case in plan.cases}

    def record(attempts: list[Attempt]) -> None:
        known = {attempt.trial for attempt in recorded.attempts}
        for attempt in attempts:
            if attempt.trial not in known:
                if plan.rule:
                    hold_back(plan.rule, attempt, cases[attempt.case_id])
                recorded.attempts.append(attempt)
                results.save_results(plan.workspace, run, recorded)
                _stop_if_refused(attempt)
                watch(run, recorded)

    try:
        (on_host if plan.local else harbor_job).run_trials(plan, run, list(recorded.attempts), record, cancel)
        if len(recorded.attempts) == recorded.planned:
            _close(plan, run, recorded)
        elif not cancel.is_set():
            raise DaydreamError(
                f"Only {len(recorded.attempts)} of {recorded.planned} trials ended; run it again."
            )
    except DaydreamError as error:
        run.state, run.error = "cleanup_pending", str(error)
        results.save_run(plan.workspace, run)
        raise


def _stop_if_refused(attempt: Attempt) -> None:
    resume = "The trials that were scored are kept, and the same command resumes the run."
    if attempt.judge_refused:
        raise DaydreamError(f"{(attempt.error or '').removeprefix('The judge failed: ')} {resume}")
    if attempt.account.provider_failed and (status := attempt.account.provider_status) in _STOPPING:
        raise DaydreamError(
            f"The reviewer's provider answered {status}, so the run was stopped; {_STOPPING[status]}. "
            f"{attempt.error} {resume}"
        )


def open_run(plan: BenchmarkPlan) -> tuple[Run, Results]:
    """A new run in the ledger, or an unfinished one of the same plan."""
    workspace, profile = plan.workspace, plan.profile
    identity = profile.judge_identity() | ({} if plan.oracle else plan.reviewer_identity())
    if plan.local:
        code, inputs = image_files.own_code()[1], harbor_dataset.gold_digest(plan.cases)
    else:
        code = harbor_dataset.build(workspace, plan.cases, profile)["daydream"]["sha256"]
        inputs = sha256(workspace.path(harbor_dataset.LOCK).read_bytes())
        identity["harbor_version"] = docker_engine.HARBOR_VERSION
    identity |= {"compiled_lock_sha256": inputs, "daydream_wheel_sha256": code, "attempts": plan.attempts}
    identity |= {
        "mode": "oracle" if plan.oracle else "benchmark",
        "label": plan.label,
        "isolated": not plan.local,
    }
    if plan.side_sha256:
        identity |= {"side_sha256": plan.side_sha256, "input_files": dict(plan.input_files)}
    run = Run(run_id=str(uuid.uuid4()), started_at=now(), plan_sha256=ascii_digest(identity), **identity)
    rows = results.ledger(workspace).runs
    for earlier in reversed(rows):
        if earlier.plan_sha256 == run.plan_sha256 and earlier.state in ("running", "cleanup_pending"):
            recorded = results.load_results(workspace, earlier)
            if not recorded.complete or any(attempt.is_retried for attempt in recorded.attempts):
                recorded.attempts = [attempt for attempt in recorded.attempts if not attempt.is_retried]
                recorded.complete = False
                notice(f"Resuming: {len(recorded.attempts)} of {recorded.planned} trials have ended.")
                return earlier, recorded
    if rows and rows[-1].state == "running" and not plan.side_sha256:
        notice(f"Run {rows[-1].run_id} is left unfinished: its options, cases or code were not the same.")
    gold = {case.case_id: case.gold() for case in plan.cases}
    recorded = Results(schema_version=1, planned=len(gold) * plan.attempts, gold=gold)
    recorded.incomplete = [case.case_id for case in plan.cases if not case.curation.complete]
    run.job_dir = str(workspace.path(run.job))
    results.save_results(workspace, run, recorded)
    results.save_run(workspace, run)
    return run, recorded


def _close(plan: BenchmarkPlan, run: Run, recorded: Results) -> None:
    recorded.complete = True
    results.save_results(plan.workspace, run, recorded)
    if plan.oracle:
        _check_oracle(recorded.attempts)
    run.state, run.error = "complete", None
    if retried := [attempt for attempt in recorded.attempts if attempt.is_retried]:
        run.state = "cleanup_pending"
        run.error = (
            f"The reviewer's provider failed in {counted(len(retried), 'trial')}, and those are unscored; "
            f"the same command makes them again. {retried[0].error}"
        )
        if len(retried) == recorded.planned:
            raise DaydreamError(run.error)
    results.save_run(plan.workspace, run)
    if plan.oracle:
        receipt = {"schema_version": 1, "run_id": run.run_id, "timestamp": now(), **run.identity()}
        plan.workspace.write(plan.receipt(local=plan.local), json.dumps(receipt, indent=2) + "\n")


def _check_oracle(attempts: list[Attempt]) -> None:
    if unscored := [attempt for attempt in attempts if not attempt.reward]:
        raise DaydreamError(
            f"The Oracle failed: {counted(len(unscored), 'trial')} could not be scored; mend the cause, and "
            "run it again.\n  " + "\n  ".join(map(line, unscored[:10]))
        )
    if missed := [
        each for each in attempts if each.reward and (each.reward.fn or each.reward.fp or each.error)
    ]:
        raise DaydreamError(
            "The Oracle failed: the judge did not match the gold with itself. Check the judge with "
            "`calibrate-judge`, or word these cases' gold more clearly.\n  "
            + "\n  ".join(map(line, missed[:10]))
        )


def line(attempt: Attempt) -> str:
    """How a trial went."""
    if not (reward := attempt.reward):
        return f"{attempt.case_id}: unscored. {attempt.error or ''}".strip()
    failure = f" {attempt.error}" if attempt.status == "failed" else ""
    others = (
        f"{reward.fp} false" if reward.chance_hits is None else f"{reward.candidate_count - reward.tp} other"
    )
    return f"{attempt.case_id}: {reward.tp} found, {others}, {reward.fn} missed.{failure}"
