"""Recall on gold that lists only some defects, set against what as many comments would hit by luck."""

from collections.abc import Sequence

import polars as pl

from daydream.analysis.gold.counting import REQUIRED, GoldBasis
from daydream.analysis.stats.intervals import pooled
from daydream.evidence.model import findings_for
from daydream.evidence.schema import COUNT, NUMBER, TEXT
from daydream.support.line_spans import SLACK, chance_of_hit

NET_RECALL_PARTS = (
    pl.col("tp") - pl.col("chance"),
    pl.when(~pl.col("complete")).then(pl.col("tp") + pl.col("fn")),
)
"""Its numerator and denominator, from the columns of ``with_chance``."""
_LINES = (pl.col("end_line") - pl.col("start_line") + 1).clip(lower_bound=1).fill_null(1)


def with_chance(basis: GoldBasis, counts: pl.DataFrame) -> pl.DataFrame:
    """``run_counts`` with ``chance``: how many defects a run's findings would hit if they were scattered.

    It is null for a run on complete gold, and where nothing says how many lines the change has.
    """
    runs = counts.filter(~pl.col("complete"), state="scored").select("run_id", "case_id")
    widths = (
        findings_for(basis.evidence, basis.judge)
        .join(basis.findings.join(runs, on="run_id"), on=["run_id", "finding_id"], how="semi")
        .group_by("run_id")
        .agg(widths=_LINES)
    )
    sizes = (
        basis.evidence.runs.select("case_id", "lines_changed")
        .filter(pl.col("case_id").is_in(runs["case_id"].implode()))
        .group_by("case_id")
        .max()
    )
    # A plain table need give only an entry's lines and the size of the change.
    guessed = pl.when(pl.col("start_line").is_null()).then(0).otherwise(_LINES + 2 * SLACK)
    entries = (
        runs.join(basis.gold.filter(REQUIRED), on="case_id")
        .join(sizes, on="case_id", how="left", suffix="_of_run")
        .join(widths, on="run_id", how="left")
        .select(
            "run_id",
            "widths",
            target=pl.coalesce("target_lines", guessed),
            changed=pl.coalesce("changed_lines", "lines_changed"),
        )
    )
    rows = [
        (run_id, None if changed is None else chance_of_hit(lines or (), target, changed))
        for run_id, lines, target, changed in entries.iter_rows()
    ]
    chance = pl.col("chance")
    totals = (
        pl.DataFrame(rows, schema={"run_id": TEXT, "chance": NUMBER}, orient="row")
        .group_by("run_id")
        .agg(pl.when(~chance.has_nulls()).then(chance.sum()).alias("chance"))
    )
    nothing_to_hit = ~pl.col("complete") & (pl.col("tp") + pl.col("fn") == 0)
    return counts.join(totals, on="run_id", how="left", maintain_order="left").with_columns(
        chance=pl.when(nothing_to_hit).then(0.0).otherwise(chance)
    )


def net_recall(counts: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """For each group of runs on incomplete gold: volume, recall by chance, and net recall with its interval.

    ``counts`` is from ``with_chance``.
    """
    partial = counts.filter(~pl.col("complete"), state="scored")
    top, bottom = NET_RECALL_PARTS
    totals = partial.group_by(by).agg(
        findings=pl.col("findings").sum().cast(COUNT),
        findings_per_run=pl.col("findings").mean(),
        chance_recall=(pl.col("chance").sum() / bottom.filter(top.is_not_null()).sum()).fill_nan(None),
    )
    # Cases that all tell the same story would give an interval of no width, which claims too much.
    has_width = pl.col("high") - pl.col("low") > 1e-9
    net = pooled(partial, by, top, bottom, share=False).select(
        *by,
        net_recall="value",
        net_recall_low=pl.when(has_width).then(pl.col("low").clip(-1, 1)),
        net_recall_high=pl.when(has_width).then(pl.col("high").clip(-1, 1)),
    )
    return totals.join(net, on=by, how="left", nulls_equal=True)
