"""Outcomes of several bots, from only the evidence that each of them could have had."""

import polars as pl

from daydream.evidence.model import Evidence, with_tables

_WITHOUT_NOTES = (
    "A bot's own note that a comment was addressed is not counted here, "
    "since not all of the bots write such notes."
)
_CODE_ONLY = (
    "Outcomes are taken from the later commits alone here, since one of the bots posts no threads, "
    "which could get replies and thumbs."
)


def on_common_evidence(evidence: Evidence) -> tuple[Evidence, list[str]]:
    """The evidence with outcomes that are fair between its reviewers, and a sentence if that changed any.

    Findings that were not imported keep the outcome that they have.
    """
    findings = evidence.findings
    if not findings["code_outcome"].count():
        return evidence, []
    basis, is_imported = pl.col("outcome_basis"), pl.col("code_outcome").is_not_null()
    sides = (
        findings.select("run_id", "outcome_basis", "code_outcome", "placement")
        .filter(is_imported)
        .join(evidence.runs.select("run_id", "reviewer"), on="run_id")
        .group_by("reviewer")
        .agg(has_threads=(pl.col("placement") == "inline").any(), has_notes=(basis == "bot_note").any())
    )
    if sides["has_threads"].n_unique() > 1:
        column, note = "code_outcome", _CODE_ONLY
    elif sides["has_notes"].n_unique() > 1:
        column, note = "thread_outcome", _WITHOUT_NOTES
    else:
        return evidence, []
    outcome = pl.when(is_imported & (basis != "judge")).then(column).otherwise("outcome")
    return with_tables(evidence, findings=findings.with_columns(outcome=outcome)), [note]
