"""A review in Markdown: the rendered review, and the note left after a failure."""

import re

from daydream.evidence.readers.findings.answer import Finding
from daydream.execution.review.recording.manifest import Fixes, Subject
from daydream.execution.review.recording.outcome import ReviewResult
from daydream.support.terminal import printable
from daydream.support.wording import counted, listed

_CODE = re.compile(r"(^```[^`\n]*\n.*?^```$|(?<![`\\])`[^`\n]+`(?!`))", re.DOTALL | re.MULTILINE)


def inert(text: str) -> str:
    """A reviewer's Markdown with its code kept, and no HTML, image, mention or unclosed fence."""
    pieces = _CODE.split(printable(text))
    for index in range(0, len(pieces), 2):
        prose = pieces[index].replace("<", "&lt;").replace("![", "!\\[").replace("~~~", "\\~\\~\\~")
        pieces[index] = re.sub(r"(?<!\w)@(?=\w)", "@\u200b", re.sub(r"\\?`", r"\\`", prose))
    return "".join(pieces)


def code(name: str) -> str:
    """A name, whatever its characters, as one span of code."""
    shown = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in name)
    ticks = "`" * (max(map(len, re.findall("`+", shown)), default=0) + 1)
    return f"{ticks} {shown} {ticks}" if "`" in shown else f"`{shown}`"


def explanation(finding: Finding) -> list[str]:
    """The paragraphs under a finding's title."""
    suggestion = finding.suggestion and f"**Suggestion:**\n{finding.suggestion}"
    return list(filter(None, [finding.body, suggestion, finding.location_note]))


def render_review(subject: Subject, outcome: ReviewResult) -> str:
    name = f"{code(subject.branch or subject.head_sha[:12])} against {code(subject.base_branch)}"
    heading = {"complete": "Review", "partial": "Incomplete review", "failed": "Failed review"}
    parts = [f"# {heading['complete' if _whole(outcome) else outcome.status]} of {name}"]
    if not _whole(outcome):
        parts.append(f"**{inert(outcome.error or '')}** Do not take the change as reviewed.")
    if outcome.overview:
        parts += ["## Intent", inert(outcome.overview)]
    if outcome.findings:
        parts.append(f"## {counted(len(outcome.findings), 'finding')}")
        parts += [_item(number, finding) for number, finding in enumerate(outcome.findings, 1)]
    elif _whole(outcome):
        parts.append("No findings in what was reviewed." if outcome.gaps else "No findings.")
    if outcome.held_back:
        parts.append(f"The rules held back {counted(len(outcome.held_back), 'finding')}.")
    gaps = outcome.gaps | dict.fromkeys(outcome.unreviewed, "its review did not finish")
    if gaps and outcome.records:
        parts += [
            "## Not reviewed in full",
            "\n".join(f"- {code(path)}: {why}" for path, why in gaps.items()),
        ]
    facts = [outcome.reviewer, outcome.release, outcome.model, f"prompt {outcome.prompt}"]
    parts.append(f"---\nRun {outcome.recording.session_id} ({inert(', '.join(filter(None, facts)))})")
    return "\n\n".join(parts) + "\n"


def _whole(outcome: ReviewResult) -> bool:
    """The review itself finished, whatever became of the fixes."""
    return outcome.verdicts is not None and not outcome.failures


def _item(number: int, finding: Finding) -> str:
    place = code(finding.place) if finding.place else "whole change"
    severity = f"**{finding.severity.capitalize()}:** " if finding.severity else ""
    paragraphs = [f"[{place}] {severity}{inert(finding.title)}", *map(inert, explanation(finding))]
    marker = f"{number}. "
    return marker + re.sub(r"\n(?=.)", "\n" + " " * len(marker), "\n\n".join(paragraphs))


def troubles(outcome: ReviewResult, fixes: Fixes) -> list[str]:
    """A sentence for each thing that went wrong. None, if the run succeeded."""
    sentences = [outcome.error] if outcome.error else []
    by_cause: dict[str, list[str]] = {}
    for path, cause in fixes.failures.items():
        by_cause.setdefault(cause, []).append(code(path))
    sentences += [f"The fix of {listed(paths)} was reverted: {cause}." for cause, paths in by_cause.items()]
    if fixes.test_verdict and fixes.test_verdict.get("failed_without_fixes"):
        sentences.append("The tests fail with the fixes and without them, so the fixes are kept, untested.")
    if fixes.leftovers:
        sentences.append(
            f"New files of reverted fixes are left in place: {listed([*map(code, fixes.leftovers)])}."
        )
    return sentences


def render_handoff(subject: Subject, outcome: ReviewResult, fixes: Fixes, failures: list[str]) -> str:
    """What failed, what stands, and how to go on: for a person, or to hand to a coding agent."""
    kept = [code(path) for path in fixes.attempted if path not in fixes.failures]
    state = [
        f"Reviewed commit: {subject.head_sha}, against {code(subject.base_branch)} at {subject.base_sha}.",
        f"Changed files whose review did not finish: {len(outcome.unreviewed)} of {len(subject.files)}.",
        f"Fixes kept, uncommitted: {listed(kept, 50)}."
        if kept
        else "No edit of this run remains in a tracked file.",
    ]
    steps = ["Read the last steps in `trajectory.json` and `trajectories/`."]
    if not _whole(outcome):
        steps.append("Mend the cause above, and run the same command again.")
    if fixes.patch and fixes.failures:
        steps.append(
            "`recommended.patch` still holds the reverted edits: check it against `deep/fix-failures.json`."
        )
    if fixes.tests_failed:
        steps.append("The tests' output is in `deep/test-output.txt`.")
    sections = {"What failed": [*map(inert, failures)], "Where things stand": state, "Next": steps}
    parts = [f"## {name}\n\n" + "\n".join(f"- {line}" for line in lines) for name, lines in sections.items()]
    return "\n\n".join([f"# Handoff for run {outcome.recording.session_id}", *parts]) + "\n"
