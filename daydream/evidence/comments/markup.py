"""The structure of a comment: its code, its hidden parts and its folded blocks, found in linear time."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass

MAX_LENGTH = 300_000
"""Characters. GitHub accepts no longer comment."""
MAX_DEPTH = 20
"""Folded blocks within each other. Real comments reach five."""

CODE = r"\x03\d+\x02"
HIDDEN = r"\x01\d+\x02"
"""Patterns for the tokens that stand for a piece of code and for an HTML comment in ``Markup.text``."""

_QUOTE = re.compile(r" {0,3}> ?")
_FENCE = re.compile(r"([ \t>]{0,40})(`{3,40}|~{3,40})([^`]*)")
# Bots paste code that has fences of its own, which would otherwise leave a block open to the end.
_END_OF_SECTION = re.compile(r"</(?:blockquote|details)></details>")
_SPAN_OR_HIDDEN = re.compile(r"(?<!`)(`{1,2})(?!`)[^\n]{1,400}?(?<!`)\1(?!`)|<!--(.*?)(?:-->|\Z)", re.S)
_DETAILS = re.compile(r"<details(?: [^<>]{0,80})?>|</details>", re.I)
_SUMMARY = re.compile(r"\s{0,80}<summary>(.{0,4000}?)</summary>", re.S | re.I)
_SET_ASIDE = re.compile(r"[\x03\x01](\d+)\x02")
_FORMATTING = re.compile(
    r"</?(?:su[bp]|b|i|s|em|strong|p|pre|h[1-6]|a|img|br|hr|details|summary|blockquote)(?:[ /][^<>]*)?>"
)


class Unreadable(ValueError):
    """A comment that passes one of the limits above. The message completes "The comment ..."."""


@dataclass(frozen=True)
class Fold:
    """A ``<details>`` block. ``start`` and ``end`` are its place in the text that was searched."""

    label: str
    content: str
    start: int
    end: int


@dataclass(frozen=True)
class CodeBlock:
    language: str
    code: str


class Markup:
    """A comment whose ``text`` has a short token in place of each piece of code and each hidden comment.

    Patterns can so be matched against ``text`` without being misled by code that quotes them.
    """

    def __init__(self, body: str | None) -> None:
        if len(body or "") > MAX_LENGTH:
            raise Unreadable(f"is longer than the limit of {MAX_LENGTH:,} characters")
        self._originals: list[str] = []
        self._blocks: dict[int, CodeBlock] = {}
        self._hidden: dict[int, str] = {}
        written = re.sub("[\0-\3]", "", re.sub(r"\r\n?", "\n", body or ""))
        self.text = _SPAN_OR_HIDDEN.sub(self._set_aside, "\n".join(self._lines(written)))

    def _token(self, original: str, mark: str = "\3") -> str:
        self._originals.append(original)
        return f"{mark}{len(self._originals) - 1}\2"

    def _set_aside(self, match: re.Match[str]) -> str:
        if match[1]:
            return self._token(self.restore(match[0]))
        content = self.restore(match[2])
        self._hidden[len(self._originals)] = content
        return self._token("", mark="\1")

    def _lines(self, written: str) -> Iterator[str]:
        """Each line outside fenced code, and a token for each fenced block."""
        block: list[str] = []
        opening: re.Match[str] | None = None
        for line in _unquoted(written):
            fence = _FENCE.fullmatch(line)
            if opening and _END_OF_SECTION.match(line):
                yield self._block(opening, block, opening[2])
                opening = None
            if not opening:
                opening, block = fence, []
                if not fence:
                    yield line
            elif fence and fence[2].startswith(opening[2]) and not fence[3].strip():
                yield self._block(opening, block, line)
                opening = None
            else:
                block.append(line)
        if opening:
            yield self._block(opening, block, opening[2])

    def _block(self, opening: re.Match[str], lines: list[str], closing: str) -> str:
        code = "\n".join(line.removeprefix(opening[1]) for line in lines)
        self._blocks[len(self._originals)] = CodeBlock(opening[3].strip(), code)
        return self._token("\n".join([opening[0], *lines, closing]))

    def restore(self, text: str) -> str:
        """A part of ``text`` with its code put back, and without its hidden comments."""
        return _SET_ASIDE.sub(lambda token: self._originals[int(token[1])], text)

    def hidden(self, text: str) -> str:
        """The HTML comments in a part of ``text``, one after another."""
        numbers = map(int, _SET_ASIDE.findall(text))
        return "\n".join(self._hidden[number].strip() for number in numbers if number in self._hidden)

    def code_blocks(self, text: str) -> dict[str, CodeBlock]:
        """The fenced blocks in a part of ``text``, by their tokens."""
        tokens = _SET_ASIDE.finditer(text)
        return {token[0]: self._blocks[int(token[1])] for token in tokens if int(token[1]) in self._blocks}

    def without_code_blocks(self, text: str) -> str:
        return _SET_ASIDE.sub(lambda token: "" if int(token[1]) in self._blocks else token[0], text)

    def plain(self, text: str) -> str:
        """A part of ``text`` on one line, without formatting. Code spans keep their backticks."""
        text = re.sub(r"!\[[^\[\]]*\]\([^()]*\)|\*\*|~~", "", re.sub("</?code>", "`", text))
        text = _FORMATTING.sub("", re.sub(r"<br ?/?>", " ", text))
        return " ".join(self.restore(html.unescape(text)).split())


def without_hidden(text: str) -> str:
    return re.sub(HIDDEN, "", text)


def _unquoted(written: str) -> Iterator[str]:
    """The lines, without the quote marks in front of a folded block that sits in a quotation."""
    in_quoted_fold = False
    for line in written.split("\n"):
        quote = _QUOTE.match(line)
        in_quoted_fold = bool(quote) and (in_quoted_fold or "<details" in line[:20])
        yield line[quote.end() :] if quote and in_quoted_fold else line


def folds(text: str) -> list[Fold]:
    """Every folded block, outer ones before those inside them. One that is never closed runs to the end."""
    found: list[Fold] = []
    opened: list[re.Match[str]] = []

    def close(content_end: int, end: int) -> None:
        tag = opened.pop()
        summary = _SUMMARY.match(text, tag.end(), content_end)
        content = text[(summary or tag).end() : content_end]
        found.append(Fold(summary[1] if summary else "", content, tag.start(), end))

    for tag in _DETAILS.finditer(text):
        if not tag[0].startswith("</"):
            opened.append(tag)
            if len(opened) > MAX_DEPTH:
                raise Unreadable(f"has folded blocks nested more than the limit of {MAX_DEPTH} deep")
        elif opened:
            close(tag.start(), tag.end())
    while opened:
        close(len(text), len(text))
    return sorted(found, key=lambda fold: fold.start)


def without_folds(text: str, label: re.Pattern[str] | None = None) -> str:
    """The text without the folded blocks whose label has this pattern, or without all of them."""
    kept, position = [], 0
    for fold in folds(text):
        if fold.start >= position and (label is None or label.search(fold.label)):
            kept.append(text[position : fold.start])
            position = fold.end
    return "\n".join([*kept, text[position:]])


def entries(text: str, opening: re.Pattern[str]) -> Iterator[tuple[re.Match[str], str]]:
    """Each match of ``opening``, with the text from there up to the next."""
    matches = list(opening.finditer(text))
    ends = [match.start() for match in matches[1:]] + [len(text)]
    for match, end in zip(matches, ends, strict=False):
        yield match, text[match.end() : end]
