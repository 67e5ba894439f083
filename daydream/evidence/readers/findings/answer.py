"""A reviewer's answer and its findings, and how they are read from findings JSON. Standard library only."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from daydream.evidence import vocabulary
from daydream.evidence.usage import Usage
from daydream.support.files import encodable
from daydream.support.redaction import redact
from daydream.support.terminal import printable

MAX_FINDINGS = 10_000
_MAX_TITLE, _MAX_TEXT = 500, 20_000
_CONFIDENCE = re.compile(r"HIGH|MEDIUM|LOW|\d*\.?\d+(?:E-\d+)?%?")
_ANCHOR = re.compile(r"`([^`\n]{3,80})`|\b([A-Za-z_][A-Za-z0-9_]{4,})\b")


class BadAnswer(ValueError):
    """A reviewer's answer cannot be used. The message says why, as a clause."""


class ReportedError(BadAnswer):
    """The reviewer answered with an ``error`` in place of findings."""

    def __init__(self, text: str) -> None:
        super().__init__(f"it reports an error: {text[:300]}")
        self.text = text


class Origin(NamedTuple):
    """Where a finding stands in what was parsed, counted from 0. Only SARIF has more than one run."""

    run: int
    result: int


class Unchecked(NamedTuple):
    """A file that the tool says it failed on. Without a path, the failure is of the whole analysis."""

    path: str | None
    cause: str


@dataclass(frozen=True)
class Finding:
    title: str
    body: str = ""
    severity: str | None = None
    path: str | None = None
    start_line: int | None = None
    end_line: int | None = None
    confidence: str | None = None
    """``HIGH``, ``MEDIUM`` or ``LOW``, or a number as the reviewer gave it."""
    suggestion: str | None = None
    stack: str | None = None
    location_note: str | None = None
    """What checking the anchor against the diff found wrong with it."""
    category: str | None = None
    rule: str | None = None
    origin: Origin | None = field(default=None, compare=False)
    fingerprinted: tuple[str, str] | None = field(default=None, compare=False)
    """The title and body that the fingerprint is made from, if they are not the ones shown."""

    @property
    def fingerprint(self) -> str:
        """The same for the same words about the same file, wherever the line has moved."""
        words = self.fingerprinted or (self.title, self.body)
        found = (quoted or word for quoted, word in _ANCHOR.findall("\n".join(words)))
        anchors = sorted(sorted(dict.fromkeys(found), key=len, reverse=True)[:8])
        title, body = (" ".join(text.lower().split()) for text in words)
        return hashlib.sha256(
            "\n".join([self.path or "", title, "\n".join(anchors), body]).encode()
        ).hexdigest()

    @property
    def place(self) -> str | None:
        return f"{self.path}:{self.start_line}" if self.path and self.start_line else self.path

    def redacted(self, secrets: tuple[str, ...]) -> "Finding":
        title, body = self.fingerprinted or (self.title, self.body)
        return replace(
            self,
            title=redact(self.title, secrets),
            body=redact(self.body, secrets),
            suggestion=redact(self.suggestion or "", secrets) or None,
            category=redact(self.category or "", secrets) or None,
            rule=redact(self.rule or "", secrets) or None,
            fingerprinted=(redact(title, secrets), redact(body, secrets)),
        )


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
    unchecked: list[Unchecked] = field(default_factory=list)

    @property
    def failure(self) -> str | None:
        """Why nothing was reviewed at all, if that is so."""
        causes = [entry.cause for entry in self.unchecked if not entry.path]
        return causes[0] if causes and not self.findings else None


@contextmanager
def reading(format_name: str) -> Iterator[None]:
    """Turn JSON of the wrong shape into a ``BadAnswer``."""
    try:
        yield
    except BadAnswer:
        raise
    except KeyError as error:
        raise BadAnswer(f"it is not valid {format_name}: the field {error} is missing") from error
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
        raise BadAnswer(f"it is not valid {format_name} ({type(error).__name__}: {error})") from error


def titled(rule: str | None, message: str, further: str | None) -> dict[str, Any]:
    """A linter's message as a ``title`` that names the rule, and a ``body`` that ends with ``further``."""
    summary, _, detail = message.partition("\n")
    return {
        "title": f"{rule}: {summary}" if rule else summary,
        "body": "\n\n".join(filter(None, [detail.strip(), further])),
    }


def parse_answer(value: Any) -> Answer:
    """Read ``{"findings": [...]}``. One unusable finding refuses the whole, so none is lost in silence."""
    if isinstance(value, dict) and value.get("error"):
        raise ReportedError(str(value["error"]))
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
    return [
        replace(parse_finding(entry, index + 1), origin=Origin(0, index))
        for index, entry in enumerate(entries)
    ]


def parse_finding(entry: Any, number: int) -> Finding:
    try:
        return _finding(entry)
    except BadAnswer as error:
        raise BadAnswer(f"in finding {number}, {error}") from None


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
    confidence = (_label(entry, "confidence") or "").upper()
    return Finding(
        title=title,
        body=body,
        severity=vocabulary.severity(unicodedata.normalize("NFKC", str(entry.get("severity"))).strip(" .*")),
        path=path and encodable(path),
        start_line=start or None,
        end_line=end or None,
        confidence=confidence if _CONFIDENCE.fullmatch(confidence) else None,
        suggestion=_text(entry, "suggestion"),
        category=_label(entry, "category"),
        rule=_label(entry, "rule"),
    )


def _label(entry: Mapping[str, Any], name: str) -> str | None:
    """A short optional value. One of another shape is unknown, and does not refuse the answer."""
    if isinstance(entry.get(name), dict | list):
        return None
    return " ".join((_text(entry, name) or "").split())[:200] or None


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
