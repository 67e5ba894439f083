"""Bots that post their findings as inline comments, and use a review's text only to count or describe."""

import re
from collections.abc import Callable
from dataclasses import replace

from daydream.evidence.comments import labels, status
from daydream.evidence.comments.boilerplate import readable
from daydream.evidence.comments.markup import Markup, entries
from daydream.evidence.comments.records import Bot, Comment, Count, Summary


def _summaries(
    review: str,
    *,
    count: str | None = None,
    commit: str | None = None,
    description: str | None = None,
    other: str | None = None,
) -> Callable[[Markup], Summary | None]:
    """A reader of summaries, from patterns for each kind of text and for the count and commit in a review."""

    def read(markup: Markup) -> Summary | None:
        text = readable(markup, markup.text)
        whole = f"{markup.restore(markup.text)}\n{markup.hidden(markup.text)}"
        if description and re.match(description, text):
            return Summary("description", text)
        if other and re.match(other, text):
            return Summary("other")
        if not re.search(review, whole) or status.is_notice(text):
            return None
        stated = re.search(count, text) if count else None
        named = re.search(commit, whole) if commit else None
        inline = int(stated[1].lower().replace("no", "0")) if stated else None
        return Summary("review", text, stated_inline=inline, commit=named[1] if named else None)

    return read


_devin_counts = _summaries(
    r"\*\*Devin Review\*\*|Devin Review: ", count=r"found (\d{1,5}) (?:new )?potential"
)


def _devin_summary(markup: Markup) -> Summary | None:
    summary = _devin_counts(markup)
    elsewhere = re.search(r"(\d{1,5}) additional (?:findings?|flags?)", markup.text)
    if summary and elsewhere:
        return replace(summary, counts=[Count("further findings on its own site", int(elsewhere[1]), 0)])
    return summary


def _cubic_comment(markup: Markup, text: str) -> Comment:
    confidence = re.search(r"\"confidence\": ?(\d{1,2})", markup.hidden(text))
    return replace(labels.read_comment(markup, text), confidence=confidence and confidence[1])


_codex_template = _summaries(
    r"### 💡 Codex Review|Codex Review: Didn't find",
    commit=r"Reviewed commit:\W{1,6}([0-9a-f]{7,40})",
    other=r"(?:\*\*|#+ )Summary\b|To use Codex here|Codex couldn't complete",
)
_PERMALINK = re.compile(r"^https?://\S{1,300}?/blob/[0-9a-f]{7,40}/([^\s#]+)#L(\d+)(?:-L(\d+))?[ \t]*$", re.M)


def _codex_summary(markup: Markup) -> Summary | None:
    """A finding that has no place in the diff stands in the review's text, under a link to its lines."""
    if not (summary := _codex_template(markup)) or summary.kind != "review":
        return summary
    findings = [
        labels.placed(replace(labels.read_comment(markup, text), placement="summary"), *link.groups())
        for link, text in entries(markup.text, _PERMALINK)
    ]
    badges = len(re.findall(r"!\[P\d Badge\]", markup.text))
    counts = [Count("findings in its text", badges, len(findings))] if badges else []
    return replace(summary, findings=findings, counts=counts)


BOTS = (
    Bot(
        "Gemini Code Assist",
        ["gemini-code-assist"],
        read_summary=_summaries(r"\A\s{0,9}## Code Review", description=r"## Summary of Changes"),
    ),
    Bot(
        "Cursor Bugbot",
        ["cursor"],
        signature=r"BUGBOT_REVIEW|Cursor Bugbot has reviewed",
        read_summary=_summaries(
            r"Bugbot (?:has )?reviewed your changes",
            count=r"found (no|\d{1,5}) ",
            commit=r"for commit \W{0,2}([0-9a-f]{7,40})",
        ),
    ),
    Bot(
        "Devin",
        ["devin-ai-integration"],
        signature=r"<!-- devin-review-",
        marks={"🔴": "high", "🟡": "medium", "🚩": None, "📝": "low"},
        read_summary=_devin_summary,
    ),
    Bot(
        "Codex",
        ["chatgpt-codex-connector"],
        signature=r"### 💡 Codex Review",
        approves_by_thumb=True,
        read_summary=_codex_summary,
    ),
    Bot(
        "Claude",
        ["claude"],
        signature=r"<summary>(?:Extended reasoning|Why this was flagged)",
        marks={"🔴": "high", "🟡": "low", "🟣": None},
    ),
    Bot("Sentry", ["sentry", "seer-by-sentry"], signature=r"<!-- BUG_PREDICTION -->"),
    Bot(
        "cubic",
        ["cubic-dev-ai"],
        signature=r"<!-- cubic:",
        read_comment=_cubic_comment,
        read_summary=_summaries(
            r"\*\*(?:No|\d+) issues? found|\*\*All reported issues",
            count=r"\*\*(No|\d{1,5}) issues? found",
            commit=r"cubic:review-post:[^:\s]{1,200}:([0-9a-f]{40})",
        ),
    ),
)
