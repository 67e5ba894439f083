"""Whether a comparison should stop a pull request."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from daydream.analysis.comparing.amounts import change, chosen_size
from daydream.analysis.comparing.verdicts import CONFOUNDED, TOO_FEW, WORSE, Result
from daydream.errors import unknown_name

PASSED, FAILED, UNDECIDED = 0, 3, 4
_SLACK = 1e-9  # a loss that equals its margin does not exceed it, whatever the rounding of floats


@dataclass(frozen=True)
class CiDecision:
    status: int
    reasons: list[str]

    @property
    def sentence(self) -> str:
        word = {PASSED: "passed", FAILED: "failed", UNDECIDED: "undecided"}[self.status]
        return f"Gate {word}: {'; '.join(self.reasons)}."


def gate(results: Sequence[Result], margins: Mapping[str, float], named: Collection[str]) -> CiDecision:
    """Apply the margins. A rule-based estimate counts only when it is among the ``named`` metrics."""
    names = [result.effect.metric.name for result in results]
    for name in margins:
        if name not in names:
            raise unknown_name("compared metric", name, names)
    failures, doubts = [], []
    gating = [r for r in results if not r.effect.rule_based or r.effect.metric.name in named]
    for result in gating:
        metric = result.effect.metric
        margin = margins.get(metric.name)
        limit = f"the margin of {chosen_size(margin or 0, metric)}"
        if result.verdict == WORSE and result.loss > (margin + _SLACK if margin else 0):
            beyond = f", beyond {limit}" if margin else ""
            failures.append(f"{metric.name} is worse by {change(result.loss, metric, sign=False)}{beyond}")
        elif result.verdict == TOO_FEW:
            doubts.append(f"{metric.name} has too little data")
        elif result.verdict == CONFOUNDED:
            doubts.append(f"{metric.name} is confounded with another change")
        elif margin is not None and result.largest_loss > margin + _SLACK:
            loss = change(result.largest_loss, metric, sign=False)
            doubts.append(f"{metric.name} could be worse by {loss}, beyond {limit}")
    if failures or doubts:
        return CiDecision(FAILED, failures) if failures else CiDecision(UNDECIDED, doubts)
    reasons = ["no metric is shown to be worse by more than its margin"] if gating else ["nothing was gated"]
    if len(gating) < len(results):
        reasons.append("rule-based estimates gate only when named with --metric")
    return CiDecision(PASSED, reasons)
