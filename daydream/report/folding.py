"""A long section, shortened to its first tables or charts. The rest stands folded under one line."""

from dataclasses import replace

from daydream.report.document import (
    Beside,
    Block,
    Details,
    Figure,
    Grid,
    GroupMeans,
    Heading,
    Lanes,
    Note,
    Section,
    Table,
    Tiles,
)

_LARGE = (Table, Figure, Grid, Lanes, GroupMeans, Tiles, Beside)


def shortened(section: Section | None, in_view: int) -> Section | None:
    """The section up to its ``in_view``-th large block. Notes are never folded."""
    if section is None:
        return None
    large = [index for index, block in enumerate(section.blocks) if isinstance(block, _LARGE)]
    if len(large) <= in_view:
        return section
    cut = large[in_view - 1] + 1
    rest = [block for block in section.blocks[cut:] if not isinstance(block, Note)]
    notes = [block for block in section.blocks[cut:] if isinstance(block, Note)]
    titles = [title for block in rest for title in _titles(block)]
    summary = f"More: {'; '.join(titles[:3])}{'; and others' if titles[3:] else ''}" if titles else "More"
    return replace(section, blocks=[*section.blocks[:cut], *notes, Details(summary, rest, printed=True)])


def _titles(block: Block) -> list[str]:
    if isinstance(block, Beside):
        return [title for inner in block.blocks for title in _titles(inner)]
    if isinstance(block, Heading):
        return [block.text]
    return (
        [block.title] if isinstance(block, Table | Figure | Grid | Lanes | GroupMeans) and block.title else []
    )
