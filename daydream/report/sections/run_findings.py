"""The findings of one run, each beside its code and what the reviewer had read."""

import re
from typing import Any

import polars as pl

from daydream.analysis.behaviour.files_read import Reading
from daydream.evidence import model
from daydream.evidence.model import Evidence
from daydream.report.document import (
    Block,
    Code,
    Column,
    Details,
    Markdown,
    Paragraph,
    Section,
    Table,
    Tone,
    Verdict,
)
from daydream.support.wording import counted, listed, sentence_case

MOST_FINDINGS = 100
EXCERPT_LINES = 4
"""Lines of the diff shown on each side of a finding's anchor."""
_TONES: dict[str, Tone] = {"critical": "bad", "high": "bad", "medium": "warning"}

Row = dict[str, Any]


def section(evidence: Evidence) -> Section:
    """Each finding, with the code that it points at and what the reviewer had read."""
    run = evidence.runs.row(0, named=True)
    reading = Reading(evidence)
    checks = {row["finding_id"]: row for row in reading.shipped().iter_rows(named=True)}
    texts = {
        (kind, path): text
        for kind, path, text in evidence.context.select("kind", "path", "text").rows()
        if text
    }
    found = model.findings_for(evidence, None)
    blocks: list[Block] = []
    for finding in found.head(MOST_FINDINGS).iter_rows(named=True):
        blocks += _finding(finding, checks.get(finding["finding_id"]), texts)
    if found.height > MOST_FINDINGS:
        blocks.append(
            Paragraph(f"The first {MOST_FINDINGS} are shown; the list below has them all.", quiet=True)
        )
    candidates = reading.candidates()
    if candidates.height:
        state = pl.when("grounded").then(pl.lit("Yes")).otherwise(pl.lit("No"))
        columns = [
            Column("title", "Finding", "prose"),
            Column("path", "File", "code"),
            Column("stack", "Stack"),
            Column("state", "Grounded"),
        ]
        table = Table(
            candidates.with_columns(state=state),
            columns,
            caption="Each is checked against what its own stack's agent read.",
        )
        blocks.append(Details(f"{counted(candidates.height, 'finding')} before merging", [table]))
    if found.height:
        grounded = sum(check["grounded"] for check in checks.values())
        lead = counted(found.height, "finding") + (
            f", {grounded:,} resting on files that were read." if checks else "."
        )
    elif run["finding_count"] is None:
        lead = "The run recorded no final findings, which is not the same as finding nothing."
    else:
        lead = (
            f"{counted(run['finding_count'], 'finding')}, without their text."
            if run["finding_count"]
            else "The review found nothing."
        )
    return Section("findings", "Findings and their evidence", blocks, lead)


def _finding(finding: Row, check: Row | None, texts: dict[tuple[str, str], str]) -> list[Block]:
    path, line = finding["path"], finding["start_line"]
    facts = [
        f"{path}:{line}" if path and line else path or "no file",
        finding["confidence"] and f"confidence {finding['confidence'].lower()}",
        finding["outcome"] and finding["outcome"].replace("_", " "),
        _grounds(check) if check else None,
    ]
    headline = finding["title"] or f"Finding {finding['finding_id']}"
    badge = sentence_case(finding["severity"] or "unrated")
    tone = _TONES.get(finding["severity"], "neutral")
    blocks: list[Block] = [Verdict(badge, headline, [], tone, " · ".join(filter(None, facts)))]
    blocks += [Markdown(finding["body"])] if finding["body"] else []
    diff = texts.get(("diff", path))
    code = (
        diff and line and finding["side"] != "old" and _around(diff, line, finding["end_line"] or line)
    ) or finding["diff_hunk"]
    blocks += [Code(code)] if code else []
    folded = {
        "Suggested change": finding["suggestion"],
        f"What the reviewer saw of {path}": texts.get(("inspection", path)),
    }
    return blocks + [Details(summary, [Code(text)]) for summary, text in folded.items() if text]


def _grounds(check: Row) -> str:
    faults = (
        [] if check["file_was_read"] else ["its file was not read" if check["path"] else "it cites no file"]
    )
    faults += [f"it names {listed(check['unread'])}, which it did not read"] if check["unread"] else []
    return f"not grounded: {', and '.join(faults)}" if faults else "grounded"


def _around(diff: str, first: int, last: int) -> str:
    """The diff's lines near an anchor, numbered as in the new file, with the anchor marked."""
    shown, number = [], None
    for text in diff.splitlines():
        if text.startswith("@@ "):
            number = int(start[1]) if (start := re.search(r" \+(\d{1,9})", text)) else None
        elif number is not None and not text.startswith("\\"):
            removed = text.startswith("-")
            if first - EXCERPT_LINES <= number <= min(last, first + 40) + EXCERPT_LINES:
                mark = "▶" if first <= number <= last and not removed else " "
                shown.append(f"{mark} {'' if removed else number:>5} {text}")
            number += not removed
    return "\n".join(shown)
