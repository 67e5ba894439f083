"""CodeRabbit: a line of labels above each finding, and sections of folded findings in its review's text."""

import re
from collections.abc import Iterator
from dataclasses import replace

from daydream.evidence.comments import labels, status
from daydream.evidence.comments.boilerplate import readable
from daydream.evidence.comments.markup import CODE, HIDDEN, Markup, entries, folds, without_folds
from daydream.evidence.comments.records import Bot, Comment, Count, Summary
from daydream.evidence.vocabulary import SEVERITY_OF

_HEADER = re.compile(rf"(?:\s|{HIDDEN})*+" r"(_[^_\n]{1,80}_(?: \| _[^_\n]{1,80}_){0,5})[ \t]*(?:\n|$)")
_EFFORTS = ("quick win", "heavy lift", "low value", "poor tradeoff")
_SECTION = re.compile(
    r"(?:<summary>|^>? ?\*\*)[^<>A-Z\n]{0,20}([A-Z][\w ]{0,40}? comments|Comments failed to post)"
    r"[\w ]{0,20} \((\d{1,5})\)(?:</summary>|\*\*$)",
    re.M,
)
_LONE_FINDING = re.compile(r"^<em>.* · <code>([^<>]{1,400}):(\d+)(?:-(\d+))?</code>$")
_FULL_PLACE = re.compile(rf"\s*+({CODE}):? ?")
_FILE = re.compile(r"<summary>([^<>\n]{1,400}?)(?:-\d+-\d+)? \(\d{1,5}\)</summary><blockquote>")
_ENTRY = re.compile(rf"^(?:Line range hint )?({CODE}|\d{{1,9}}(?:-\d{{1,9}})?): ?", re.M)
_LINES = re.compile(r"`?L?(\d+)(?:-L?(\d+))?`?")
_END = "</blockquote></details>"
_FINDINGS_LABEL = re.compile(r"(?:comments|failed to post) \(\d+\)$|^<em>.*</code>$")
_COMMITS = re.compile(r"between [0-9a-f]{7,40} and ([0-9a-f]{7,40})")
_SETTLED = re.compile(
    r"(?i)^LGTM|\b(?:issues?|concerns?|comments?) (?:ha(?:s|ve) been |now )?(?:resolved|addressed)"
)
"""Among its duplicates it also lists earlier findings to say that they have been put right."""
_TOOLS = re.compile(r"Tools$")
_NOTICE = re.compile(r"^> \[!\w+\]((?:\n>.*)+)", re.M)


def _read_comment(markup: Markup, text: str) -> Comment:
    header = _HEADER.match(text)
    if not header:
        return labels.read_comment(markup, text)
    comment = labels.read_comment(markup, text[header.end() :])
    words = [" ".join(re.findall(r"[a-z]{2,}|&", label.lower())) for label in header[1].split("|")]
    words = ["nitpick" if "nitpick" in word else word for word in words]
    levels = [SEVERITY_OF[word] for word in words if word in SEVERITY_OF]
    kinds = [word for word in words if word == "nitpick" or word not in (*SEVERITY_OF, *_EFFORTS)]
    # The severity follows the kind, so that a nitpick is of low severity only when it has no other.
    return replace(comment, severity=levels[-1] if levels else None, category=kinds[0] if kinds else None)


def _in_file(markup: Markup, path: str, block: str) -> Iterator[Comment]:
    # Linters' messages in the block "Tools" start like entries.
    block = without_folds(block.partition(_END)[0], _TOOLS)
    found: list[tuple[re.Match[str], str]] = []
    for opening, text in entries(block, _ENTRY):
        if lines := _LINES.fullmatch(markup.restore(opening[1])):
            found.append((lines, text))
        elif found:  # a line of the entry that happens to start with code and a colon
            found[-1] = (found[-1][0], found[-1][1] + opening[0] + text)
    for lines, text in found:
        yield labels.placed(_read_comment(markup, text), path, lines[1], lines[2])


def _folded_singly(markup: Markup, section: str) -> Iterator[Comment]:
    """The newer layout has a block for each finding, labelled with its title and perhaps a short path."""
    for fold in folds(section):
        if label := _LONE_FINDING.match(fold.label):
            path, text = label[1], fold.content.replace("<blockquote>", "").replace("</blockquote>", "")
            if place := _FULL_PLACE.match(text):
                path = markup.restore(place[1]).strip("`").rpartition(":")[0] or path
                text = text[place.end() :]
            yield labels.placed(_read_comment(markup, text), path, label[2], label[3])


def _in_section(markup: Markup, name: str, section: str) -> Iterator[Comment]:
    word = name.split()[0].lower()
    by_file = (found for file, block in entries(section, _FILE) for found in _in_file(markup, file[1], block))
    for comment in (*by_file, *_folded_singly(markup, section)):
        comment = labels.with_defaults(
            comment, severity=SEVERITY_OF.get(word), category=word if word == "nitpick" else None
        )
        if word == "duplicate" and _SETTLED.search(comment.title):
            comment = replace(comment, addressed_in=())
        yield replace(comment, placement="folded", echo="repeated" if word == "duplicate" else None)


def _read_summary(markup: Markup) -> Summary | None:
    text, hidden = markup.text, markup.hidden(markup.text)
    findings: list[Comment] = []
    counts: list[Count] = []
    unposted = 0
    for heading, section in entries(text, _SECTION):
        if heading[1].startswith("Additional"):  # mostly approval
            continue
        found = list(_in_section(markup, heading[1], section))
        findings += found
        counts.append(Count(heading[1].lower(), int(heading[2]), len(found)))
        unposted += int(heading[2]) if "failed to post" in heading[1] else 0
    actionable = re.search(r"Actionable comments posted: (\d{1,5})", text)
    overview = _NOTICE.sub(lambda quote: "" if status.is_notice(quote[1]) else quote[0], text)
    has_notice = overview != text
    overview = readable(markup, without_folds(overview, _FINDINGS_LABEL))
    # A notice comes first, and the commits that it names are those that were not reviewed.
    clean_from = text.find("No actionable comments were generated")
    commits = _COMMITS.findall(text, max(clean_from, 0))
    if actionable or counts or clean_from >= 0:
        inline = max(int(actionable[1]) - unposted, 0) if actionable else None
        return Summary("review", overview, findings, counts, inline, commits[-1] if commits else None)
    if "summarize by coderabbit.ai" in hidden:
        if commits and not has_notice:
            return Summary("review", overview, commit=commits[-1])
        return Summary("description", overview) if "Walkthrough" in overview else Summary("other")
    return Summary("other") if "auto-generated reply by CodeRabbit" in hidden else None


BOT = Bot(
    "CodeRabbit",
    ["coderabbitai"],
    signature=r"by CodeRabbit|by coderabbit\.ai|Actionable comments posted: |\A_[^_\n]{1,80}_ \| _",
    read_comment=_read_comment,
    read_summary=_read_summary,
)
