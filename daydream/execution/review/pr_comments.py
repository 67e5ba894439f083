"""Findings as entries of a findings file, and those entries as comments on a pull request."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

from daydream.evidence.readers.findings.answer import Finding, Unchecked
from daydream.execution.review.markdown import code, explanation, inert
from daydream.execution.review.merge_findings import shown_line
from daydream.support.diff import FileDiff
from daydream.support.redaction import redact
from daydream.support.wording import counted

_MARKER = re.compile(r"<!-- daydream-finding: ([0-9a-f]{64}) -->")
_REVIEWER_MARKER = re.compile(r"<!-- daydream-reviewer: ([\w.~%-]+) -->")
# A findings file of version 1 may have no further key, so the first line of its summary names the reviewer.
_REVIEWED_BY = re.compile(r"Reviewed by `([^`\n]{1,100})`\.")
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


def unchecked_entry(unchecked: Unchecked, files: Mapping[str, FileDiff]) -> dict[str, Any]:
    """A tool's failure as an entry, so that the pull request shows it and is not approved as clean."""
    title = "This file could not be reviewed" if unchecked.path else "The review is incomplete"
    return entry(Finding(title, f"{unchecked.cause}.", severity="medium", path=unchecked.path), files)


def run_info(reviewer: str, summary: str | None) -> str:
    name = " ".join(reviewer.replace("`", "'").split())[:100]
    return "\n\n".join(filter(None, [f"Reviewed by `{name}`.", summary]))


def reviewer_of(artifact: Mapping[str, Any]) -> str | None:
    """The reviewer that wrote a findings file, if the file says."""
    return named[1] if (named := _REVIEWED_BY.match(artifact.get("run_info") or "")) else None


def fingerprints(body: str | None) -> list[str]:
    return _MARKER.findall(body or "")


def marked_reviewer(body: str | None) -> str | None:
    return unquote(marker[1]) if (marker := _REVIEWER_MARKER.search(body or "")) else None


def _signed(text: str, reviewer: str | None) -> str:
    if not reviewer:
        return text
    name = quote(reviewer, safe="").replace("--", "-%2D")  # Two hyphens may not stand in an HTML comment.
    return f"{text}\n<!-- daydream-reviewer: {name} -->"


def _safe(text: str, limit: int) -> str:
    # A marker counts even inside code, so a finding must not be able to quote one.
    return inert(redact(text)[:limit].replace("<!-- daydream-", "<!-- daydream "))


def comment(finding: Mapping[str, Any], reviewer: str | None) -> str:
    return _signed(_finding_text(finding, with_place=False), reviewer)


def _finding_text(finding: Mapping[str, Any], *, with_place: bool) -> str:
    parts = [f"**{_safe(' '.join(finding['title'].split()), 500)}**"]
    if with_place and finding["path"]:
        place = finding["path"][:500] + (f":{finding['line']}" if finding["line"] else "")
        parts.append(code(place.replace("<!--", "")))
    parts += [
        _safe(finding["body"], _ENTRY_CHARACTERS),
        f"<!-- daydream-finding: {finding['fingerprint']} -->",
    ]
    return "\n\n".join(filter(None, parts))


def review_bodies(
    new: int, in_body: list[dict[str, Any]], summary: str | None, reviewer: str | None
) -> list[str]:
    """The text of the review, and of further ones if it is too long for one."""
    parts = [f"Daydream has {counted(new, 'new finding')}." if new else "Daydream has no new findings."]
    parts += [_finding_text(finding, with_place=True) for finding in in_body]
    if summary:
        # The summary's own folding tags are the only HTML let through.
        parts.append(re.sub(r"&lt;(/?(?:details|summary|sub))>", r"<\1>", _safe(summary, _ENTRY_CHARACTERS)))
    bodies = parts[:1]
    for part in parts[1:]:
        if len(bodies[-1]) + len(part) > _BODY_CHARACTERS:
            bodies.append(part)
        else:
            bodies[-1] += f"\n\n---\n\n{part}"
    return [_signed(f"{body}\n", reviewer) for body in bodies]
