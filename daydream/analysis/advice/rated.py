"""Findings whose worth is known, from gold or from what developers did with them."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from daydream.analysis.advice import facts
from daydream.analysis.advice.reviewers import reviews, runs_of
from daydream.analysis.gold.counting import GoldBasis, choose_gold_basis
from daydream.analysis.gold.hits import hits_of
from daydream.analysis.labels import case_key
from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.model import Evidence, findings_for, reviews_only
from daydream.evidence.vocabulary import OUTCOMES

GOLD, BY_OUTCOMES = BASES = ("gold", "outcomes")
_FINDING = ["run_id", "finding_id"]


@dataclass(frozen=True, eq=False)
class Record:
    """One reviewer's record: its runs, and what came of its findings and of the other reviewers'."""

    evidence: Evidence
    runs: pl.DataFrame
    gold: GoldBasis | None
    """None when findings are rated by their outcomes."""
    results: pl.DataFrame
    """``run_id``, ``finding_id``, ``result`` and ``useful``, for every reviewer."""

    @property
    def basis(self) -> str:
        return GOLD if self.gold else BY_OUTCOMES

    @property
    def is_own(self) -> pl.Expr:
        return pl.col("run_id").is_in(self.runs["run_id"].implode())

    @cached_property
    def everyone(self) -> pl.DataFrame:
        """Every reviewer's rated findings, with the facts that a rule may use."""
        findings = findings_for(self.evidence, self.gold.judge if self.gold else None)
        findings = facts.with_facts(findings).select(*facts.REVIEW, "finding_id", *facts.RULE_COLUMNS)
        runs = reviews(self.evidence).select("run_id", "started_at", reviewer="setup", case_id=case_key())
        rated = findings.join(self.results, on=_FINDING, maintain_order="left")
        return rated.join(runs, on="run_id", maintain_order="left")

    @cached_property
    def findings(self) -> pl.DataFrame:
        return self.everyone.filter(self.is_own)


def record_of(evidence: Evidence, reviewer: str | None, judge: str | None, basis: str | None) -> Record:
    """Rate by the given ``basis``, or else by the one that rates more of the reviewer's findings."""
    if basis not in (None, *BASES):
        raise unknown_name("basis", str(basis), BASES)
    evidence = reviews_only(evidence)
    runs, records = runs_of(evidence, reviewer), []
    if basis != BY_OUTCOMES and runs["case_id"].is_in(evidence.cases["case_id"].implode()).any():
        gold = choose_gold_basis(evidence, judge)
        results = hits_of(gold).drop_nulls("finding_id").filter(pl.col("result").ne_missing("optional"))
        results = results.select(*_FINDING, "result", useful=pl.col("result").eq_missing("hit"))
        records.append(Record(gold.evidence, runs, gold, results))
    if basis != GOLD:
        settled = evidence.findings.filter(pl.col("outcome").is_in(OUTCOMES))
        results = settled.select(*_FINDING, result="outcome", useful=pl.col("outcome") == "acted_on")
        record = Record(evidence, runs, None, results)
        if results.filter(record.is_own).height:
            records.append(record)
    if not records:
        lacking = {GOLD: "gold", BY_OUTCOMES: "outcomes", None: "gold or outcomes"}[basis]
        raise DaydreamError(
            f"{reviewer or 'The reviewer'} has no {lacking}, so nothing tells its good findings from its "
            "noise. Get gold with `daydream replay`, or outcomes with `daydream import`."
        )
    return max(records, key=lambda record: record.results.filter(record.is_own).height)


def rated_findings(
    evidence: Evidence, reviewer: str | None = None, *, judge: str | None = None, basis: str | None = None
) -> pl.DataFrame:
    """A reviewer's findings, each marked as useful or as noise.

    With gold, a hit is useful and an unmatched or duplicate finding is noise. With outcomes, a comment that
    was acted on is useful, and one that was dismissed or ignored is noise. Findings that report optional
    gold, or whose outcome is not settled, are left out.

    Args:
        evidence: Runs that have gold or outcomes.
        reviewer: The reviewer. It may be left out when there is only one.
        judge: The judge whose matches are used. By default it is chosen as ``leaderboard`` chooses it.
        basis: ``gold`` or ``outcomes``. By default, the one that rates more of the reviewer's findings.

    Returns:
        A row for each finding: its ids, ``useful``, ``result``, ``basis``, and all that a rule may use.

    Example:
        >>> from daydream import advice
        >>> rated = advice.rated_findings(daydream.load("data/sample"), "house-bot", basis="outcomes")
        >>> sorted(rated.filter(useful=False)["result"].unique())
        ['dismissed', 'ignored']
    """
    record = record_of(evidence, reviewer, judge, basis)
    first = ["reviewer", "case_id", *_FINDING, "useful", "result"]
    return record.findings.select(*first, pl.exclude(*first, "extractor"), basis=pl.lit(record.basis))
