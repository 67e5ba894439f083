"""Measures over time as a plotly chart, for notebooks. The page draws its own lanes, which follow filters."""

import textwrap
from collections.abc import Sequence
from typing import Any

import polars as pl

from daydream.analysis.history.trend import trend
from daydream.report import figures, palette
from daydream.report.document import Figure, Lane

_LANE_HEIGHT = 100
_STRIP_HEIGHT = 18
_LABEL_WIDTH = 14
_LEAST_REACH = 0.04
"""The trend looks at least this share of the whole period to either side."""


def lane_chart(
    lanes: Sequence[Lane], runs: pl.DataFrame, strips: Sequence[dict[str, Any]], title: str
) -> Figure:
    """A dot per dated run and a trend in each lane, under the markers of ``strips``."""
    dated = runs.select("run_id", "started_at").drop_nulls()
    changes = sorted(mark["at"] for strip in strips for mark in strip["markers"] if mark["change"])
    data: list[dict[str, Any]] = []
    layout = _markers(strips) | {
        "showlegend": False,
        "xaxis": {"type": "date", "anchor": _axis(len(lanes) - 1)},
    }
    share = 1 / len(lanes)
    for index, lane in enumerate(lanes):
        points = (
            lane.values.select("run_id", "value").drop_nulls().join(dated, on="run_id").sort("started_at")
        )
        data += [
            trace | {"type": "scatter", "yaxis": _axis(index)} for trace in _traces(lane, points, changes)
        ]
        layout[_axis(index).replace("y", "yaxis")] = {
            **figures.axis(textwrap.fill(lane.label, _LABEL_WIDTH, break_long_words=False), lane.format),
            "domain": [max(1 - (index + 0.85) * share, 0), 1 - index * share],
            **({"range": [-0.5, 10.5]} if lane.format == "score" else {"rangemode": "tozero"}),
        }
    height = _LANE_HEIGHT * max(len(lanes), 2) + _STRIP_HEIGHT * len(strips) + 60
    return Figure({"data": data, "layout": layout}, title, None, height)


def _axis(index: int) -> str:
    return f"y{index + 1}" if index else "y"


def _traces(lane: Lane, points: pl.DataFrame, changes: list[float]) -> list[dict[str, Any]]:
    seconds = points["started_at"].dt.epoch("s").cast(pl.Float64).to_numpy()
    period = seconds[-1] - seconds[0] if len(seconds) else 0
    at, means = trend(
        seconds, points["value"].cast(pl.Float64).to_numpy(), changes, period * _LEAST_REACH or 1
    )
    dots = {
        "name": lane.label,
        "mode": "markers",
        "x": points["started_at"].dt.replace_time_zone(None),
        "y": points["value"],
        "ids": points["run_id"],
        "hovertext": points["run_id"],
        "marker": {"color": palette.ACCENT, "opacity": 0.4, "size": 5},
    }
    line = {
        "name": f"{lane.label}, trend",
        "mode": "lines",
        "x": _moments(at),
        "y": means,
        "line": {"color": palette.INK, "width": 1.5},
        "hoverinfo": "skip",
    }
    return [dots, line]


def _moments(seconds: Any) -> pl.Series:
    """Times without a zone, because plotly would show a number of seconds in the reader's own."""
    return pl.from_epoch(pl.Series(seconds, dtype=pl.Float64).cast(pl.Int64), "s")


def _markers(strips: Sequence[dict[str, Any]]) -> dict[str, Any]:
    above = {"yref": "paper", "y": 1, "xanchor": "left", "yanchor": "bottom", "showarrow": False}
    upright = {"type": "line", "yref": "paper", "y0": 0, "y1": 1}
    dotted = {"dash": "dot", "width": 1, "color": palette.MUTED}
    labels, lines = [], []
    for row, strip in enumerate(strips):
        for mark in strip["markers"]:
            at = _moments([mark["at"]])[0]
            text = f"{strip['heading']} {mark['text']}"
            labels.append({**above, "x": at, "yshift": _STRIP_HEIGHT * row, "text": text})
            if mark["change"]:
                lines.append({**upright, "x0": at, "x1": at, "line": dotted})
    return {"annotations": labels, "shapes": lines, "margin": {"t": _STRIP_HEIGHT * len(strips) + 28}}
