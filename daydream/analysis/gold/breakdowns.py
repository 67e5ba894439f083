"""What lies behind a leaderboard: how far it depends on the judge, what it costs, and what is missed."""

from itertools import pairwise
from typing import Any

import polars as pl

from daydream.analysis.gold.counting import (
    COUNTINGS,
    ONE_TO_ONE,
    REQUIRED,
    GoldBasis,
    gold_outcomes,
    ratio_parts,
    run_counts,
)
from daydream.analysis.gold.leaderboard import standings
from daydream.analysis.judges.choice import judges_of
from daydream.analysis.labels import case_key
from daydream.analysis.stats.intervals import MIN_CASES, pooled
from daydream.evidence.model import Evidence
from daydream.evidence.schema import COUNT, NUMBER, TEXT
from daydream.evidence.vocabulary import OFFLINE, SEVERITIES
from daydream.support.wording import counted, formatted, listed, span


def _f1(counts: pl.DataFrame) -> pl.DataFrame:
    top, bottom = ratio_parts("f1")
    return (
        counts.filter(state="scored")
        .group_by("reviewer")
        .agg(cases=case_key().n_unique().cast(COUNT), f1=(top.sum() / bottom.sum()).fill_nan(None))
    )


def sensitivity(evidence: Evidence) -> pl.DataFrame:
    """Each reviewer's F1 and rank under every judge and counting. One that changes nothing is omitted."""
    schema = {"judge": TEXT, "counting": TEXT, "reviewer": TEXT, "cases": COUNT, "f1": NUMBER, "rank": COUNT}
    frames = [pl.DataFrame(schema=schema)]
    for judge in judges_of(evidence, "match"):
        ground = GoldBasis(evidence, judge)
        counts = {counting: run_counts(ground, counting) for counting in COUNTINGS}
        for counting, rows in counts.items():
            if counting == ONE_TO_ONE or not rows.equals(counts[ONE_TO_ONE]):
                rank = pl.col("f1").rank("min", descending=True).cast(COUNT)
                ranked = _f1(rows).with_columns(judge=pl.lit(judge), counting=pl.lit(counting), rank=rank)
                frames.append(ranked.select(*schema))
    return pl.concat(frames).sort("judge", "counting", "rank", "reviewer", nulls_last=True)


def frontier(ground: GoldBasis, board: pl.DataFrame | None = None) -> pl.DataFrame:
    """The reviewers whose cost is known, cheapest first. None beats those ``on_frontier`` on both."""
    costs = (
        ground.runs.select("run_id", "reviewer")
        .join(ground.evidence.runs.select("run_id", "cost_usd"), on="run_id")
        .group_by("reviewer")
        .agg(
            cost_per_review=pl.col("cost_usd").mean(),
            priced=pl.col("cost_usd").count().cast(COUNT),
            runs=pl.len().cast(COUNT),
        )
    )
    rows = (standings(ground) if board is None else board).select("reviewer", "f1", "f1_low", "f1_high")
    best_so_far = pl.col("f1").cum_max().shift(fill_value=-1)
    return (
        rows.join(costs, on="reviewer")
        .drop_nulls(["f1", "cost_per_review"])
        .sort("cost_per_review", -pl.col("f1"), "reviewer")
        .with_columns(on_frontier=pl.col("f1") > best_so_far)
        .with_columns(pl.col("on_frontier").any().over("f1", "cost_per_review"))
    )


def _severity_order() -> pl.Expr:
    return pl.col("severity").cast(pl.Enum(SEVERITIES))


def unfound_gold(ground: GoldBasis) -> pl.DataFrame:
    """Required gold that no finding of any scored run matches, the most severe first."""
    runs = ground.runs.filter(state="scored")
    tried = runs.group_by("case_id").agg(
        reviewers=pl.col("reviewer").n_unique().cast(COUNT), runs=pl.len().cast(COUNT)
    )
    found = ground.edges.join(runs.select("run_id", "case_id"), on="run_id")
    return (
        ground.gold.filter(REQUIRED)
        .select("case_id", "gold_id", "severity", "title", "body", "path", "start_line")
        .join(found, on=["case_id", "gold_id"], how="anti")
        .join(tried, on="case_id")
        .sort(_severity_order(), "case_id", "gold_id", nulls_last=True)
    )


