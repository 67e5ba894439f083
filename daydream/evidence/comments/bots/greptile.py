"""Greptile: one summary that it edits after each review, and folded comments that it could not place."""

import re
from collections.abc import Iterator
from dataclasses import replace

from daydream.evidence.comments import labels
from daydream.evidence.comments.boilerplate import readable
from daydream.evidence.comments.markup import CODE, Markup, entries, folds, without_folds
from daydream.evidence.comments.records import Bot, Comment, Count, Summary

_FOLDED = re.compile(r"(Additional Comments|Comments Outside Diff) \((\d{1,5})\)")
_ENTRY = re.compile(
    rf"^\*\*({CODE})(?:, line (\d+)(?:-(\d+))?)?\*\*[ \t]*$"
    rf"|^\d+\. ({CODE})(?:, line (\d+)(?:-(\d+))?)?(?: \(\[link\]\([^()\s]*\)\))?[ \t]*$",
    re.M,
)
_REVIEWED = re.compile(r"Last reviewed commit: (?:\[[^\n]{0,300}?/commit/|`)?([0-9a-f]{7,40})\b")


def _folded(markup: Markup, content: str) -> Iterator[Comment]:
    for opening, text in entries(content, _ENTRY):
        path, start, end = opening.group(1, 2, 3) if opening[1] else opening.group(4, 5, 6)
        # The older layout gives the lines only in its prompt for coding agents.
        if not start and (lines := re.search(r"(?m)^\s{0,8}Line: (\d+):(\d+)$", markup.restore(text))):
            start, end = lines.groups()
        comment = labels.read_comment(markup, re.sub(r"(?m)^ {3,4}", "", text) if opening[4] else text)
        yield labels.placed(replace(comment, placement="folded"), markup.restore(path).strip("`"), start, end)


def _read_summary(markup: Markup) -> Summary | None:
    text = markup.text
    if "greptile-status" in markup.hidden(text):
        return Summary("other")
    findings: list[Comment] = []
    counts: list[Count] = []
    for fold in folds(text):
        if heading := _FOLDED.search(fold.label):
            found = list(_folded(markup, fold.content))
            findings += found
            counts.append(Count(heading[1].lower(), int(heading[2]), len(found)))
    # This count takes in comments of other posts, so it is not checked.
    if counts or re.search(r"Greptile (?:Summary|Overview)|\d files? reviewed, |Confidence Score: ", text):
        reviewed = _REVIEWED.search(markup.restore(text))
        overview = readable(markup, without_folds(text, _FOLDED))
        return Summary("review", overview, findings, counts, commit=reviewed and reviewed[1])
    return (
        Summary("other")
        if re.search(r"(?i)free trial|greptile\.com/.{0,40}(?:billing|pricing)", text)
        else None
    )


BOT = Bot(
    "Greptile",
    ["greptile-apps", "greptile", "greptileai"],
    signature=r"Greptile (?:Summary|Overview)|greptile[-_](?:status|comment|failed)",
    read_summary=_read_summary,
)
