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

_LANE_HEIGHT = 90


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
        case Lanes():
            return [_lanes_figure(block, runs, strips)]
        case GroupMeans():
            return [_means_table(block)]
        case Verdict():
            workings = [block.workings] if block.workings else []
            return [
                replace(block, chart=None, workings=None),
                *([block.chart] if block.chart else []),
                *workings,
            ]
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


def _lanes_figure(block: Lanes, runs: pl.DataFrame | None, strips: Sequence[dict[str, Any]]) -> Figure:
    data: list[dict[str, Any]] = []
    layout: dict[str, Any] = {"showlegend": False, "margin": {"t": 18 * len(strips) + 10}}
    share = 1 / len(block.lanes)
    for index, lane in enumerate(block.lanes):
        points = lane.values.drop_nulls("value").with_row_index("x")
        if runs is not None:
            points = points.drop("x").join(runs.select("run_id", x="started_at"), on="run_id").sort("x")
        trend = points["value"].rolling_mean(max(points.height // 12, 5), min_samples=3, center=True)
        shared = {"type": "scatter", "x": points["x"], "yaxis": f"y{index + 1}"}
        dots = {"color": palette.ACCENT, "opacity": 0.4, "size": 4}
        data += [
            {**shared, "y": points["value"], "mode": "markers", "marker": dots, "name": lane.label},
            {**shared, "y": trend, "mode": "lines", "line": {"color": palette.INK}, "hoverinfo": "skip"},
        ]
        layout[f"yaxis{index + 1 if index else ''}"] = {
            **figures.axis(lane.label.replace(" ", "\n", 1), lane.format),
            "domain": [max(1 - (index + 0.85) * share, 0), 1 - index * share],
            **({"range": [-0.5, 10.5]} if lane.format == "score" else {}),
        }
    marks = [(row, strip["label"], mark) for row, strip in enumerate(strips) for mark in strip["markers"]]
    place = {"yref": "paper", "y": 1, "xanchor": "left", "yanchor": "bottom", "showarrow": False}
    line = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"dash": "dot", "width": 1}}
    layout["annotations"] = [
        {**place, "x": mark["at"] * 1000, "yshift": 18 * row, "text": f"{label} {mark['text']}"}
        for row, label, mark in marks
    ]
    layout["shapes"] = [
        {**line, "x0": mark["at"] * 1000, "x1": mark["at"] * 1000} for _, _, mark in marks if mark["change"]
    ]
    layout["xaxis"] = {"anchor": f"y{len(block.lanes)}"}
    height = _LANE_HEIGHT * len(block.lanes) + 100
    return Figure({"data": data, "layout": layout}, block.title or "Over time", None, height)
