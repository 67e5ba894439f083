"""The one parser of comments on pull requests, for imports and for benchmarks.

A reply is known by its place in a thread, so callers leave replies out before they ask what a comment is.
"""

import re
from dataclasses import replace

from daydream.evidence.comments import labels, status
from daydream.evidence.comments.boilerplate import readable, visible
from daydream.evidence.comments.bots import bot_of
from daydream.evidence.comments.free_text import split_review
from daydream.evidence.comments.markup import Markup, Unreadable, folds
from daydream.evidence.comments.records import Comment, Count, Summary

_START = 2_000
"""Characters that are read of an inline comment which passes a limit."""
_COUNTED_FOLD = re.compile(r"(?:comments|findings|issues|suggestions)\b[\w ]{0,40}\(([1-9]\d{0,5})\)", re.I)


def parse_comment(body: str | None, login: str | None = None) -> Comment:
    """An inline comment as a finding. ``login`` is its author's, since bots give one symbol many meanings."""
    try:
        markup, bot = Markup(body), bot_of(login, body)
        read = bot.read_comment if bot and bot.read_comment else labels.read_comment
        comment = read(markup, markup.text)
    except Unreadable as error:
        return replace(parse_comment(_start_of(body), login), problem=str(error))
    for mark, severity in bot.marks.items() if bot else ():
        if visible(markup.text).lstrip("*# ").startswith(mark):
            return replace(comment, severity=severity, body=comment.body.removeprefix(mark).lstrip())
    return comment


def _start_of(body: str | None) -> str:
    return re.sub(r"(?i)</?(?:details|summary)[^<>]*>?", "", (body or "")[:_START])


def is_finding(body: str | None, *, inline: bool = False) -> bool:
    """False for commands to a bot, courtesies, a bot's notices, and comments with nothing to read."""
    try:
        markup = Markup(body)
        return status.raises_a_point(readable(markup, markup.text), inline=inline)
    except Unreadable:
        return True


def parse_summary(body: str | None, login: str | None = None, *, split: bool = False) -> Summary:
    """A review's own text, or a comment in the conversation, with the findings that it holds.

    With ``split``, findings are also looked for in a text whose layout is not known.
    """
    try:
        markup, bot = Markup(body), bot_of(login, body)
        known = bot.read_summary(markup) if bot and bot.read_summary else None
        summary = known or _in_no_known_layout(markup)
        if split and summary.kind == "unknown" and (findings := split_review(summary.text)):
            return replace(summary, kind="review", findings=findings)
        return _with_unread_folds(summary)
    except Unreadable as error:
        return Summary("unknown", parse_comment(_start_of(body)).body, problem=str(error))


def _in_no_known_layout(markup: Markup) -> Summary:
    text = readable(markup, markup.text)
    if status.is_notice(text) or status.is_trigger(text) or not text:
        return Summary("other")
    named = re.search(r"(?i)reviewed commit\W{1,8}([0-9a-f]{7,40})\b", text)
    return Summary("review" if status.says_clean(text) else "unknown", text, commit=named and named[1])


def _with_unread_folds(summary: Summary) -> Summary:
    """A folded block that counts its findings, and that is still in the text, has a layout that is new."""
    headings = (fold.label for fold in folds(Markup(summary.text).text))
    unread = [
        Count("folded findings", int(count[1]), 0) for count in map(_COUNTED_FOLD.search, headings) if count
    ]
    return replace(summary, counts=[*summary.counts, *unread])
