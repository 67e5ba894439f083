"""A review's findings: as reviewers answer them, as ``deep/`` stores them, and their fingerprint."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from daydream.evidence import vocabulary
from daydream.support.files import encodable
from daydream.support.redaction import redact

MAX_FINDINGS = 10_000
_MAX_TITLE, _MAX_TEXT = 500, 20_000
_CONTROL = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_ANCHOR = re.compile(r"`([^`\n]{3,80})`|\b([A-Za-z_][A-Za-z0-9_]{4,})\b")


class BadAnswer(ValueError):
    """A reviewer's answer cannot be used. The message says why, as a clause."""


@dataclass(frozen=True)
class Finding:
    title: str
    body: str = ""
    severity: str | None = None
    path: str | None = None
    start_line: int | None = None
    end_line: int | None = None
    confidence: str | None = None
    suggestion: str | None = None
    stack: str | None = None
    location_note: str | None = None
    """What checking the anchor against the diff found wrong with it."""

    @property
    def fingerprint(self) -> str:
        """The same for the same words about the same file, wherever the line has moved."""
        found = (quoted or word for quoted, word in _ANCHOR.findall(f"{self.title}\n{self.body}"))
        anchors = sorted(sorted(dict.fromkeys(found), key=len, reverse=True)[:8])
        title, body = (" ".join(text.lower().split()) for text in (self.title, self.body))
        return hashlib.sha256(
            "\n".join([self.path or "", title, "\n".join(anchors), body]).encode()
        ).hexdigest()

    @property
    def place(self) -> str | None:
        return f"{self.path}:{self.start_line}" if self.path and self.start_line else self.path

    def redacted(self, secrets: tuple[str, ...]) -> "Finding":
        title, body = redact(self.title, secrets), redact(self.body, secrets)
        return replace(
            self, title=title, body=body, suggestion=redact(self.suggestion or "", secrets) or None
        )

    def record(self, number: int) -> dict[str, Any]:
        """An entry of ``stack-NAME-records.json`` or ``merged-items.json``."""
        return {
            "id": number,
            "file": self.path,
            "line": self.start_line,
            "end_line": self.end_line,
            "severity": self.severity,
            "confidence": self.confidence,
            "description": self.title,
            "rationale": self.body,
            "evidence": self.place,
            "suggestion": self.suggestion,
            "lens": "per-stack",
            "stack": self.stack,
        } | ({"location_note": self.location_note} if self.location_note else {})


@dataclass(frozen=True)
class Usage:
    """None is unknown. ``input_tokens`` includes the cached ones."""

    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


@dataclass(frozen=True)
class Answer:
    """A reviewer's findings, and whatever it chose to say about itself."""

    findings: list[Finding]
    overview: str | None = None
    reviewer: str | None = None
    release: str | None = None
    model: str | None = None
    prompt: str | None = None
    usage: Usage = field(default_factory=Usage)


def parse_answer(value: Any) -> Answer:
    """Read ``{"findings": [...]}``. One unusable finding refuses the whole, so none is lost in silence."""
    if isinstance(value, dict) and value.get("error"):
        raise BadAnswer(f"it reports an error: {str(value['error'])[:300]}")
    if not isinstance(value, dict) or not isinstance(value.get("findings"), list):
        raise BadAnswer('it has no "findings" list')
    return described(value, parse_findings(value["findings"]))


def described(facts: Mapping[str, Any], findings: list[Finding]) -> Answer:
    """An answer with the optional facts that a reviewer reports."""
    reported = facts.get("usage") or facts
    if not isinstance(reported, Mapping):
        raise BadAnswer('its "usage" is not an object')
    tokens = [_amount(reported, name) for name in ("input_tokens", "cached_tokens", "output_tokens")]
    sent, cached, received = (None if count is None else int(count) for count in tokens)
    if (cached or 0) > (sent or 0):
        raise BadAnswer('its "cached_tokens" exceed its "input_tokens", which must include them')
    prompt = _text(facts, "prompt")
    if prompt and (len(prompt) > 64 or "\n" in prompt):  # the prompt itself, and no name for it
        prompt = hashlib.sha256(prompt.encode()).hexdigest()[:12]
    overview, reviewer, release, model = (
        _text(facts, name) for name in ("overview", "reviewer", "release", "model")
    )
    usage = Usage(sent, cached, received, _amount(reported, "cost_usd"))
    return Answer(findings, overview, reviewer, release, model, prompt, usage)


def parse_findings(entries: list[Any]) -> list[Finding]:
    if len(entries) > MAX_FINDINGS:
        raise BadAnswer(f"it has {len(entries):,} findings, over the limit of {MAX_FINDINGS:,}")
    findings = []
    for number, entry in enumerate(entries, 1):
        try:
            findings.append(_finding(entry))
        except BadAnswer as error:
            raise BadAnswer(f"in finding {number}, {error}") from None
    return findings


def _finding(entry: Any) -> Finding:
    if not isinstance(entry, dict):
        raise BadAnswer("an object is expected")
    title, body = _text(entry, "title", "description"), _text(entry, "body", "rationale") or ""
    if not (title := " ".join((title or body.partition("\n")[0]).split())):
        raise BadAnswer('"title" is missing')
    if len(title) > _MAX_TITLE:
        title, body = f"{title[: _MAX_TITLE - 1]}…", body or title
    path = entry.get("path") or entry.get("file") or None
    if not isinstance(path, str | None):
        raise BadAnswer('"path" is not text')
    start = int(_amount(entry, "start_line") or _amount(entry, "line") or 0) if path else 0
    end = max(int(_amount(entry, "end_line") or 0), start) if start else 0
    confidence = (_text(entry, "confidence") or "").upper()
    return Finding(
        title,
        body,
        vocabulary.severity(unicodedata.normalize("NFKC", str(entry.get("severity"))).strip(" .*")),
        path and encodable(path),
        start or None,
        end or None,
        confidence if confidence in ("HIGH", "MEDIUM", "LOW") else None,
        _text(entry, "suggestion"),
    )


def printable(text: str) -> str:
    """Without colour codes and control characters, with which a finding could redraw the terminal."""
    return _CONTROL.sub("", text)


def _text(entry: Mapping[str, Any], *names: str) -> str | None:
    for name in names:
        if isinstance(value := entry.get(name), dict | list):
            raise BadAnswer(f'"{name}" is not text')
        if value is not None and (text := printable(str(value)[:_MAX_TEXT])).strip():
            return text.strip("\n") if name == "suggestion" else text.strip()
    return None


def _amount(entry: Mapping[str, Any], name: str) -> float | None:
    if (value := entry.get(name)) in (None, ""):
        return None
    try:
        if not isinstance(value, bool) and 0 <= float(value) < 1e15:
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise BadAnswer(f'"{name}" is {str(value)[:40]!r}, not a number of 0 or more')
