"""A report as data: a document of sections, each a list of blocks.

Every text is plain text. It is escaped when it is rendered, in charts too, so a block may hold whatever a
user wrote. A block or a section shows itself when it is the value of a notebook cell.
"""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import polars as pl

from daydream.support.wording import Format

Tone = Literal["neutral", "good", "bad", "warning"]


class Block:
    """Anything that a section can hold."""

    def _ipython_display_(self) -> None:
        from daydream.report.jupyter import show

        show(self)


@dataclass(frozen=True, eq=False)
class Rows:
    """The findings or runs behind a number, which the page lists when the reader chooses that number.

    Args:
        frame: A row for each thing counted. With ``run_id`` and ``finding_id`` they are findings, and with
            ``run_id`` and ``gold_id`` they are gold entries. With ``run_id`` alone they are runs, and with
            ``case_id`` alone they are every run on those cases.
        by: For a table's column: the columns that ``frame`` shares with the table's own frame. Each cell then
            opens the rows that agree with its table row in all of them.
        title: The list's heading. By default it is made from the labels around the number.

    Example:
        >>> findings = pl.DataFrame({"run_id": ["r1"], "finding_id": ["1"], "severity": ["high"]})
        >>> counts = findings.group_by("severity").len()
        >>> count = Column("len", "Findings", "count", opens=Rows(findings, by=["severity"]))
        >>> table = Table(counts, [Column("severity", "Severity"), count])
    """

    frame: pl.DataFrame
    by: Sequence[str] = ()
    title: str | None = None


@dataclass(frozen=True)
class Link(Block):
    """A line of text, such as "See the 12 findings", that opens the rows behind it."""

    text: str
    opens: Rows


@dataclass(frozen=True)
class Heading(Block):
    text: str


@dataclass(frozen=True)
class Paragraph(Block):
    text: str
    quiet: bool = False
    """Small and grey, for method and small print."""


@dataclass(frozen=True)
class Note(Block):
    """Something the reader must not miss, set apart from the text."""

    text: str
    tone: Tone = "neutral"


@dataclass(frozen=True)
class Bullets(Block):
    items: Sequence[str]


@dataclass(frozen=True)
class Code(Block):
    text: str


@dataclass(frozen=True)
class Verdict(Block):
    """A conclusion: a short badge such as "Better", its headline, and the sentences behind it."""

    badge: str
    headline: str
    sentences: Sequence[str] = ()
    tone: Tone = "neutral"
    context: str | None = None
    """What it is about, such as a date and the sizes of both sides."""
    chart: "Figure | None" = None
    workings: "Details | None" = None


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    detail: str | None = None
    """The count behind the value, and its interval."""
    tone: Tone = "neutral"
    opens: Rows | None = None


@dataclass(frozen=True)
class Tiles(Block):
    tiles: Sequence[Tile]


@dataclass(frozen=True)
class Column:
    """How to show the frame's column ``key``. The other names are further columns of the same frame."""

    key: str
    label: str
    format: Format = "text"
    _: KW_ONLY
    interval: tuple[str, str] | None = None
    """The low and high limits, shown under the value."""
    count: str | None = None
    """The number of observations, shown under the value."""
    note: str | None = None
    """A short text, shown under the value."""
    flag: str | None = None
    """A warning of a word or two, shown beside the value where it is not null."""
    tone: str | None = None
    """A ``Tone`` for each row."""
    run: str | None = None
    """A run id: the cell then opens that run."""
    opens: Rows | None = None
    """The findings or runs that the cell counts: it then opens a list of them."""
    bar: bool = False
    """Draw a bar for the value, scaled to 1 for ratios and otherwise to the column's largest."""
    missing: str = "n/a"


@dataclass(frozen=True, eq=False)
class Table(Block):
    frame: pl.DataFrame
    columns: Sequence[Column]
    title: str | None = None
    caption: str | None = None
    limit: int = 300
    """Rows beyond this are left out, with a notice."""


