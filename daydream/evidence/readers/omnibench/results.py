"""The results file: OmniBench v2's array of records, with further fields, and what an agent's output says."""

import json
import os
import re
from pathlib import Path
from typing import Any

import msgspec

from daydream.errors import DaydreamError
from daydream.evidence.readers.base import read_json
from daydream.evidence.rows import describe

VERSION = 1
RESULTS_NAME = re.compile(r"omnibench-v2-(\d+)\.json")
EXCERPT_CHARACTERS = 4000

ANSWER_REQUEST = (
    "When you have checked every criterion, end your answer with BENCHMARK: PASS. "
    "If you could not meet them all, end it with BENCHMARK: FAIL."
)
SETTINGS = {
    "model": "model",
    "reasoningEffort": "reasoning_effort",
    "tools": "tools",
    "context": "context_window",
    "timeoutMs": "time_limit",
}
"""What must be equal between arms unless the manifest says that it varies, and its column in ``runs``."""
USAGE = {
    "input_tokens": "inputTokens",
    "cached_tokens": "cachedTokens",
    "output_tokens": "outputTokens",
    "cost_usd": "cost",
    "tool_call_count": "toolCalls",
}
"""Columns of ``runs``, and their names among a record's ``metrics``."""
GATE_NAMES = (
    "uplift",
    "falseCompletionRate",
    "telemetryCompleteRate",
    "costRatio",
    "pairsPerTask",
    "repositories",
    "tasks",
    "simpleUplift",
    "noopPrecision",
    "recoverySuccessRate",
    "interventionReduction",
)

Thresholds = dict[str, float | None]
"""Gates by name. None turns a gate off."""
ExitCode = int | str | None
"""A number, ``"timeout"``, or None for a stage that did not run."""


class Record(msgspec.Struct, rename="camel", kw_only=True):
    """One attempt. Files written by OmniBench have no ``schemaVersion`` and only some of these fields."""

    schema_version: int | None = None
    id: str
    arm: str
    run: int = 1
    repo: str | None = None
    commit: str | None = None
    task: str | None = None
    language: str | None = None
    framework: str | None = None
    difficulty: str | None = None
    model: str | None = None
    success: bool | None = None
    reason: str | None = None
    task_valid: bool | None = None
    agent_claimed_pass: bool | None = None
    false_completion: bool | None = None
    setup_exit_code: ExitCode = None
    baseline_exit_code: ExitCode = None
    agent_exit_code: ExitCode = None
    verify_exit_code: ExitCode = None
    agent_timed_out: bool | None = None
    verify_timed_out: bool | None = None
    duration_ms: int | float | None = None
    agent_duration_ms: int | float | None = None
    setup_output: str | None = None
    baseline_output: str | None = None
    agent_output: str | None = None
    verify_output: str | None = None
    metrics: dict[str, Any] | None = None
    telemetry_complete: bool | None = None
    usage_problem: str | None = None
    """Why the agent's trajectory could not be read."""
    settings: dict[str, Any] = {}
    varies: list[str] = []
    restored_files: list[str] = []
    """Hidden or protected files that the agent had changed or planted."""
    prompt_file: str | None = None
    workspace_dir: str | None = None
    logs_dir: str | None = None
    manifest: str | None = None
    baseline_arm: bool = False
    by_hand: bool = False
    seed: int | None = None
    definition: str | None = None
    gates: Thresholds = {}
    ran_at: str | None = None


def results_folder(manifest: Path) -> Path:
    return Path(os.environ.get("OMNIBENCH_RESULTS") or manifest.resolve().parent / "results")


def newest_results(manifest: Path, by_hand: bool | None = None) -> Path | None:
    """The manifest's newest results: those made by hand, those that were run, or with None either.

    Several manifests may share a folder, so each record names its own.
    """
    paths = results_folder(manifest).glob("*.json")
    dated = [(int(name[1]), path) for path in paths if (name := RESULTS_NAME.fullmatch(path.name))]
    for _, path in sorted(dated, reverse=True):
        records = read_records(path)
        if any(own.manifest in (None, manifest.name) and by_hand in (None, own.by_hand) for own in records):
            return path
    return None


def read_entries(path: Path) -> list[Any]:
    """The JSON objects of a results file in any layout. One from a later release is refused."""
    data = read_json(path)
    entries = data if isinstance(data, list) else [data]
    for entry in entries:
        version = entry.get("schemaVersion") if isinstance(entry, dict) else None
        if isinstance(version, int) and version > VERSION:
            raise DaydreamError(
                f"{path} holds results of version {version}, and this release reads up to {VERSION}; "
                "upgrade Daydream."
            )
    return entries


def read_records(path: Path) -> list[Record]:
    try:
        return msgspec.convert(read_entries(path), list[Record])
    except DaydreamError:
        raise
    except (OSError, ValueError, RecursionError) as error:
        raise DaydreamError(f"{path}: {describe(error)} Name another results file.") from error


def excerpt(output: str) -> str:
    """The start and, above all, the end of an output, since that is where a verdict is."""
    if len(output) <= EXCERPT_CHARACTERS:
        return output
    start = f"{output[:500]}\n[...]\n"
    return start + output[len(start) - EXCERPT_CHARACTERS :]


def claims_pass(output: str, prompt: str = "") -> bool:
    """Whether the agent's last verdict is a pass. An echo of its prompt, plain or in JSON, is not one."""
    echoes = (prompt.strip(), json.dumps(prompt.strip())[1:-1], ANSWER_REQUEST)
    for echo in filter(None, echoes):
        output = output.replace(echo, "")
    verdicts = re.findall(r"(?i)BENCHMARK:[\s*]*(PASS|FAIL)", output)
    return bool(verdicts) and verdicts[-1].upper() == "PASS"


def amount(value: Any) -> float | None:
    """A count or a price as it was reported, or None for anything else."""
    return value if type(value) in (int, float) and 0 <= value < 2**53 else None
