"""Score a review against the gold. A light module: it runs in the verifier's container, or on the host."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from daydream.errors import DaydreamError
from daydream.evidence.readers.workspace import defects
from daydream.execution.benchmark.reward import Entry, score
from daydream.judging.model import pair_question
from daydream.judging.model.client import Client, JudgeEndpoint, Usage
from daydream.support.files import write_json

Judge = Callable[[Sequence[Entry], Sequence[Entry]], dict[str, Any]]
"""From findings and gold to ``verdicts``, and perhaps ``errors`` and ``usage``."""


def model_judge(settings: JudgeEndpoint) -> Judge:
    def judge(findings: Sequence[Entry], gold: Sequence[Entry]) -> dict[str, Any]:
        with Client(settings) as client:
            outcomes = pair_question.judge_pairs(client, findings, gold)
        return {
            "verdicts": [
                {"gold_id": gold[entry]["finding_id"], "candidate_id": findings[finding]["candidate_id"]}
                | outcome.value
                for (finding, entry), outcome in outcomes.items()
                if outcome.value
            ],
            "errors": [outcome.error for outcome in outcomes.values() if outcome.error],
            "usage": asdict(sum((outcome.usage for outcome in outcomes.values()), Usage())),
            "model": settings.model,
        }

    return judge


def verify(
    review: Path,
    key: str,
    gold: Sequence[Entry],
    judge: Judge,
    folder: Path,
    *,
    complete: bool = True,
    most_findings: int = defects.MAX_FINDINGS,
) -> dict[str, float] | None:
    """Write ``reward-details.json`` and, unless the judge failed on any pair, ``reward.json``."""
    findings, reward = None, None
    details: dict[str, Any] = {"verdicts": [], "errors": []}
    try:
        findings = defects.read_review(review, key, most_findings)
    except DaydreamError as error:
        details["invalid_review"] = str(error)
    try:
        details |= judge(findings, gold) if findings and gold else {}
    except DaydreamError as error:
        details |= {"errors": [str(error)], "refused": True}
    if not details["errors"]:
        reward, pairing = score(findings, gold, details["verdicts"], complete=complete)
        details |= pairing
        write_json(folder / "reward.json", reward, 0o644)
    write_json(folder / "reward-details.json", details, 0o644)
    return reward
