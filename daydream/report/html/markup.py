"""Blocks as HTML: the templates, and the cells that they lay out."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import jinja2
import polars as pl
from markupsafe import Markup, escape

from daydream.report import palette
from daydream.report.document import (
    Column,
    FindingList,
    Grid,
    GroupMeans,
    Lanes,
    RunList,
    Section,
    Table,
    walk,
)
from daydream.report.html import markdown
from daydream.report.html.row_sets import RowSets
from daydream.support.paths import bundled
from daydream.support.wording import TEXT_FORMATS, formatted, span

LONGEST_CELL = 600
_SHORT_TEXT = 24
_NAME_FORMATS = ("text", "prose", "code")
_ASIDE = re.compile(r"(?<= )\((?:[+−$\d]|F1 |rule-based)[^()]*\)")
_COMMAND = re.compile(r"`((?:daydream |--)[^`]+)`")
_SIGNED = re.compile(r"[+−]\$[\d.,]+")


class Cell(NamedTuple):
    text: str
    style: str
    under: str
    flag: str | None
    run: str | None
    bar: float | None
    opens: int | None


class Matrix(NamedTuple):
    columns: list[str]
    rows: list[tuple[str, list[dict[str, Any] | None]]]
    total: int


def asset(name: str) -> str:
    return (bundled("report_templates") / name).read_text(encoding="utf-8")


def colours(selector: str, dark: bool) -> str:
    """A CSS rule that gives every colour role its value in one theme."""
    values = "".join(f"--{role}:{pair[dark]};" for role, pair in palette.COLOURS.items())
    return f"{selector}{{color-scheme:{'dark' if dark else 'light'};{values}}}"


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(bundled("report_templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
    )
    environment.filters["asides"] = _asides
    environment.filters["commands"] = _commands
    environment.filters["markdown"] = markdown.to_html
    environment.filters["count"] = "{:,}".format
    environment.globals.update(
        alignment=_alignment,
        table_rows=_table_rows,
        grid_rows=_grid_rows,
        name_column=_name_column,
        is_live=lambda section: _holds(section, (Lanes, GroupMeans, RunList, FindingList)),
    )
    return environment


def _commands(text: str) -> Markup:
    """Set the commands that a sentence names as code."""
    # A plain string: on Python 3.11 a pattern joins the pieces with Markup.join, which escapes the tags.
    return Markup(_COMMAND.sub(r"<code>\1</code>", str(escape(text))))


def _asides(text: str) -> Markup:
    """Set a sentence's brackets back, so that it can be read without its figures, and keep signs on them."""
    aside = _ASIDE.sub(r'<span class="aside">\g<0></span>', str(_commands(text)))
    return Markup(_SIGNED.sub(r'<span class="signed">\g<0></span>', aside))


def _holds(section: Section, kinds: tuple[type, ...]) -> bool:
    return any(isinstance(block, kinds) for block in walk(section.blocks))


def _alignment(column: Column) -> str:
    return column.format if column.format in TEXT_FORMATS else "numeric"


def _name_column(table: Table) -> int:
    """The column that names the rows. It stays in view when a wide table scrolls."""
    texts = (index for index, column in enumerate(table.columns[:2]) if column.format in _NAME_FORMATS)
    return next(texts, 0)


def _table_rows(table: Table, row_sets: RowSets | None) -> list[list[Cell]]:
    frame = table.frame.head(table.limit)
    scales = {
        column.key: 1 if column.format in ("percent", "ratio") else frame.select(pl.max(column.key)).item()
        for column in table.columns
        if column.bar
    }

    def opens(column: Column, row: Mapping[str, Any]) -> int | None:
        if row_sets is None or column.opens is None or row[column.key] is None:
            return None
        naming = table.columns[_name_column(table)]
        name = formatted(row[naming.key], naming.format, "unknown")
        return row_sets.number(column.opens, name if column is naming else f"{name}: {column.label}", row)

    return [
        [_cell(column, row, scales.get(column.key), opens(column, row)) for column in table.columns]
        for row in frame.iter_rows(named=True)
    ]


def _cell(column: Column, row: Mapping[str, Any], scale: float | None, opens: int | None) -> Cell:
    def extra(name: str | None) -> Any:
        return row[name] if name else None

    value, count = row[column.key], extra(column.count)
    text = formatted(value, column.format, column.missing)
    limits = column.interval and span(row[column.interval[0]], row[column.interval[1]], column.format)
    under = [limits, None if count is None else f"n = {count:,.0f}", extra(column.note)]
    styles = [_alignment(column), "missing" if value is None else extra(column.tone)]
    if column.format == "text" and len(text) > _SHORT_TEXT:
        styles.append("long")
    return Cell(
        text=text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}…",
        style=" ".join(filter(None, styles)),
        under=" · ".join(filter(None, under)),
        flag=extra(column.flag),
        run=extra(column.run),
        bar=round(100 * min(max(value / scale, 0), 1), 1) if scale and value is not None else None,
        opens=opens,
    )


def _grid_rows(grid: Grid) -> Matrix:
    optional = ("text", "hint", "run_id", "row_label")
    cells = grid.cells.with_columns(
        *(pl.lit(None, pl.String).alias(name) for name in optional if name not in grid.cells.columns),
        pl.col("row", "column").cast(pl.String).fill_null("unknown"),
        pl.col("value").cast(pl.Float64).fill_nan(None),
    )
    columns = cells["column"].unique(maintain_order=True).to_list()
    heads = cells.unique("row", keep="first", maintain_order=True)
    shown = heads.head(grid.limit)
    found = {
        (cell["row"], cell["column"]): cell for cell in cells.join(shown, on="row", how="semi").to_dicts()
    }
    rows = [
        (label or row, [found.get((row, column)) for column in columns])
        for row, label in shown.select("row", "row_label").rows()
    ]
    return Matrix(columns, rows, heads.height)
