"""A report as data: a document of sections, each a list of blocks.

Every text but a ``Markdown`` block's is plain text. It is escaped when it is rendered, in charts too,
so a block may hold whatever a user wrote. A block or a section shows itself when it is the value of a cell.
"""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from textwrap import dedent
from typing import Any, Literal

import polars as pl

from daydream.errors import DaydreamError
from daydream.report import plotly_json
from daydream.report.columns import Column as Column
from daydream.report.columns import Rows as Rows
from daydream.report.columns import check_columns, inferred_columns, showable
from daydream.support.wording import Format

Tone = Literal["neutral", "good", "bad", "warning"]


class Block:
    """Anything that a section can hold."""


@dataclass(frozen=True)
class Markdown(Block):
    """Formatted text. Raw HTML in it stays text, and images are never loaded.

    Args:
        text: CommonMark, with tables and strikethrough. A plain string in a section means the same.

    Example:
        >>> from daydream.report import Markdown
        >>> remark = Markdown("Reviews of **payments** cost the most.")
    """

    text: str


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
    """Text that is shown exactly as it is. Use it for text that comes from the evidence.

    Args:
        text: The text.
        quiet: Set it small and grey, for method and small print.

    Example:
        >>> from daydream.report import Paragraph
        >>> method = Paragraph("Means leave out runs whose cost is unknown.", quiet=True)
    """

    text: str
    quiet: bool = False


@dataclass(frozen=True)
class Note(Block):
    """Something the reader must not miss, set apart from the text.

    Args:
        text: The text.
        tone: ``neutral``, ``good``, ``bad`` or ``warning``.

    Example:
        >>> from daydream.report import Note
        >>> caution = Note("The last week holds only two days.", "warning")
    """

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
    by_repository: Sequence[tuple[str, str]] = ()
    """A repository and the verdict in it alone, which the page shows when it is filtered to that one."""
    doubt: str | None = field(default=None, kw_only=True)
    """A warning that a problem in the sources could change this conclusion."""
    plain: Sequence[str] = ()
    """Shorter sentences for the page, which then folds ``sentences`` into the ``workings``."""
    gist: str | None = None
    """The verdict, its cost, how sure it is and what to do next, for a section's lead."""


@dataclass(frozen=True)
class Tile:
    """One headline number, for ``Tiles``.

    Args:
        label: What the number is.
        value: The number, as it should be shown.
        detail: The count behind the value, and its interval.
        tone: ``neutral``, ``good``, ``bad`` or ``warning``.
        opens: The findings or runs behind the number. The tile then opens a list of them.

    Example:
        >>> from daydream.report import Tile
        >>> spend = Tile("Spend", "$12.40", "31 runs")
    """

    label: str
    value: str
    detail: str | None = None
    tone: Tone = "neutral"
    opens: Rows | None = None


@dataclass(frozen=True)
class Tiles(Block):
    """A row of headline numbers.

    Args:
        tiles: The numbers, from the left.

    Example:
        >>> from daydream.report import Tile, Tiles
        >>> numbers = Tiles([Tile("Spend", "$12.40", "31 runs"), Tile("Findings", "58")])
    """

    tiles: Sequence[Tile]


@dataclass(frozen=True, eq=False)
class Table(Block):
    """A Polars frame as a table. A bare frame in a section means ``Table(frame)``.

    Without ``columns``, every column is shown and its name decides how. A name that ends in ``_usd`` is
    dollars, in ``_s`` seconds, and in ``rate`` or ``share`` a percentage. ``x_low`` and ``x_high`` are shown
    under ``x`` as its interval, and ``x_n`` as its count. A ``run_id`` opens its run.

    Args:
        frame: The rows.
        columns: The columns to show, and how.
        title: A title above the table.
        caption: Small print under it.
        limit: Rows beyond this many are left out, with a notice.
        formats: Without ``columns``, the ``Column`` format of any column whose name does not tell it.
        hide_unknown: Leave out any column that has no value at all.
        opens: Without ``columns``, the ``Rows`` that the cells of some columns open, by the column's name.

    Example:
        >>> from daydream.report import Table
        >>> frame = pl.DataFrame({"model": ["large"], "mean_cost_usd": [0.42], "mean_cost_usd_n": [12]})
        >>> [(column.label, column.format) for column in Table(frame, title="Cost by model").columns]
        [('Model', 'text'), ('Mean cost', 'usd')]
    """

    frame: pl.DataFrame
    columns: Sequence[Column] = ()
    title: str | None = None
    caption: str | None = None
    limit: int = 300
    _: KW_ONLY
    formats: Mapping[str, Format] = field(default_factory=dict)
    hide_unknown: bool = False
    opens: Mapping[str, Rows] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.frame, pl.DataFrame | pl.LazyFrame):
            raise DaydreamError(f"A table shows a Polars frame, not {_kind(self.frame)}.")
        if not all(isinstance(column, Column) for column in self.columns):
            raise DaydreamError("A table's columns are Column objects; give a title as title=.")
        if isinstance(self.frame, pl.LazyFrame):
            object.__setattr__(self, "frame", self.frame.collect())
        if not self.columns:
            object.__setattr__(self, "frame", showable(self.frame))
            object.__setattr__(self, "columns", inferred_columns(self.frame, self.formats, self.opens))
        check_columns(self.frame, self.columns)
        if self.hide_unknown:
            object.__setattr__(
                self, "columns", [each for each in self.columns if self.frame[each.key].count()]
            )


