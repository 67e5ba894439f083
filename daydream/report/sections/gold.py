"""The gold, entry by entry: how severe the found and the missed defects are, and who found which."""

import polars as pl

from daydream.analysis.gold import breakdowns
from daydream.analysis.gold.counting import GoldBasis
from daydream.evidence.vocabulary import SEVERITIES
from daydream.report.document import (
    Block,
    Column,
    Details,
    Grid,
    Rows,
    Table,
)


def severity_grid(recall: pl.DataFrame, board: pl.DataFrame, outcomes: pl.DataFrame) -> Block:
    column = pl.col("severity").fill_null("unknown").str.to_titlecase()
    cells = (
        board.select("reviewer")
        .join(recall, on="reviewer", maintain_order="left_right")
        .select(
            row="reviewer",
            column=column,
            value="recall",
            text=pl.format("{} of {}", "found", "total"),
        )
    )
    behind = Rows(outcomes.select("run_id", "gold_id", row="reviewer", column=column), by=["row", "column"])
    caption = "The deeper the colour, the higher the recall."
    return Grid(cells, "Defects found, by severity", caption, opens=behind)


def severity_table(recall: pl.DataFrame, board: pl.DataFrame, outcomes: pl.DataFrame) -> Block:
    frame, columns = board.select("reviewer"), [Column("reviewer", "Reviewer")]
    for level in (*SEVERITIES, None):
        name = level or "unknown"
        own = recall.filter(pl.col("severity").eq_missing(level))
        if not own.height:
            continue
        cells = own.select(
            "reviewer",
            pl.col("recall").alias(name),
            pl.col("low", "high").name.prefix(f"{name}_"),
            pl.format("{} of {}", "found", "total").alias(f"{name}_count"),
        )
        frame = frame.join(cells, on="reviewer", how="left", maintain_order="left")
        columns.append(
            Column(
                name,
                name.capitalize(),
                "percent",
                interval=(f"{name}_low", f"{name}_high"),
                note=f"{name}_count",
                opens=Rows(outcomes.filter(pl.col("severity").eq_missing(level)), by=["reviewer"]),
            )
        )
    return Table(frame, columns, "Recall by severity", "Counted one-to-one, with 95% intervals.")


def unfound(ground: GoldBasis, outcomes: pl.DataFrame) -> Block | None:
    gold = breakdowns.unfound_gold(ground)
    if not gold.height:
        return None
    runs = ground.evidence.runs.group_by("case_id").agg(
        case=pl.coalesce(pl.col("title").drop_nulls().first(), pl.col("case_id").first()),
        run_id=pl.col("run_id").min(),
    )
    frame = gold.join(runs, on="case_id", how="left", maintain_order="left").with_columns(
        text=pl.coalesce("title", "body", "gold_id"),
        place=pl.concat_str("path", "start_line", separator=":", ignore_nulls=True),
    )
    columns = [
        Column("severity", "Severity", missing="unknown"),
        Column("text", "Defect", "prose", note="place"),
        Column("case", "Case", run="run_id"),
        Column("reviewers", "Missed by", "count", opens=Rows(outcomes, by=["case_id", "gold_id"])),
    ]
    caption = "Either these are hard, or the gold is wrong; they are worth a second look."
    return Details(f"Gold that nobody finds ({gold.height:,})", [Table(frame, columns, caption=caption)])


def hits(outcomes: pl.DataFrame, board: pl.DataFrame) -> Block | None:
    if not outcomes.height:
        return None
    found, entry = pl.col("found"), ["case_id", "gold_id"]
    cells = (
        outcomes.sort("found", descending=True, maintain_order=True)
        .group_by(*entry, "reviewer")
        .agg(
            pl.col("run_id", "severity", "title", "body").first(),
            value=found.mean(),
            hits=found.sum(),
            runs=pl.len(),
        )
        .join(board.select("reviewer").with_row_index("place"), on="reviewer")
        .with_columns(ease=pl.col("value").mean().over(entry))
        .sort(-pl.col("ease"), *entry, "place")
        .select(
            "value",
            "run_id",
            "place",
            row=pl.concat_str(entry, separator="\n"),
            row_label=pl.concat_str(
                "severity",
                pl.coalesce("title", "body", pl.concat_str(entry, separator=", ")),
                separator=" · ",
                ignore_nulls=True,
            ),
            column="reviewer",
            text=pl.when(pl.col("runs") > 1)
            .then(pl.format("{}/{}", "hits", "runs"))
            .when(pl.col("hits") > 0)
            .then(pl.lit("✓")),
            hint=pl.format("{}: found in {} of {}", "reviewer", "hits", "runs"),
        )
    )
    caption = "A row is a known defect, the easiest first. A filled cell is a hit; any cell opens its run."
    return Details("Hits and misses, defect by defect", [Grid(cells, "Who found what", caption, "Gold")])
