"""``daydream.hits``: the findings and gold entries behind a leaderboard's counts."""

import polars as pl

from daydream.analysis.gold.counting import (
    GoldBasis,
    choose_gold_basis,
    finding_outcomes,
    gold_outcomes,
    run_counts,
)
from daydream.evidence.model import Evidence, findings_for, reviews_only
from daydream.evidence.schema import TEXT

_FIRST = ["reviewer", "case_id", "run_id", "finding_id", "gold_id", "result"]
_IDS = {"run_id": TEXT, "finding_id": TEXT, "gold_id": TEXT, "result": TEXT}
_RESULTS_OF = {"tp": ["hit"], "fp": ["false", "duplicate"], "fn": ["missed"]}


def hits(evidence: Evidence, judge: str | None = None) -> pl.DataFrame:
    """What became of every finding, and which known defects were missed.

    The rows add up to ``leaderboard``: ``tp`` counts ``hit``, ``fp`` counts ``false`` and ``duplicate``, and
    ``fn`` counts ``missed``. A finding that reports optional gold is ``optional`` and counts as neither.
    Where a case's gold lists only some defects, a finding that is no hit has a null ``result``, unless it
    repeats known noise and so is ``false``.

    Args:
        evidence: Runs on cases that have gold. Runs that the judge has not scored give no rows.
        judge: The judge whose matches are used. By default it is chosen as ``leaderboard`` chooses it.

    Returns:
        A row for each finding and for each gold entry that a run missed: ``reviewer``, ``case_id``,
        ``run_id``, ``finding_id``, ``gold_id``, ``result`` and ``judge``. Then come the finding's own columns
        (``title``, ``severity``, ``path`` and so on), which a ``missed`` row takes from its gold entry. The
        gold entry's columns are also there as ``gold_title``, ``gold_severity`` and so on. Where a source
        recorded only counts, each counted item is a row without ids or text.

    Example:
        >>> evidence = daydream.Evidence.from_frames(
        ...     runs=pl.DataFrame({"run_id": ["r1"], "reviewer": "bot", "case_id": "shop#1"}),
        ...     findings=pl.DataFrame({"run_id": "r1", "title": ["The retry loop leaks a socket", "A typo"]}),
        ...     gold=pl.DataFrame({"case_id": "shop#1", "title": ["Retry loop leaks a socket", "No index"]}),
        ... )
        >>> daydream.hits(evidence).select("result", "title").rows()
        [('hit', 'The retry loop leaks a socket'), ('false', 'A typo'), ('missed', 'No index')]
    """
    return hits_of(choose_gold_basis(reviews_only(evidence), judge))


def hits_of(basis: GoldBasis) -> pl.DataFrame:
    """``hits`` by a judge that is already chosen."""
    rows = _results(basis).join(basis.runs.select("run_id", "reviewer", "case_id"), on="run_id")
    rows = rows.select(*_FIRST, judge=pl.lit(basis.judge, TEXT))

    findings = findings_for(basis.evidence, basis.judge)
    # A user's own column may have a name that is taken here.
    taken = set(rows.columns) - {"run_id", "finding_id"}
    findings = findings.rename({name: f"finding_{name}" for name in findings.columns if name in taken})
    described = [name for name in basis.gold.columns if name not in ("case_id", "gold_id", "gold_version")]
    shared = [name for name in described if name != "optional" and name not in rows.columns]
    gold_ids = ["case_id", "gold_id"]

    is_missed = pl.col("result").eq_missing("missed")
    reported = rows.filter(~is_missed).join(findings, on=["run_id", "finding_id"], how="left")
    missed = rows.filter(is_missed).join(basis.gold.select(*gold_ids, *shared), on=gold_ids, how="left")
    gold = basis.gold.select(*gold_ids, pl.col(described).name.prefix("gold_"))
    return (
        pl.concat([reported, missed], how="diagonal_relaxed")
        .join(gold, on=gold_ids, how="left", suffix="_of_gold", maintain_order="left")
        .sort("reviewer", "case_id", "run_id", is_missed, "finding_id", "gold_id", "result", nulls_last=True)
    )


def _results(basis: GoldBasis) -> pl.DataFrame:
    """The ids and ``result`` of every row."""
    findings = finding_outcomes(basis).with_columns(pl.col("result").replace("false_positive", "false"))
    missed = gold_outcomes(basis).filter(~pl.col("found")).with_columns(result=pl.lit("missed"))
    named = pl.concat([findings.select(*_IDS), missed.select(*_IDS)])

    # Some sources record a run's counts without the findings or matches behind them. Those counts stand.
    tallies = named.group_by("run_id").agg(
        pl.col("result").is_in(results).sum().alias(f"named_{count}")
        for count, results in _RESULTS_OF.items()
    )
    differs = pl.any_horizontal(pl.col(name) != pl.col(f"named_{name}").fill_null(0) for name in _RESULTS_OF)
    only_counted = run_counts(basis).join(tallies, on="run_id", how="left").filter(differs)
    unnamed = [
        only_counted.filter(pl.col(count) > 0)
        .select(pl.col("run_id").repeat_by(count), result=pl.lit(results[0]))
        .explode("run_id")
        for count, results in _RESULTS_OF.items()
    ]
    return pl.concat([named.join(only_counted, on="run_id", how="anti"), *unnamed], how="diagonal")
