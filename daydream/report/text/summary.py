"""A report's conclusions without its charts: as Markdown, and for a terminal."""

import re

from daydream.report.document import (
    Block,
    Bullets,
    Document,
    Heading,
    Note,
    Paragraph,
    Tile,
    Tiles,
    Verdict,
    walk,
)
from daydream.support.terminal import one_line

_SPECIAL = re.compile(r"[\\`*_\[\]<>|~&$#@!]|^[-+=]|(?<=:)/(?=/)|(?<=www)\.")
_COMMAND = r"(?<= )`(?:daydream |--)[A-Za-z -]+`(?![`\w@#])"
# GitHub and GitLab link a name or a number even behind a backslash, and notify whoever it points to.
_REFERENCE = r"(?:(?<![\w./-])[\w./-]*+)?(?:(?:@\w|[#!]\d)[\w/-]*+(?:\.\w[\w/-]*+)*+)+|\bGH-\d+\b(?![@#!])"
_CODE = re.compile(f"({_COMMAND}|{_REFERENCE})")
_MOST_HEADLINES = 6


def _plain(text: str) -> str:
    return " ".join(one_line(text).split())


def escaped(text: str) -> str:
    """A text on one line, which Markdown shows as typed, with commands and mentions set as code."""
    pieces = _CODE.split(_plain(text))
    return "".join(
        f"`{piece.strip('`')}`" if index % 2 else _SPECIAL.sub(r"\\\g<0>", piece)
        for index, piece in enumerate(pieces)
    )


def _tile(tile: Tile) -> str:
    detail = f" ({escaped(tile.detail)})" if tile.detail else ""
    return f"- {escaped(tile.label)}: **{escaped(tile.value)}**{detail}"


def _lines(block: Block) -> list[str]:
    match block:
        case Verdict():
            sentences = "\n".join(f"- {escaped(sentence)}" for sentence in block.sentences)
            context = f"  \n{escaped(block.context)}" if block.context else ""
            doubt = f"> {escaped(block.doubt)}" if block.doubt else ""
            return [f"**{escaped(block.badge)}: {escaped(block.headline)}**{context}", doubt, sentences]
        case Paragraph(quiet=False) | Note():
            return [escaped(block.text)]
        case Heading():
            return [f"### {escaped(block.text)}"]
        case Tiles():
            return ["\n".join(map(_tile, block.tiles))]
        case Bullets():
            return ["\n".join(f"- {escaped(item)}" for item in block.items)]
    return []


def markdown(document: Document) -> str:
    """The first section in full, and what each of the others found."""
    first, *others = document.sections
    parts = [f"# {escaped(document.title)}", " · ".join(map(escaped, document.facts))]
    parts += [f"> {escaped(notice.text)}" for notice in document.notices]
    parts += [
        escaped(first.lead or ""),
        *(line for block in walk(first.blocks, folded=False) for line in _lines(block)),
    ]
    for section in others:
        if section.lead:
            parts += [f"## {escaped(section.title)}", escaped(section.lead)]
    return "\n\n".join(filter(None, parts)) + "\n"


def headlines(document: Document) -> str:
    """The answer in a few lines, followed by a blank one."""
    first = document.sections[0]
    verdicts = [f"{block.badge}: {block.headline}" for block in first.blocks if isinstance(block, Verdict)]
    warnings = [notice.text for notice in document.notices if notice.tone == "warning"]
    lines = [*warnings, *(verdicts[:_MOST_HEADLINES] or [first.lead or ""])]
    text = "\n".join(map(_plain, filter(None, lines)))
    return f"{text}\n\n" if text else ""
