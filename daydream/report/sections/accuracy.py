"""Reviewers against gold: the leaderboard, how far it can be trusted, and what they hit and miss."""

from typing import Any

import polars as pl

from daydream.analysis.gold import breakdowns
from daydream.analysis.gold.counting import ONE_TO_ONE, GoldBasis, gold_outcomes
from daydream.analysis.gold.hits import hits_of
from daydream.analysis.gold.leaderboard import standings
from daydream.analysis.judges.choice import judges_of
from daydream.evidence.vocabulary import OFFLINE
from daydream.report import figures, palette
from daydream.report.document import (
    Beside,
    Block,
    Column,
    Details,
    Figure,
    Note,
    Paragraph,
    Rows,
    Section,
    Table,
)
from daydream.report.sections import gold, known_bugs
from daydream.report.study import Study
from daydream.support.wording import counted, formatted, listed

_RESULTS = ("hit", "false", "duplicate", "optional", "missed")
_COUNTING = {
    "one-to-one": "Counting is one-to-one: a finding earns at most one gold entry, and a duplicate is false.",
    "published": "Counting is as published: one finding may satisfy several gold entries.",
}


def section(study: Study) -> Section | None:
    ground, board = study.ground, study.board
    if ground is None or board is None:
        return None
    has_incomplete = not ground.incomplete.is_empty()
    has_complete = ground.cases.height > ground.incomplete.len() or not has_incomplete
    ranked = board if has_incomplete else board.drop_nulls("f1")
    names = board.select("reviewer").join(ground.runs, on="reviewer", maintain_order="left")
    names = names.select("run_id", name="reviewer")
    outcomes = gold_outcomes(ground)
    recall = breakdowns.recall_by_severity(ground)
    pictures = [chart for chart in (_precision_recall(ranked), _frontier(ground, board)) if chart]
    severities: Block | None = (
        gold.severity_table(recall, ranked, outcomes) if recall["severity"].count() else None
    )
    if severities and len(pictures) == 1:
        pictures.append(gold.severity_grid(recall, ranked, outcomes))
        severities = Details("Recall by severity, with intervals", [severities])
    blocks: list[Block | None] = [
        _leaderboard(ground, board, study.counting, listed_in_page=study.counting == ONE_TO_ONE)
        if has_complete
        else None,
        *(
            [
                *known_bugs.past_comment_blocks(known_bugs.past_comments_by_name(ground, names)),
                *known_bugs.blocks(ground, names),
            ]
            if has_incomplete
            else []
        ),
        *_limitations(ground),
        *_unjudged(study, ground),
        Beside(pictures) if pictures else None,
        severities,
        _sensitivity(ground, ranked),
        gold.unfound(ground, outcomes),
        gold.hits(outcomes, ranked),
    ]
    return Section(
        "accuracy",
        "Accuracy against gold",
        [block for block in blocks if block],
        _lead(ground, outcomes, board),
    )


def _lead(ground: GoldBasis, outcomes: pl.DataFrame, board: pl.DataFrame) -> str:
    reviewers, cases = counted(board.height, "reviewer"), counted(ground.runs["case_id"].n_unique(), "case")
    entries = outcomes.select("case_id", "gold_id").n_unique() if outcomes.height else 0
    if not entries:
        return f"{reviewers} on {cases}."
    found = entries - breakdowns.unfound_gold(ground).height
    of = f"Of {counted(entries, 'known defect')}, {found:,} {'was' if found == 1 else 'were'}"
    return f"{reviewers} on {cases}. {of} found at least once."


def f1_chart(board: pl.DataFrame) -> Figure:
    """The leaderboard as a picture. Reviewers that the leader clearly beats are hollow."""
    rows = board.drop_nulls("f1").select(
        label="reviewer",
        value="f1",
        low="f1_low",
        high="f1_high",
        tone=pl.when(pl.col("rank_low") > 1).then(pl.lit("neutral")),
        detail=pl.format("cases: {}", "cases"),
    )
    caption = "Lines are 95% intervals. A hollow dot is clearly behind some other reviewer."
    return figures.intervals(rows, "F1 against gold", style="ratio", caption=caption, row_height=22)


