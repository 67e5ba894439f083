"""Defects, their ids, and the ``review.json`` that a reviewer hands in. Imports only the standard library."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from daydream.errors import DaydreamError
from daydream.support.digests import sha256
from daydream.support.files import MEGABYTE, read_bytes

Defect = Mapping[str, Any]
"""A gold entry or a finding, with the ``CONTENT`` fields."""

CONTENT = ("title", "body", "severity", "path", "start_line", "end_line")
SEVERITIES = ("high", "medium", "low")
DETAILS = ("confidence", "suggestion", "category", "rule")
"""What a finding may say besides. It is kept, and plays no part in scoring."""
MAX_TITLE, MAX_BODY_BYTES = 500, 8192
MAX_FINDINGS, MAX_FINDINGS_OFFLINE = 100, 5000
"""In one review. A model judge is paid for each pair of a finding and a gold entry."""
_MAX_REVIEW_BYTES = 32 * MEGABYTE


def content(defect: Defect) -> str:
    return "\x1f".join("" if defect[name] is None else str(defect[name]) for name in CONTENT)


def details(finding: Defect) -> dict[str, Any]:
    return {name: finding[name] for name in DETAILS if finding.get(name) is not None}


def finding_id(scope: str, defect: Defect) -> str:
    """The id of a gold entry within a case id or a task key."""
    return sha256(f"{scope}\x1f{content(defect)}")


def task_key(case_id: str) -> str:
    """A name for a case that tells the reviewer nothing about it."""
    return f"case-{sha256(case_id)[:12]}"


def clip(text: str, limit: int) -> str:
    """At most ``limit`` bytes of a text, without NUL."""
    return text.replace("\0", "").encode(errors="replace")[:limit].decode(errors="ignore")


def is_relative(path: str) -> bool:
    return bool(path) and not path.startswith("/") and ".." not in path.split("/") and "\0" not in path


def fault(defect: Defect) -> str | None:
    """What makes a defect invalid, if anything does."""
    title, body, severity, path, start, end = (defect[name] for name in CONTENT)
    if not all(isinstance(text, str) and text.strip() and "\0" not in text for text in (title, body)):
        return "the title and the body must each hold text"
    if len(title) > MAX_TITLE or len(body.encode(errors="replace")) > MAX_BODY_BYTES:
        return f"a title holds at most {MAX_TITLE} characters, and a body {MAX_BODY_BYTES:,} bytes"
    if severity is not None and severity not in ("critical", *SEVERITIES):
        return "the severity must be critical, high, medium or low"
    if not all(isinstance(text, str) for text in details(defect).values()):
        return f"{', '.join(DETAILS)} must be texts"
    if (path, start, end) == (None, None, None):
        return None
    if not isinstance(path, str) or not is_relative(path):
        return "the path must be relative to the repository, without `..`"
    if type(start) is not int or type(end) is not int or not 1 <= start <= end:
        return "lines count from 1, and start_line must not be after end_line"
    return None


def fitted(finding: Defect) -> dict[str, Any]:
    """A reviewer's finding within the limits of ``review.json``, so that its form never costs it a point."""
    title = clip(finding["title"] or finding["body"] or "", 4 * MAX_TITLE).strip()[:MAX_TITLE] or "Untitled"
    body, path, start = finding["body"] or "", finding["path"], finding["start_line"]
    anchored = path and is_relative(path) and start and start > 0
    if path and not anchored:
        body = f"{body}\n\nFile: {path}"
    return {
        "title": title,
        "body": clip(body.strip(), MAX_BODY_BYTES).strip() or title,
        "severity": finding["severity"],
        "path": path if anchored else None,
        "start_line": start if anchored else None,
        "end_line": max(start, finding["end_line"] or start) if anchored else None,
        **{name: clip(str(text), MAX_BODY_BYTES) for name, text in details(finding).items()},
    }


def review_of(key: str, findings: Iterable[Defect]) -> dict[str, Any]:
    """The content of ``review.json``. Equal findings get different ids, by their order."""
    earlier: Counter[str] = Counter()
    entries = []
    for finding in findings:
        text = content(finding)
        identity = sha256(f"{key}\x1f{text}\x1f{earlier[text]}")
        entries.append(
            {"candidate_id": identity, **{name: finding[name] for name in CONTENT}} | details(finding)
        )
        earlier[text] += 1
    return {"schema_version": 1, "case_id": key, "base_ref": "base", "head_ref": "head", "findings": entries}


def read_artifact(path: Path, limit: int = MEGABYTE) -> Any:
    """A JSON file that a reviewer left. It may not be a link, which could point at the gold."""
    if path.is_symlink():
        raise DaydreamError(f"{path.name} is a link.")
    try:
        return json.loads(read_bytes(path, limit))
    except FileNotFoundError:
        raise DaydreamError(f"The reviewer left no {path.name}.") from None
    except (OSError, ValueError, RecursionError) as error:
        raise DaydreamError(f"{path.name} is not JSON of at most {limit // MEGABYTE} MB.") from error


def read_review(path: Path, key: str, most: int = MAX_FINDINGS) -> list[dict[str, Any]]:
    """The findings of a valid review of this task. Anything else is a ``DaydreamError``."""
    review = read_artifact(path, _MAX_REVIEW_BYTES)
    findings = review.get("findings") if isinstance(review, dict) else None
    if not isinstance(findings, list) or len(findings) > most:
        raise DaydreamError(f"The review must list at most {most:,} findings.")
    for number, finding in enumerate(findings, 1):
        complete = isinstance(finding, dict) and finding.keys() >= set(CONTENT)
        if cause := fault(finding) if complete else "a field is missing":
            raise DaydreamError(f"Finding {number} of the review is not valid: {cause}.")
    if review != review_of(key, findings):
        raise DaydreamError("The review is for another task, or its ids or keys are wrong.")
    return findings
