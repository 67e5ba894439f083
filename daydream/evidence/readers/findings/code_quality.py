"""GitLab's Code Quality report: a JSON list of issues, in a subset of Code Climate's format."""

from typing import Any

from daydream.evidence.readers.findings.answer import Answer, described, parse_findings, reading, titled


def is_code_quality(value: Any) -> bool:
    return isinstance(value, list) and any(map(_is_issue, value))


def _is_issue(item: Any) -> bool:
    if not isinstance(item, dict) or "title" in item or "path" in item:
        return False
    return "description" in item and isinstance(item.get("location"), dict)


def parse_code_quality(issues: list[Any]) -> Answer:
    with reading("Code Quality JSON"):
        findings = parse_findings([_entry(issue) for issue in issues])
        engines = {issue.get("engine_name") for issue in issues}
        return described({"reviewer": engines.pop() if len(engines) == 1 else None}, findings)


def _entry(issue: dict[str, Any]) -> dict[str, Any]:
    location, rule = issue.get("location") or {}, issue.get("check_name")
    lines, positions = location.get("lines") or {}, location.get("positions") or {}
    first, last = (lines.get(edge) or (positions.get(edge) or {}).get("line") for edge in ("begin", "end"))
    description = (issue["description"] or "").removeprefix(f"{rule}: ")
    return titled(rule, description, (issue.get("content") or {}).get("body")) | {
        "severity": issue.get("severity"),
        "path": location.get("path"),
        "start_line": first,
        "end_line": last,
        "rule": rule,
        "category": (issue.get("categories") or [None])[0],
    }
