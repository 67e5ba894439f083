"""OmniBench results: v1 (a file per attempt), early and late v2, and what ``daydream tasks`` writes."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from daydream.evidence.pricing.price_list import REPORTED
from daydream.evidence.readers.base import Reader, Source, Unit, stamp
from daydream.evidence.readers.omnibench.results import (
    RESULTS_NAME,
    SETTINGS,
    USAGE,
    Record,
    amount,
    claims_pass,
    read_entries,
)
from daydream.evidence.rows import Rows
from daydream.evidence.vocabulary import RECORDED
from daydream.support.digests import derive_id
from daydream.support.redaction import redact
from daydream.support.wording import abridged

_ARM = re.compile(rb'"arm"\s*:')
_V1 = re.compile(rb'"(firstPass|finalPass)"\s*:')
_V2 = re.compile(rb'"(agentExitCode|baselineExitCode|verifyExitCode|taskValid|ranAt)"\s*:')
_SCORES = {
    "human_interventions": "humanInterventions",
    "interventions": "interventions",
    "noop_precision": "noopPrecision",
    "recovery_success_rate": "recoverySuccessRate",
}

_LONGEST_OUTPUT = 4_500


def _has_layout(path: Path, *layouts: re.Pattern[bytes]) -> bool:
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    with path.open("rb") as file:
        # Without its NULs, UTF-16 reads like UTF-8 as far as field names go.
        head = file.read(256 * 1024).replace(b"\0", b"")
    return bool(_ARM.search(head)) and any(layout.search(head) for layout in layouts)


def _v1_files(folder: Path, depth: int = 1) -> list[Path]:
    """The files of a folder that holds nothing but v1 results, directly or in a folder per arm."""
    found = []
    for path in folder.iterdir():
        if not path.name.startswith("."):
            if depth and path.is_dir():
                own = _v1_files(path, 0)
            elif _has_layout(path, _V1):
                own = [path]
            else:
                return []
            if not own:
                return []
            found += own
    return sorted(found)


def is_results(path: Path) -> bool:
    if path.is_dir():
        return bool(_v1_files(path))
    return bool(RESULTS_NAME.fullmatch(path.name)) or _has_layout(path, _V1, _V2)


def _units(source: Source) -> Iterator[Unit]:
    for path in _v1_files(source.path) if source.path.is_dir() else [source.path]:
        yield Unit(str(path), stamp(path))


def _record(entry: dict[str, Any]) -> Record:
    entry = entry | {key: str(entry[key]) for key in ("id", "commit") if isinstance(entry.get(key), int)}
    if "firstPass" in entry or "finalPass" in entry:
        metrics = {name: entry.get(name) for name in ("cost", "toolCalls", "humanInterventions")}
        entry = entry | {"metrics": metrics, "agentOutput": entry.get("output"), "ranAt": entry.get("at")}
    return msgspec.convert(entry, Record)


def _is_invalid(record: Record) -> bool:
    """A passing baseline voids a task only in a record that does not say whether the task is valid."""
    return record.baseline_exit_code == 0 if record.task_valid is None else not record.task_valid


def _verdict(record: Record) -> tuple[bool | None, str | None]:
    """Whether the attempt passed, and why it failed or has no score. OmniBench's own slips are mended."""
    if record.schema_version:
        return record.success, record.reason
    if _is_invalid(record):
        return None, record.reason or "The task is invalid: its baseline passed before the agent ran."
    if record.success is None and "timeout" in (record.agent_exit_code, record.verify_exit_code):
        return False, "The agent or its verification ran out of time."
    if record.success is None and record.agent_exit_code is not None and record.verify_exit_code:
        return False, f"Verification ended with status {record.verify_exit_code}."
    if record.verify_exit_code is not None and record.agent_exit_code is None:
        return None, "No agent ran."
    return record.success, record.reason or ("No result was recorded." if record.success is None else None)


def _unverified(record: Record) -> bool:
    """Without a verify command, early OmniBench took the agent's word for its success."""
    ran = record.agent_exit_code not in (None, "timeout") and record.success is not None
    return ran and record.verify_exit_code is None and not record.schema_version


def _false_completion(record: Record, success: bool | None) -> bool | None:
    if success is None or _unverified(record) or (record.by_hand and record.agent_claimed_pass is None):
        return None
    if record.agent_claimed_pass is not None:
        return record.agent_claimed_pass and not success
    # Early files keep only the start of the output, so a claim that is not there may have been cut off.
    if success or claims_pass(record.agent_output or ""):
        return not success
    return False if record.agent_output is not None and len(record.agent_output) < 2000 else None


