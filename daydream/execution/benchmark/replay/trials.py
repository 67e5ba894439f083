"""Make the trials that the sides of a replay lack, and keep each as it ends."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from daydream.errors import DaydreamError
from daydream.evidence.readers.workspace import results
from daydream.evidence.readers.workspace.results import Attempt, Results, Run
from daydream.evidence.readers.workspace.store import Workspace
from daydream.execution import process
from daydream.execution.benchmark import commands, running
from daydream.execution.benchmark.replay.sides import Side
from daydream.support.progress import notice, progress, warn
from daydream.support.wording import counted

_CRASHES_TO_GIVE_UP = 5


def close_unfinished(workspace: Workspace) -> None:
    """End each replay's run that was cut short, with the trials that it scored. A new run makes the rest."""
    for run in results.ledger(workspace).runs:
        if run.side_sha256 and run.state in ("running", "cleanup_pending"):
            recorded = results.load_results(workspace, run)
            recorded.attempts = [attempt for attempt in recorded.attempts if attempt.reward]
            if all(attempt.status == "failed" for attempt in recorded.attempts):
                recorded.attempts = []  # it never got going, and whatever stopped it may since be mended
            recorded.planned, recorded.complete, run.state = len(recorded.attempts), True, "complete"
            results.save_results(workspace, run, recorded)
            results.save_run(workspace, run)


def run(sides: Sequence[Side]) -> None:
    """On this machine the sides run at the same time. In containers they take turns."""
    total = sum(len(side.lacking()) for side in sides)
    together = len(sides) if all(side.plan.local for side in sides) else 1
    shares = max(1, min(together, sum(bool(side.lacking()) for side in sides)))
    ended, lock = 0, threading.Lock()
    with process.deferring_signals() as cancel, progress("Reviews", total) as advance:

        def tell(side: Side, attempt: Attempt) -> None:
            nonlocal ended
            with lock:
                ended += 1
                notice(f"[{ended}/{total}] {side.name:<9} {running.line(attempt)}")
                advance(1)

        with ThreadPoolExecutor(together) as pool:
            work = [pool.submit(_run_side, side, shares, tell, cancel) for side in sides]
    for side in sides:
        _leave_out_outputs(side)
    for each in work:
        each.result()
    if cancel.is_set():
        notice(f"{ended} of {total} reviews are kept; the same command resumes.")
        raise KeyboardInterrupt
    for side in sides:
        side.collect()
        _mention_gaps(side)


def _run_side(
    side: Side, shares: int, tell: Callable[[Side, Attempt], None], cancel: process.Interruption
) -> None:
    has_worked = any(attempt.status == "complete" for attempt in side.attempts())

    def watch(run: Run, recorded: Results) -> None:
        nonlocal has_worked
        tell(side, latest := recorded.attempts[-1])
        has_worked |= latest.status == "complete"
        if not has_worked and len(recorded.attempts) >= min(_CRASHES_TO_GIVE_UP, recorded.planned):
            raise DaydreamError(
                f"The {side.name}, {side.plan.reviewer()}, failed in every review that it began, so there is "
                f"nothing to compare; mend it and run this again. {latest.error}"
            )

    try:
        for plan in side.plans():
            if not cancel.is_set():
                share = replace(plan, concurrency=max(1, plan.concurrency // shares))
                running.finish(share, *running.open_run(share), watch, cancel)
    except BaseException:
        cancel.set()
        raise


def _leave_out_outputs(side: Side) -> None:
    """A file that changed while the command ran is its log or its cache, and no part of the reviewer."""
    held, command = side.plan.input_files, side.plan.profile.backend.command or ""
    outputs = {name for name in held if commands.file_digest(name) != held[name]} - commands.programs(command)
    for run in side.runs() if outputs else ():
        run.input_files = {name: digest for name, digest in run.input_files.items() if name not in outputs}
        with suppress(DaydreamError):
            results.save_run(side.plan.workspace, run)


def _mention_gaps(side: Side) -> None:
    attempts = side.attempts()
    if failed := [attempt for attempt in attempts if attempt.status == "failed"]:
        warn(
            f"The {side.name} failed in {len(failed)} of {counted(len(attempts), 'review')}, which counts "
            f"their bugs as missed. {failed[0].error}"
        )
    off = sum(attempt.account.findings_off_the_diff for attempt in attempts)
    diff_only = side.plan.profile.diff_only
    if held := sum(len(attempt.held_back) for attempt in attempts) + (off if diff_only else 0):
        notice(f"Held back {counted(held, 'finding')} of the {side.name}.")
    kept = sum(len(attempt.findings or ()) for attempt in attempts)
    if not diff_only and 2 * off > kept > len(attempts):
        notice(
            f"{off:,} of the {side.name}'s findings are on lines that were not changed, and count as volume. "
            "If your bot would not post those, add --diff-only."
        )
    if lacking := len(side.lacking()):
        warn(
            f"{counted(lacking, 'review')} by the {side.name} could not be scored, through no fault of its "
            "own; the same command makes them again."
        )
