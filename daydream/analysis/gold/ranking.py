"""The order of a leaderboard. Reviewers are set against each other only on the cases that both ran."""

import numpy as np
import polars as pl

from daydream.analysis.gold.chance import NET_RECALL_PARTS
from daydream.analysis.gold.counting import ratio_parts
from daydream.analysis.stats.intervals import ALPHA, MIN_CASES, Floats, two_sided_p
from daydream.analysis.stats.paired import jackknife
from daydream.evidence.schema import COUNT, NUMBER, TEXT

_COLUMNS = {
    "reviewer": TEXT,
    "rank_low": COUNT,
    "rank_high": COUNT,
    "tied_with": pl.List(TEXT),
    "shared_score": NUMBER,
    "shared_cases": COUNT,
}


def ranks(scored: pl.DataFrame, board: pl.DataFrame) -> pl.DataFrame:
    """Each reviewer's best and worst plausible rank, and its score on the cases that it shares with others.

    The score is F1. Where no reviewer has one, net recall takes its place. The best comes first.
    """
    metric = "f1" if board["f1"].count() else "net_recall"
    board = board.drop_nulls(metric)
    names = board["reviewer"].to_list()
    top, bottom = ratio_parts("f1") if metric == "f1" else NET_RECALL_PARTS
    cells = (
        scored.filter(pl.col("reviewer").is_in(names), top.is_not_null())
        .group_by("reviewer", "case_id")
        .agg(top=top.mean(), bottom=bottom.mean())
        .with_columns(
            row=pl.col("reviewer").cast(pl.Enum(names)).to_physical(),
            column=pl.col("case_id").rank("dense") - 1,
        )
    )
    grid = np.full((2, len(names), cells["case_id"].n_unique()), np.nan)
    grid[:, cells["row"].to_numpy(), cells["column"].to_numpy()] = cells["top", "bottom"].to_numpy().T
    ran = ~np.isnan(grid[1])
    own = board[metric].to_numpy()
    score = own if ran.all() else _on_shared_cases(grid, own).clip(0 if metric == "f1" else -1, 1)
    shared_cases = (ran & (ran.sum(axis=0) > 1)).sum(axis=1)
    order = np.argsort(-score.round(9), kind="stable")
    rows = []
    for index in order:
        leads = _leads(grid[:, :, ran[index]], index)
        tied = [names[other] for other in order if not leads[other] and other != index]
        best, worst = 1 + int((leads < 0).sum()), len(names) - int((leads > 0).sum())
        rows.append((names[index], best, worst, tied, float(score[index]), int(shared_cases[index])))
    return pl.DataFrame(rows, schema=_COLUMNS, orient="row")


def _on_shared_cases(grid: Floats, own: Floats) -> Floats:
    """The scores whose gaps best fit each two reviewers' gap on their shared cases (least squares).

    For two reviewers these are simply their scores on the shared cases. One that shares none keeps its own.
    """
    ran = (~np.isnan(grid[1])).astype(float)
    tops, bottoms = np.nan_to_num(grid) @ ran.T
    against = tops / np.maximum(bottoms, 1e-12)  # a row's score on the cases that it shares with a column
    weights = (ran @ ran.T) * ((bottoms > 0) & (bottoms.T > 0))
    np.fill_diagonal(weights, 0)
    total = weights.sum(axis=1)
    level = np.where(total > 0, (weights * against).sum(axis=1) / np.maximum(total, 1), own)
    # Gaps leave the common level open. A faint pull towards each reviewer's own level settles it.
    pull = 1e-7 * np.maximum(total, 1)
    gaps = (weights * (against - against.T)).sum(axis=1)
    return np.linalg.solve(np.diag(total + pull) - weights, gaps + pull * level).round(6)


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
