"""Ordinary plotly figures in the report's theme: show one, change it, or add it to a report."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go
import polars as pl

from daydream.analysis.comparing.amounts import change, interval
from daydream.analysis.frames import measure
from daydream.analysis.metrics import describe
from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.model import Evidence
from daydream.report import figures, markers, plotly_json
from daydream.report.columns import format_of, label_of, showable
from daydream.report.document import Figure
from daydream.report.lane_chart import lane_chart
from daydream.report.sections import accuracy
from daydream.report.sections.effects import BADGES
from daydream.report.study import lanes_of
from daydream.support.wording import Format, formatted, sentence_case

__all__ = ["bars", "effects", "intervals", "leaderboard", "over_time", "theme"]

_TITLE_HEIGHT = 16
_RECORDED = ("finding_count", "cost_usd", "duration_s")


def theme() -> go.layout.Template:
    """The report's look, for figures of your own. In a report, a figure takes it without being asked.

    Returns:
        A plotly template with the light theme's colours.

    Example:
        >>> import plotly.express as px
        >>> from daydream import plot
        >>> px.bar(x=["a"], y=[1], template=plot.theme()).data[0].marker.color
        '#0072b2'
    """
    return go.layout.Template(layout=figures.standalone_theme())


def over_time(
    evidence: Evidence, metrics: str | Sequence[str] | None = None, judge: str | None = None
) -> go.Figure:
    """Draw a dot for each run and a trend, under a marker for each change of prompt, model or release.

    Args:
        evidence: Runs with start times.
        metrics: The metrics to draw, each in a lane of its own, as for ``daydream.measure``. By default the
            seven dimensions, or before ``assess``, the number of findings, the cost and the time.
        judge: The judge whose scores and matches are used. By default the one that scored the most runs.

    Returns:
        A figure whose trend lines start afresh at each marker. It is empty when there is nothing to draw.

    Example:
        >>> from daydream import plot
        >>> figure = plot.over_time(daydream.load("data/sample").select(), "cost_usd")
        >>> "Prompt c3d4" in [label.text for label in figure.layout.annotations]
        True
    """
    runs = evidence.runs.filter(markers.on_timeline(evidence.runs))
    values = measure(evidence, metrics, judge)
    if metrics is None and values.is_empty():
        values = measure(evidence, _RECORDED)
    lanes = lanes_of(values.join(runs, on="run_id", how="semi", maintain_order="left"))
    if not lanes:
        return _plotly(Figure({"data": []}, "No run with a start time has a value"))
    return _plotly(lane_chart(lanes, runs, markers.strips(runs, evidence), "Over time"))


def effects(comparison: pl.DataFrame, title: str = "What changed") -> go.Figure:
    """Draw each metric's change and its 95% interval, with better to the right.

    So that metrics can share an axis, a change is drawn as a share of its scale: of 10 points, of 100
    percentage points, or else of the baseline's level.

    Args:
        comparison: Rows of ``daydream.compare``. Those without an estimate are left out.
        title: The chart's title.

    Returns:
        A figure with a row for each metric. A filled dot is a clear change.

    Example:
        >>> from daydream import plot
        >>> rows = daydream.compare(daydream.load("data/sample"), "prompt", "a1b2", "c3d4", ["cost_usd"])
        >>> plot.effects(rows).layout.yaxis.ticktext
        ('Cost per run',)
    """
    _require(comparison, "metric", "baseline", "difference", "low", "high", "verdict", "higher_is_better")
    rows = []
    for row in comparison.drop_nulls("difference").iter_rows(named=True):
        metric = describe(row["metric"])
        size = metric.bounds[1] if metric.bounds else abs(row["baseline"] or 0) or 1.0
        scale = -size if row["higher_is_better"] is False else size
        value, low, high = (
            None if row[end] is None else row[end] / scale for end in ("difference", "low", "high")
        )
        badge, tone = BADGES[row["verdict"]]
        detail = badge if low is None else f"{badge}: {interval(row['low'], row['high'], metric)}"
        text = change(row["difference"], metric)
        rows.append((sentence_case(metric.label.removeprefix("the ")), value, low, high, text, tone, detail))
    frame = pl.DataFrame(rows, ["label", "value", "low", "high", "text", "tone", "detail"], orient="row")
    return _plotly(
        figures.intervals(
            frame, title, style="percent", axis_title="Gain, as a share of the metric's scale", reference=0
        )
    )


def leaderboard(board: pl.DataFrame) -> go.Figure:
    """Draw each reviewer's F1 against gold, with its 95% interval.

    Args:
        board: Rows of ``daydream.leaderboard``. With ``by``, each row is named after its slice too.

    Returns:
        A figure with a row for each reviewer. A hollow dot is clearly behind some other reviewer.

    Example:
        >>> from daydream import plot
        >>> plot.leaderboard(daydream.leaderboard(daydream.load("data/sample"))).layout.title.text
        'F1 against gold'
    """
    _require(board, "reviewer", "f1", "f1_low", "f1_high", "rank_low", "cases")
    names = board.columns[: board.columns.index("reviewer") + 1]
    return _plotly(accuracy.f1_chart(board.with_columns(reviewer=_joined(names))))


def bars(
    frame: pl.DataFrame,
    value: str | None = None,
    label: str | None = None,
    *,
    group: str | None = None,
    title: str | None = None,
    format: Format | None = None,
) -> go.Figure:
    """Draw a horizontal bar for each row of a frame, from the top.

    Args:
        frame: A roll-up, such as the result of ``evidence.sql``.
        value: The column of lengths. By default the first numeric column after the label.
        label: The column of names. By default the first column.
        group: A column whose values are stacked within each bar.
        title: The chart's title. By default it is made from the columns' names.
        format: How values are written, as for a ``Column``. By default the value's name decides, as it
            does in a ``Table``.

    Returns:
        A figure. Hovering over a bar shows the row's other columns.

    Example:
        >>> from daydream import plot
        >>> figure = plot.bars(pl.DataFrame({"model": ["large", "small"], "spend_usd": [12.5, 3.0]}))
        >>> figure.layout.title.text, figure.data[0].text
        ('Spend by model', ('$12.50', '$3.00'))
    """
    label, value = _label_and_value(frame, label, value)
    _require(frame, *filter(None, [group]))
    rows = _rows(frame, label, value, used=[group])
    if group:
        rows = rows.with_columns(group=frame[group])
    style = format or format_of(frame[value])
    return _plotly(figures.bars(rows, title or _title(label, value), style=style))


def intervals(
    frame: pl.DataFrame,
    value: str,
    label: str | None = None,
    *,
    title: str | None = None,
    format: Format | None = None,
    count: str | None = None,
) -> go.Figure:
    """Draw a dot on its interval for each row of a frame, from the top.

    Args:
        frame: Estimates, such as the result of ``daydream.rates``.
        value: The column of estimates. Their limits are the columns ``VALUE_low`` and ``VALUE_high``.
        label: The column of names. By default the first column.
        title: The chart's title. By default it is made from the columns' names.
        format: How values are written, as for ``bars``.
        count: A column of sample sizes, to write beside each name.

    Returns:
        A figure, with the numbers written at its right.

    Example:
        >>> from daydream import plot
        >>> shares = pl.DataFrame({"severity": ["high"], "rate": 0.5, "rate_low": 0.3, "rate_high": 0.7})
        >>> plot.intervals(shares, "rate").layout.yaxis2.ticktext
        ('50%  (30% to 70%)',)
    """
    label, value = _label_and_value(frame, label, value)
    low, high = f"{value}_low", f"{value}_high"
    _require(frame, low, high, *filter(None, [count]))
    rows = _rows(frame, label, value, used=[low, high]).with_columns(low=frame[low], high=frame[high])
    if count:
        rows = rows.with_columns(label=pl.format("{}  (n = {})", "label", frame[count].fill_null(0)))
    style = format or format_of(frame[value])
    chart = figures.intervals(rows, title or _title(label, value), style=style)
    if style == "percent" and format_of(frame[value].alias("rate")) == "percent":
        chart.spec["layout"]["xaxis"] |= {"range": [-0.03, 1.03], "dtick": 0.5}
    return _plotly(chart)


def _require(frame: pl.DataFrame, *names: str) -> None:
    if not isinstance(frame, pl.DataFrame):
        raise DaydreamError(f"This chart is drawn from a Polars frame, not from {type(frame).__name__}.")
    for name in names:
        if name not in frame.columns:
            raise unknown_name("column of this frame called", name, frame.columns)


def _label_and_value(frame: pl.DataFrame, label: str | None, value: str | None) -> tuple[str, str]:
    _require(frame, *filter(None, [label, value]))
    numbers = [name for name, kind in frame.schema.items() if kind.is_numeric()]
    label = label or next(iter(frame.columns), "")
    value = value or next((name for name in numbers if name != label), None)
    if value is None or value not in numbers:
        raise DaydreamError(
            f"This chart needs a column of numbers; the frame has {', '.join(frame.columns)}."
        )
    return label, value


def _rows(frame: pl.DataFrame, label: str, value: str, used: Sequence[str | None]) -> pl.DataFrame:
    """``label``, ``value``, and the other columns as ``detail``."""
    others = [name for name in frame.columns if name not in (label, value, *used)]
    details = [
        ", ".join(
            f"{label_of(name).lower()} {formatted(row[name], format_of(frame[name]))}" for name in others
        )
        for row in showable(frame).iter_rows(named=True)
    ]
    return frame.select(label=_joined([label]), value=pl.col(value).cast(pl.Float64)).with_columns(
        detail=pl.Series(details, dtype=pl.String)
    )


def _joined(names: Sequence[str]) -> pl.Expr:
    return pl.concat_str(
        (pl.col(name).cast(pl.String).fill_null("unknown") for name in names), separator=" · "
    )


def _title(label: str, value: str) -> str:
    return f"{label_of(value)} by {label_of(label).lower()}"


def _plotly(chart: Figure) -> go.Figure:
    spec: dict[str, Any] = plotly_json.in_light(figures.prepared(chart))
    title = figures.escaped(chart.title)
    return go.Figure(
        spec["data"],
        spec["layout"]
        | {"template": theme(), "title": {"text": title}, "height": chart.height + _TITLE_HEIGHT},
    )
