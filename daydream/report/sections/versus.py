"""A against B: the verdict, the cases won and lost, and the findings behind them."""

from collections.abc import Sequence

import polars as pl

from daydream.analysis.comparing.amounts import amount, change
from daydream.analysis.comparing.comparison import Comparison, cases_won_and_lost
from daydream.analysis.gold.counting import finding_outcomes, gold_outcomes
from daydream.analysis.history.eras import SMALL_ERA
from daydream.analysis.labels import as_text
from daydream.analysis.metrics import Metric
from daydream.evidence.model import findings_for
from daydream.report import palette
from daydream.report.document import (
    Block,
    Column,
    Details,
    Figure,
    GroupMeans,
    Rows,
    Section,
    Table,
    Tile,
    Tiles,
)
from daydream.report.sections import effects, quality
from daydream.report.study import Study
from daydream.support.wording import counted, sentence_case

_TONES = {"won": "good", "lost": "bad", "tied": "neutral"}
_MOST_BARS = 200


def title(comparison: Comparison) -> str:
    return f"{sentence_case(comparison.setting.subject)} against {comparison.setting.mentions[0]}"


def verdict(comparison: Comparison) -> Section:
    chart = effects.chart(comparison, effects.reach([comparison]), effects.LEGEND)
    designs = {"paired": f"Paired by {comparison.setting.case}", "concurrent": "Both sides ran at once"}
    context = designs.get(comparison.design or "", "Observational evidence")
    verdict = effects.verdict(comparison, context, chart)
    return Section("answer", "The answer", [verdict], verdict.gist)


def cases(study: Study, comparison: Comparison, lower_is_better: Sequence[str] = ()) -> Section | None:
    """Case by case, on the strongest measure that both sides have for the same cases."""
    paired = [result for result in comparison.results if result.effect.design == "paired"]
    if not paired:
        return None
    metric = paired[0].effect.metric
    sides = (comparison.by, comparison.baseline, comparison.candidate)
    table = cases_won_and_lost(
        study.evidence, *sides, metric.name, study.judge, study.counting, lower_is_better=lower_is_better
    )
    return of_cases(comparison, metric, table)


def of_cases(comparison: Comparison, metric: Metric, table: pl.DataFrame) -> Section:
    """The section for these rows of ``cases_won_and_lost``."""
    before, after = comparison.setting.names
    candidate = comparison.setting.mentions[1]
    rows = table.select(
        "result",
        "difference",
        case=pl.coalesce("title", "case_id"),
        id=pl.when(pl.col("title").is_not_null()).then("case_id"),
        before=pl.Series([amount(value, metric) for value in table["baseline"]], dtype=pl.String),
        after=pl.Series([amount(value, metric) for value in table["candidate"]], dtype=pl.String),
        change=pl.Series([change(value, metric) for value in table["difference"]], dtype=pl.String),
        before_run=pl.col("baseline_runs").list.first(),
        after_run=pl.col("candidate_runs").list.first(),
        before_runs=pl.col("baseline_runs").list.len(),
        after_runs=pl.col("candidate_runs").list.len(),
        tone=pl.col("result").replace(_TONES),
    )
    repeats = max([0, *rows["before_runs"], *rows["after_runs"]]) > 1
    columns = [
        Column("case", sentence_case(comparison.setting.case), "prose", note="id"),
        Column("before", before, "number", run="before_run", count="before_runs" if repeats else None),
        Column("after", after, "number", run="after_run", count="after_runs" if repeats else None),
        Column("change", "Change", "number", tone="tone"),
    ]
    parts = {result: rows.filter(result=result) for result in _TONES}
    parts["lost"] = parts["lost"].reverse()
    total = counted(rows.height, comparison.setting.case)
    caption = f"{effects.name(metric)} on each side. A value opens its run."
    blocks: list[Block] = [
        Tiles(
            [
                Tile(result.capitalize(), f"{part.height:,}", f"of {total}", opens=_runs_of(table, result))
                for result, part in parts.items()
            ]
        ),
        *([_bars(rows, metric.label)] if 1 < rows.height <= _MOST_BARS else []),
        *(
            Details(
                f"{result.capitalize()} by {candidate} ({part.height:,})",
                [Table(part, columns, caption=caption)],
            )
            for result, part in parts.items()
            if part.height
        ),
    ]
    lead = (
        f"On {metric.label}, {candidate} won {parts['won'].height:,} of the {total} that both sides ran, "
        f"and lost {parts['lost'].height:,}."
    )
    return Section("cases", "Cases won and lost", blocks, lead)


def _runs_of(cases: pl.DataFrame, result: str) -> Rows:
    """Both sides' runs on the cases that have this result."""
    runs = cases.filter(result=result).select(run_id=pl.concat_list("baseline_runs", "candidate_runs"))
    return Rows(runs.explode("run_id").drop_nulls(), title=f"Runs on the cases that were {result}")