def _leaderboard(
    ground: GoldBasis, board: pl.DataFrame, counting: str, title: str = "Leaderboard", *, listed_in_page: bool
) -> Table:
    """``listed_in_page`` says that the page's list of findings has this judge's and counting's results."""
    scored = Rows(ground.runs.filter(state="scored").select("run_id", "reviewer"), by=["reviewer"])
    results = hits_of(ground) if listed_in_page else None

    def behind(*wanted: str) -> Rows:
        if results is None:
            return scored
        return Rows(results.filter(pl.col("result").is_in(wanted)), by=["reviewer"])

    runs = ground.runs.select("run_id", name="reviewer").join(ground.evidence.runs, on="run_id")
    exposed = runs.filter(~pl.col("isolated"))["name"].implode()
    low, high, name = pl.col("rank_low"), pl.col("rank_high"), pl.col("reviewer")
    frame = board.with_columns(
        rank=pl.when(low == high).then(low.cast(pl.String)).otherwise(pl.format("{}–{}", low, high)),
        exposed=pl.when(name.is_in(exposed) & ~name.str.contains("not isolated")).then(
            pl.lit("not isolated")
        ),
        tied=pl.Series(
            [f"tied with {listed(names, 4)}" if names else None for names in board["tied_with"].to_list()],
            dtype=pl.String,
        ),
        missing=pl.when(pl.col("unscored") > 0).then(pl.format("{} unscored", "unscored")),
    )
    columns = [
        Column("rank", "Rank", "date"),
        Column("reviewer", "Reviewer", note="tied", flag="exposed", opens=behind(*_RESULTS)),
        Column("f1", "F1", "ratio", interval=("f1_low", "f1_high"), bar=True),
        Column("precision", "Precision", "percent", interval=("precision_low", "precision_high")),
        Column("recall", "Recall", "percent", interval=("recall_low", "recall_high")),
        Column("tp", "Hits", "count", opens=behind("hit")),
        Column("fp", "Not in gold", "count", opens=behind("false", "duplicate")),
        Column("fn", "Missed", "count", opens=behind("missed")),
        Column("cases", "Cases", "count", flag="missing", opens=scored),
    ]
    judge = "the offline judge's rules" if ground.judge == OFFLINE else f"the judge {ground.judge}"
    caption = (
        "Counts are summed over cases, and 95% intervals stand under the values. A rank range spans the "
        "places that the evidence allows; tied reviewers cannot be told apart on the cases that they share. "
        f"{_COUNTING[counting]} Findings were matched to gold by {judge}."
    )
    return Table(frame, columns, title, caption)


def _limitations(ground: GoldBasis) -> list[Block]:
    limited = (
        ground.runs.select("run_id", "reviewer")
        .join(ground.evidence.runs.select("run_id", "limitation").drop_nulls(), on="run_id")
        .group_by("limitation")
        .agg(pl.col("reviewer").unique().sort(), pl.len())
        .sort("len", "limitation", descending=[True, False])
    )
    return [
        Note(f"{listed(reviewers)} ({counted(count, 'run')}): {text}", "warning")
        for text, reviewers, count in limited.head(3).rows()
    ]


def offline_board(study: Study) -> pl.DataFrame | None:
    """A leaderboard that is all offline, when it places reviewers that the chosen judge never saw."""
    ground, board = study.ground, study.board
    if ground is None or board is None or not board["f1"].has_nulls():
        return None
    if OFFLINE not in judges_of(ground.evidence, "match"):
        return None
    others = standings(GoldBasis(ground.evidence, OFFLINE), study.counting)
    return others if others["f1"].count() > board["f1"].count() else None


def _unjudged(study: Study, ground: GoldBasis) -> list[Block]:
    if (board := offline_board(study)) is None:
        return []
    offline, title = GoldBasis(ground.evidence, OFFLINE), "Every reviewer, matched offline"
    return [_leaderboard(offline, board, study.counting, title, listed_in_page=False)]