def recall_by_severity(ground: GoldBasis) -> pl.DataFrame:
    """``found`` of ``total`` gold entries by reviewer and severity, with ``recall`` and its interval."""
    outcomes = gold_outcomes(ground).with_columns(pl.col("found").cast(COUNT), one=pl.lit(1, COUNT))
    return (
        pooled(outcomes, ["reviewer", "severity"], "found", "one")
        .rename({"numerator": "found", "denominator": "total", "value": "recall"})
        .sort("reviewer", _severity_order(), nulls_last=True)
    )


def contenders(board: pl.DataFrame) -> pl.DataFrame:
    """The reviewers that share enough cases to be ranked, the leader first. Empty unless there are two."""
    enough = board.drop_nulls("f1").filter(pl.col("shared_cases") >= MIN_CASES)
    return enough if enough.height > 1 else enough.clear()


def _figures(row: dict[str, Any]) -> str:
    interval = span(row["f1_low"], row["f1_high"], "ratio")
    return f"{formatted(row['f1'], 'ratio')}, {interval}, {counted(row['cases'], 'case')}"


def _leader_sentences(rows: list[dict[str, Any]]) -> list[str]:
    first, others = rows[0], len(rows) - 1
    sentences = [f"{first['reviewer']} has the highest F1 against gold ({_figures(first)})."]
    if any(row["f1"] > first["f1"] for row in rows):
        score = formatted(first["shared_score"], "ratio")
        sentences = [
            f"{first['reviewer']} has the highest F1 on the cases that the reviewers share ({score})."
        ]
    if tied := [row["reviewer"] for row in rows if row["reviewer"] in first["tied_with"]]:
        sentences.append(f"On these cases it cannot be told apart from {listed(tied)}.")
    elif first["rank_low"] == 1:
        sentences.append(
            f"It is clearly ahead of {rows[1]['reviewer'] if others == 1 else 'all the others'}."
        )
    cases = sorted(row["cases"] for row in rows)
    if cases[0] < cases[-1] or any(row["shared_score"] != row["f1"] for row in rows):
        each = f"from {cases[0]:,} to {cases[-1]:,}" if cases[0] < cases[-1] else f"{cases[0]:,}"
        sentences.append(
            f"The reviewers met different cases ({each} each), so they are ranked on those that they share."
        )
    if others > 1:
        apart = sum(below["reviewer"] not in above["tied_with"] for above, below in pairwise(rows))
        verb = "is" if apart == 1 else "are"
        sentences.append(f"Of the {others} gaps between neighbouring ranks, {apart or 'none'} {verb} clear.")
    return sentences


def ranking_sentences(board: pl.DataFrame) -> list[str]:
    """Who leads, and whether the lead means anything."""
    rows = board.drop_nulls("f1").to_dicts()
    if not rows:
        return []
    enough = contenders(board).to_dicts()
    if len(rows) == 1:
        sentences = [f"{rows[0]['reviewer']} was scored against gold (F1 {_figures(rows[0])})."]
    elif not enough:
        sentences = [f"No leader can be named: it takes two reviewers that met the same {MIN_CASES} cases."]
    else:
        sentences = _leader_sentences(enough)
        if thin := [row["reviewer"] for row in rows if row not in enough]:
            sentences.append(f"{listed(thin, 4)} shared too few cases with the others to be ranked.")
    if unscored := sum(board["unscored"]):
        total = unscored + sum(board["runs"])
        sentences.append(f"{unscored:,} of {total:,} runs have no score from this judge and are left out.")
    if rows[0]["judge"] == OFFLINE:
        sentences.append("Findings were matched to gold by the offline judge's rules, not by a model.")
    return sentences
