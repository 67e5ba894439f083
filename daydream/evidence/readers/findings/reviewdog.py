"""Reviewdog's diagnostic format: ``rdjson`` is one object, and ``rdjsonl`` has a diagnostic on each line."""

from typing import Any

from daydream.evidence.readers.findings.answer import Answer, described, parse_findings, reading, titled

# The format is defined in Protocol Buffers, whose JSON may give a severity by its number.
_NUMBERED_SEVERITIES = {1: "error", 2: "warning", 3: "info"}


def is_rdjson(value: Any) -> bool:
    if not isinstance(value, dict) or "findings" in value:
        return False
    # Protocol Buffers leave out an empty list, so a clean result may hold only the tool's name.
    return "diagnostics" in value or ("source" in value and value.keys() <= {"source", "severity"})


def is_diagnostic(value: Any) -> bool:
    return isinstance(value, dict) and "message" in value and isinstance(value.get("location"), dict)


def parse_rdjson(result: dict[str, Any]) -> Answer:
    with reading("reviewdog JSON"):
        diagnostics = result.get("diagnostics") or []
        findings = parse_findings([_entry(diagnostic, result.get("severity")) for diagnostic in diagnostics])
        tools = {_tool(diagnostic) for diagnostic in diagnostics}
        return described({"reviewer": _tool(result) or (tools.pop() if len(tools) == 1 else None)}, findings)


def _tool(item: dict[str, Any]) -> str | None:
    return (item.get("source") or {}).get("name")


def _entry(diagnostic: dict[str, Any], overall_severity: Any) -> dict[str, Any]:
    location, code = diagnostic.get("location") or {}, diagnostic.get("code") or {}
    start, end = ((location.get("range") or {}).get(edge) or {} for edge in ("start", "end"))
    last_line = end.get("line")
    if last_line and end.get("column") == 1:  # The end is exclusive, so none of that line is meant.
        last_line = int(last_line) - 1
    severity = diagnostic.get("severity")
    if severity in (None, 0, "UNKNOWN_SEVERITY"):
        severity = overall_severity
    return titled(code.get("value"), diagnostic["message"] or "", code.get("url")) | {
        "severity": _NUMBERED_SEVERITIES.get(severity, severity),
        "path": location.get("path"),
        "start_line": start.get("line"),
        "end_line": last_line,
        "suggestion": (diagnostic.get("suggestions") or [{}])[0].get("text"),
        "rule": code.get("value"),
    }
