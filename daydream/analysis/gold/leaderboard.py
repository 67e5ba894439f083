"""``daydream.leaderboard``: reviewers against gold, with intervals and ranks that admit ties."""

from collections.abc import Sequence

import polars as pl

from daydream.analysis.gold.chance import net_recall, with_chance
from daydream.analysis.gold.counting import (
    ONE_TO_ONE,
    GoldBasis,
    check_counting,
    choose_gold_basis,
    ratio_parts,
    run_counts,
)
from daydream.analysis.gold.ranking import ranks
from daydream.analysis.labels import case_key
from daydream.analysis.stats.intervals import pooled
from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.model import Evidence, reviews_only
from daydream.evidence.schema import COUNT, TEXT


def leaderboard(
    evidence: Evidence,
    judge: str | None = None,
    counting: str = ONE_TO_ONE,
    *,
    by: str | Sequence[str] | None = None,
) -> pl.DataFrame:
    """Rank reviewers by how well their findings match the known defects.

    Counts are summed over cases, and the ratios come from the sums. Findings that no judge has matched to
    gold are matched offline. ``hits`` lists the findings behind the counts.

    Args:
        evidence: Runs on cases that have gold.
        judge: The judge whose matches are used. By default it is the one that scored the most runs.
        counting: ``one-to-one``, where a finding earns at most one hit and a duplicate is false, or
            ``published`` for the counts that the source recorded.
        by: One or more labels of a case, which are columns of ``cases`` or of ``runs``, such as ``tenant``.
            Each value gets a leaderboard of its own, by the same judge.

    Returns:
        A row per reviewer, the highest F1 first, after the columns of ``by``. It has ``cases``, ``tp``,
        ``fp``, ``fn``, ``precision``, ``recall`` and ``f1`` with their 95% intervals, the best and worst
        plausible rank, the reviewers it is ``tied_with``, and the ``judge``. Cases whose gold is not
        ``complete`` have no part in precision and F1. They give ``findings``, ``findings_per_run``,
        ``chance_recall`` and ``net_recall``, by which reviewers are ranked when none has an F1. Reviewers
        that met different cases are ordered by ``shared_score``, their score on the ``shared_cases``.

    Example:
        >>> evidence = daydream.Evidence.from_frames(
        ...     runs=pl.DataFrame({"run_id": ["r1", "r2"], "reviewer": "bot", "case_id": ["a", "b"]}),
        ...     cases=pl.DataFrame({"case_id": ["a", "b"], "language": ["go", "python"]}),
        ...     gold=pl.DataFrame({"case_id": ["a", "b"], "title": "The retry loop leaks a socket"}),
        ...     findings=pl.DataFrame({"run_id": ["r1"], "title": "Retry loop leaks a socket"}),
        ... )
        >>> daydream.leaderboard(evidence).select("reviewer", "tp", "fp", "fn", "recall").rows()
        [('bot', 1, 0, 1, 0.5)]
        >>> daydream.leaderboard(evidence, by="language").select("language", "recall").rows()
        [('go', 1.0), ('python', 0.0)]
    """
    check_counting(counting)
    basis = choose_gold_basis(reviews_only(evidence), judge)
    labels = list(dict.fromkeys([by] if isinstance(by, str) else by or []))
    return _standings_by(basis, counting, labels) if labels else standings(basis, counting)


def standings(ground: GoldBasis, counting: str = ONE_TO_ONE) -> pl.DataFrame:
    """The leaderboard by a judge that is already chosen."""
    return _board(with_chance(ground, run_counts(ground, counting)), ground.judge)


def _standings_by(basis: GoldBasis, counting: str, labels: list[str]) -> pl.DataFrame:
    counts = with_chance(basis, run_counts(basis, counting))
    no_rows = _board(counts.clear(), basis.judge)
    if taken := [label for label in labels if label in no_rows.columns]:
        raise DaydreamError(f"A leaderboard has its own column {taken[0]!r}; slice it by another label.")
    values = pl.DataFrame([_case_label(basis, counts, label) for label in labels])
    slices = values.with_row_index("_row").group_by(labels).agg("_row").sort(labels, nulls_last=True)
    boards = [
        slices.select(labels)[place].join(_board(counts[rows], basis.judge), how="cross")
        for place, rows in enumerate(slices["_row"])
    ]
    return pl.concat([values.clear().join(no_rows, how="cross"), *boards])


