"""``daydream.leaderboard``: reviewers against gold, with intervals and ranks that admit ties."""

import numpy as np
import polars as pl

from daydream.analysis.gold.counting import (
    ONE_TO_ONE,
    GoldBasis,
    check_counting,
    choose_gold_basis,
    ratio_parts,
    run_counts,
)
from daydream.analysis.labels import case_key
from daydream.analysis.stats.intervals import ALPHA, MIN_CASES, Floats, pooled, two_sided_p
from daydream.analysis.stats.paired import jackknife
from daydream.evidence.model import Evidence
from daydream.evidence.schema import COUNT, TEXT
from daydream.evidence.selection import split
from daydream.support.dates import Period


def leaderboard(evidence: Evidence, judge: str | None = None, counting: str = ONE_TO_ONE) -> pl.DataFrame:
    """A row per reviewer, the highest F1 first: counts summed over cases, and ratios from the sums.

    ``counting`` is ``one-to-one``, or ``published`` for the counts that the source recorded. Findings that
    no judge has matched to gold are matched offline. The ``judge`` column names the judge that was used.
    """
    check_counting(counting)
    return standings(choose_gold_basis(reviews_only(evidence), judge), counting)


def reviews_only(evidence: Evidence) -> Evidence:
    """Drop chatter and unfinished reviews, unless ``select`` has already decided what to keep."""
    if evidence.excluded.height or not split(evidence.runs, Period(), None, {})[1].height:
        return evidence
    return evidence.select()


def standings(ground: GoldBasis, counting: str = ONE_TO_ONE) -> pl.DataFrame:
    """The leaderboard on a ground that is already chosen."""
    counts = run_counts(ground, counting).with_columns(case_id=case_key())
    scored = counts.filter(state="scored")
    is_scored = pl.col("state") == "scored"
    board = counts.group_by("reviewer").agg(
        pl.col("case_id").filter(is_scored).n_unique().cast(COUNT).alias("cases"),
        *[pl.when(is_scored.any()).then(pl.col(name).sum()).alias(name) for name in ("tp", "fp", "fn")],
        runs=is_scored.sum().cast(COUNT),
        unscored=(~is_scored).sum().cast(COUNT),
    )
    tp = pl.col("tp")
    for metric in ("precision", "recall", "f1"):
        top, bottom = ratio_parts(metric)
        # F1 is not a share of anything, but it is 2J / (1 + J) where J = tp / (tp + fp + fn), which is.
        shares = pooled(scored, ["reviewer"], tp, bottom - tp if metric == "f1" else bottom)
        ends = [pl.col("low"), pl.col("high")]
        low, high = (2 * end / (1 + end) for end in ends) if metric == "f1" else ends
        limits = shares.select("reviewer", low.alias(f"{metric}_low"), high.alias(f"{metric}_high"))
        board = board.join(limits, on="reviewer", how="left").with_columns(
            pl.when(bottom > 0).then(top / bottom).alias(metric)
        )
    board = board.sort("f1", "reviewer", descending=[True, False], nulls_last=True)
    return board.join(_ranks(scored, board), on="reviewer", how="left", maintain_order="left").select(
        *["reviewer", "cases", "tp", "fp", "fn", "precision", "recall", "f1", "f1_low", "f1_high"],
        *["precision_low", "precision_high", "recall_low", "recall_high"],
        *["rank_low", "rank_high", "tied_with", "runs", "unscored"],
        judge=pl.lit(ground.judge, TEXT),
    )


def _ranks(scored: pl.DataFrame, board: pl.DataFrame) -> pl.DataFrame:
    """Each reviewer's best and worst plausible rank, from paired tests of F1 on the cases that two share."""
    names = board.drop_nulls("f1")["reviewer"].to_list()
    top, bottom = ratio_parts("f1")
    cells = (
        scored.filter(pl.col("reviewer").is_in(names))
        .group_by("reviewer", "case_id")
        .agg(top=top.mean(), bottom=bottom.mean())
        .with_columns(
            row=pl.col("reviewer").cast(pl.Enum(names)).to_physical(),
            column=pl.col("case_id").rank("dense") - 1,
        )
    )
    grid = np.full((2, len(names), cells["case_id"].n_unique()), np.nan)
    grid[:, cells["row"].to_numpy(), cells["column"].to_numpy()] = cells["top", "bottom"].to_numpy().T
    rows = []
    for index, name in enumerate(names):
        leads = _leads(grid[:, :, ~np.isnan(grid[0, index])], index)
        tied = [other for other, lead in zip(names, leads, strict=True) if not lead and other != name]
        rows.append((name, 1 + int((leads < 0).sum()), len(names) - int((leads > 0).sum()), tied))
    schema = {"reviewer": TEXT, "rank_low": COUNT, "rank_high": COUNT, "tied_with": pl.List(TEXT)}
    return pl.DataFrame(rows, schema=schema, orient="row")


def _leads(grid: Floats, index: int) -> Floats:
    """1 for each reviewer that this one clearly beats, -1 for each that clearly beats it, else 0."""
    shared = ~np.isnan(grid[0])
    others, own = np.where(shared, grid, 0), np.where(shared, grid[:, index, None], 0)
    difference, variance, cases = jackknife(others[0], others[1], own[0], own[1])
    with np.errstate(divide="ignore", invalid="ignore"):
        p_value = np.where(
            variance > 1e-18, two_sided_p(difference / np.sqrt(variance), cases - 1), 2.0 ** (1 - cases)
        )
    clear = (cases >= MIN_CASES) & (p_value < ALPHA) & (np.abs(difference) > 1e-9)
    return np.where(clear, np.sign(difference), 0.0)
