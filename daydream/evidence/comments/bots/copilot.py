"""GitHub Copilot: plain inline comments, and suppressed ones folded into its review's text."""

import re
from dataclasses import replace

from daydream.evidence.comments import labels
from daydream.evidence.comments.boilerplate import readable
from daydream.evidence.comments.markup import Markup, entries, without_folds
from daydream.evidence.comments.records import Bot, Comment, Count, Summary

LOGIN = "copilot-pull-request-reviewer"
_SUPPRESSED = re.compile(r"(?:Comments suppressed due to (low) confidence|Suppressed comments) \((\d{1,5})\)")
_ENTRY = re.compile(r"^\*\*([^\n]{1,400}?):(\d{1,9})(?:-(\d{1,9}))?\*\*[ \t]*\n", re.M)
_END = re.compile(r"</details>|^#{1,4} |^- \*\*Files reviewed", re.M)
_GENERATED = re.compile(r"Copilot reviewed \d[^\n]{0,200}? generated (no|\d{1,5}) (?:new )?comments?")


def _read_summary(markup: Markup) -> Summary | None:
    text = markup.text
    findings: list[Comment] = []
    counts: list[Count] = []
    for heading, section in entries(text, _SUPPRESSED):
        found = []
        for place, entry in entries(section.partition("</details>")[0], _ENTRY):
            # Several comments on one line are bullets under one heading.
            for bullet in re.split(r"(?m)^\* ", _END.split(entry)[0])[1:]:
                comment = replace(
                    labels.read_comment(markup, bullet), placement="folded", confidence=heading[1]
                )
                found.append(labels.placed(comment, markup.restore(place[1]), place[2], place[3]))
        findings += found
        counts.append(Count("suppressed comments", int(heading[2]), len(found)))
    generated = _GENERATED.search(text)
    if generated or counts or re.match(r"\s*## Pull request overview", text, re.I):
        inline = int(generated[1].replace("no", "0")) if generated else None
        return Summary("review", readable(markup, without_folds(text, _SUPPRESSED)), findings, counts, inline)
    return None


BOT = Bot("Copilot", [LOGIN, "copilot"], signature=r"Copilot reviewed \d+ out of", read_summary=_read_summary)
