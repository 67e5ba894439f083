"""The usual charts, as plotly specifications, and the preparing of any specification for display."""

import math
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import polars as pl

from daydream.report import palette
from daydream.report.document import Figure
from daydream.report.plotly_json import SafeSpec, in_light
from daydream.support.wording import Format, formatted, span

_TICKS: dict[str, dict[str, str]] = {
    "percent": {"tickformat": ".0%"},
    "usd": {"tickprefix": "$"},
    "seconds": {"ticksuffix": " s"},
}
_HOVER = {"hovertemplate": "%{hovertext}<extra></extra>"}
_TEMPLATES = ("hovertemplate", "texttemplate")
ROW_HEIGHT = 26


def axis(title: str | None, style: Format, **more: Any) -> dict[str, Any]:
    return {"title": {"text": title or ""}, **_TICKS.get(style, {}), **more}


def rows_axis(labels: Sequence[str]) -> dict[str, Any]:
    """A vertical axis with a row per label. Rows are numbered, because two labels may be equal."""
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": ["unknown" if label is None else str(label) for label in labels],
        "range": [len(labels) - 0.5, -0.5],
        "showgrid": False,
        "zeroline": False,
        "tickfont": {"color": palette.INK},
    }


def intervals(
    frame: pl.DataFrame,
    title: str,
    *,
    style: Format = "number",
    axis_title: str | None = None,
    caption: str | None = None,
    reference: float | None = None,
    row_height: int = ROW_HEIGHT,
) -> Figure:
    """A row for each estimate: a dot on its interval, with the figures written at the right.

    The frame has ``label``, ``value``, ``low`` and ``high``, and optionally ``tone`` and ``detail`` (the
    count, shown on hovering) and ``text`` (in place of the figures).
    ``reference`` draws a line, such as 0 for differences.
    """
    rows = list(enumerate(frame.iter_rows(named=True)))
    data: list[dict[str, Any]] = []
    for tone in dict.fromkeys(row.get("tone") for _, row in rows):
        own = [(place, row) for place, row in rows if row.get("tone") == tone]
        colour = palette.TONES.get(tone or "", palette.ACCENT)
        data += [
            {
                "type": "scatter",
                "mode": "lines",
                "x": [end for _, row in own for end in (row["low"], row["high"], None)],
                "y": [end for place, _ in own for end in (place, place, None)],
                "line": {"color": colour, "width": 2.5},
                "hoverinfo": "skip",
            },
            {
                "type": "scatter",
                "mode": "markers",
                "x": [row["value"] for _, row in own],
                "y": [place for place, _ in own],
                "cliponaxis": False,
                "marker": {
                    "size": 10,
                    "color": palette.PAPER if tone == "neutral" else colour,
                    "line": {"color": colour, "width": 2},
                },
                "hovertext": [
                    "\n".join(filter(None, [row["label"], _estimate(row, style), row.get("detail")]))
                    for _, row in own
                ],
                **_HOVER,
            },
        ]
    figures = {**rows_axis([_estimate(row, style) for _, row in rows]), "tickfont": {"color": palette.MUTED}}
    layout = {
        "showlegend": False,
        "xaxis": axis(axis_title, style, zeroline=False, range=_padded(frame, reference)),
        "yaxis": rows_axis(frame["label"].to_list()),
        # Plotly draws an axis only when a trace uses it, hence the empty trace below.
        "yaxis2": {**figures, "overlaying": "y", "side": "right"},
        "shapes": [] if reference is None else [_upright(reference)],
    }
    data.append({"type": "scatter", "x": [None], "y": [0], "yaxis": "y2", "hoverinfo": "skip"})
    return Figure(
        {"data": data, "layout": layout},
        title,
        caption,
        row_height * max(len(rows), 3) + (60 if axis_title else 40),
    )


def _padded(frame: pl.DataFrame, reference: float | None) -> list[float] | None:
    ends = [
        end for row in frame["value", "low", "high"].rows() for end in (*row, reference) if end is not None
    ]
    if not ends:
        return None
    margin = (max(ends) - min(ends) or 1) * 0.04
    return [min(ends) - margin, max(ends) + margin]


def _estimate(row: Mapping[str, Any], style: Format) -> str:
    if "text" in row:
        return str(row["text"])
    limits = span(row["low"], row["high"], style)
    return formatted(row["value"], style) + (f"  ({limits})" if limits else "")


def _upright(place: float) -> dict[str, Any]:
    ends = {"x0": place, "x1": place, "y0": 0, "y1": 1, "yref": "paper"}
    return {"type": "line", **ends, "layer": "between", "line": {"color": palette.MUTED, "width": 1}}


