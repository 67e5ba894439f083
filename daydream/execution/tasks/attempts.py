"""One attempt: a fresh copy, its set-up, the agent, then the trusted tests."""

import errno
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from daydream.errors import DaydreamError
from daydream.evidence.readers.base import read_json
from daydream.evidence.readers.omnibench.results import VERSION, Record, claims_pass, excerpt
from daydream.execution import git
from daydream.execution.tasks.agent_telemetry import agent_report
from daydream.execution.tasks.checkouts import Origin, fresh_copy, restore, snapshot
from daydream.execution.tasks.manifest import Attempt
from daydream.execution.tasks.manifest_schema import Task
from daydream.execution.tasks.shell import CANNOT_RUN, Shell, Stage
from daydream.support.diff import redact_diff
from daydream.support.files import write_atomic, write_json
from daydream.support.redaction import redact, redact_json


@contextmanager
def _workspace() -> Iterator[Path]:
    """A place for a checkout, away from the manifest, the clones and the hidden tests."""
    with TemporaryDirectory(prefix="daydream-task-", ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve() / "repo"


def _ended(stage: Stage) -> str:
    return "ran out of time" if stage.code == "timeout" else f"ended with status {stage.code}"


def _set_up(task: Task, checkout: Path, shell: Shell, record: Record) -> bool:
    if task.setup_command:
        stage = shell.run(task.setup_command, checkout, task.env, task.timeout_s)
        record.setup_exit_code, record.setup_output = stage.code, excerpt(stage.output)
        if stage.code != 0:
            record.reason = f"The set-up {_ended(stage)}."
    return record.reason is None


def check_task(task: Task, origin: Origin, shell: Shell) -> Record:
    """Show on an untouched copy that there is work to do. A ``reason`` says why no agent should run."""
    record = Record(id=task.id, arm="", commit=origin.commit)
    commands = dict.fromkeys(filter(None, [task.baseline_command, task.verify_command]))
    if not commands:
        return record
    with _workspace() as checkout:
        fresh_copy(origin, checkout)
        if not _set_up(task, checkout, shell, record):
            return record
        for command in commands:
            restore(origin, checkout)
            stage = shell.run(command, checkout, task.env, task.timeout_s)
            already_passes = stage.code == 0 and command == task.verify_command
            cannot_check = stage.code in ("timeout", *CANNOT_RUN)
            # The baseline's own result is the one to keep, unless the second command is what stops the task.
            if record.baseline_exit_code is None or already_passes or cannot_check:
                record.baseline_exit_code, record.baseline_output = stage.code, excerpt(stage.output)
            if already_passes:
                return replace(
                    record, task_valid=False, reason="The task is invalid: its tests already pass."
                )
            if cannot_check:
                return replace(record, reason=f"The task could not be checked: its baseline {_ended(stage)}.")
    return replace(record, task_valid=True)


def new_record(attempt: Attempt, checked: Record, shell: Shell) -> Record:
    """The attempt's identity and settings, on top of what the check of its task found."""
    task, arm = attempt.task, attempt.arm
    stated = arm.model_dump(by_alias=True, exclude={"name", "env"}) | {"variables": sorted(arm.env)}
    return replace(
        checked,
        schema_version=VERSION,
        arm=arm.name,
        run=attempt.run,
        repo=redact(task.repo),
        commit=checked.commit or task.commit,
        task=redact(task.task),
        language=task.language,
        framework=task.framework,
        difficulty=task.difficulty,
        model=arm.model,
        settings=redact_json(stated, shell.secrets(arm.env)),
        varies=list(task.varies),
        definition=attempt.definition,
        ran_at=datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
    )


def _note_report(record: Record, attempt: Attempt, output: str, trajectory: Path | None) -> None:
    """Keep what the agent said of itself. The settings that it reports take the place of the stated ones."""
    record.agent_output = excerpt(output)
    record.agent_claimed_pass = claims_pass(output, redact(attempt.prompt))
    report = agent_report(output, trajectory)
    record.metrics, record.telemetry_complete = report.metrics, report.complete
    record.settings, record.usage_problem = record.settings | report.settings, report.problem
    record.model = str(report.settings["model"]) if "model" in report.settings else record.model


def _verify(task: Task, origin: Origin, checkout: Path, shell: Shell, record: Record, logs: Path) -> None:
    if not task.verify_command:
        record.reason = "The manifest has no verifyCommand, so nothing verified the attempt."
        return
    try:
        record.restored_files = restore(origin, checkout)[:100]
        stage = shell.run(task.verify_command, checkout, task.env, task.timeout_s)
    except (OSError, DaydreamError) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        record.success, record.reason = False, f"The agent left a checkout that cannot be verified: {error!a}"
        return
    write_atomic(logs / "verify.log", stage.output)
    record.verify_exit_code, record.verify_output = stage.code, excerpt(stage.output)
    record.verify_timed_out, record.success = stage.code == "timeout", stage.code == 0
    record.reason = None if record.success else f"Verification {_ended(stage)}."
    if record.duration_ms is not None:
        record.duration_ms += stage.milliseconds


def _scored(record: Record) -> Record:
    known = record.success is not None and record.agent_claimed_pass is not None
    return replace(
        record, false_completion=(record.agent_claimed_pass and not record.success) if known else None
    )


def run_attempt(attempt: Attempt, origin: Origin, record: Record, shell: Shell, logs: Path) -> Record:
    """Run the agent and score its work. Its output, patch and trajectory are kept in ``logs``."""
    task, arm = attempt.task, attempt.arm
    with _workspace() as checkout:
        fresh_copy(origin, checkout)
        if not _set_up(task, checkout, shell, record):
            return record
        index, trajectory = checkout.parent / "index", checkout.parent / "trajectory.json"
        before = snapshot(checkout, index)
        variables = {
            **arm.env,
            "DAYDREAM_ARM": arm.name,
            "DAYDREAM_TASK": task.id,
            "DAYDREAM_RUN": str(attempt.run),
            "DAYDREAM_TRAJECTORY": str(trajectory),
        }
        stage = shell.run(arm.agent_command or "", checkout, variables, arm.timeout_s, attempt.prompt)
        record.workspace_dir, record.logs_dir = str(checkout), str(logs)
        record.agent_exit_code, record.agent_timed_out = stage.code, stage.code == "timeout"
        record.duration_ms = record.agent_duration_ms = stage.milliseconds
        _note_report(record, attempt, stage.output, trajectory)

        secrets, after = shell.secrets(arm.env), snapshot(checkout, index)
        write_atomic(logs / "agent.log", stage.output)
        if before and after:
            patch = git.attempt(checkout, "diff", *git.DIFF_OPTIONS, before, after).stdout
            write_atomic(logs / "changes.patch", redact_diff(patch.decode(errors="replace"), secrets))
        if trajectory.is_file() and not record.usage_problem:
            with suppress(ValueError, RecursionError):  # its numbers are in the record already
                write_json(logs / "trajectory.json", redact_json(read_json(trajectory), secrets))

        if record.agent_timed_out:
            record.success, record.reason = False, "The agent ran out of time."
        elif stage.code in CANNOT_RUN and before == after and not record.agent_claimed_pass:
            record.reason = f"The agent could not be started: its command {_ended(stage)}."
        else:
            _verify(task, origin, checkout, shell, record, logs)
    return _scored(record)


def score_checkout(
    attempt: Attempt, origin: Origin, record: Record, shell: Shell, logs: Path, work: Path, output: str | None
) -> Record:
    """Score work done by hand. A copy is verified, so the hidden tests never enter the user's checkout."""
    record.workspace_dir, record.logs_dir = str(work.resolve()), str(logs)
    if output is not None:
        _note_report(record, attempt, redact(output, shell.secrets(attempt.arm.env)), None)
    with _workspace() as checkout:
        shutil.copytree(work, checkout, symlinks=True)
        if _set_up(attempt.task, checkout, shell, record):
            _verify(attempt.task, origin, checkout, shell, record, logs)
    return _scored(record)
