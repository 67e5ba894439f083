"""Blocks as the output of a notebook cell."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import polars as pl

from daydream.report import figures, palette, plotly_json
from daydream.report.document import (
    Beside,
    Block,
    Column,
    Details,
    Figure,
    FindingList,
    GroupMeans,
    Lanes,
    Paragraph,
    RunList,
    Section,
    Table,
    Verdict,
    walk,
)
from daydream.report.html import markup
from daydream.report.lane_chart import lane_chart


def kernel() -> Any:
    """The IPython shell that this code runs in, if any."""
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def register() -> None:
    """Have a block show itself when it is the value of a cell."""
    if shell := kernel():
        shell.display_formatter.ipython_display_formatter.for_type(Block, show)


def show(block: Block, runs: pl.DataFrame | None = None, strips: Sequence[dict[str, Any]] = ()) -> None:
    """Display a block. With ``runs`` and ``strips``, lanes are drawn over time and under their markers."""
    publish = sys.modules["IPython.display"].publish_display_data
    for are_figures, blocks in groupby(_flat(block, runs, strips), lambda each: isinstance(each, Figure)):
        if not are_figures:
            publish({"text/html": _html(list(blocks)), "text/plain": "Part of a Daydream report"})
            continue
        for figure in blocks:
            assert isinstance(figure, Figure)
            spec = plotly_json.in_light(figures.prepared(figure))
            spec["layout"]["paper_bgcolor"] = palette.COLOURS["paper"][0]
            publish({"text/html": _html([Paragraph(figure.title)]), "text/plain": figure.title})
            publish({"application/vnd.plotly.v1+json": spec, "text/plain": f"Chart: {figure.title}"})
            if figure.caption:
                publish({"text/html": _html([Paragraph(figure.caption, quiet=True)]), "text/plain": ""})


def _flat(block: Block, runs: pl.DataFrame | None, strips: Sequence[dict[str, Any]]) -> list[Block]:
    """The block as blocks that need none of the page's scripts."""
    match block:
        case Lanes() if runs is None:
            return [Paragraph("These lanes are drawn over time once they are added to a report.", quiet=True)]
        case Lanes():
            assert runs is not None
            return [lane_chart(block.lanes, runs, strips, block.title or "Over time")]
        case GroupMeans():
            return [_means_table(block)]
        case Verdict():
            workings = _flat(block.workings, runs, strips) if block.workings else []
            return [
                replace(block, chart=None, workings=None),
                *([block.chart] if block.chart else []),
                *workings,
            ]
        case FindingList():
            return [Paragraph("The report lists every finding, to search, filter and save.", quiet=True)]
        case RunList():
            return [Paragraph("The report lists every run, and opens each to its findings.", quiet=True)]
        case Section() | Details() | Beside():
            inner = [part for child in block.blocks for part in _flat(child, runs, strips)]
            if isinstance(block, Section):
                return [replace(block, blocks=()), *inner]
            return (
                inner
                if any(isinstance(part, Figure) for part in walk(inner))
                else [replace(block, blocks=inner)]
            )
    return [block]


def _html(blocks: list[Block]) -> str:
    macros: Any = markup.templates().get_template("blocks.html").make_module({"page": None})
    body = "".join(
        (macros.section if isinstance(block, Section) else macros.block)(block) for block in blocks
    )
    styles = markup.colours(".daydream", dark=False) + markup.asset("styles/blocks.css")
    # The two classes keep a notebook's MathJax from reading "$1 to $2" as a formula.
    classes = "daydream tex2jax_ignore mathjax_ignore"
    return f'<style>{styles}</style><div class="{classes}" style="padding:1px 12px">{body}</div>'


def _means_table(block: GroupMeans) -> Table:
    frame = block.groups
    columns = [Column(name, name) for name in frame.drop("group").columns]
    for index, lane in enumerate(block.lanes):
        mean, count = f"mean{index}", f"count{index}"
        means = (
            block.members.join(lane.values, on="run_id")
            .group_by("group")
            .agg(pl.mean("value").alias(mean), pl.count("value").alias(count))
        )
        frame = frame.join(means, on="group", how="left", maintain_order="left", nulls_equal=True)
        columns.append(Column(mean, lane.label, lane.format, count=count))
    return Table(frame, columns, block.title, block.caption)
