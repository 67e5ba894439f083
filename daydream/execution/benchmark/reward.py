"""The score of one review against one case's gold. A light module: it runs in containers."""

from collections.abc import Mapping, Sequence
from typing import Any

from daydream.judging.model.pair_question import is_edge
from daydream.judging.one_to_one import one_to_one
from daydream.support import line_spans

Entry = Mapping[str, Any]


def ratio_or_one(part: float, whole: float) -> float:
    """In ``reward.json`` and the objective, nothing out of nothing is 1. People are shown n/a instead."""
    return part / whole if whole else 1.0


def rates_or_one(tp: int, fp: int, fn: int) -> dict[str, float]:
    return {
        "precision": ratio_or_one(tp, tp + fp),
        "recall": ratio_or_one(tp, tp + fn),
        "f1": ratio_or_one(2 * tp, 2 * tp + fp + fn),
    }


def _chance_hits(findings: Sequence[Entry], gold: Sequence[Entry]) -> float:
    widths = [line_spans.width(finding) for finding in findings]
    return sum(
        line_spans.chance_of_hit(widths, entry.get("target_lines", 0), entry.get("changed_lines", 0))
        for entry in gold
        if not entry.get("optional")
    )


def score(
    findings: Sequence[Entry] | None,
    gold: Sequence[Entry],
    verdicts: Sequence[Entry],
    *,
    complete: bool = True,
) -> tuple[dict[str, float], dict[str, Any]]:
    """The content of ``reward.json`` and of ``reward-details.json``.

    ``findings`` is None for a review that is missing or not valid: it misses all the gold, and fails a
    clean case, so that it never does better than silence. Gold that is not ``complete`` cannot show that a
    finding is false, so the reward is then the recall net of chance, and at least 0.
    """
    candidates = [finding["candidate_id"] for finding in findings or ()]
    required = [entry["finding_id"] for entry in gold if not entry.get("optional")]
    edges = sorted(filter(is_edge, verdicts), key=lambda edge: (-edge["confidence"], edge["candidate_id"]))
    pairing = one_to_one(
        [(edge["candidate_id"], edge["gold_id"]) for edge in edges],
        optional={entry["finding_id"] for entry in gold if entry.get("optional")},
    )
    false = sorted(set(candidates) - {*pairing.matched, *pairing.excused})
    missed = sorted(set(required) - set(pairing.matched.values()))
    counts = {"tp": len(pairing.matched), "fp": len(false), "fn": len(missed)}
    shares = rates_or_one(**counts) if findings is not None else {"precision": 0.0, "recall": 0.0, "f1": 0.0}
    reward = {
        "reward": shares["f1"],
        **counts,
        **shares,
        "gold_count": len(required),
        "candidate_count": len(candidates),
        "clean_task": int(not required),
        "clean_pass": int(not required and not false and findings is not None),
        "verifier_error": 0,
    }
    if not complete:
        chance = _chance_hits(findings or (), gold)
        net = max(counts["tp"] - chance, 0) / len(required) if required else 0.0
        reward |= {"reward": net, "fp": 0, "clean_task": 0, "clean_pass": 0, "chance_hits": chance}
        del reward["precision"], reward["f1"]
    matches = sorted((entry, finding) for finding, entry in pairing.matched.items())
    return reward, {
        "verdicts": list(verdicts),
        "matches": [{"gold_id": entry, "candidate_id": finding} for entry, finding in matches],
        "unmatched_gold": missed,
        "unmatched_candidates": false,
    }
