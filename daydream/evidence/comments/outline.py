"""A Markdown text as a tree of sections, each with its paragraphs, list items and table rows."""

import re
from dataclasses import dataclass, field
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")
_FOLD_LEVEL, _BOLD_LEVEL = 7, 8
"""A folded block's label and a bold line serve as headings, below all true ones."""
_BOLD_LINE = re.compile(r"[^\w\n*]{0,6}\*\*([^*\n]{1,200})\*\*([^\n]{0,120})")
_FOLD = "\u2063"
"""Marks the label of a folded block, and alone its end, while the text is parsed."""


@dataclass(frozen=True)
class Block:
    kind: Literal["paragraph", "item", "row"]
    text: str
    cells: dict[str, str] = field(default_factory=dict)
    """A row's cells, by their column's heading in lower case."""


@dataclass
class Section:
    heading: str
    level: int
    blocks: list[Block] = field(default_factory=list)
    parts: list["Section"] = field(default_factory=list)

    @property
    def text(self) -> str:
        """All that stands under the heading."""
        own = [f"- {block.text}" if block.kind == "item" else block.text for block in self.blocks]
        return "\n\n".join([*own, *(f"**{part.heading}**\n\n{part.text}".strip() for part in self.parts)])


def _source(node: SyntaxTreeNode, lines: list[str]) -> str:
    return "\n".join(lines[slice(*node.map)]).strip() if node.map else ""


def _blocks(node: SyntaxTreeNode, lines: list[str]) -> list[Block]:
    if node.type.endswith("_list"):
        items = (re.sub(r"\A(?:[-*+]|\d+[.)])\s+", "", _source(item, lines)) for item in node.children)
        return [Block("item", re.sub(r"(?m)^ {2,3}", "", item)) for item in items]
    if node.type == "table":
        rows = [
            [cell.children[0].content for cell in row.children]
            for part in node.children
            for row in part.children
        ]
        names = [" ".join(re.findall(r"[\w#]+", name.lower())) for name in rows[0]]
        return [Block("row", " | ".join(row), dict(zip(names, row, strict=True))) for row in rows[1:]]
    return [] if node.type == "hr" else [Block("paragraph", _source(node, lines))]


def outline(text: str) -> Section:
    text = re.sub(r"<summary>([^\n]{0,400}?)</summary>", rf"\n\n{_FOLD}\1\n\n", text.replace(_FOLD, ""))
    text = re.sub(r"<details(?: open)?>", "", text).replace("</details>", f"\n\n{_FOLD}\n\n")
    text = re.sub(r"<h([1-6])>([^\n]{0,400}?)</h\1>", lambda tag: f"\n{'#' * int(tag[1])} {tag[2]}\n", text)
    lines, path = text.split("\n"), [Section("", 0)]

    def leave(level: int) -> None:
        while path[-1].level >= level:
            path.pop()

    def enter(heading: str, level: int) -> None:
        leave(level)
        path[-1].parts.append(Section(heading.strip(), level))
        path.append(path[-1].parts[-1])

    for node in SyntaxTreeNode(_MARKDOWN.parse(text)).children:
        first, _, rest = _source(node, lines).partition("\n")
        bold = _BOLD_LINE.fullmatch(first) if node.type == "paragraph" else None
        if node.type == "heading":
            enter(node.children[0].content, int(node.tag[1]))
        elif first == _FOLD:
            leave(_FOLD_LEVEL)
        elif first.startswith(_FOLD):
            enter(first[1:], _FOLD_LEVEL)
        elif bold and re.fullmatch(r"[\s:]*(?:[-–—(`\[\x03].*)?", bold[2]):
            # A numbered line is an entry in the list that an unnumbered one heads.
            enter(first.replace("**", ""), _BOLD_LEVEL + bold[1][0].isdigit())
            path[-1].blocks += [Block("paragraph", rest)] if rest else []
        else:
            path[-1].blocks += _blocks(node, lines)
    return path[0]