def _case_label(basis: GoldBasis, counts: pl.DataFrame, label: str) -> pl.Series:
    """The label's value for each row of ``counts``, from ``cases`` or else from ``runs``."""
    cases, runs = basis.evidence.cases, basis.evidence.runs
    if label in cases.columns and label != "case_id":
        owners, key = cases.join(basis.cases, on=basis.cases.columns, how="semi", nulls_equal=True), "case_id"
    elif label in runs.columns:
        owners, key = runs, "run_id"
    elif label in basis.evidence.gold.columns or label in basis.evidence.findings.columns:
        raise DaydreamError(
            f"{label!r} describes a finding, not a case; group `daydream.hits` by it instead."
        )
    else:
        raise unknown_name("label of a case called", label, dict.fromkeys([*cases.columns, *runs.columns]))
    value = pl.col("value")
    # A failed attempt may not have recorded the label. It takes the one that the case's other runs agree on.
    agreed = pl.when(value.drop_nulls().n_unique() == 1).then(value.drop_nulls().first()).over(case_key())
    return (
        counts.select("run_id", "case_id")
        .join(owners.select(key, value=pl.col(label)), on=key, how="left", maintain_order="left")
        .select(value.fill_null(agreed).alias(label))
        .to_series()
    )


def _board(counts: pl.DataFrame, judge: str | None) -> pl.DataFrame:
    counts = counts.with_columns(case_id=case_key())
    scored = counts.filter(state="scored")
    is_scored = pl.col("state") == "scored"
    board = counts.group_by("reviewer").agg(
        pl.col("case_id").filter(is_scored).n_unique().cast(COUNT).alias("cases"),
        *[
            pl.when(pl.col(name).count() > 0).then(pl.col(name).sum()).alias(name)
            for name in ("tp", "fp", "fn")
        ],
        runs=is_scored.sum().cast(COUNT),
        unscored=(~is_scored).sum().cast(COUNT),
    )
    tp = pl.col("tp")
    for metric in ("precision", "recall", "f1"):
        top, bottom = ratio_parts(metric)
        ratios = scored.group_by("reviewer").agg((top.sum() / bottom.sum()).fill_nan(None).alias(metric))
        # F1 is not a share of anything, but it is 2J / (1 + J) where J = tp / (tp + fp + fn), which is.
        shares = pooled(scored, ["reviewer"], tp, bottom - tp if metric == "f1" else bottom)
        ends = [pl.col("low"), pl.col("high")]
        low, high = (2 * end / (1 + end) for end in ends) if metric == "f1" else ends
        limits = shares.select("reviewer", low.alias(f"{metric}_low"), high.alias(f"{metric}_high"))
        board = board.join(limits, on="reviewer", how="left").join(ratios, on="reviewer", how="left")
    board = board.join(net_recall(counts, ["reviewer"]), on="reviewer", how="left")
    board = board.sort("f1", "net_recall", "reviewer", descending=[True, True, False], nulls_last=True)
    ranked = ranks(scored, board).with_row_index("_place")
    board = board.join(ranked, on="reviewer", how="left", maintain_order="left")
    return board.sort("_place", nulls_last=True, maintain_order=True).select(
        *["reviewer", "cases", "tp", "fp", "fn", "precision", "recall", "f1", "f1_low", "f1_high"],
        *["precision_low", "precision_high", "recall_low", "recall_high"],
        *["rank_low", "rank_high", "tied_with", "runs", "unscored"],
        pl.lit(judge, TEXT).alias("judge"),
        *["findings", "findings_per_run", "chance_recall", "net_recall", "net_recall_low", "net_recall_high"],
        *["shared_score", "shared_cases"],
    )
