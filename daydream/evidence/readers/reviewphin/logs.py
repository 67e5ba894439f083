"""What a ReviewPhin run's logs add: the release, the prompt's fingerprint, and what the model looked at."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from daydream.errors import DaydreamError
from daydream.evidence.readers.json_files import parse_json, read_json
from daydream.evidence.readers.reviewphin.listing import LogFile
from daydream.evidence.rows import Rows, describe
from daydream.support.files import read_bytes

MAX_SESSIONS = 3
MAX_PROMPT = 12_000
MAX_INSPECTIONS, MAX_INSPECTION, MAX_INSPECTED = 20, 14_000, 120_000
_UNREADABLE = (OSError, DaydreamError, ValueError, RecursionError)
_READING_TOOLS = {"view", "git_readonly"}


class _Data(msgspec.Struct, rename="camel", gc=False):
    tool_call_id: Any = None
    tool_name: Any = None
    arguments: Any = None
    success: Any = None
    result: Any = None
    content: Any = None
    model: Any = None


class _Event(msgspec.Struct, gc=False):
    type: Any = None
    data: _Data | str | list[Any] | float | None = None


class _Session(msgspec.Struct, gc=False):
    events: list[_Event] = []
    prompt: Any = None
    metadata: Any = None


@dataclass
class Logs:
    release: str | None = None
    fingerprint: str | None = None
    model: str | None = None
    prompt: str | None = None
    sessions: int = 0
    damaged: bool = False
    calls: list[dict[str, Any]] = field(default_factory=list)
    inspections: list[tuple[str | None, str]] = field(default_factory=list)


def _release(path: str, run_id: str, rows: Rows) -> str | None:
    release, damaged = None, 0
    for line in read_bytes(path).splitlines():
        try:
            entry = parse_json(line) if line.strip() else None
        except _UNREADABLE:
            damaged += 1
            continue
        data = entry.get("data") if isinstance(entry, dict) else None
        version = data.get("reviewPhinVersion") if isinstance(data, dict) else None
        if isinstance(version, str) and (release := version.strip() or None):
            break
    if damaged:
        rows.problem(path, f"Lines that are not JSON were passed over ({damaged}).", run_id)
    return release


def _fingerprint(message: object) -> str | None:
    _, opened, rest = str(message).partition("<agent_instructions>")
    instructions, closed, _ = rest.partition("</agent_instructions>")
    if not (opened and closed and instructions.strip()):
        return None
    return hashlib.sha256(instructions.strip().encode(errors="replace")).hexdigest()[:16]


def _paths(arguments: object, workspace: str) -> list[str]:
    if not isinstance(arguments, dict):
        return []
    named = arguments.get("paths") if isinstance(arguments.get("paths"), list) else [arguments.get("path")]
    return [
        os.path.normpath(path.removeprefix(workspace))
        for path in named or ()
        if path and isinstance(path, str)
    ]


def _add_session(session: _Session, agent: str, logs: Logs) -> None:
    metadata = session.metadata if isinstance(session.metadata, dict) else {}
    workspace = f"{metadata.get('workspacePath')}/"
    if logs.prompt is None and isinstance(session.prompt, str):
        logs.prompt = session.prompt[:MAX_PROMPT]
    calls: dict[str, tuple[dict[str, Any], object]] = {}
    introduced = False
    for event in session.events:
        if not isinstance(data := event.data, _Data):
            continue
        if event.type == "tool.execution_complete":
            call, arguments = calls.get(str(data.tool_call_id), ({}, None))
            if data.success is False:
                continue
            paths = call["paths"] = _paths(arguments, workspace) if call.get("tool") in _READING_TOOLS else []
            result = data.result if isinstance(data.result, dict) else {}
            text = result.get("content") or result.get("detailedContent") or data.content
            if text and isinstance(text, str):
                logs.inspections.append((paths[0] if paths else None, text[:MAX_INSPECTION]))
        elif event.type in ("tool.execution_start", "external_tool.requested"):
            call = {"agent": agent, "tool": str(data.tool_name or ""), "paths": []}
            calls.setdefault(str(data.tool_call_id), (call, data.arguments))
        elif event.type == "assistant.usage" and isinstance(data.model, str):
            logs.model = logs.model or data.model
        elif event.type == "system.message" and not introduced:
            introduced = True
            logs.fingerprint = logs.fingerprint or _fingerprint(data.content)
    logs.calls += [call for call, _ in calls.values()]
    logs.sessions += 1


def read(files: Sequence[LogFile], run_id: str, rows: Rows) -> Logs:
    """The reviewer's sessions come first, then the largest. A damaged file costs only its own evidence."""
    logs = Logs()
    marked = [(path.rpartition(f"/{run_id}/")[2], path, size) for path, size, _ in files]
    for inner, path, _ in sorted(marked, key=lambda file: ("/reviewer/" not in f"/{file[0]}", -file[2])):
        try:
            if inner == "app.ndjson":
                logs.release = _release(path, run_id, rows)
            elif inner.endswith("session.json") and logs.sessions < MAX_SESSIONS:
                agent = "reviewer" if "/reviewer/" in f"/{inner}" else "chatter"
                _add_session(read_json(path, _Session), agent, logs)
        except _UNREADABLE as error:
            rows.problem(path, describe(error), run_id)
            logs.damaged = True
    return logs


def most_relevant(inspections: list[tuple[str | None, str]], terms: set[str]) -> list[tuple[str | None, str]]:
    """The tool results that fit the bounds, preferring those that mention the findings' files and code."""
    if len(inspections) <= MAX_INSPECTIONS and sum(len(text) for _, text in inspections) <= MAX_INSPECTED:
        return inspections

    def relevance(position: int) -> tuple[int, int]:
        path, text = inspections[position]
        return sum((8 if "/" in term else 2) for term in terms if term == path or term in text), len(text)

    kept: list[int] = []
    room = MAX_INSPECTED
    for position in sorted(range(len(inspections)), key=relevance, reverse=True):
        if len(kept) < MAX_INSPECTIONS and (size := len(inspections[position][1])) <= room:
            kept.append(position)
            room -= size
    return [inspections[position] for position in sorted(kept)]
