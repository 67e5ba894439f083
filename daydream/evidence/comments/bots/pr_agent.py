"""PR-Agent, and the older Qodo Merge: tables of findings in the conversation, rewritten on each run."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace

from daydream.evidence.comments import labels
from daydream.evidence.comments.markup import HIDDEN, Markup, entries, folds, without_folds
from daydream.evidence.comments.records import Bot, Comment, Summary
from daydream.evidence.vocabulary import severity

_HEADING = re.compile(
    rf"(?:\s|{HIDDEN})*+## (?:Incremental )?PR (Reviewer Guide|Code Suggestions|Compliance Guide)"
)
_LINKED_TITLE = r"<a href=['\"]([^'\"<>]*)['\"]><strong>([^\n]{1,400}?)</strong></a>"
_FOCUS = re.compile(rf"{_LINKED_TITLE}|^(?:<details><summary>)?<strong>([^\n]{{1,400}}?)</strong>", re.M)
_GITHUB_PLACE = re.compile(r"#diff-([0-9a-f]{64})(?:R(\d+)(?:-R(\d+))?)?")
_GITLAB_PLACE = re.compile(r"/-/blob/[^/]+/([^?#]+)(?:\?[^#]*)?(?:#L(\d+)(?:-L?(\d+))?)?")
_ROW = re.compile(r"<tr>(?:<td rowspan=\d+>([^<>]{0,80})</td>)?\s{0,9}<td>\s{0,20}<details><summary>")
_SUGGESTED_PLACE = re.compile(r"^\[([^\n]{1,400}?) \[(\d+)(?:-(\d+))?\]\]\([^\n]*$", re.M)
_COMMIT = re.compile(
    r"(?:until commit|up to) \S{0,300}?\b([0-9a-f]{7,40})\b(?![/-])|^(?:\S+/)?([0-9a-f]{7,40})$", re.M
)


def as_markdown(text: str) -> str:
    """Prose from a table cell, where it is HTML with hard line breaks."""
    text = re.sub(r"</?code>|<b><i>|</i></b>", "`", re.sub(r" ?<br>", " ", text))
    return html.unescape(
        re.sub(r"</?(?:pre|summary|details|td|tr|br|hr|table|tbody)(?:[ /][^<>]*)?>", "", text)
    )


def _linked(markup: Markup, link: str | None, title: str, text: str) -> Comment:
    comment = labels.read_comment(markup, as_markdown(text).lstrip(": "))
    comment = replace(comment, title=labels.clipped(markup.plain(title)), placement="summary")
    if place := _GITHUB_PLACE.search(link or ""):
        return replace(labels.placed(comment, None, place[2], place[3]), path_hash=place[1])
    if place := _GITLAB_PLACE.search(link or ""):
        return labels.placed(comment, *place.groups())
    return comment


def _focus_areas(markup: Markup, text: str) -> Iterator[Comment]:
    if concern := re.search(r"<strong>Security concerns</strong>(.*?)(?:</td>|\Z)", text, re.S):
        lead_in = re.match(r"(?:<br>|\s){0,20}<strong>([^<>]{1,200}?):?</strong>", concern[1])
        rest = concern[1][lead_in.end() :] if lead_in else concern[1]
        yield replace(
            _linked(markup, None, lead_in[1] if lead_in else "Security concern", rest), category="security"
        )
    cell = re.search(r"(?:focus areas for review|Key issues to review)</strong>(.*?)(?:</td>|\Z)", text, re.S)
    for opening, entry in entries(cell[1] if cell else "", _FOCUS):
        yield _linked(markup, opening[1], opening[2] or opening[3], entry)


def _breaches(markup: Markup, text: str) -> Iterator[Comment]:
    """Only a check that failed, or that needs a person, links to the code."""
    for fold in folds(text):
        if (name := re.match(r"<strong>([^<>\n]{1,200})", fold.label)) and "Description:" in fold.content:
            link = re.search(r"<a href='([^'<>]*)'", fold.content)
            prose = fold.content.partition("Description:</b>")[2].partition("<strong><a ")[0]
            yield replace(
                _linked(markup, link and link[1], name[1], prose), placement="folded", category="security"
            )
    for opening, entry in entries(text, re.compile(_LINKED_TITLE)):
        comment = _linked(markup, opening[1], opening[2], re.split(r"</details>|\n> Learn more", entry)[0])
        yield replace(comment, placement="folded", category="compliance")


def _suggestions(markup: Markup, text: str) -> Iterator[Comment]:
    category = None
    for opening, row in entries(text, _ROW):
        category = (opening[1] or "").strip().lower() or category
        title, _, content = row.partition("</td>")[0].partition("</summary>")
        content = without_folds(content, re.compile("Suggestion (?:Impact|importance)"))
        place, impact = _SUGGESTED_PLACE.search(content), re.search(r"<td align=center>(\w+)", row)
        prose = re.sub(r"(?m)^(?:___|- \[.\] \*\*Apply.*)$", "", _SUGGESTED_PLACE.sub("", content))
        comment = labels.read_comment(markup, as_markdown(prose))
        comment = replace(
            comment,
            title=labels.clipped(markup.plain(title).removeprefix("✅ ")),
            body=re.sub(r"\s{0,9}`\[(?:Suggestion|To ensure)[^\]\n]{0,80}\]`", "", comment.body),
            severity=severity(impact and impact[1]),
            category=category,
            placement="folded",
            addressed_in=() if title.startswith("✅") else None,
        )
        yield labels.placed(comment, *place.groups()) if place else comment


def read_summary(markup: Markup) -> Summary | None:
    if not (heading := _HEADING.match(markup.text)):
        return None
    # The suggestions of earlier runs are kept at the end.
    text = re.split(r"#### Previous suggestions|Previous compliance checks", markup.text)[0]
    read = {"Reviewer Guide": _focus_areas, "Code Suggestions": _suggestions, "Compliance Guide": _breaches}
    findings = list(read[heading[1]](markup, text))
    is_empty = re.search(
        r"No (?:major issues|code suggestions)|focus areas for review|Security Compliance", text
    )
    commit = _COMMIT.search(f"{text[:600]}\n{markup.hidden(text)}")
    if not findings and not is_empty:
        return None
    return Summary("review", f"PR {heading[1]}", findings, commit=commit and (commit[1] or commit[2]))


BOT = Bot(
    "PR-Agent",
    ["qodo-merge-pro", "codiumai-pr-agent-pro", "qodo-merge-for-open-source", "codiumai-pr-agent-free"],
    signature=r"## (?:Incremental )?PR (?:Reviewer Guide|Code Suggestions|Compliance Guide)",
    read_summary=read_summary,
)
