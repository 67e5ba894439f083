"""A git diff, as its files and the lines that its hunks cover."""

import codecs
import re
from dataclasses import dataclass

from daydream.support.redaction import PRIVATE_KEY, redact

HUNK_HEADER = re.compile(r"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
"""The old side's first line and count, then the new side's. An absent count is 1. Polars can use it too."""
_NAMED = re.compile(r"\n(?:rename|copy) to (.+)")
_ESCAPE = re.compile(rb'\\(?:[0-3][0-7]{2}|[abtnvfr"\\])')
NEAR = 3
"""A line this close to a hunk counts as part of the change."""


@dataclass(frozen=True)
class FileDiff:
    path: str
    text: str
    hunks: tuple[range, ...]
    """The lines of the new file that each hunk shows."""
    lines_changed: int
    binary: bool

    def nearest(self, line: int) -> int | None:
        """The shown line closest to ``line``, or None when none is near."""
        shown = (min(max(line, hunk[0]), hunk[-1]) for hunk in self.hunks if hunk)
        closest = min(shown, key=lambda candidate: abs(candidate - line), default=None)
        return closest if closest is not None and abs(closest - line) <= NEAR else None


def parse_diff(text: str) -> list[FileDiff]:
    """The files of a diff with the prefixes ``a/`` and ``b/``. A file that changed its type appears once."""
    sections: dict[str, list[str]] = {}
    for piece in f"\n{text}".removesuffix("\n").split("\ndiff --git ")[1:]:
        section = f"diff --git {piece}\n"
        path = _path(section.partition("\n@@ ")[0])
        sections.setdefault(path, []).append(section)
    return [_file(path, parts) for path, parts in sections.items()]


def _file(path: str, sections: list[str]) -> FileDiff:
    text, split = "".join(sections), [section.partition("\n@@ ") for section in sections]
    header, body = split[-1][0], " ".join(body for _, _, body in split)
    headers = HUNK_HEADER.findall(text)
    hunks = tuple(range(int(start), int(start) + int(count or 1)) for _, _, start, count in headers)
    binary = "\nBinary files " in header or "\nGIT binary patch" in header
    return FileDiff(path, text, hunks, body.count("\n+") + body.count("\n-"), binary)


def _path(header: str) -> str:
    if named := _NAMED.search(header):
        return _unquoted(named[1])
    # Without a rename both names are equal, so the second half of the line is one of them.
    names = header.partition("\n")[0].removeprefix("diff --git ")
    return _unquoted(names[len(names) // 2 + 1 :]).removeprefix("b/")


def _unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name
    raw = _ESCAPE.sub(lambda match: codecs.escape_decode(match[0])[0], name[1:-1].encode(errors="replace"))
    return raw.decode(errors="replace")


def redact_diff(text: str, secrets: tuple[str, ...] = ()) -> str:
    """Redact a diff, and keep its number of lines and their signs, so that it still parses."""

    def without_key(match: re.Match[str]) -> str:
        signs = (line[:1] for line in match[0].split("\n")[1:])
        return "\n".join(f"{sign}[REDACTED_PEM_KEY]" for sign in ("", *signs))

    return redact(re.sub(PRIVATE_KEY, without_key, text), secrets)