def bars(
    frame: pl.DataFrame,
    title: str,
    *,
    style: Format = "number",
    axis_title: str | None = None,
    caption: str | None = None,
) -> Figure:
    """Horizontal bars from ``label`` and ``value``; stacked by ``group``, with ``detail`` on hovering."""
    labels = frame["label"].unique(maintain_order=True).to_list()
    place = {label: index for index, label in enumerate(labels)}
    stacked = "group" in frame.columns
    data = []
    for index, part in enumerate(frame.partition_by("group", maintain_order=True) if stacked else [frame]):
        name = formatted(part["group"][0], "text", "unknown") if stacked else ""
        rows = part.to_dicts()
        values = [formatted(row["value"], style) for row in rows]
        data.append(
            {
                "type": "bar",
                "orientation": "h",
                "name": name,
                "x": part["value"],
                "y": [place[row["label"]] for row in rows],
                "marker": {"color": palette.series(index), "line": {"color": palette.PAPER, "width": 1}},
                "text": values,
                "textposition": "none" if stacked else "outside",
                "cliponaxis": False,
                "hovertext": [
                    "\n".join(filter(None, [row["label"], f"{name} {value}".strip(), row.get("detail")]))
                    for row, value in zip(rows, values, strict=True)
                ],
                **_HOVER,
            }
        )
    layout = {
        "barmode": "stack",
        "bargap": 0.35,
        "showlegend": stacked,
        "legend": {"traceorder": "normal"},
        "margin": {"r": 48},
        "xaxis": axis(axis_title, style),
        "yaxis": rows_axis(labels),
    }
    height = ROW_HEIGHT * len(labels) + (100 if stacked else 64)
    return Figure({"data": data, "layout": layout}, title, caption, height)


def scatter(
    frame: pl.DataFrame,
    title: str,
    *,
    x: tuple[str, Format],
    y: tuple[str, Format],
    caption: str | None = None,
    under: Sequence[Mapping[str, Any]] = (),
) -> Figure:
    """Named points from ``label``, ``x`` and ``y``, optionally with ``tone`` and ``detail``.

    ``x`` and ``y`` give each axis's title and format. ``under`` holds traces to draw beneath the points.
    """
    rows = frame.drop_nulls(["x", "y"]).to_dicts()
    points = {
        "type": "scatter",
        "mode": "markers+text",
        "x": [row["x"] for row in rows],
        "y": [row["y"] for row in rows],
        "text": [row["label"] for row in rows],
        "textposition": "top center",
        "textfont": {"color": palette.INK, "size": 11},
        "cliponaxis": False,
        "marker": {
            "size": 9,
            "color": [palette.TONES.get(row.get("tone") or "", palette.ACCENT) for row in rows],
        },
        "hovertext": [
            f"{row['label']}\n{x[0]} {formatted(row['x'], x[1])}\n{y[0]} {formatted(row['y'], y[1])}"
            + (f"\n{row['detail']}" if row.get("detail") else "")
            for row in rows
        ],
        **_HOVER,
    }
    layout = {
        "showlegend": False,
        "margin": {"t": 20, "r": 28},
        "xaxis": axis(*x, rangemode="tozero"),
        "yaxis": axis(*y, rangemode="tozero"),
    }
    return Figure({"data": [*under, points], "layout": layout}, title, caption, 380)


_AXIS = {
    "gridcolor": palette.RULE,
    "zerolinecolor": palette.RULE,
    "linecolor": palette.RULE,
    "automargin": True,
    "fixedrange": True,
    "ticklabelstandoff": 6,
    "title": {"standoff": 8, "font": {"size": 12}},
}
_THEME = {
    "paper_bgcolor": "rgba(0,0,0,0)",
    "plot_bgcolor": "rgba(0,0,0,0)",
    "font": {"family": "Inter, system-ui, sans-serif", "size": 12.5, "color": palette.MUTED},
    "colorway": palette.SERIES,
    "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
    "hovermode": "closest",
    "dragmode": False,
    "hoverlabel": {
        "bgcolor": palette.PAPER,
        "bordercolor": palette.MUTED,
        "font": {"color": palette.INK},
        "align": "left",
    },
    "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
    "xaxis": _AXIS,
    "yaxis": _AXIS,
}
_FOR_ANY_FIGURE = {
    "margin": {"l": 8, "r": 16, "t": 24, "b": 8},
    "polar": {"bgcolor": "rgba(0,0,0,0)"},
    "colorscale": {"sequential": [[0, palette.RULE], [1, palette.ACCENT]]},
}


def prepared(figure: Figure) -> dict[str, Any]:
    """The figure as plain JSON values, in the report's theme, with its texts safe from plotly's markup."""
    layout = figure.spec.get("layout", {})
    if isinstance(figure.spec, SafeSpec):
        theme = _plain(_THEME | _FOR_ANY_FIGURE)
        return {**figure.spec, "layout": {"height": figure.height, "template": {"layout": theme}, **layout}}
    layout = {"height": figure.height, "template": {"layout": _THEME}, **layout}
    return {"data": _plain(figure.spec["data"]), "layout": _plain(layout)}


def standalone_theme() -> Any:
    """The theme for a figure outside the page: light, on its own paper, and with room for a title."""
    title = {
        "x": 0,
        "xanchor": "left",
        "yref": "container",
        "automargin": True,
        "pad": {"l": 8, "t": 8, "b": 8},
    }
    title["font"] = {"size": 15, "color": palette.INK}
    return in_light(_plain(_THEME | _FOR_ANY_FIGURE | {"paper_bgcolor": palette.PAPER, "title": title}))


def escaped(text: str) -> str:
    """A text that plotly shows as typed."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("\n", "<br>")


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return escaped(value)
    if isinstance(value, Mapping):
        kept = (*_TEMPLATES, "ids")
        return {key: _listed(item) if key in kept else _plain(item) for key, item in value.items()}
    if isinstance(value := _listed(value), list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value.isoformat() if isinstance(value, date) else value


def _listed(value: Any) -> Any:
    if isinstance(value, pl.Series):
        return value.to_list()
    return value.tolist() if hasattr(value, "tolist") else value
