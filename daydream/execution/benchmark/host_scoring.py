"""Score a trial on this machine: by the profile's model judge, or else by the offline judge."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from daydream.evidence.model import from_frames
from daydream.evidence.readers.workspace import defects, results
from daydream.evidence.readers.workspace.results import Attempt
from daydream.evidence.readers.workspace.shapes import Case
from daydream.execution.benchmark.containers import verifier
from daydream.execution.benchmark.profile import BenchmarkProfile
from daydream.execution.benchmark.reward import Entry
from daydream.judging.matching import match

_ONE_AT_A_TIME = threading.Lock()  # the offline judge's stemmer cannot be shared between threads


def score(profile: BenchmarkProfile, case: Case, trial: Path, number: int, error: str | None) -> Attempt:
    """``error`` is why the reviewer did not end well, if it did not."""
    reward = verifier.verify(
        trial / results.REVIEW,
        defects.task_key(case.case_id),
        case.gold(),
        verifier.model_judge(profile.judge) if profile.judge else _offline_judge,
        trial / "verifier",
        complete=case.curation.complete,
        most_findings=profile.most_findings,
    )
    return results.read_attempt(trial, case.case_id, number, reward, error, profile.most_findings)


def _offline_judge(findings: Sequence[Entry], gold: Sequence[Entry]) -> dict[str, Any]:
    evidence = from_frames(
        runs=pl.DataFrame([{"run_id": "run", "case_id": "case", "finding_count": len(findings)}]),
        findings=pl.DataFrame(
            [{**row, "run_id": "run", "finding_id": row["candidate_id"]} for row in findings],
            infer_schema_length=None,
        ),
        gold=pl.DataFrame(
            [{**row, "case_id": "case", "gold_id": row["finding_id"]} for row in gold],
            infer_schema_length=None,
        ),
    )
    with _ONE_AT_A_TIME:
        edges = match(evidence).matches.select("gold_id", candidate_id="finding_id", reasoning="reason")
    return {"verdicts": edges.with_columns(match=True, confidence=1.0).to_dicts()}
