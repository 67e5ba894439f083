"""Findings that matched no gold. Some are false, and some are real defects that the gold lacks."""

from collections.abc import Sequence

import polars as pl

from daydream.evidence.model import Evidence
from daydream.evidence.readers.workspace import defects
from daydream.evidence.readers.workspace.shapes import Case, Gold, Location
from daydream.evidence.vocabulary import OFFLINE
from daydream.judging.matching import match


def _unmatched(evidence: Evidence) -> pl.DataFrame:
    """A run's recorded verdicts decide; where it has none, the offline judge does."""
    recorded = evidence.judgments.filter(job="match", state="scored")["run_id"]
    edges = match(evidence, OFFLINE).matches.filter(
        (pl.col("judge") != OFFLINE) | ~pl.col("run_id").is_in(recorded.implode())
    )
    return (
        evidence.findings.join(edges, on=["run_id", "finding_id"], how="anti", maintain_order="left")
        .join(evidence.runs.select("run_id", "case_id", "reviewer"), on="run_id", maintain_order="left")
        .group_by("case_id", *defects.CONTENT, maintain_order=True)
        .agg(
            reviewer=pl.col("reviewer").first(),
            runs=pl.col("run_id").n_unique(),
            source=pl.col("finding_id").first(),
        )
        .sort("runs", descending=True, maintain_order=True)
    )


def possible_gold(evidence: Evidence, cases: Sequence[Case]) -> list[tuple[str, Gold, int]]:
    """Each such finding once, the commonest first: its case, the entry it would be, and how many runs had it.

    Those that the gold now has, or that a curator has already turned down, are left out.
    """
    settled = {case.case_id: case.curation.settled() for case in cases}
    offers = []
    for row in _unmatched(evidence).iter_rows(named=True):
        case_id, defect = row["case_id"].rpartition("#")[2], defects.fitted(row)
        if case_id in settled and settled[case_id].isdisjoint(
            [row["source"], defects.finding_id(case_id, defect)]
        ):
            place = {name: defect.pop(name) for name in Location.model_fields}
            defect["severity"] = "high" if defect["severity"] == "critical" else defect["severity"]
            gold = Gold(
                **defect, location=Location(**place) if place["path"] else None, promoted_from=row["reviewer"]
            )
            offers.append((case_id, gold, row["runs"]))
    return offers