def _precision_recall(board: pl.DataFrame) -> Block | None:
    points = board.select(
        label="reviewer",
        x="recall",
        y="precision",
        detail=pl.format("{} hits, {} not in gold, {} missed", "tp", "fp", "fn"),
    ).drop_nulls()
    if points.height < 2:
        return None
    caption = "Up is less noise, and right is more defects found. Along a grey curve, F1 stays the same."
    top = min(1.04, max(points.select(pl.max_horizontal("x", "y"))[:, 0]) * 1.18 + 0.02)
    curves = [_same_f1(level / 10, top) for level in range(2, 10, 2) if level / 10 < top * 0.9]
    chart = figures.scatter(
        points,
        "Precision against recall",
        x=("Recall", "percent"),
        y=("Precision", "percent"),
        caption=caption,
        under=curves,
    )
    for axis in ("xaxis", "yaxis"):
        chart.spec["layout"][axis] |= {"range": [0, top], "showgrid": False}
    return chart


def _same_f1(f1: float, top: float) -> dict[str, Any]:
    start = f1 * top / (2 * top - f1)
    recalls = [start + (top - start) * (step / 40) ** 2 for step in range(41)]
    return {
        "type": "scatter",
        "mode": "lines+text",
        "x": [round(recall, 4) for recall in recalls],
        "y": [round(f1 * recall / (2 * recall - f1), 4) for recall in recalls],
        "text": [""] * 39 + [f"F1 {f1}", ""],
        "textposition": "bottom left",
        "textfont": {"size": 10},
        "line": {"color": palette.RULE, "width": 1.2},
        "hoverinfo": "skip",
    }


def _frontier(ground: GoldBasis, board: pl.DataFrame) -> Block | None:
    priced = breakdowns.frontier(ground, board)
    if priced.height < 2:
        return None
    best = priced.filter("on_frontier")
    steps = {
        "type": "scatter",
        "mode": "lines",
        "x": best["cost_per_review"],
        "y": best["f1"],
        "line": {"color": palette.ACCENT, "width": 1},
        "opacity": 0.35,
        "hoverinfo": "skip",
    }
    points = priced.select(
        label="reviewer",
        x="cost_per_review",
        y="f1",
        tone=pl.when(~pl.col("on_frontier")).then(pl.lit("neutral")),
        detail=pl.format("cost known for {} of {} runs", "priced", "runs"),
    )
    unpriced = board.height - priced.height
    caption = (
        f"On the frontier, where nobody is both cheaper and better: {listed(best['reviewer'].to_list())}."
    )
    caption += f" Cost or F1 is unknown for {counted(unpriced, 'reviewer')}." if unpriced else ""
    return figures.scatter(
        points,
        "Cost against F1",
        x=("Cost per review", "usd"),
        y=("F1", "ratio"),
        caption=caption,
        under=[steps],
    )


def _sensitivity(ground: GoldBasis, board: pl.DataFrame) -> Block | None:
    rows = breakdowns.sensitivity(ground.evidence).drop_nulls("f1")
    ways = rows.partition_by("judge", "counting", maintain_order=True)
    if len(ways) < 2:
        return None
    frame, columns = board.select("reviewer"), [Column("reviewer", "Reviewer")]
    for index, way in enumerate(ways):
        cells = way.select(
            "reviewer",
            pl.col("f1").alias(f"f1_{index}"),
            pl.format("rank {} · n = {}", "rank", "cases").alias(f"rank_{index}"),
        )
        frame = frame.join(cells, on="reviewer", how="full", coalesce=True, maintain_order="left_right")
        counting = "" if way["counting"][0] == ONE_TO_ONE else ", as published"
        columns.append(Column(f"f1_{index}", f"{way['judge'][0]}{counting}", "ratio", note=f"rank_{index}"))
    swings = rows.group_by("reviewer").agg(pl.col("f1", "rank").max() - pl.col("f1", "rank").min())
    leaders = rows.filter(rank=1)["reviewer"].unique().sort().to_list()
    first = (
        f"{leaders[0]} comes first in all {len(ways)}"
        if len(leaders) == 1
        else f"{listed(leaders)} each come first in some of the {len(ways)}"
    )
    finding = (
        f"{first} ways of judging and counting. A reviewer's F1 moves by up to "
        f"{formatted(swings['f1'].max(), 'ratio')}, and its rank by up to "
        f"{counted(max(swings['rank']), 'place')}."
    )
    return Details(
        "Does the judge or the counting change the ranking?",
        [Paragraph(finding), Table(frame, columns, "F1 under each judge and counting")],
    )
