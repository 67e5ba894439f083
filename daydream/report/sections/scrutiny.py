"""Two checks under a verdict: the change against ordinary movement, and the change in each repository."""

import polars as pl

from daydream.analysis.comparing.amounts import amount, change, interval
from daydream.analysis.comparing.comparison import Comparison
from daydream.analysis.comparing.repositories import ByRepository
from daydream.report import figures, palette
from daydream.report.document import Block, Column, Figure, Rows, Table
from daydream.support.wording import counted, sentence_case


def against_ordinary_movement(comparison: Comparison) -> list[Block]:
    """The leading metric's change, beside what it did at dates when nothing was changed."""
    lead = comparison.lead
    if lead is None or lead.effect.ordinary is None:
        return []
    metric, ordinary = lead.effect.metric, lead.effect.ordinary
    hover = {"hovertemplate": "%{hovertext}<extra></extra>", "type": "scatter", "mode": "markers"}
    others = hover | {
        "x": ordinary.moves,
        "y": [0] * len(ordinary.moves),
        "hovertext": [change(move, metric) for move in ordinary.moves],
        "marker": {"color": palette.MUTED, "size": 8, "opacity": 0.5},
    }
    this = hover | {
        "x": [lead.difference],
        "y": [1],
        "hovertext": [change(lead.difference, metric)],
        "marker": {"color": palette.ACCENT, "size": 11},
    }
    reach = 1.15 * max(abs(lead.difference or 0), *map(abs, ordinary.moves))
    layout = {
        "showlegend": False,
        "xaxis": figures.axis(None, "percent" if metric.unit == "share" else "number", range=[-reach, reach]),
        "yaxis": figures.rows_axis(["Other dates", "This change"]),
    }
    caption = (
        f"{sentence_case(metric.label)}: this change, and the same difference at "
        f"{counted(len(ordinary.moves), 'date')} when nothing was changed, with "
        f"{counted(ordinary.weeks, 'week')} on each side."
    )
    title = "The change against ordinary movement"
    return [Figure({"data": [others, this], "layout": layout}, title, caption, 110)]


def repository_table(found: ByRepository, comparison: Comparison) -> list[Block]:
    if len(found.effects) < 2:
        return []
    rows = [
        row
        | {
            "before": amount(row["baseline"], found.metric),
            "after": amount(row["candidate"], found.metric),
            "change": change(row["difference"], found.metric),
            "interval": interval(row["low"], row["high"], found.metric),
        }
        for row in found.table.to_dicts()
    ]
    names = comparison.setting.names
    behind = [Rows(comparison.side_runs(side), by=["tenant"]) for side in (0, 1)]
    columns = [
        Column("tenant", "Repository"),
        Column("before", names[0], "number", count="baseline_cases", opens=behind[0]),
        Column("after", names[1], "number", count="candidate_cases", opens=behind[1]),
        Column("change", "Change", "number", note="interval"),
    ]
    return [Table(pl.DataFrame(rows), columns, "By repository", found.sentence)]


def repository_sentences(found: ByRepository) -> list[tuple[str, str]]:
    """For each repository, what the change did there alone."""
    metric, guide = found.metric, ""
    if len(found.effects) > 1:
        guide = (
            " The repositories really differ."
            if found.differ
            else " It does not clearly differ from the others."
        )
    return [
        (
            row["tenant"],
            f"In {row['tenant']} alone, the change in {metric.label} is {change(row['difference'], metric)} "
            f"(likely {interval(row['low'], row['high'], metric)}; {counted(row['candidate_cases'], 'case')} "
            f"against {row['baseline_cases']:,}).{guide}",
        )
        for row in found.table.to_dicts()
    ]
