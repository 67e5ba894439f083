"""The labels, title and suggestion of one comment, in the layouts that most bots and people share."""

import re
from dataclasses import replace
from typing import Any

from daydream.evidence.comments.boilerplate import visible
from daydream.evidence.comments.markup import Markup, without_folds
from daydream.evidence.comments.records import Comment
from daydream.evidence.vocabulary import SEVERITY_OF

MAX_TITLE = 120
"""For a title that is taken from the first sentence. One that the reviewer set off may be twice as long."""
_UNTITLED = "Suggested change"

_KINDS = (
    "potential issue|refactor suggestion|verification agent|bug risk|bug|logic|correctness|security|"
    "performance|style|syntax|typo|testing|tests|documentation|docs|maintainability|complexity|"
    "code quality|best practice|nitpick|nit|suggestion|issue|question|praise"
)
_LEVELS = "|".join(sorted(SEVERITY_OF, key=len, reverse=True))
# A word counts as a label only when it is set off: "High: ...", "[high]", "_Major_", never "High memory use".
_LABEL = re.compile(
    r"(?:</?su[bp]>|[^\w`!\x03]){0,30}!?\[?(?:(?:severity|priority|category)\W{1,6})?"
    rf"(?P<word>{_LEVELS}|{_KINDS})(?:-(?P<grade>{_LEVELS}))?"
    r"(?: (?:severity|priority|badge))?(?: ?\((?P<detail>[\w ,.-]{1,120})\))?"
    r"(?:\]\([^)\s]*\)|[\]):|·]|[*_]+:?|[ \t]+[-–—|·][ \t]|[ \t]*(?=\n|$))[*_]*(?:</su[bp]>)*",
    re.I,
)
_STATED = re.compile(
    rf"^[^\w\n]{{0,12}}(?:<sub>)?"
    rf"(?:(?:severity|priority)\W{{1,8}}({_LEVELS})|({_LEVELS}) (?:severity|priority))"
    r"(?:\W{1,8}confidence\W{1,4}([\w.%/]{1,12}))?[^\w\n]{0,12}(?:sub>)?$",
    re.I | re.M,
)
_BADGE = re.compile(rf"(?:<a [^<>]*>)?<img (?=[^<>]*\balt=\"({_LEVELS})\")[^<>]*>(?:</a>)?", re.I)
_ADDRESSED = re.compile(
    r"^(?:✅ (?:Addressed|Confirmed as addressed)|✅ \*\*Resolved|\*Resolved in )(.{0,200}).*$", re.M
)
_SUGGESTION = re.compile(r"suggestion(?::(?:-(\d{1,3}))?(?:\+(\d{1,3}))?)?")
_SYMBOLS = re.compile("^(?:[\u2139\u2190-\u2bff\ufe0f\u200d\U0001f000-\U0001faff] ?)+")
_SENTENCE_END = re.compile(r"(?<=[\w`)\x02\"'][.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.) (?=[A-Z`\x03])|(?<=。)")


def read_comment(markup: Markup, text: str) -> Comment:
    """Read a part of ``markup.text`` as one comment. A severity that is not stated stays unknown."""
    suggestion, reach = None, None
    for token, block in markup.code_blocks(text).items():
        if proposal := _SUGGESTION.fullmatch(block.language):
            suggestion, text = block.code, text.replace(token, "")
            reach = (int(proposal[1] or 0), int(proposal[2] or 0)) if ":" in proposal[0] else None
            break
    note = _ADDRESSED.search(text)
    stated = _STATED.search(f"{text}\n{markup.hidden(text)}")
    text = visible(_STATED.sub("", _BADGE.sub(r"![\1]()", _ADDRESSED.sub("", text))))
    labels, rest = _opening_labels(text)
    if stated:
        labels.insert(0, (stated[1] or stated[2]).lower())
    # "Nitpick" is a kind of comment first, and a severity only when no other is given.
    levels = sorted((word for word in labels if word in SEVERITY_OF and word != "note"), key=_is_nitpick)
    kinds = [word for word in labels if re.fullmatch(_KINDS, word)]
    return Comment(
        title=title_of(markup, rest),
        body=markup.restore(rest or text) or _UNTITLED,
        severity=SEVERITY_OF[levels[0]] if levels else None,
        category={"nit": "nitpick"}.get(kinds[0], kinds[0]) if kinds else None,
        confidence=stated[3].lower() if stated and stated[3] else None,
        suggestion=suggestion,
        reach=reach,
        addressed_in=commits_in(markup.restore(note[1])) if note else None,
    )


def _is_nitpick(word: str) -> bool:
    return word.startswith("nit")


def _opening_labels(text: str) -> tuple[list[str], str]:
    """The labels that the text opens with, in lower case, and the text after them."""
    labels: list[str] = []
    rest = text
    while len(labels) < 8:
        in_italics = rest.lstrip(" |")[:1] == "_"
        if not (label := _LABEL.match(rest.replace("_", "*", 4) if in_italics else rest)):
            break
        labels += [word.lower().replace("_", " ") for word in label.group("detail", "word", "grade") if word]
        rest = rest[label.end() :]
    first, newline, others = rest.lstrip().partition("\n")
    if labels and first.count("**") % 2:  # the labels stood inside the bold title
        first = f"**{first}"
    return labels, first + newline + others


def commits_in(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\b[0-9a-f]{7,40}\b", text))


def title_of(markup: Markup, text: str) -> str:
    """The first line outside folded blocks if it is set off as a title, and otherwise its first sentence."""
    prose = markup.without_code_blocks(f"{without_folds(text)}\n{text}")
    for line in prose.split("\n", 200)[:200]:
        line = _SYMBOLS.sub("", re.sub(r"^[-*>:] ", "", line[:2000].strip()))
        set_off = re.match(r"#{1,6} (.+)|\*\*(.+)\*\*[.:]?$", line)
        if lead_in := re.match(r"\*\*(.+?)\*\*", line):
            # A short bold opening, such as "Problem:", is a label for the sentence that follows.
            set_off = lead_in if len(markup.plain(lead_in[1])) >= 12 else set_off
        written = set_off[set_off.lastindex or 0] if set_off else _SENTENCE_END.split(line, 1)[0]
        title = _SYMBOLS.sub("", markup.plain(written)).rstrip(".:")
        if re.search(r"\w", title):
            return clipped(title, 2 * MAX_TITLE if set_off else MAX_TITLE)
    return _UNTITLED


def clipped(title: str, length: int = 2 * MAX_TITLE) -> str:
    return title if len(title) <= length else title[: length - 1].rsplit(" ", 1)[0] + "…"


def with_defaults(comment: Comment, **defaults: Any) -> Comment:
    """The comment with these values for the fields that it does not state itself."""
    return replace(comment, **{name: value for name, value in defaults.items() if not getattr(comment, name)})


def placed(comment: Comment, path: str | None, start: str | None = None, end: str | None = None) -> Comment:
    """The comment at the place that a summary gives for it. One line number stands for both ends."""
    lines = sorted(int(number) for number in (start, end) if number and len(number) < 10 and int(number))
    return replace(
        comment,
        path=path or None,
        start_line=lines[0] if lines else None,
        end_line=lines[-1] if lines else None,
    )
