"""What there is to match: each run's findings against its case's current gold."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import polars as pl

from daydream.evidence import model
from daydream.evidence.model import Evidence
from daydream.judging.model.packets import rows_by
from daydream.judging.model.pair_question import CONTENT
from daydream.support.line_spans import Span, from_text, points_at

MAX_PAIRS = 20_000
"""A run with more pairs than this is not matched."""

Defects = dict[str, dict[str, Any]]
"""The content fields of findings or gold entries, by id."""


class MatchInput(NamedTuple):
    run_id: str
    gold_version: str | None
    findings: Defects
    gold: Defects
    places: Mapping[str, list[Span]] = {}
    """For gold that is known by the lines that a fix changed: those lines, by its id."""

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return [(finding_id, gold_id) for gold_id in self.gold for finding_id in self.findings]

    def is_in_place(self, pair: tuple[str, str]) -> bool:
        return pair[1] in self.places and points_at(self.findings[pair[0]], self.places[pair[1]])

    @property
    def is_too_large(self) -> bool:
        return len(self.findings) * len(self.gold) > MAX_PAIRS


def matchable(evidence: Evidence) -> pl.DataFrame:
    """The runs with recorded findings on a case that has gold: ``run_id``, ``case_id``, ``gold_version``.

    An attempt that the reviewer failed is among them, since it missed all its gold.
    """
    cases = evidence.cases.filter("current").unique("case_id", keep="last").select("case_id", "gold_version")
    runs = evidence.runs.filter(
        pl.col("run_kind") != "task", pl.col("case_id").is_in(cases["case_id"].implode())
    )
    if runs.height:
        runs = runs.filter(
            pl.col("finding_count").is_not_null()
            | (pl.col("status") == "failed")
            | pl.col("run_id").is_in(evidence.findings["run_id"].implode())
        )
    return runs.select("run_id", "case_id").join(cases, on="case_id", maintain_order="left")


def gold_by_version(evidence: Evidence) -> dict[tuple[str, str | None], Defects]:
    gold: dict[tuple[str, str | None], Defects] = {}
    for row in evidence.gold.iter_rows(named=True):
        gold.setdefault((row["case_id"], row["gold_version"]), {})[row["gold_id"]] = _content(row)
    return gold


def contests(evidence: Evidence, judge: str, runs: pl.DataFrame) -> list[MatchInput]:
    """The contests of these ``matchable`` runs."""
    seen = model.findings_for(evidence, judge).filter(pl.col("run_id").is_in(runs["run_id"].implode()))
    findings = rows_by("run_id", seen.select("run_id", "finding_id", *CONTENT))
    gold = gold_by_version(evidence)
    places: dict[tuple[str, str | None], dict[str, list[Span]]] = {}
    for row in evidence.gold.drop_nulls("places").iter_rows(named=True):
        places.setdefault((row["case_id"], row["gold_version"]), {})[row["gold_id"]] = from_text(
            row["places"]
        )
    return [
        MatchInput(
            run_id,
            version,
            {row["finding_id"]: _content(row) for row in findings[run_id]},
            gold.get((case_id, version), {}),
            places.get((case_id, version), {}),
        )
        for run_id, case_id, version in runs.iter_rows()
    ]


def _content(row: dict[str, Any]) -> dict[str, Any]:
    return {name: row[name] for name in CONTENT}