def _bars(rows: pl.DataFrame, measure: str) -> Figure:
    trace = {
        "type": "bar",
        "y": rows["difference"],
        "ids": rows["after_run"],
        "marker": {"color": [palette.TONES[tone] for tone in rows["tone"]]},
        "hovertext": [
            f"{case[:80]}\n{before} to {after}"
            for case, before, after in rows["case", "before", "after"].fill_null("unknown").rows()
        ],
        "hovertemplate": "%{hovertext}<extra></extra>",
    }
    layout = {"xaxis": {"visible": False}, "yaxis": {"zerolinecolor": palette.MUTED}, "bargap": 0.25}
    caption = "A bar is a case, from the largest win to the largest loss. It opens the candidate's run."
    return Figure({"data": [trace], "layout": layout}, f"Change in {measure}, case by case", caption, 220)


def findings(study: Study, comparison: Comparison) -> Section | None:
    """The known defects that one side found more often than the other, and what each raised besides."""
    ground = study.ground
    if ground is None:
        return None
    runs = study.evidence.runs
    side = runs.select(
        "run_id", case="title", new=as_text(runs, comparison.by).eq_missing(comparison.candidate)
    )
    outcomes = gold_outcomes(ground).join(side, on="run_id")
    if not outcomes.height:
        return None
    found, new = pl.col("found"), pl.col("new")
    entries = (
        outcomes.sort("found", descending=True, maintain_order=True)
        .group_by("case_id", "gold_id")
        .agg(
            pl.col("severity").first(),
            defect=pl.coalesce("title", "body", "gold_id").first(),
            case=pl.coalesce("case", "case_id").first(),
            gain=found.filter(new).mean() - found.filter(~new).mean(),
            before=pl.format("{} of {}", found.filter(~new).sum(), (~new).sum()),
            after=pl.format("{} of {}", found.filter(new).sum(), new.sum()),
            before_run=pl.col("run_id").filter(~new).first(),
            after_run=pl.col("run_id").filter(new).first(),
        )
        .sort(-pl.col("gain").abs(), "case_id", "gold_id")
    )
    before, after = comparison.setting.names
    columns = [
        Column("severity", "Severity", missing="unknown"),
        Column("defect", "Defect", "prose", note="case"),
        Column("before", before, "number", run="before_run"),
        Column("after", after, "number", run="after_run"),
    ]
    before, after = comparison.setting.mentions
    gained, lost = entries.filter(pl.col("gain") > 0), entries.filter(pl.col("gain") < 0)
    caption = "In how many runs each side found it. A count opens a run, with the finding or the miss."
    blocks: list[Block] = [
        Table(part, columns, f"Found by {name} ({part.height:,})", caption)
        for name, part in (
            (f"{after} more than by {before}", gained),
            (f"{before} more than by {after}", lost),
        )
        if part.height
    ]
    noise = (
        finding_outcomes(ground)
        .filter(pl.col("result").is_in(["false_positive", "duplicate"]))
        .join(
            findings_for(ground.evidence, ground.judge)["run_id", "finding_id", "title", "body"],
            on=["run_id", "finding_id"],
        )
        .join(side, on="run_id")
        .sort("run_id", "finding_id")
        .with_columns(
            text=pl.coalesce("title", "body", "finding_id"),
            case=pl.coalesce("case", "run_id"),
            duplicate=pl.when(pl.col("result") == "duplicate").then("result"),
        )
    )
    listing = [Column("text", "Finding", "prose", flag="duplicate"), Column("case", "Run", run="run_id")]
    for name, part in ((after, noise.filter(new)), (before, noise.filter(~new))):
        if part.height:
            blocks.append(
                Details(f"Raised by {name} and not in gold ({part.height:,})", [Table(part, listing)])
            )
    lead = (
        f"Against {before}, {after} found {counted(gained.height, 'known defect')} more often, "
        f"and {lost.height:,} less often."
    )
    return Section("findings", "The findings behind them", blocks, lead)


def mix(study: Study, comparison: Comparison) -> Section | None:
    """Each side's scores within each repository, where a shift in the mix of work shows."""
    if not study.lanes:
        return None
    runs = study.evidence.runs
    before, after = comparison.setting.names
    new = as_text(runs, comparison.by).eq_missing(comparison.candidate)
    members = runs.select("run_id", "tenant", new=new).with_columns(
        group=pl.struct("tenant", "new").rank("dense")
    )
    side = pl.when("new").then(pl.lit(after)).otherwise(pl.lit(before))
    groups = members.unique("group").sort("group").select("group", Repository="tenant", Side=side)
    caption = "Plain means. Where the sides did different work, compare them within a repository."
    table = GroupMeans(
        study.lanes, members.select("run_id", "group"), groups, SMALL_ERA, "Scores on each side", caption
    )
    return Section("mix", "By repository", [quality.source(study), table])