@dataclass(frozen=True, eq=False)
class Figure(Block):
    """A plotly figure as a plain dict of ``data`` and ``layout``. See ``figures`` for the usual ones.

    Colours are the tokens of ``palette``, so that they follow the theme. Every string is shown as typed
    (a newline breaks the line), except ``hovertemplate`` and ``texttemplate``, which must never be built
    from a user's text. A point opens a run when its trace has a list ``ids`` of run ids.
    """

    spec: Mapping[str, Any]
    title: str
    caption: str | None = None
    height: int = 320
    opens: Sequence[Rows] = ()
    """For a chart with a row per label, such as ``figures.bars``: what each row opens, from the top."""


@dataclass(frozen=True, eq=False)
class Grid(Block):
    """A matrix of small cells, such as reviewers against gold, or arms against tasks.

    ``cells`` has the columns ``row``, ``column`` and ``value`` (0 to 1, the depth of the colour; null draws
    an empty cell), and optionally ``text`` (a few characters), ``hint`` and ``run_id``. Rows and columns
    come in their order of first appearance. ``row_label`` gives a row's text when ``row`` is only a key.
    """

    cells: pl.DataFrame
    title: str
    caption: str | None = None
    corner: str = ""
    limit: int = 300
    opens: Rows | None = None
    """What a cell without a ``run_id`` opens. Its ``by`` names columns of ``cells``."""


@dataclass(frozen=True, eq=False)
class Lane:
    """One measure over time. ``values`` has ``run_id`` and ``value``; a run without a value is a gap."""

    label: str
    values: pl.DataFrame
    format: Format = "score"
    """``score`` is drawn from 0 to 10, ``percent`` and ``ratio`` from 0 to 1, others from 0 up."""
    hint: str | None = None


@dataclass(frozen=True, eq=False)
class Lanes(Block):
    """A dot per run and a trend in each lane, under the report's markers. They follow the filters."""

    lanes: Sequence[Lane]
    title: str | None = None
    caption: str | None = None


@dataclass(frozen=True, eq=False)
class GroupMeans(Block):
    """The mean and count of each lane in groups of runs, such as eras. They follow the filters.

    ``members`` has ``run_id`` and ``group``. ``groups`` has a row for each ``group``, in order; its other
    columns are texts that are shown under their names. A group of fewer than ``small`` cases is flagged.
    """

    lanes: Sequence[Lane]
    members: pl.DataFrame
    groups: pl.DataFrame
    small: int
    title: str
    caption: str | None = None


@dataclass(frozen=True)
class RunList(Block):
    """Every run of the document, searchable and sortable, with its value in these lanes."""

    lanes: Sequence[Lane] = ()


@dataclass(frozen=True)
class FindingList(Block):
    """Every finding and missed gold entry of the document, to search, sort, filter and save."""


@dataclass(frozen=True)
class Details(Block):
    """Blocks that stay folded until the reader opens them."""

    summary: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Beside(Block):
    """Two blocks side by side, or one above the other on a narrow screen."""

    blocks: Sequence[Block]


@dataclass(frozen=True)
class Section(Block):
    """A part of the report. ``key`` is its anchor, and ``lead`` says what it found in a sentence or two."""

    key: str
    title: str
    blocks: Sequence[Block]
    lead: str | None = None


@dataclass(frozen=True)
class Document:
    """A whole report. ``facts`` and ``notices`` stand under its title."""

    title: str
    facts: Sequence[str]
    notices: Sequence[Note]
    sections: Sequence[Section]
    footer: str


def walk(blocks: Sequence[Block], folded: bool = True) -> list[Block]:
    """These blocks and those inside them, in reading order. Without ``folded``, not a verdict's workings."""
    found = []
    for block in blocks:
        found.append(block)
        if isinstance(block, Section | Details | Beside):
            found += walk(block.blocks, folded)
        elif isinstance(block, Verdict) and folded:
            found += walk([part for part in (block.chart, block.workings) if part])
    return found
