"""How far judges agree with each other, with people and with themselves."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from daydream.analysis.gold.counting import GoldBasis
from daydream.analysis.judges.choice import judges_of
from daydream.analysis.labels import case_key
from daydream.analysis.stats.intervals import ALPHA, MIN_CASES, Floats
from daydream.evidence.model import Evidence
from daydream.evidence.schema import COUNT, NUMBER, TEXT
from daydream.evidence.vocabulary import DIMENSIONS, OFFLINE
from daydream.judging.labelling import FOUND, RATINGS
from daydream.judging.panel import Panel
from daydream.judging.rubrics_used import dimensions_of

RESAMPLES = 2000
_MAX_GROUPS = 1000
_ITEM = ["run_id", "metric", "gold_id"]
_MEASURES = ("kappa", "kappa_low", "kappa_high", "bias", "bias_low", "bias_high", "distance")
_COLUMNS = {
    **dict.fromkeys(("metric", "first", "second"), TEXT),
    **dict.fromkeys(("count", "cases"), COUNT),
    **dict.fromkeys(_MEASURES, NUMBER),
}


@dataclass(frozen=True, eq=False)
class Agreement:
    judges: list[str]
    """People first and the offline judge last, so that a bias is measured against the better judge."""
    people: list[str]
    ratings: pl.DataFrame
    between: pl.DataFrame
    """A row for each metric and two judges. ``bias`` is the second minus the first, on average, and
    ``distance`` how far apart they are: for ``found``, the share of decisions on which they differ."""
    repeatability: pl.DataFrame
    """The same for a judge's two ratings of one thing."""


def agreement(panel: Panel, between: pl.DataFrame | None = None) -> Agreement:
    """``between`` is that table, where a notebook has already made it."""
    rated = _ratings(panel)
    people = sorted(panel.labels["judge"].unique())
    judges = sorted(rated["judge"].unique(), key=lambda name: (name not in people, name == OFFLINE, name))
    own = {name: rated.filter(judge=name) for name in judges}
    if between is None:
        rows = [row for first, second in combinations(judges, 2) for row in _compare(own[first], own[second])]
        between = pl.DataFrame(rows, schema=_COLUMNS)
    again = [row for name in judges for row in _compare(own[name], panel.repeats.filter(judge=name))]
    return Agreement(judges, people, rated, between, pl.DataFrame(again, schema=_COLUMNS))


def _ratings(panel: Panel) -> pl.DataFrame:
    """Every judge's score of each dimension, and its decision on whether a run found each gold entry."""
    evidence = panel.evidence
    parts = [
        evidence.scores.filter(
            pl.col("metric").is_in([*dimensions_of(evidence), *panel.labels["metric"].unique()])
        ).drop_nulls(["judge", "value"]),
        panel.labels.filter(metric=FOUND),
        *(_decisions(evidence, judge) for judge in judges_of(evidence, "match")),
    ]
    rated = pl.concat([pl.DataFrame(schema=RATINGS), *parts], how="diagonal_relaxed").select(*RATINGS)
    cases = evidence.runs.select("run_id", case=case_key())
    return rated.unique(["judge", *_ITEM], keep="first").join(cases, on="run_id").sort("judge", *_ITEM)


def _decisions(evidence: Evidence, judge: str) -> pl.DataFrame:
    """A gold entry is found when any finding matches it. The reason is that finding's opening."""
    ground = GoldBasis(evidence, judge)
    words = pl.concat_str("title", "body", separator=": ", ignore_nulls=True).str.slice(0, 600)
    texts = evidence.findings.select("run_id", "finding_id", reason=words)
    hits = ground.edges.join(texts, on=["run_id", "finding_id"], maintain_order="left")
    return (
        ground.runs.filter(~pl.col("failed"), state="scored")
        .join(ground.gold.select("case_id", "gold_id"), on="case_id")
        .join(hits.unique(["run_id", "gold_id"], keep="first"), on=["run_id", "gold_id"], how="left")
        .select(
            "run_id",
            "gold_id",
            "reason",
            judge=pl.lit(judge),
            metric=pl.lit(FOUND),
            value=pl.col("finding_id").is_not_null().cast(NUMBER),
        )
    )


