"""A report's conclusions without its charts: as Markdown, and for a terminal."""

import re

from daydream.report.document import Block, Bullets, Document, Note, Paragraph, Verdict

_SPECIAL = re.compile(r"[\\`*_\[\]<>|~&$#@!]|^[-+=]|(?<=:)/(?=/)|(?<=www)\.")
_MOST_HEADLINES = 6


def _plain(text: str) -> str:
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def _escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", _plain(text))


def _lines(block: Block) -> list[str]:
    match block:
        case Verdict():
            context = f" ({_escaped(block.context)})" if block.context else ""
            sentences = " ".join(map(_escaped, block.sentences))
            return [f"**{_escaped(block.badge)}: {_escaped(block.headline)}** {sentences}{context}"]
        case Paragraph() | Note():
            return [_escaped(block.text)]
        case Bullets():
            return ["\n".join(f"- {_escaped(item)}" for item in block.items)]
    return []


def markdown(document: Document) -> str:
    """The first section in full, and what each of the others found."""
    first, *others = document.sections
    parts = [f"# {_escaped(document.title)}", " · ".join(map(_escaped, document.facts))]
    parts += [f"> {_escaped(notice.text)}" for notice in document.notices]
    parts += [_escaped(first.lead or ""), *(line for block in first.blocks for line in _lines(block))]
    for section in others:
        if section.lead:
            parts += [f"## {_escaped(section.title)}", _escaped(section.lead)]
    return "\n\n".join(filter(None, parts)) + "\n"


def headlines(document: Document) -> str:
    """The answer in a few lines, followed by a blank one."""
    first = document.sections[0]
    verdicts = [f"{block.badge}: {block.headline}" for block in first.blocks if isinstance(block, Verdict)]
    warnings = [notice.text for notice in document.notices if notice.tone == "warning"]
    lines = [*warnings, *(verdicts[:_MOST_HEADLINES] or [first.lead or ""])]
    text = "\n".join(map(_plain, filter(None, lines)))
    return f"{text}\n\n" if text else ""
