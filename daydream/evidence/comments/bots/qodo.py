"""Qodo: numbered findings under badges, in one list that it keeps up to date, and some of them inline too."""

import re
from dataclasses import replace

from daydream.evidence.comments import labels
from daydream.evidence.comments.boilerplate import readable
from daydream.evidence.comments.bots import pr_agent
from daydream.evidence.comments.markup import Markup, entries, folds, without_folds
from daydream.evidence.comments.records import Bot, Comment, Count, Summary

_SEVERITIES = {
    "Action required": "high",
    "Remediation recommended": "medium",
    "Review recommended": "medium",
    "Advisory comments": "low",
    "Informational": "low",
}
_BADGE = rf"<img (?=[^<>]*alt=\"({'|'.join(_SEVERITIES)})\")[^<>]*>"
_INLINE = re.compile(rf"\s{{0,9}}{_BADGE}\s{{0,9}}\d{{1,4}}\\?\. (.*)")
_BADGE_OR_ENTRY = re.compile(rf"{_BADGE}|<summary> {{0,4}}\d{{1,4}}\. {{1,4}}([^\n]{{1,1000}}?)</summary>")
_TAG = re.compile(r" ?<code>[^\x03-\x7f]{1,4} ([A-Z][\w -]{1,30})</code>")
_PLACE = re.compile(r"\[([^\[\]\n]{1,400}(?:\[[^\n]{1,200}?)?)\[[RL]?(\d+)(?:-[RL]?(\d+))?\]\]\(")
_COUNT = re.compile(r"<code>[^<>\w]{1,6}[A-Z][\w -]{1,30} \((\d{1,5})\)</code>")


def _finding(markup: Markup, badge: str | None, heading: str, text: str) -> Comment:
    tags = [tag.lower() for tag in _TAG.findall(heading)]
    kinds = [tag for tag in tags if tag not in ("resolved", "new", "dismissed")]
    return replace(
        labels.read_comment(markup, pr_agent.as_markdown(without_folds(text))),
        title=labels.clipped(markup.plain(_TAG.split(heading)[0]).replace("\\", "").rstrip(".")),
        severity=_SEVERITIES.get(badge or ""),
        category=kinds[-1] if kinds else None,
        addressed_in=() if "resolved" in tags else None,
    )


def _read_comment(markup: Markup, text: str) -> Comment:
    if opening := _INLINE.match(text):
        return _finding(markup, opening[1], opening[2], text[opening.end() :])
    return labels.read_comment(markup, text)


def _read_summary(markup: Markup) -> Summary | None:
    if re.search(r"(?:Review|PR) Summary by Qodo", markup.text[:300]):
        return Summary("description", readable(markup, markup.text))
    if "Code Review by Qodo" not in markup.text[:300]:
        return pr_agent.read_summary(markup)
    text = re.split(r"Previous review results|Results up to commit", markup.text)[0]
    findings, badge, struck_out = [], None, 0
    for opening, entry in entries(text, _BADGE_OR_ENTRY):
        if opening[1]:
            badge = opening[1]
            continue
        parts = {markup.plain(fold.label): fold.content for fold in folds(entry)}
        comment = _finding(markup, badge, opening[2], parts.get("Description", ""))
        place = _PLACE.search(parts.get("Code", ""))
        comment = replace(comment, placement="folded", echo="listed")
        findings.append(labels.placed(comment, *place.groups()) if place else comment)
        struck_out += "<s>" in opening[2]
    stated = _COUNT.findall(text[:2000])
    if not stated and not findings and "no issues found" not in text:
        return Summary("other") if re.search(r"(?i)check back|looking for bugs", text) else None
    counts = [Count("open findings", sum(map(int, stated)), len(findings) - struck_out)] if stated else []
    commit = re.search(r"/commit/([0-9a-f]{7,40})", markup.hidden(text))
    return Summary("review", "Code Review by Qodo", findings, counts, commit=commit and commit[1])


BOT = Bot(
    "Qodo",
    ["qodo-code-review", "qodo-free-for-open-source-projects"],
    signature=r"by Qodo</h3>|alt=\"(?:Action required|Remediation recommended)\"",
    read_comment=_read_comment,
    read_summary=_read_summary,
)