def _compare(first: pl.DataFrame, second: pl.DataFrame) -> list[dict[str, Any]]:
    both = first.join(second.drop_nulls("value").select(*_ITEM, other="value"), on=_ITEM, nulls_equal=True)
    return [
        {"metric": metric, "first": first["judge"][0], "second": second["judge"][0], **_measure(part)}
        for metric in dict.fromkeys([FOUND, *DIMENSIONS, *both["metric"].unique().sort()])
        if (part := both.filter(metric=metric)).height
    ]


def _measure(both: pl.DataFrame) -> dict[str, Any]:
    """Kappa and bias, with percentile intervals from resampling cases."""
    ours, theirs, cases = pl.col("value"), pl.col("other"), both["case"].n_unique()
    # Very many cases are resampled in groups, which gives the same interval in bounded memory.
    sums = (
        both.sort(_ITEM)
        .group_by(pl.col("case").rank("dense") % _MAX_GROUPS)
        .agg(
            pl.len(),
            ours.sum(),
            theirs.sum(),
            squares=(ours**2 + theirs**2).sum(),
            apart=((ours - theirs) ** 2).sum(),
        )
        .sort("case")
        .drop("case")
        .to_numpy()
        .astype(float)
    )
    kappa, bias = _kappa_and_bias(sums.sum(axis=0))
    distance = (both["value"] - both["other"]).abs().mean()
    measured = {"kappa": kappa, "bias": bias, "distance": distance}
    if cases >= MIN_CASES:
        draws = np.random.default_rng(0).multinomial(len(sums), np.full(len(sums), 1 / len(sums)), RESAMPLES)
        for name, values in zip(("kappa", "bias"), _kappa_and_bias((draws @ sums).T), strict=True):
            if not np.isnan(values).all():
                ends = np.nanquantile(values, [ALPHA / 2, 1 - ALPHA / 2])
                measured |= dict(zip((f"{name}_low", f"{name}_high"), ends, strict=True))
        if not distance and "kappa_low" in measured:
            # Agreeing on every case seen is no proof: on the rest they could still agree only by chance.
            measured["kappa_low"] = (ALPHA / 2) ** (1 / cases)
    known = {name: float(value) for name, value in measured.items() if not np.isnan(value)}
    return {"count": both.height, "cases": cases, **known}


def _kappa_and_bias(sums: Floats) -> tuple[Any, Any]:
    """Cohen's kappa with quadratic weights, which for yes and no is the plain one.

    It is undefined when both judges always gave one and the same value.
    """
    count, ours, theirs, squares, apart = sums
    by_chance = squares - 2 * ours * theirs / count
    return 1 - apart / np.where(by_chance > 1e-9 * count, by_chance, np.nan), (theirs - ours) / count


def disagreements(found: Agreement, *, on_gold: bool) -> pl.DataFrame:
    """What the judges differ on: whether gold was found, or else a score by two points or more.

    Those with a person's label come first, then those between judges other than offline, then the widest.
    The dimensions take turns, so that the first few rows show different faults.
    """
    value, judge = pl.col("value"), pl.col("judge")
    trusted = value.filter(judge != OFFLINE)
    return (
        found.ratings.filter((pl.col("metric") == FOUND) == on_gold)
        .sort(judge == OFFLINE, "judge")
        .group_by(_ITEM)
        .agg(
            high=value.max(),
            low=value.min(),
            high_judges=judge.filter(value == value.max()),
            low_judges=judge.filter(value == value.min()),
            high_reason=pl.col("reason").filter(value == value.max()).drop_nulls().first(),
            low_reason=pl.col("reason").filter(value == value.min()).drop_nulls().first(),
            labelled=judge.is_in(found.people).any(),
            trusted_gap=(trusted.max() - trusted.min()).fill_null(0),
        )
        .with_columns(gap=pl.col("high") - pl.col("low"))
        .filter(pl.col("gap") >= (1 if on_gold else 2))
        .sort("labelled", "trusted_gap", "gap", *_ITEM, descending=[True] * 3 + [False] * 3)
        .with_columns(turn=pl.int_range(pl.len()).over("labelled", "metric"))
        .sort(~pl.col("labelled"), "turn", maintain_order=True)
        .drop("labelled", "trusted_gap", "turn")
    )
