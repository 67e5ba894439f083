"""Findings as entries of a findings file, and those entries as comments on a pull request."""

import re
from collections.abc import Mapping
from typing import Any

from daydream.evidence.readers.findings.answer import Finding
from daydream.execution.review.markdown import code, explanation, inert
from daydream.execution.review.merge_findings import shown_line
from daydream.support.diff import FileDiff
from daydream.support.redaction import redact
from daydream.support.wording import counted

_MARKER = re.compile(r"<!-- daydream-finding: ([0-9a-f]{64}) -->")
_BODY_CHARACTERS = 60_000  # GitHub refuses more than 65,536.
_ENTRY_CHARACTERS = 10_000


def entry(finding: Finding, files: Mapping[str, FileDiff]) -> dict[str, Any]:
    """``inline`` on a line that the diff shows, else ``file`` if the change has the file, else ``body``."""
    file = files.get(finding.path or "")
    line = shown_line(finding, file) if file else None
    ratings = {"Severity": finding.severity, "Confidence": finding.confidence}
    if line != finding.start_line:
        ratings["Line"] = str(finding.start_line)
    paragraphs = [f"**{name}:** {value}" for name, value in ratings.items() if value]
    return {
        "fingerprint": finding.fingerprint,
        "path": finding.path or "",
        "line": line,
        "placement": "inline" if line else "file" if file else "body",
        "title": finding.title,
        "body": "\n\n".join(paragraphs + explanation(finding)),
        "severity": finding.severity,
        "confidence": finding.confidence,
        "is_cross_stack": False,
    }


def fingerprints(body: str | None) -> set[str]:
    return set(_MARKER.findall(body or ""))


def _safe(text: str, limit: int) -> str:
    # A marker counts even inside code, so a finding must not be able to quote one.
    return inert(redact(text)[:limit].replace("<!-- daydream-", "<!-- daydream "))


def comment(finding: Mapping[str, Any], *, with_place: bool = False) -> str:
    parts = [f"**{_safe(' '.join(finding['title'].split()), 500)}**"]
    if with_place and finding["path"]:
        place = finding["path"][:500] + (f":{finding['line']}" if finding["line"] else "")
        parts.append(code(place.replace("<!--", "")))
    parts += [
        _safe(finding["body"], _ENTRY_CHARACTERS),
        f"<!-- daydream-finding: {finding['fingerprint']} -->",
    ]
    return "\n\n".join(filter(None, parts))


def review_bodies(new: int, in_body: list[dict[str, Any]], run_info: str | None) -> list[str]:
    """The text of the review, and of further ones if it is too long for one."""
    parts = [f"Daydream has {counted(new, 'new finding')}." if new else "Daydream has no new findings."]
    parts += [comment(finding, with_place=True) for finding in in_body]
    if run_info:
        # The summary's own folding tags are the only HTML let through.
        parts.append(re.sub(r"&lt;(/?(?:details|summary|sub))>", r"<\1>", _safe(run_info, _ENTRY_CHARACTERS)))
    bodies = parts[:1]
    for part in parts[1:]:
        if len(bodies[-1]) + len(part) > _BODY_CHARACTERS:
            bodies.append(part)
        else:
            bodies[-1] += f"\n\n---\n\n{part}"
    return bodies
