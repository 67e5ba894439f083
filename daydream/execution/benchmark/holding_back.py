"""Hold back some of a trial's findings, as a bot would before it posts them, and score what is left."""

from dataclasses import dataclass
from typing import Any

from daydream.analysis.advice import filtering
from daydream.analysis.advice.rules import Rule
from daydream.evidence.readers.workspace.results import Attempt, Reward
from daydream.evidence.readers.workspace.shapes import Case
from daydream.execution.benchmark import reward
from daydream.support import line_spans

OFF_THE_DIFF = "off the diff"


@dataclass(frozen=True)
class Filters:
    rule: Rule | None = None
    diff_only: bool = False
    """Keep only the findings that point at changed lines, or that name no line."""

    @property
    def label(self) -> str:
        """What is added to the name of the reviewer's prompt. Empty when nothing is held back."""
        return ("+diff-only" if self.diff_only else "") + (f"+{self.rule.label}" if self.rule else "")

    def apply(self, attempt: Attempt, case: Case) -> None:
        if self.label and attempt.account.prompt:
            attempt.account.prompt += self.label
        if not self.label or not attempt.findings:
            return
        findings, held = attempt.findings, attempt.held_back
        if self.diff_only:
            off = off_the_diff(findings, case)
            findings = _kept(findings, [OFF_THE_DIFF if is_off else None for is_off in off], held)
        if self.rule:
            findings = _kept(findings, filtering.reasons(self.rule, findings), held)
        kept = {finding["candidate_id"] for finding in findings}
        attempt.findings = findings
        attempt.verdicts = [verdict for verdict in attempt.verdicts if verdict["candidate_id"] in kept]
        if attempt.reward:
            counts, _ = reward.score(findings, case.gold(), attempt.verdicts, complete=case.curation.complete)
            attempt.reward = Reward.model_validate(counts)


def off_the_diff(findings: list[dict[str, Any]], case: Case) -> list[bool]:
    """For each finding, whether it points at code that the change left alone."""
    if case.snapshot.changed_spans is None:  # an older case, which knows only its files
        return [finding["path"] not in (None, *case.snapshot.changed_files) for finding in findings]
    changed = line_spans.from_text(case.snapshot.changed_spans)
    return [bool(finding["path"]) and not line_spans.points_at(finding, changed) for finding in findings]


def _kept(
    findings: list[dict[str, Any]], reasons: list[str | None], held: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    judged = list(zip(findings, reasons, strict=True))
    held += [finding | {"why": why} for finding, why in judged if why]
    return [finding for finding, why in judged if not why]