@dataclass(frozen=True, eq=False)
class Figure(Block):
    """A chart. A bare plotly figure in a section means ``Figure(figure)``.

    A figure with plotly's default template takes the report's theme, in light and in dark. A point opens a
    run when its trace's ``ids`` are run ids. A map has no outlines or tiles, since the page makes no request.

    Args:
        spec: Any plotly figure. It may also be a plain dict of ``data`` and ``layout``, in which every text
            is shown as typed except ``hovertemplate`` and ``texttemplate``.
        title: A title above the chart. By default it is the figure's own.
        caption: Small print under it.
        height: Its height in pixels, where the figure does not set one.
        opens: For a chart with a row per label: the findings or runs that each row opens, from the top.

    Example:
        >>> import plotly.express as px
        >>> from daydream.report import Figure
        >>> Figure(px.bar(x=["small", "large"], y=[0.1, 0.4], title="Cost"), caption="In dollars.").title
        'Cost'
    """

    spec: Any
    title: str = ""
    caption: str | None = None
    height: int = 320
    opens: Sequence[Rows] = ()

    def __post_init__(self) -> None:
        if plotly_json.is_figure(self.spec):
            spec = plotly_json.spec_of(self.spec)
            own_title = spec["layout"].pop("title", {})
            spec["layout"].pop("width", None)  # the page decides it
            if spec["layout"].get("margin") == {"t": 60}:  # the room that plotly express leaves for a title
                del spec["layout"]["margin"]
            object.__setattr__(self, "spec", spec)
            object.__setattr__(self, "title", self.title or _without_markup(own_title.get("text", "")))
            subtitle = _without_markup(own_title.get("subtitle", {}).get("text", ""))
            object.__setattr__(self, "caption", self.caption or subtitle or None)
            object.__setattr__(self, "height", spec["layout"].get("height", self.height))
        elif not isinstance(self.spec, Mapping) or "data" not in self.spec:
            raise DaydreamError(f"A figure is a plotly figure, not {_kind(self.spec)}.")


def _without_markup(text: str) -> str:
    return html.unescape(re.sub(r"</?(?:b|i|sub|sup)>", "", text).replace("<br>", " "))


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


class _Container(Block):
    """A block that holds others, and so also takes frames, plotly figures and Markdown."""

    blocks: Sequence[Block]

    def __post_init__(self) -> None:
        object.__setattr__(self, "blocks", as_blocks(self.blocks))


@dataclass(frozen=True)
class Details(_Container):
    """Content that stays folded until the reader opens it.

    Args:
        summary: The line that the reader sees while it is folded.
        blocks: Whatever a ``Section`` can hold.
        printed: Unfold it when the page is printed.

    Example:
        >>> from daydream.report import Details
        >>> folded = Details("Every model", [pl.DataFrame({"model": ["small", "large"]})])
    """

    summary: str
    blocks: Sequence[Any]
    printed: bool = False


@dataclass(frozen=True)
class Beside(_Container):
    """Two things side by side, or one above the other on a narrow screen.

    Args:
        blocks: Whatever a ``Section`` can hold.

    Example:
        >>> from daydream.report import Beside
        >>> pair = Beside([pl.DataFrame({"model": ["small"]}), "The *small* model did every review."])
    """

    blocks: Sequence[Any]


@dataclass(frozen=True)
class Section(_Container):
    """A part of the report, listed in its contents.

    Args:
        key: Its anchor in the page. A section replaces an earlier one with the same key.
        title: Its heading.
        blocks: Polars frames, plotly figures, Markdown strings and blocks, in order. ``None`` is skipped,
            and anything else raises ``DaydreamError``.
        lead: What it found, in a sentence or two. The Markdown summary repeats it.

    Example:
        >>> from daydream.report import Section
        >>> section = Section("models", "Models", ["Runs by **model**:", pl.DataFrame({"runs": [3]})])
        >>> [type(block).__name__ for block in section.blocks]
        ['Markdown', 'Table']
    """

    key: str
    title: str
    blocks: Sequence[Any]
    lead: str | None = None


@dataclass(frozen=True)
class Document:
    """A whole report. ``facts`` and ``notices`` stand under its title."""

    title: str
    facts: Sequence[str]
    notices: Sequence[Note]
    sections: Sequence[Section]
    footer: str
    command: str | None = None
    """What makes this report again. Under a filter the page offers it, with ``--where``."""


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


def as_blocks(content: Any) -> list[Block]:
    """One thing or a list of things that a section can hold, as blocks."""
    items = content if isinstance(content, list | tuple | Iterator) else [content]
    blocks = [_as_block(item) for item in items if item is not None]
    return [block for block in blocks if not isinstance(block, Beside) or block.blocks]


def _as_block(item: Any) -> Block:
    if isinstance(item, Section):
        raise DaydreamError(f"The section {item.title!r} is inside another; add it to the report itself.")
    if isinstance(item, Markdown | Paragraph | Note) and not isinstance(item.text, str):
        raise DaydreamError(f"A {type(item).__name__} holds a string, not {_kind(item.text)}.")
    if isinstance(item, Block):
        return item
    if isinstance(item, str):
        return Markdown(dedent(item))
    if isinstance(item, pl.DataFrame | pl.LazyFrame):
        return Table(item.lazy().collect())
    if plotly_json.is_figure(item):
        return Figure(item)
    raise DaydreamError(
        "A section holds Polars frames, plotly figures, Markdown strings and the blocks of daydream.report, "
        f"not {_kind(item)}."
    )


def _kind(value: object) -> str:
    """A wrong value's type, with the way to convert it where there is a usual one."""
    name = f"{type(value).__module__.partition('.')[0]}.{type(value).__name__}".removeprefix("builtins.")
    remedies = {"pandas.DataFrame": "polars.from_pandas", "polars.Series": "its to_frame method"}
    return f"{name}; convert it with {remedies[name]}" if name in remedies else name