def _settings(record: Record) -> dict[str, str | None]:
    stated = {"model": record.model} | {key: value for key, value in record.settings.items() if value}
    if isinstance(tools := stated.get("tools"), list):
        stated["tools"] = ", ".join(sorted(map(str, tools)))
    if "timeoutMs" in record.settings:
        limit = amount(record.settings["timeoutMs"])
        stated["timeoutMs"] = f"{limit / 1000:g} s" if limit else "none"
    return {column: str(stated[key]) if stated.get(key) else None for key, column in SETTINGS.items()}


def _add(record: Record, level: Any, path: str, rows: Rows) -> None:
    run_id = derive_id("omnibench", record.id, record.arm, record.run, record.commit, record.ran_at)
    success, reason = _verdict(record)
    metrics = {name: amount(value) for name, value in (record.metrics or {}).items()}
    usage = {column: metrics.get(name) for column, name in USAGE.items()}
    milliseconds = record.duration_ms if record.agent_duration_ms is None else record.agent_duration_ms
    complete = bool(record.telemetry_complete)
    if not record.schema_version:
        # OmniBench writes 0 for whatever it did not measure, and calls an empty report complete.
        usage = {column: value or None for column, value in usage.items()}
        milliseconds, complete = milliseconds or None, complete and any(usage.values())
    timed_out = record.agent_exit_code == "timeout" or bool(record.agent_timed_out)
    rows.add(
        "runs",
        run_id=run_id,
        run_kind="task",
        started_at=record.ran_at,
        status="unscored" if success is None else "failed" if timed_out and not success else "complete",
        error=reason,
        limitation="Success is the agent's own claim; nothing verified it." if _unverified(record) else None,
        reviewer=record.arm,
        tenant=record.repo,
        case_id=record.id,
        head_sha=record.commit,
        attempt=record.run,
        title=(record.task or "").strip().split("\n")[0][:200],
        overview=_account(record),
        duration_s=None if milliseconds is None else milliseconds / 1000,
        cost_source=None if usage["cost_usd"] is None else REPORTED,
        simulated=True if record.settings.get("simulated") else None,
        language=record.language,
        framework=record.framework,
        difficulty=(record.difficulty or str(level or "")).lower() or None,
        task_valid=False if _is_invalid(record) else record.task_valid,
        baseline_arm=record.baseline_arm or record.arm == "raw",
        timed_out=timed_out,
        telemetry_complete=complete,
        restored_files=", ".join(record.restored_files) or None,
        declared_differences=",".join(SETTINGS.get(name, name) for name in record.varies) or None,
        gate_thresholds=json.dumps(record.gates) if record.gates else None,
        **usage | _settings(record),
    )
    if record.usage_problem:
        rows.problem(path, record.usage_problem, run_id)
    scores = {"reward": success, "success": success, "false_completion": _false_completion(record, success)}
    for metric, value in (scores | {ours: metrics.get(theirs) for ours, theirs in _SCORES.items()}).items():
        if value is not None:
            rows.add("scores", run_id=run_id, judge=RECORDED, metric=metric, value=float(value))


def _account(record: Record) -> str:
    """Each stage's exit status and output, for whoever opens the attempt."""
    stages = (
        ("Set-up", record.setup_exit_code, record.setup_output if record.setup_exit_code else None),
        ("Baseline", record.baseline_exit_code, None if record.task_valid else record.baseline_output),
        ("Agent", record.agent_exit_code, record.agent_output),
        ("Verification", record.verify_exit_code, record.verify_output),
    )
    return "\n\n".join(
        f"{name}{'' if code is None else f' (exit status {code})'}\n"
        f"{abridged(redact(output or ''), _LONGEST_OUTPUT)}".strip()
        for name, code, output in stages
        if code is not None or output
    )


def _read(_source: Source, unit: Unit, rows: Rows) -> None:
    for number, entry in enumerate(read_entries(Path(unit.key)), 1):
        with rows.attempt(f"{unit.key}, record {number}"):
            entry = msgspec.convert(entry, dict[str, Any])
            _add(_record(entry), entry.get("level"), unit.key, rows)


READER = Reader("omnibench", is_results, _units, _read)
