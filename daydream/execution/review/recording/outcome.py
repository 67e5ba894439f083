"""What a review came to, and the files under ``deep/`` that record it."""

from dataclasses import dataclass, field
from typing import Any

from daydream.evidence.readers.findings.answer import Finding, Unchecked
from daydream.evidence.usage import Usage
from daydream.execution.review.recording.trajectory import Recording, total_usage

_PARTS = {
    "exploration": "Exploration",
    "intent": "Stating the intent",
    "deep": "The review",
    "all": "The review",
}


@dataclass
class ReviewResult:
    recording: Recording
    reviewer: str
    release: str
    model: str | None
    prompt: str
    """The profile's fingerprint, or what a command calls its prompt."""
    overview: str | None = None
    assigned: dict[str, list[str]] = field(default_factory=dict)
    """The files that each stack's reviewer is given."""
    gaps: dict[str, str] = field(default_factory=dict)
    """Why a file was not shown whole."""
    answers: dict[str, str] = field(default_factory=dict)
    records: dict[str, list[Finding]] = field(default_factory=dict)
    """The findings of each stack that finished, before merging."""
    findings: list[Finding] = field(default_factory=list)
    """They are the whole review only if ``error`` is None."""
    held_back: list[tuple[Finding, str]] = field(default_factory=list)
    """What the user's rules took out of ``findings``, and why."""
    verdicts: list[dict[str, Any]] | None = None
    """What merging did with each record. None if it did not run."""
    recoveries: list[dict[str, Any]] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    """The cause, by stack or phase."""
    interrupted: bool = False
    unchecked: list[Unchecked] = field(default_factory=list)
    """What a command says that it failed on, though its other findings stand."""
    provider_failed: bool = False
    """The cause of ``error`` is the model's provider, and says nothing about the reviewer."""
    provider_status: int | None = None
    """The HTTP status of that failure. None if the provider was not reached."""

    @property
    def status(self) -> str:
        if self.interrupted or (self.failures and self.records):
            return "partial"
        return "failed" if self.failures else "complete"

    @property
    def error(self) -> str | None:
        if self.interrupted:
            return "The run was interrupted."
        if not self.failures:
            return None
        first, cause = min(self.failures.items())
        part = _PARTS.get(first) or f"The review of {', '.join(sorted(self.failures))}"
        return f"{part} failed: {cause}."

    @property
    def unreviewed(self) -> list[str]:
        """The files of the stacks that did not finish."""
        return [path for stack, paths in self.assigned.items() if stack not in self.records for path in paths]

    @property
    def usage(self) -> Usage:
        return total_usage(self.recording.turns)

    @property
    def facts(self) -> dict[str, Any]:
        """What identifies the run, for whoever finds its trajectory without a manifest."""
        names = ("reviewer", "release", "model", "prompt", "error")
        return {name: getattr(self, name) for name in names} | {"review_status": self.status}

    @property
    def trajectory(self) -> dict[str, Any]:
        """One redacted ATIF document, with the children embedded."""
        self.recording.facts |= self.facts
        return self.recording.whole(partial=self.interrupted)

    def deep_files(self) -> dict[str, Any]:
        """Text or JSON, by file name. Without ``merged-items.json`` a reader knows there is no result."""
        files: dict[str, Any] = {"intent.md": f"{self.overview}\n"} if self.overview else {}
        for stack, findings in self.records.items():
            files[f"stack-{stack}-review.md"] = self.answers[stack]
            files[f"stack-{stack}-records.json"] = {"issues": _records(findings), "verdicts": []}
        if self.verdicts is not None:
            duplicates = [verdict for verdict in self.verdicts if verdict["verdict"] == "duplicate"]
            files["merged-items.json"] = {"items": _records(self.findings)}
            files["dedup-candidates.json"] = {"record_alt_pairs": [], "record_duplicate_pairs": duplicates}
            files["supervision.json"] = {"verdicts": self.verdicts}
        if self.held_back:
            records = _records([finding for finding, _ in self.held_back])
            reasons = [why for _, why in self.held_back]
            items = [record | {"held_back": why} for record, why in zip(records, reasons, strict=True)]
            files["held-back.json"] = {"items": items}
        if self.failures:
            files["per-stack-failures.json"] = self.failures
        files["coverage-stats.json"] = {
            "assigned": self.assigned,
            "gaps": self.gaps,
            "unreviewed": self.unreviewed,
        }
        files["recovery.json"] = {"unusable_answers": self.recoveries}
        return files


def _records(findings: list[Finding]) -> list[dict[str, Any]]:
    return [finding_record(finding, number) for number, finding in enumerate(findings, 1)]


def finding_record(finding: Finding, number: int) -> dict[str, Any]:
    """An entry of ``stack-NAME-records.json`` or ``merged-items.json``."""
    optional = {"location_note": finding.location_note, "category": finding.category, "rule": finding.rule}
    return {
        "id": number,
        "file": finding.path,
        "line": finding.start_line,
        "end_line": finding.end_line,
        "severity": finding.severity,
        "confidence": finding.confidence,
        "description": finding.title,
        "rationale": finding.body,
        "evidence": finding.place,
        "suggestion": finding.suggestion,
        "lens": "per-stack",
        "stack": finding.stack,
    } | {name: value for name, value in optional.items() if value}
